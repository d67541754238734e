"""Find out whether students can still hand in work, before their results are published."""

from grader.gradebook import dates
from grader.gradebook.attempt_policy import terms_for
from grader.gradebook.override_order import in_applying_order
from grader.gradebook.records import Assignment, Student
from grader.store.tables import Store
from grader.term.exams import clock_of


def students_at_work(store: Store, assignment: Assignment) -> list[Student]:
    """Return the students whose time has not ended, or has not even begun."""
    return [
        student
        for student in store.students.everyone()
        if student.enrolment == "enrolled" and _can_still_hand_in(store, assignment, student)
    ]


def _can_still_hand_in(store: Store, assignment: Assignment, student: Student) -> bool:
    is_timed = assignment.policy.minutes
    if is_timed and clock_of(store, student, assignment).phase(dates.now()) == "ended":
        return False
    overrides = in_applying_order(
        {one.id: one.override for one in store.overrides.of_student(student.id)}
    )
    session = store.exams.sessions_of(student.id).get(assignment.id)
    for level in assignment.levels:
        own = [
            one for one in overrides if one.assignment == assignment.id and one.level in ("", level)
        ]
        closes = terms_for(assignment.policy, own, session).closes
        is_excused = any(override.is_excused for override in own)
        if not is_excused and (not closes or dates.now() <= closes):
            return True
    return False
