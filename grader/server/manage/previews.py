"""Try a change on a copy of the class, in the background, to see whose grades it would move."""

import contextvars
import secrets
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from grader.errors import UserFacingError
from grader.gradebook.records import Student, level_versions_of
from grader.i18n import Phrase, Wording, phrase
from grader.jobs.pool import Pool
from grader.logs import get_logger
from grader.sandbox.priority import HIGHEST_NICENESS
from grader.server.manage.changes import in_page_words, store_to_update
from grader.server.manage.uploads import UploadFolder, work_folder
from grader.server.site import Site
from grader.store.change_table import Change
from grader.store.database import open_store
from grader.store.tables import Store
from grader.term.change_warnings import change_warnings
from grader.term.course_versions import CourseVersions
from grader.term.differences import Difference
from grader.term.dry_run import MovedGrades, copy_results, moved_grades, scratch_copy
from grader.term.pending import Workers, grade_pending

logger = get_logger(__name__)


class Outcome(NamedTuple):
    """What an action has done. `change_id` is 0 if it changed nothing."""

    change_id: int
    warnings: Sequence[Wording] = ()
    # The uploaded code that names nobody, by its path, each with any owner that it was given.
    unowned_files: Mapping[str, Student | None] = {}


# It makes a change in a store: first in a copy, and then in the class's own.
# Its second argument says whose the uploaded files are that name nobody.
Action = Callable[[Store, Mapping[str, int]], Outcome]


class Proposal(NamedTuple):
    """A change that the teacher has asked for. `page` is the address that it is from."""

    title: Phrase
    page: str
    confirm_label: Phrase
    action: Action
    uploads: UploadFolder | None = None
    # Whether it is made without asking, if it moves no grade and has no warning.
    may_skip_question: bool = False


class _DiscardedError(Exception):
    """The preview is no longer wanted."""


@dataclass
class Trial:
    """One run of a proposal on a copy of the class."""

    state: Literal["working", "ready", "failed", "made", "discarded"] = "working"
    progress: Wording = ""
    error: str = ""
    # The class's revision when the copy was taken. A later one may give another outcome.
    revision: int = 0
    outcome: Outcome = field(default_factory=lambda: Outcome(change_id=0))
    change: Change | None = None
    moved: list[MovedGrades] = field(default_factory=list)
    # The change in the class's own log, once it is made.
    change_id: int = 0
    # The teacher confirmed an earlier trial, but the class had changed since that one.
    is_repeated: bool = False
    # It is in the form that confirms this trial, so that an older tab cannot confirm a newer one.
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    has_ended: threading.Event = field(default_factory=threading.Event)


