"""Write the gradebook as the table that an LMS imports.

An unsettled grade gets no number, and neither does missing work that may still come.
"""

import copy
import re
from pathlib import Path
from typing import NamedTuple

from grader.errors import GraderError
from grader.gradebook.attempt_policy import has_opened
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import levels_of
from grader.gradebook.spreadsheets import EXCUSED, Sheet, as_csv
from grader.gradebook.student_grades import StudentGrades
from grader.gradebook.warnings import advice_on_marking, advice_on_moodle_times
from grader.grading.result import MAX_SCORE, round_score
from grader.i18n import Phrase, Wording, phrase
from grader.lms.export_columns import Column, without_early_zeros
from grader.lms.export_ids import LmsIds, choose_ids, without_typed_strangers
from grader.lms.export_warnings import (
    excused_warning,
    no_score_warning,
    require_one_assignment,
    unclear_work_warning,
)
from grader.lms.moodle_export import moodle_table
from grader.store.output_files import OutputFiles
from grader.store.tables import Store

# Blackboard writes a column's points in its header.
_POINTS_IN_HEADER = r"Total Pts: ?(?:up to )?([\d,]*\.?\d+)"


class ExportRequest(NamedTuple):
    """The teacher's options for `grader export`."""

    lms: str
    column: str | None
    points: float | None
    worksheet: Path | None
    # Whether --assignment and --level were given. The gradebook has only what they name.
    names_assignment: bool
    names_levels: bool


def export_grades(
    store: Store, gradebook: Gradebook, request: ExportRequest, target: Path
) -> tuple[list[str], list[Wording]]:
    """Write the table to `target`. Return the levels that it is from, and warnings."""
    _refuse_unclear_options(gradebook, request)
    unclear = [row for row in gradebook.rows if row.student.is_unclear_work]
    gradebook = copy.copy(gradebook)
    gradebook.rows = [row for row in gradebook.rows if not row.student.is_unclear_work]
    gradebook.rows, strangers = without_typed_strangers(store, gradebook.rows, request.lms)
    columns = _choose_columns(gradebook, request)
    unopened = []
    if not request.names_assignment and not request.names_levels and len(gradebook.assignments) > 1:
        unopened = [one.name for one in gradebook.assignments if not has_opened(one)]
        columns = [column for column in columns if column.title not in unopened]
    columns, awaited_warnings = without_early_zeros(store, gradebook, columns)
    if request.lms == "moodle":
        table, warnings, graded_with_group = moodle_table(
            store, gradebook, columns[0], request.worksheet
        )
        content = as_csv(table, escape=False)
        gradebook.rows = [row for row in gradebook.rows if row.student.id not in graded_with_group]
    else:
        content, warnings = _make_csv(store, gradebook, columns, request)
    warnings += strangers
    for name in unopened:
        warnings.append(phrase("{name} has not opened, so it is left out.", name=name))
    warnings += map(unclear_work_warning, unclear)
    outputs = OutputFiles(store)
    outputs.write(outputs.name_of(target), content)

    warnings += awaited_warnings
    for student in gradebook.rows:
        due_columns = [column for column in columns if student.student.id not in column.awaited]
        without_score = [column for column in due_columns if column.score(student) is None]
        excused = [column.title for column in without_score if column.grade(student).is_excused]
        if len(without_score) > len(excused) and not student.only_waits:
            warnings.append(no_score_warning(student))
        if excused and request.lms != "canvas":
            warnings.append(excused_warning(student, excused))
    levels = levels_of(one for one in gradebook.assignments if one.name not in unopened)
    advice = advice_on_marking(gradebook.rows) + advice_on_moodle_times(gradebook.rows)
    return levels, [*gradebook.concerns, *advice, *warnings]


def _refuse_unclear_options(gradebook: Gradebook, request: ExportRequest) -> None:
    """Raise GraderError for an option that could mean any of several assignments."""
    if request.lms == "moodle":
        require_one_assignment(gradebook, "--worksheet")
    if request.names_levels:
        return
    if request.column is not None:
        require_one_assignment(gradebook, "--column")
    if request.points:
        require_one_assignment(gradebook, "--points")


