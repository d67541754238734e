"""Leave out the marks that a student may not see yet."""

from collections.abc import Sequence

from msgspec.structs import replace

from grader.gradebook.records import Assignment
from grader.gradebook.student_grades import StudentGrades, StudentRecords, grade_student


def released_records(records: StudentRecords) -> StudentRecords:
    """Return a student's rows, with each mark as it was when it was last released, if it was."""
    overrides = [one.as_released if one.is_unreleased else one for one in records.overrides]
    return replace(records, overrides=list(filter(None, overrides)))


def released_grades(records: StudentRecords, assignments: Sequence[Assignment]) -> StudentGrades:
    """Work out a student's grades as if nothing had been marked since the last release."""
    return grade_student(released_records(records), assignments)
