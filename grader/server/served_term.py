"""The assignments and students that a server serves, kept in step with the store."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from grader.api import Grader
from grader.course.folders import Course, Level
from grader.errors import GraderError
from grader.gradebook.adjustments import ADJUSTMENTS_FILE
from grader.gradebook.records import Assignment, Assistant, Student
from grader.gradebook.released_marks import released_grades
from grader.gradebook.student_grades import StudentGrades, grade_student
from grader.gradebook.withheld_results import without_withheld_results
from grader.i18n import Phrase, Wording, joined, phrase
from grader.jobs.worker import GraderConfig
from grader.logs import RepeatedTaskLog, get_logger
from grader.render.html import PageRenderer
from grader.server.log_names import name_in_log
from grader.server.roles import TEACHER, Role
from grader.server.shared_store import Connections
from grader.store.apply_adjustments import apply_adjustments, read_folder_adjustments
from grader.store.load_grades import GradeLoader
from grader.term.course_versions import CourseVersions, published_version
from grader.term.server_attempts import count_draft

logger = get_logger(__name__)

# An editor empties a file before it writes it. So an empty file counts only once it is this old.
_EMPTY_FILE_SECONDS = 2


def _nothing_is_applied() -> Phrase:
    return phrase("Until that is fixed, no change to the file is applied.")


class ServedLevel(NamedTuple):
    """A level, in the version of the course that its assignment has."""

    level: Level
    assignment: Assignment
    config: GraderConfig

    @property
    def version(self) -> int:
        """The id that the level's results are stored under."""
        return self.assignment.level_versions[self.level.name]


class TermState(NamedTuple):
    """The term at one revision of the store. It is replaced, and never changed."""

    revision: int
    assignments: list[Assignment]
    levels: dict[str, ServedLevel]
    # Those who may sign in, by their keys.
    students: dict[str, Student]
    assistants: dict[str, Assistant]
    # The keys of those students, by their ids.
    student_keys: dict[int, str]
    # The published version of the course, what a worker needs for it, and its templates.
    course: Course
    course_version: int
    config: GraderConfig
    pages: PageRenderer

    @property
    def assignments_with_levels(self) -> list[Assignment]:
        """The assignments, without the empty one that a class has until it gets levels."""
        return [assignment for assignment in self.assignments if assignment.levels]

    def role_of(self, user: str | None) -> Role | None:
        """Return a user's role, or None if they may not sign in."""
        if user == TEACHER:
            return Role.TEACHER
        if user in self.assistants:
            return Role.ASSISTANT
        if user in self.students:
            return Role.STUDENT
        return None


