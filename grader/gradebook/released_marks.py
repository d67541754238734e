"""Leave out the marks that a student may not see yet."""

from collections.abc import Sequence

from msgspec.structs import replace

from grader.gradebook.records import Assignment
from grader.gradebook.student_grades import StudentGrades, StudentRecords, grade_student


def released_grades(records: StudentRecords, assignments: Sequence[Assignment]) -> StudentGrades:
    """Work out a student's grades as if no unreleased mark had been given."""
    released = [override for override in records.overrides if not override.is_unreleased]
    return grade_student(replace(records, overrides=released), assignments)