def _make_csv(
    store: Store, gradebook: Gradebook, columns: list[Column], request: ExportRequest
) -> tuple[bytes, list[Phrase]]:
    """Return the file for Canvas or Blackboard, and warnings about it."""
    ids, warnings = choose_ids(store, gradebook.rows, request.lms)
    students = [(row, ids[row.student.id]) for row in gradebook.rows if row.student.id in ids]
    if request.lms == "canvas":
        return as_csv(_canvas_table(students, columns)), warnings

    content = as_csv(_blackboard_table(students, columns), quote_all=True)
    # The header of an existing column in Blackboard has the column's id after a "|".
    if request.column and "|" in request.column:
        return content, warnings
    warning = phrase(
        "Blackboard will add new text columns. To fill an existing column instead, give its header "
        "with --column."
    )
    return content, [*warnings, warning]


def _choose_columns(gradebook: Gradebook, request: ExportRequest) -> list[Column]:
    """Return the one column that the request is for, or else one for each assignment or level."""
    # Moodle's worksheet has room for just one column.
    if request.column is not None or request.lms == "moodle":
        return [_only_column(gradebook, request)]
    if request.names_levels:
        if len(gradebook.levels) == 1:
            return [_only_column(gradebook, request)]
    elif request.names_assignment or len(gradebook.assignments) > 1:
        return _column_for_each_assignment(gradebook, request.points)
    return _column_for_each_level(gradebook, request.points)


def _only_column(gradebook: Gradebook, request: ExportRequest) -> Column:
    """Return a column for the one level that was named, or else for the total."""
    level = None
    out_of = gradebook.out_of or 1
    if request.names_levels and len(gradebook.levels) == 1:
        level = gradebook.levels[0]
        out_of = MAX_SCORE

    points = request.points
    if not points:
        stated = re.search(_POINTS_IN_HEADER, request.column or "")
        points = float(stated[1].replace(",", "")) if stated else out_of
    title = request.column or " + ".join(gradebook.levels)
    return Column(title=title, points=round_score(points), level=level)


def _column_for_each_assignment(gradebook: Gradebook, points: float | None) -> list[Column]:
    """Return the assignments' columns, each worth `points` or else its full marks."""
    columns = []
    for index, assignment in enumerate(gradebook.assignments):
        own_points = round_score(points or assignment.out_of)
        columns.append(Column(title=assignment.name, points=own_points, assignment_index=index))
    return columns


def _column_for_each_level(gradebook: Gradebook, points: float | None) -> list[Column]:
    """Return the levels' columns, each worth `points` or else its weighted full marks."""
    for student in gradebook.rows:
        if any(adjustment.changes_the_score for adjustment in student.adjustments):
            raise GraderError(
                phrase(
                    "An override changes a total. An export with a column for each level would "
                    "lose that change. Use --column to export the total."
                )
            )

    columns = []
    for level in gradebook.levels:
        weight = gradebook.assignment_of(level).policy.weight(level)
        level_points = points or round_score(MAX_SCORE * weight)
        columns.append(Column(title=level, points=level_points, level=level))
    return columns


def _canvas_table(students: list[tuple[StudentGrades, LmsIds]], columns: list[Column]) -> Sheet:
    titles = [column.title for column in columns]
    points = [column.points for column in columns]
    table: Sheet = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *titles],
        ["Points Possible", "", "", "", "", *points],
    ]
    for student, ids in students:
        scores = [_canvas_score(student, column) for column in columns]
        if all(score is None for score in scores):
            continue  # An empty cell would erase a group's grade.
        name = student.person.name
        table.append([name, ids.canvas_id, ids.student_number, ids.login, "", *scores])
    return table


def _canvas_score(student: StudentGrades, column: Column) -> float | str | None:
    if column.grade(student).is_excused:
        return EXCUSED
    return column.score(student)


def _blackboard_table(students: list[tuple[StudentGrades, LmsIds]], columns: list[Column]) -> Sheet:
    table: Sheet = [["Username", *(column.title for column in columns)]]
    for student, ids in students:
        if student.is_excused:
            continue
        if not ids.login:
            raise GraderError(
                phrase(
                    "{name} has no username. Grade again with a --roster that has the usernames.",
                    name=student.person.label,
                )
            )
        table.append([ids.login, *(column.score(student) for column in columns)])
    return table
