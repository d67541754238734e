"""The teacher's view of a served class: its gradebooks, and its similar answers."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from grader.gradebook.gradebook import Gradebook, Members
from grader.gradebook.records import Assignment, levels_of
from grader.jobs.grading_queue import GradingQueue
from grader.server.board.board import Board
from grader.server.board.kept_grades import KeptGrades, Selection
from grader.server.served_term import ServedTerm
from grader.similarity.class_search import search_class
from grader.similarity.report import SimilarityReport
from grader.store.load_grades import GradeLoader

# After a search for similar answers, the server rests for this many times as long, up to a limit.
_SIMILARITY_REST_FACTOR = 20
_MAX_SIMILARITY_REST_SECONDS = 60
# The gradebooks of this many different sets of assignments are kept.
_MAX_BOOKS = 40


@dataclass
class _KeptBook:
    """The last gradebook of some assignments."""

    selection: Selection
    # The levels of the whole term. A note on a file depends on which levels exist.
    levels: list[str]
    # Each of these has the version of the data that it was made from.
    members: tuple[object, Members] | None = None
    gradebook: tuple[object, Gradebook] | None = None


class ClassView:
    """Gives gradebooks that are as the store is now. They are shared, and must not be changed."""

    def __init__(self, term: ServedTerm, queue: GradingQueue) -> None:
        self._term = term
        self._queue = queue
        self.kept_grades = KeptGrades(term.connections.class_reader)
        # By the ids of their assignments.
        self._books: dict[tuple[int, ...], _KeptBook] = {}
        self.board = Board(term, self.gradebook_of)

        self.similarity = SimilarityReport({})
        self._similarity_version: object = None
        self._next_similarity_time = 0.0

    def version(self) -> object:
        """Return a value that changes whenever a grade may have."""
        with self._term.connections.reader as store:
            return self._term.state.revision, sum(GradeLoader(store, []).revisions().values())

    def gradebook(self) -> Gradebook:
        """Return the whole class's gradebook."""
        return self.gradebook_of(self._term.state.assignments)

    def gradebook_of(
        self, assignments: Sequence[Assignment], deadline: float = math.inf
    ) -> Gradebook:
        """Return the gradebook of some assignments. It never waits for the grades of the others.

        Raise `OutOfTime` if the grades are not ready when `time.monotonic` reaches the deadline.
        """
        term = self._term
        kept = self._book_of(assignments)
        with term.connections.reader as store, store.transaction("DEFERRED"):
            loader = GradeLoader(store, assignments)
            revisions = loader.revisions()
            members_version = loader.version_of_members()
            if not kept.members or kept.members[0] != members_version:
                kept.members = members_version, loader.members()
            members = kept.members[1]
            concerns = list(store.settings().adjustment_warnings)
        if term.adjustments_problem:
            concerns.append(term.adjustments_problem)

        grades = self.kept_grades.of_students(kept.selection, members.students, revisions, deadline)
        drafts = loader.unevaluated_drafts()
        version = (members_version, revisions, concerns, drafts)
        known = kept.gradebook
        if known and known[0] == version:
            return known[1]
        gradebook = members.gradebook(assignments, grades, drafts)
        gradebook.concerns += concerns
        kept.gradebook = version, gradebook
        return gradebook

    def _book_of(self, assignments: Sequence[Assignment]) -> _KeptBook:
        key = tuple(assignment.id for assignment in assignments)
        levels = levels_of(self._term.state.assignments)
        kept = self._books.get(key)
        if not kept or kept.selection.assignments != list(assignments) or kept.levels != levels:
            kept = _KeptBook(Selection(list(assignments)), levels)
            # The dictionary is replaced and not changed, because other threads may be reading it.
            self._books = dict([*list(self._books.items())[-_MAX_BOOKS:], (key, kept)])
        return kept

    @property
    def similarity_is_current(self) -> bool:
        """Whether nothing has changed since the answers were last compared."""
        return self._similarity_version == self.version()

    def update_similarity(self) -> None:
        """Look for similar answers after a change, unless the last search has only just ended."""
        if time.monotonic() <= self._next_similarity_time or self.similarity_is_current:
            return

        version = self.version()
        gradebook = self.gradebook()
        started = time.monotonic()
        configs = {name: served.config for name, served in self._term.state.levels.items()}
        writer = self._term.connections.writer
        max_in_flight = 1
        self.similarity = search_class(
            gradebook, writer.unguarded, self._queue.slow_pool, configs, max_in_flight, writer.lock
        )
        ended = time.monotonic()
        rest = min(_SIMILARITY_REST_FACTOR * (ended - started), _MAX_SIMILARITY_REST_SECONDS)
        self._similarity_version = version
        self._next_similarity_time = ended + rest
