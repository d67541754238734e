"""A column of an exported table, and the students whose missing work is not yet a 0 in it."""

from dataclasses import dataclass, replace
from itertools import product

from grader.gradebook import dates
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.level_grade import LevelGrade
from grader.gradebook.missing_work import (
    awaits_work,
    has_no_work_or_score,
    is_for_other_levels,
    is_unopened,
    lacks_final_download,
    time_ends_at,
)
from grader.gradebook.records import Assignment, levels_of
from grader.gradebook.student_grades import AssignmentGrade, StudentGrades
from grader.grading.result import MAX_SCORE, round_score
from grader.i18n import Phrase
from grader.lms.export_warnings import (
    early_download_warning,
    nothing_graded_warning,
    time_left_warning,
    unopened_warning,
)
from grader.store import server_database
from grader.store.tables import Store


@dataclass(frozen=True)
class Column:
    """A column of scores for one level, or for one assignment, or else for the total."""

    title: str
    # Full marks in the LMS.
    points: float
    level: str | None = None
    # The assignment's position in the gradebook.
    assignment_index: int | None = None
    # The ids of the students who have no work for this column, and whose work may still come.
    awaited: frozenset[int] = frozenset()

    def grade(self, student: StudentGrades) -> LevelGrade | AssignmentGrade | StudentGrades:
        """Return the part of a student's grades that the column is for."""
        if self.level:
            return student.marks[self.level]
        if self.assignment_index is not None:
            return student.assignments[self.assignment_index]
        return student

    def levels(self, student: StudentGrades) -> dict[str, LevelGrade]:
        """Return a student's grades on the levels that the column is for, by the levels' names."""
        if self.level:
            return {self.level: student.marks[self.level]}
        if self.assignment_index is not None:
            return student.assignments[self.assignment_index].marks
        return student.marks

    def score(self, student: StudentGrades, points: float | None = None) -> float | None:
        """Return a student's score, scaled to `points` or else to the column's own points.

        A student who is excused from some levels has lower full marks, and loses nothing by that.
        """
        if student.student.id in self.awaited:
            return None
        grade = self.grade(student)
        out_of: float = MAX_SCORE
        if isinstance(grade, LevelGrade):
            earned = grade.score
        else:
            earned = grade.total
            out_of = grade.out_of or 1
        if earned is None:
            return None
        scale = (points or self.points) / out_of
        return round_score(earned * scale)


def without_early_zeros(
    store: Store, gradebook: Gradebook, columns: list[Column]
) -> tuple[list[Column], list[Phrase]]:
    """Return the columns with no 0 for work that may still come, and warnings that say why."""
    is_served = (store.folder / server_database.FILE).exists()
    ungraded = _levels_without_a_download(store, gradebook)

    new_columns = []
    warnings = []
    for column in columns:
        awaited = [
            row for row in gradebook.rows if _is_awaited(column, row, ungraded, is_served=is_served)
        ]
        new_columns.append(replace(column, awaited=frozenset(row.student.id for row in awaited)))
        with_time = [
            row
            for row in awaited
            if not lacks_final_download(column.levels(row).values(), dates.now())
        ]
        if with_time:
            warnings.append(_awaited_warning(column, with_time, ungraded))
    return new_columns, warnings + _early_download_warnings(gradebook, new_columns)


def _early_download_warnings(gradebook: Gradebook, columns: list[Column]) -> list[Phrase]:
    """Warn of each assignment in which a student's time has ended since the last download."""
    without_work: dict[int, dict[int, StudentGrades]] = {}
    for column, row in product(columns, gradebook.rows):
        for level in column.levels(row).values():
            if lacks_final_download([level], dates.now()):
                students = without_work.setdefault(level.assignment.id, {})
                if row.student.id in column.awaited:
                    students[row.student.id] = row
    return [
        early_download_warning(assignment, list(without_work[assignment.id].values()))
        for assignment in gradebook.assignments
        if assignment.id in without_work
    ]


def _levels_without_a_download(store: Store, gradebook: Gradebook) -> set[str]:
    """Return the levels of the assignments whose work may all still be in the LMS."""
    exported = {assignment.id for assignment in gradebook.assignments}
    # The gradebook's own assignments may have only some of their levels.
    whole = [assignment for assignment in store.assignments() if assignment.id in exported]
    return set(levels_of(one for one in whole if _lacks_its_download(store, one)))


def _lacks_its_download(store: Store, assignment: Assignment) -> bool:
    """Say whether an assignment has nobody's work, or only another assignment's download."""
    if assignment.downloaded_at:
        return False
    if store.attempts.levels_with_work(assignment.id).isdisjoint(assignment.levels):
        return True
    return is_for_other_levels(store.attempts.downloaded(assignment.id), assignment.levels)


def _is_awaited(
    column: Column, student: StudentGrades, ungraded: set[str], *, is_served: bool
) -> bool:
    """Say whether a student's work for a column may still come."""
    if column.score(student) is None:
        return False  # They have no number for another reason, and get that warning.
    levels = column.levels(student)
    overrides = column.grade(student).adjustments
    if ungraded.intersection(levels):
        return has_no_work_or_score(levels.values(), overrides)
    return awaits_work(levels.values(), overrides, dates.now(), is_served=is_served)


def _awaited_warning(column: Column, awaited: list[StudentGrades], ungraded: set[str]) -> Phrase:
    """Return why these students have no number in a column."""
    levels = column.levels(awaited[0])
    if all(is_unopened(level, dates.now()) for level in levels.values()):
        return unopened_warning(column.title)
    if ungraded.intersection(levels):
        return nothing_graded_warning(column.title)
    has_deadline = all(time_ends_at(column.levels(row).values()) for row in awaited)
    return time_left_warning(column.title, awaited, has_deadline=has_deadline)
