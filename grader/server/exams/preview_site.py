"""A copy of a class's site, in memory, whose students are the staff.

It has the class's levels and workers, and none of its records. So nothing that is done in it can
touch a student's work or grade.
"""

from msgspec.structs import replace

from grader.gradebook.people import Person
from grader.gradebook.records import Assignment, Policy, Student
from grader.i18n import verbatim
from grader.server.attempt_service import AttemptService
from grader.server.roles import TEACHER
from grader.server.run_service import RunService
from grader.server.served_term import ServedLevel, ServedTerm, TermState
from grader.server.shared_store import Connections
from grader.server.site import Site
from grader.store.drafts import DraftStore
from grader.store.in_memory import server_database_in_memory, store_in_memory


def preview_site(real: Site) -> Site:
    """Return an empty site that follows the real one's course and assignments."""
    store = store_in_memory(real.term.connections.folder)
    with real.term.connections.reader as real_store:
        store.save_settings(replace(store.settings(), seed=real_store.settings().seed))
    connections = Connections(store, store, store)
    # There is only one connection, so it has only one lock.
    connections.reader = connections.class_reader = connections.writer

    term = _PreviewTerm(connections, real.term)
    database = server_database_in_memory()
    return Site(
        term=term,
        attempts=AttemptService(term, real.attempts.queue, is_workspace=False),
        runs=RunService(real.runs.queue),
        class_view=real.class_view,
        secret=real.secret,
        drafts_of=lambda user: DraftStore(database, user, term.state.course.levels),
        codes=real.codes,
        server_database=database,
    )


class _PreviewTerm(ServedTerm):
    """The real term with every level open, and with no dates or limits."""

    def __init__(self, connections: Connections, real: ServedTerm) -> None:
        self._real = real
        super().__init__(connections, real.source, has_overrides=False)

    def _revision(self) -> int:
        return self._real.state.revision

    def _load(self, previous: TermState | None) -> TermState:  # noqa: ARG002 (It overrides.)
        real = self._real.state
        levels = {}
        for served in [*real.levels.values(), *_unassigned_levels(real)]:
            levels[served.level.name] = served._replace(assignment=self._opened(served.assignment))

        staff_ids = {TEACHER: 0} | {key: one.id for key, one in real.assistants.items()}
        students = {
            key: Student(number, key, Person(id="", name=f"(preview by {key})"), "enrolled")
            for key, number in staff_ids.items()
        }
        assignments = {served.assignment.id: served.assignment for served in levels.values()}
        return real._replace(
            assignments=list(assignments.values()), levels=levels, students=students
        )

    def _opened(self, assignment: Assignment) -> Assignment:
        """Return an assignment with only those rules that decide what a verdict says."""
        with self.connections.writer as store:
            versions = {
                level: store.results.level_version(f"{assignment.course_version} {level}")
                for level in assignment.levels
            }
        policy = assignment.policy
        policy = Policy(
            zone=policy.zone,
            keep=policy.keep,
            feedback=policy.feedback,
            line_search=policy.line_search,
        )
        return replace(assignment, policy=policy, level_versions=versions)


def _unassigned_levels(real: TermState) -> list[ServedLevel]:
    """Return the course's levels that are in no assignment, as one assignment with no name."""
    levels = [level for level in real.course.levels if level.name not in real.levels]
    assignment = Assignment(
        id=0,
        name="",
        levels=[level.name for level in levels],
        course_version=real.course_version,
        titles={level.name: verbatim(level.title) for level in levels},
    )
    return [ServedLevel(level, assignment, real.config) for level in levels]