class Preview:
    """A proposal, and its latest trial."""

    def __init__(self, site: Site, proposal: Proposal) -> None:
        self._site = site
        self.proposal = proposal
        self._lock = threading.RLock()
        self._file_owners: Mapping[str, int] = {}
        self.trial = Trial()
        self._start()

    def try_again(self, file_owners: Mapping[str, int]) -> None:
        """Replace a finished trial by one in which these files have these owners."""
        with self._lock:
            if self.trial.state == "ready":
                self._file_owners = file_owners
                self.trial = Trial()
                self._start()

    def confirm(self, token: str) -> None:
        """Make the change that a trial has shown. If the class has changed since, show it anew."""
        with self._lock:
            if self.trial.state == "ready" and token == self.trial.token:
                self._make(self.trial)

    def discard(self) -> None:
        """Give the proposal up, and delete its files."""
        with self._lock:
            if self.trial.state != "made":
                self.trial.state = "discarded"
            self._delete_uploads()

    def _delete_uploads(self) -> None:
        if self.proposal.uploads:
            self.proposal.uploads.delete()

    def _start(self) -> None:
        self.trial.progress = phrase("Checking the change.")
        # The context has the reader's language.
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=[self._run, self.trial], daemon=True).start()

    def _run(self, trial: Trial) -> None:
        try:
            self._try(trial)
            with self._lock:
                if trial.state == "working":
                    self._finish(trial)
        except _DiscardedError:
            logger.debug("A preview was discarded while it ran")
        except BaseException as error:  # noqa: BLE001 (A course's own code may even exit.)
            self._fail(trial, error)
        finally:
            trial.has_ended.set()

    def _finish(self, trial: Trial) -> None:
        if self.proposal.may_skip_question and not trial.moved and not trial.outcome.warnings:
            self._make(trial)
        else:
            trial.state = "ready"

    def _make(self, trial: Trial) -> None:
        with store_to_update(self._site) as store:
            if store.revision() != trial.revision:
                self.trial = Trial(is_repeated=trial.state == "ready")
                self._start()
                return
            trial.change_id = self.proposal.action(store, self._file_owners).change_id
        with self._site.term.connections.writer as store:
            self._site.read_only = store.settings().read_only
        trial.state = "made"
        self._delete_uploads()

    def _fail(self, trial: Trial, error: BaseException) -> None:
        with self._lock:
            if trial.state == "discarded":
                return
            if not isinstance(error, UserFacingError | OSError):
                logger.error("A preview failed", exc_info=error)
            trial.error = self.explain(error)
            trial.state = "failed"
            self._delete_uploads()

    def explain(self, error: BaseException) -> str:
        """Return an error's message in the page's words."""
        if not isinstance(error, UserFacingError):
            return str(phrase("It could not be done: {reason}", reason=repr(error)))
        uploads = self.proposal.uploads
        return uploads.explain(error) if uploads else in_page_words(error)

    def _try(self, trial: Trial) -> None:
        folder = self._site.term.connections.folder
        with ExitStack() as stack:
            copy = stack.enter_context(scratch_copy(folder, work_folder(folder)))
            after = stack.enter_context(open_store(copy, create=False))
            # This connection goes on seeing the copy as it is at its first read.
            before = stack.enter_context(open_store(copy, create=False))
            stack.enter_context(before.transaction("DEFERRED"))
            trial.revision = before.revision()

            trial.outcome = self.proposal.action(after, self._file_owners)
            trial.change = after.changes.find(trial.outcome.change_id)
            if not trial.change:
                return
            difference = after.changes.undo_record(trial.change, Difference)
            warnings = [*change_warnings(after, difference), *trial.outcome.warnings]
            trial.outcome = trial.outcome._replace(warnings=warnings)
            affected = difference.assignment_ids
            self._grade(trial, after, affected)
            trial.progress = phrase("Comparing the grades.")
            for moved in moved_grades(before, after, affected):
                _require_wanted(trial)
                trial.moved.append(moved)

    def _grade(self, trial: Trial, copy: Store, affected: set[int]) -> None:
        """Grade what the copy's grades need, with workers that give way to the students' own.

        The class's store gets the results too, so that the change needs no second grading. The
        attempts that can change no grade are left until the change has been made.
        """
        site = self._site
        queue = site.attempts.queue
        assignments = [one for one in copy.assignments() if one.id in affected]

        def show_progress(steps: Iterable[object], total: int) -> Iterator[object]:
            trial.progress = _graded_so_far(0, total)
            for done, step in enumerate(steps, 1):
                _require_wanted(trial)
                trial.progress = _graded_so_far(done, total)
                yield step

        with ExitStack() as stack:
            store = stack.enter_context(open_store(site.term.connections.folder, create=False))
            courses = stack.enter_context(closing(CourseVersions(store, site.term.source)))
            niceness = [HIGHEST_NICENESS] * queue.size
            pool = queue.cluster or stack.enter_context(Pool(queue.size, niceness=niceness))
            configs = courses.configs(assignments)
            workers = Workers(pool, queue.size)
            graded = grade_pending(
                copy, assignments, configs, workers, show_progress, until_grades_are_known=True
            )
            copy_results(copy, site.term.connections.writer, level_versions_of(assignments), graded)


def _graded_so_far(done: int, total: int) -> Phrase:
    return phrase("Graded {done} of {total}.", done=done, total=total)


def _require_wanted(trial: Trial) -> None:
    if trial.state == "discarded":
        raise _DiscardedError
