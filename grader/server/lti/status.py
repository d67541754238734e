"""What the teacher is shown of the LMS: who is who, and which grades have not arrived."""

from collections import defaultdict
from typing import NamedTuple

from grader.gradebook.records import Assignment, Student
from grader.i18n import Wording, phrase
from grader.lti.matching import Match, match_users
from grader.lti.records import Column, LmsUser, OutboxEntry
from grader.server.lti.service import LtiService
from grader.server.served_term import ServedTerm

# A grade's first failure is often only Moodle's rule of one score in a second.
_FAILURES_WORTH_A_NOTICE = 2


class People(NamedTuple):
    """The LMS's users, beside the roster."""

    undecided: list[tuple[LmsUser, Match]]
    joined: list[tuple[LmsUser, Student]]
    staff: list[LmsUser]
    # The enrolled students whom no user is.
    not_in_lms: list[Student]
    roster: list[Student]


def people_status(lti: LtiService, term: ServedTerm) -> People:
    """Return who each user of the connected course is."""
    state = lti.lms.state
    with term.connections.reader as store:
        everyone = store.students.everyone()
    users = sorted(state.users.values(), key=lambda user: user.person.label)
    matches = match_users(users, everyone, state.course) if state.course else {}
    students = {student.id: student for student in everyone}
    in_lms = [user for user in users if user.role == "student"]
    taken = {user.student for user in users}
    roster = [student for student in everyone if student.enrolment == "enrolled"]
    return People(
        undecided=[(state.users[subject], match) for subject, match in matches.items()],
        joined=[(user, students[user.student]) for user in in_lms if user.student in students],
        staff=[user for user in users if user.role == "staff" or user.is_teacher],
        not_in_lms=[student for student in roster if student.id not in taken],
        roster=roster,
    )


class ColumnStatus(NamedTuple):
    """How far one column's grades have come. The students' labels are listed by the reason."""

    column: Column
    assignment: Assignment | None
    arrived: int
    not_arrived: dict[str, list[str]]
    without_number: dict[str, list[str]]


def column_statuses(lti: LtiService, term: ServedTerm) -> list[ColumnStatus]:
    """Return the status of each column."""
    state = lti.lms.state
    wanted = lti.grades.wanted
    unsent = {(entry.column, entry.subject): entry for entry in _unsent(lti, term)}
    assignments = {one.id: one for one in term.state.assignments}
    labels = {student.id: student.person.label for student in term.state.students.values()}

    statuses = []
    for column in state.columns:
        arrived = 0
        not_arrived = defaultdict(list)
        without_number = defaultdict(list)
        for subject, user in state.users.items():
            grade = wanted.get((column.id, subject))
            entry = unsent.get((column.id, subject))
            label = labels.get(user.student) or user.person.label
            if entry:
                why = entry.problem or lti.sender.outage or phrase("It is about to be sent.")
                not_arrived[str(why)].append(label)
            elif grade and grade.reason:
                without_number[str(grade.reason)].append(label)
            elif grade and user.student:
                arrived += 1
        assignment = assignments.get(column.assignment)
        statuses.append(ColumnStatus(column, assignment, arrived, not_arrived, without_number))
    return statuses


def _unsent(lti: LtiService, term: ServedTerm) -> list[OutboxEntry]:
    with term.connections.reader as store:
        return list(filter(lti.sender.is_wanted, store.outbox.unsent()))


def lms_notices(lti: LtiService, term: ServedTerm) -> list[Wording]:
    """Return what the class page says about the LMS. It is empty if all is well."""
    state = lti.lms.state
    if not state.course:
        return []
    notices: list[Wording] = []
    stuck = [
        entry
        for entry in _unsent(lti, term)
        if lti.sender.outage or entry.failed_tries >= _FAILURES_WORTH_A_NOTICE
    ]
    if stuck:
        notices.append(phrase("Grades that have not reached the LMS: {count}.", count=len(stuck)))
    undecided = sum(user.role == "student" and not user.student for user in state.users.values())
    if undecided:
        notices.append(
            phrase(
                "Students in the LMS who are not matched to the roster: {count}.", count=undecided
            )
        )
    if lti.members.poll.problem:
        notices.append(phrase("The LMS's list of students cannot be read."))
    return notices