class ServedTerm:
    """Gives the present `state` of the term, and any one student's grades.

    `source` is the grader of the teacher's folder. Only a workspace is served from it.
    """

    def __init__(self, connections: Connections, source: Grader, *, has_overrides: bool) -> None:
        self.connections = connections
        self.source = source
        self._has_overrides = has_overrides
        self._courses = CourseVersions(connections.class_reader.unguarded, source)
        self._configs: dict[int, GraderConfig] = {}
        self._refresh_lock = threading.Lock()
        # The class's revision, and the file's time and size, when the overrides were last read.
        self.adjustments_read: tuple[int, ...] = ()
        self._adjustments_log = RepeatedTaskLog(logger, "Reading the adjustments")
        # Why adjustments.csv cannot be read, if it cannot. Its last good version stays in force.
        self.adjustments_problem: Wording = ""
        # This is called with each new state, before anyone else sees it.
        self.on_change: Callable[[TermState], None] = lambda _state: None
        self.state = self._load(previous=None)

    def refresh(self) -> None:
        """Follow any change to the store's assignments and students, or to adjustments.csv."""
        if self._has_overrides and self._adjustments_source() != self.adjustments_read:
            self._read_adjustments()
        if self._revision() != self.state.revision:
            with self._refresh_lock:
                if self._revision() != self.state.revision:
                    state = self._load(previous=self.state)
                    try:
                        self.on_change(state)
                    finally:
                        self.state = state

    def _revision(self) -> int:
        with self.connections.reader as store:
            return store.revision()

    def _load(self, previous: TermState | None) -> TermState:
        with self.connections.class_reader as store, store.transaction("DEFERRED"):
            revision = store.revision()
            # A class that has no levels yet keeps its one empty assignment, which has the zone.
            stored = store.assignments()
            assignments = [one for one in stored if one.levels] or stored[-1:]
            everyone = store.students.everyone()
            assistants = [one for one in store.assistants.everyone() if not one.is_removed]
            levels = {}
            for assignment in assignments:
                levels.update(self._levels_of(assignment))
            version = published_version(store)
            course = self._courses.grader(version).course
            config = self._config_of(version)

        enrolled = [student for student in everyone if student.enrolment == "enrolled"]
        students = enrolled or [student for student in everyone if student.enrolment == "unlisted"]
        is_same_course = previous and previous.course is course
        return TermState(
            revision=revision,
            assignments=assignments,
            levels=levels,
            students={student.key: student for student in students},
            assistants={assistant.key: assistant for assistant in assistants},
            student_keys={student.id: student.key for student in students},
            course=course,
            course_version=version,
            config=config,
            pages=previous.pages if previous and is_same_course else PageRenderer(course.root),
        )

    def _levels_of(self, assignment: Assignment) -> dict[str, ServedLevel]:
        course = self._courses.grader(assignment.course_version).course
        config = self._config_of(assignment.course_version)
        return {
            name: ServedLevel(course.level(name), assignment, config) for name in assignment.levels
        }

    def _config_of(self, version: int) -> GraderConfig:
        if version not in self._configs:
            self._configs[version] = GraderConfig.from_grader(self._courses.grader(version))
        return self._configs[version]

    def _adjustments_source(self) -> tuple[int, ...]:
        try:
            status = (self.connections.folder / ADJUSTMENTS_FILE).stat()
        except FileNotFoundError:
            return (self._revision(),)
        if not status.st_size and 0 <= time.time() - status.st_mtime < _EMPTY_FILE_SECONDS:
            return self.adjustments_read
        return self._revision(), status.st_mtime_ns, status.st_size, status.st_ino

    def _read_adjustments(self) -> None:
        with self.connections.writer as store:
            source = self._adjustments_source()
            if source == self.adjustments_read:
                return
            try:
                lines = read_folder_adjustments(store)
                apply_adjustments(store, lines, partial(count_draft, store))
            except GraderError as error:
                self._adjustments_log.failed(error)
                self.adjustments_problem = joined([error.reason, _nothing_is_applied()])
            except OSError as error:  # Another program has the file, so it is tried again.
                self._adjustments_log.failed(error)
                self.adjustments_problem = str(error)
                return
            else:
                self._adjustments_log.succeeded()
                self.adjustments_problem = ""
            self.adjustments_read = source

    def grades(self, student: Student, assignments: Sequence[Assignment]) -> StudentGrades:
        """Return a student's grades on these assignments, as they are in the store now."""
        with self.connections.reader as store:
            records = GradeLoader(store, assignments).records(student)
        return grade_student(records, assignments)

    def released_grades(self, student: Student, assignments: Sequence[Assignment]) -> StudentGrades:
        """Like `grades`, but without the marks and results that the student may not see yet."""
        with self.connections.reader as store:
            records = GradeLoader(store, assignments).records(student)
        return released_grades(without_withheld_results(records, assignments), assignments)

    def name_in_log(self, user: str) -> str:
        """Return how the log names a user."""
        state = self.state
        if user == TEACHER:
            return "the teacher"
        if user in state.assistants:
            return f"assistant {state.assistants[user].name}"
        if user in state.students:
            return name_in_log(state.students[user].person)
        return "someone who has left the class"
