"""Learn which of the LMS's gradebook columns is for which assignment."""

from msgspec.structs import replace

from grader.gradebook.records import Assignment
from grader.lti.links import linked_assignment, names_an_assignment, resource_id
from grader.lti.messages import Launch, LineItem
from grader.lti.records import Column
from grader.server.lti.lms_poll import LmsPoll
from grader.server.lti.registered_lms import RegisteredLms
from grader.server.served_term import ServedTerm

_POLL_SECONDS = 60


class ColumnSync:
    """A launch names its own column. The LMS's list also has those that nobody has opened yet."""

    def __init__(self, lms: RegisteredLms, term: ServedTerm) -> None:
        self._lms = lms
        self._term = term
        self.poll = LmsPoll("Reading the LMS's columns", self._read_list, _POLL_SECONDS)

    def follow_link(self, launch: Launch, *, is_student: bool) -> Assignment | None:
        """Return the assignment that a launch is for, if any, and store that of its column."""
        url = launch.grades.lineitem
        known = next((one for one in self._lms.state.columns if one.url == url), None)
        assignment = self._assignment_of(launch, known)

        # A removed assignment has its old id again if it is made again.
        assignment_id = known.assignment if known else 0
        if assignment:
            assignment_id = assignment.id
        if url and (not known or known.assignment != assignment_id):
            column = known or Column(id=0, url=url, assignment=0, label=launch.link_title)
            with self._lms.change() as store:
                store.lti.save_column(replace(column, assignment=assignment_id))
            self.poll.start()
        if is_student and known and known.assignment == assignment_id:
            # The student may have left and come back between two lists, and lost their grade.
            with self._term.connections.writer as store:
                store.outbox.send_again(launch.subject, known.id)
        return assignment

    def _assignment_of(self, launch: Launch, column: Column | None) -> Assignment | None:
        """The link decides, then what its column was for, and then the class's only assignment."""
        assignments = self._term.state.assignments_with_levels
        linked = linked_assignment(launch, self._lms.setup().class_key, assignments)
        if linked:
            return linked
        for assignment in assignments:
            if column and column.assignment == assignment.id:
                return assignment
        is_first_use = not column or not column.assignment
        if len(assignments) == 1 and is_first_use and not names_an_assignment(launch):
            return assignments[0]
        return None

    def _read_list(self) -> None:
        course = self._lms.state.course
        if not course or not course.columns_url:
            return
        items = self._lms.connection().services.columns(course)
        if self._as_listed(items) == self._lms.state.columns:
            return
        with self._lms.change() as store:
            if self._lms.state.course != course:
                return
            listed = {column.url: column for column in self._as_listed(items)}
            for column in self._lms.state.columns:
                if column.url not in listed:
                    store.lti.forget_column(column)
            for column in listed.values():
                store.lti.save_column(column)

    def _as_listed(self, items: list[LineItem]) -> list[Column]:
        """Return the columns after a list. One that was never on a list may be newer than this."""
        class_key = self._lms.setup().class_key
        assignments = {resource_id(class_key, one): one.id for one in self._term.state.assignments}
        columns = {column.url: column for column in self._lms.state.columns}

        for item in items:
            named = item.resource_id or ""
            column = columns.get(item.id)
            if not column and named in assignments:
                column = Column(id=0, url=item.id, assignment=assignments[named], label="")
            if not column:
                continue
            if column.resource_id not in (None, named):  # The teacher has chosen again.
                column = replace(column, assignment=assignments.get(named, column.assignment))
            columns[item.id] = replace(column, label=item.label or column.label, resource_id=named)

        urls = {item.id for item in items}
        return [one for one in columns.values() if one.url in urls or one.resource_id is None]
