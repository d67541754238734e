"""The teacher's view of a served class: its gradebook, and its similar answers."""

import gc
import threading
import time

from grader.gradebook.gradebook import Gradebook
from grader.gradebook.student_grades import StudentGrades
from grader.jobs.grading_queue import GradingQueue
from grader.server.served_term import ServedTerm
from grader.similarity.class_search import search_class
from grader.similarity.report import SimilarityReport
from grader.store.load_grades import GradeLoader

# From the start of one search for similar answers to the next is this many times its duration.
_SIMILARITY_INTERVAL_FACTOR = 20


class ClassView:
    """Keeps each student's final grades, and works out again only those whose rows have changed."""

    def __init__(self, term: ServedTerm, queue: GradingQueue) -> None:
        self._term = term
        self._queue = queue
        self._lock = threading.Lock()
        self._class_revision = -1
        # By a student's id, their revision and their grades at it.
        self._grades: dict[int, tuple[int, StudentGrades]] = {}

        self.similarity = SimilarityReport({})
        self._similarity_version: object = None
        self._next_similarity_time = 0.0

    def version(self) -> object:
        """Return a value that changes whenever a grade may have."""
        with self._term.connections.reader as store:
            return self._term.state.revision, sum(store.students.revisions().values())

    def gradebook(self) -> Gradebook:
        """Return the whole class's gradebook, as it is in the store now."""
        class_reader = self._term.connections.class_reader
        with self._lock:
            state = self._term.state
            if state.revision != self._class_revision:
                self._grades = {}
                gc.collect()  # A rendered page leaves a cycle that holds its whole gradebook.
                self._class_revision = state.revision
            with class_reader as store:
                loader = GradeLoader(store, state.assignments)
                revisions = store.students.revisions()
                students = [one for one in loader.students() if one.id in revisions]

            for student in students:
                known = self._grades.get(student.id)
                if not known or known[0] != revisions[student.id]:
                    with class_reader:
                        grades = loader.final_grades(student)
                    self._grades[student.id] = revisions[student.id], grades

            with class_reader:
                gradebook = loader.gradebook(self._grades[student.id][1] for student in students)
        if self._term.adjustments_problem:
            gradebook.concerns.append(self._term.adjustments_problem)
        return gradebook

    def update_similarity(self) -> None:
        """Look for similar answers after a change, but for at most a twentieth of the time."""
        started = time.monotonic()
        if started <= self._next_similarity_time or self.version() == self._similarity_version:
            return

        version = self.version()
        gradebook = self.gradebook()
        configs = {name: served.config for name, served in self._term.state.levels.items()}
        writer = self._term.connections.writer
        max_in_flight = 1
        self.similarity = search_class(
            gradebook, writer.unguarded, self._queue.slow_pool, configs, max_in_flight, writer.lock
        )
        duration = time.monotonic() - started
        self._similarity_version = version
        self._next_similarity_time = started + _SIMILARITY_INTERVAL_FACTOR * duration
