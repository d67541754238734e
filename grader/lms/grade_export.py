"""Write the gradebook as the table that an LMS imports.

An unsettled grade gets no number, and neither does missing work that may still come.
"""

import copy
import html
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.errors import GraderError
from grader.gradebook.attempt_policy import has_opened
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.people import Person, match_people, name_spellings, normalize_text
from grader.gradebook.records import levels_of
from grader.gradebook.spreadsheets import EXCUSED, Sheet, as_csv
from grader.gradebook.student_grades import StudentGrades
from grader.gradebook.warnings import advice_on_marking, advice_on_moodle_times
from grader.grading.result import MAX_SCORE, round_score
from grader.i18n import Phrase, Wording, phrase
from grader.lms.export_columns import Column, without_early_zeros
from grader.lms.export_ids import LmsIds, choose_ids, own_submitters, without_typed_strangers
from grader.lms.export_warnings import (
    excused_warning,
    no_score_warning,
    require_one_assignment,
    unclear_work_warning,
)
from grader.lms.moodle_worksheet import Worksheet, other_assignment_error, read_worksheet
from grader.lms.roster import people_in_table
from grader.render.console import escape_controls
from grader.store.output_files import OutputFiles
from grader.store.tables import Store
from grader.tables import parse_number

# Blackboard writes a column's points in its header.
_POINTS_IN_HEADER = r"Total Pts: ?(?:up to )?([\d,]*\.?\d+)"
# A roster that is a Moodle worksheet has the participant's number under one of these.
_PARTICIPANT_HEADERS = ("identifier", "标识符", "识别码")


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
    """Return the file for the requested LMS, and warnings about it."""
    if request.lms == "moodle":
        table, warnings = _moodle_table(store, gradebook, columns[0], request.worksheet)
        return as_csv(table, escape=False), warnings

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


def _moodle_table(
    store: Store, gradebook: Gradebook, column: Column, path: Path | None
) -> tuple[Sheet, list[Phrase]]:
    """Return the teacher's own worksheet with its grades and comments filled in, and warnings."""
    if not path:
        raise GraderError(
            phrase(
                "An export for Moodle needs --worksheet. Give the grading worksheet, as you "
                "downloaded it from Moodle."
            )
        )
    worksheet = read_worksheet(path)

    warnings = []
    candidates = _moodle_rows(store, gradebook, worksheet, path)
    groups = {normalize_text(person.group) for person in worksheet.people.values() if person.group}
    claims: Counter[int] = Counter()
    scored_claims: Counter[int] = Counter()
    for student, indexes in zip(gradebook.rows, candidates, strict=True):
        claims.update(indexes)
        if column.score(student) is not None:
            scored_claims.update(indexes)

    for student, indexes in zip(gradebook.rows, candidates, strict=True):
        name = student.person.label
        if normalize_text(student.person.name) in groups:
            # A group's grade goes to each member, unless the member has a grade of their own.
            is_unclear = any(scored_claims[index] > 1 for index in indexes)
        else:
            is_unclear = len(indexes) > 1 or any(claims[index] > 1 for index in indexes)
        if not indexes and student.is_unsettled:
            continue  # Their row may be that of unclear work. They get another warning.
        if not indexes:
            warnings.append(phrase("{name} is not on the worksheet, and was left out.", name=name))
        elif is_unclear and column.score(student) is not None:
            warnings.append(
                phrase(
                    "{name} is left out, because it is not clear which row of the worksheet is "
                    "theirs. Enter that grade in Moodle.",
                    name=name,
                )
            )
        else:
            for index in indexes:
                warning = _fill_moodle_row(worksheet, index, student, column)
                if warning:
                    warnings.append(warning)
    return [list(cells) for cells in worksheet.rows], warnings


def _moodle_rows(
    store: Store, gradebook: Gradebook, worksheet: Worksheet, path: Path
) -> list[list[int]]:
    """Return the rows that may be each student's. Raise GraderError for another assignment's.

    The participant's number on a student's own work decides, unless another row has their name and
    that one does not. Others are found by the roster's ids and name.
    """
    submitters = {one.person for student in gradebook.rows for one in student.submitters}
    from_moodle = [person for person in submitters if person.lms == "Moodle"]
    rows_by_submitter = worksheet.rows_of(from_moodle)
    if from_moodle and not rows_by_submitter:
        raise other_assignment_error(path)

    own_people = own_submitters(store, gradebook.rows, "moodle")
    numbered_rows = []
    for student in gradebook.rows:
        own = set()
        for person in own_people[student.student.id]:
            indexes = rows_by_submitter.get(person, [])
            if len(indexes) == 1 and worksheet.people[indexes[0]].id == person.id:
                own.add(indexes[0])
        numbered_rows.append(own)
    taken = {index for own in numbered_rows for index in own}

    people = [student.person for student in gradebook.rows]
    matched_rows = _rows_by_id_and_name(people, worksheet, path)
    rows = []
    for person, own, matched in zip(people, numbered_rows, matched_rows, strict=True):
        free = matched - taken
        if not own:
            rows.append(sorted(free))
        elif own & matched:
            rows.append(sorted(own & matched))
        else:
            spellings = name_spellings(person.name)
            named = {
                index
                for index in own | free
                if normalize_text(worksheet.people[index].name) in spellings
            }
            rows.append(sorted(own & named or own | named))
    return rows


def _rows_by_id_and_name(people: list[Person], worksheet: Worksheet, path: Path) -> list[set[int]]:
    """Return the rows of the worksheet that match each person.

    A participant's number may equal a student number by chance. So it is compared only with an id
    that came from Moodle too.
    """
    indexes = list(worksheet.people)
    listed = list(people_in_table(worksheet.rows, path).values())
    if len(listed) != len(indexes):
        # The people and the rows do not line up, so no match could be trusted.
        return [set() for _person in people]

    unnumbered = []
    for entry in listed:
        aliases = tuple(pair for pair in entry.aliases if pair[0] not in _PARTICIPANT_HEADERS)
        unnumbered.append(replace(entry, id=aliases[0][1] if aliases else "", aliases=aliases))
    with_numbers = match_people(people, listed)
    without_numbers = match_people(people, unnumbered)

    rows = []
    for position, person in enumerate(people):
        is_numbered = person.lms == "Moodle" or person.alias(*_PARTICIPANT_HEADERS)
        matches = with_numbers if is_numbered else without_numbers
        rows.append({indexes[owner] for owner in matches[position].owners})
    return rows


def _fill_moodle_row(
    worksheet: Worksheet, row_index: int, student: StudentGrades, column: Column
) -> Phrase | None:
    """Write a student's score and feedback in a row. Return a warning if it had another score."""
    maximum_text = worksheet.maximum_grade(row_index)
    maximum = parse_number(maximum_text) or 0
    score = column.score(student, maximum)
    if score is None:
        return None

    # Moodle skips a grade above the maximum, and reads numbers as the teacher writes them.
    new_text = f"{min(score, maximum):.2f}"
    if "," in maximum_text:
        new_text = new_text.replace(".", ",")

    cells = worksheet.rows[row_index]
    old_text = cells[worksheet.grade_column]
    cells[worksheet.grade_column] = new_text
    if worksheet.comments_column is not None:
        comments = cells[worksheet.comments_column]
        cells[worksheet.comments_column] = _with_feedback(comments, student)

    if parse_number(old_text) in (None, parse_number(new_text)):
        return None
    name = student.person.label
    return phrase("{name}: {old} is replaced by {new}.", name=name, old=old_text, new=new_text)


def _with_feedback(cell: str, student: StudentGrades) -> str:
    """Return a comments cell with the feedback that it lacks added. Moodle reads it as HTML.

    The feedback is the teacher's comments, and the first mistake on each exported level.
    """
    lines = student.comments
    for name, grade in student.marks.items():
        if grade.summary and grade.summary.faults:
            first_mistake = grade.summary.mistakes(grade.policy)[0]
            lines.append(f"{name}: {first_mistake.message}")
    escaped_lines = [html.escape(escape_controls(line), quote=False) for line in lines]
    added = "<br>".join(line for line in escaped_lines if line not in cell)

    if not added:
        return cell
    if cell:
        return f"{cell}<br>{added}"
    if added[0].isalnum():
        return added
    return f"<p>{added}</p>"  # A spreadsheet must not take the cell for a formula.
