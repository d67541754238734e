"""Write the gradebook as the table that an LMS imports. An unsettled grade gets no number."""

import html
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from grader.errors import GraderError
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.people import match_people
from grader.gradebook.spreadsheets import Sheet, as_csv
from grader.gradebook.student_grades import StudentGrades
from grader.grading.result import MAX_SCORE, round_score
from grader.i18n import Phrase, phrase
from grader.lms.finished_gradebook import no_score_warning, open_finished_gradebook
from grader.lms.moodle_worksheet import Worksheet, parse_worksheet
from grader.lms.roster import people_in_table
from grader.render.console import escape_controls
from grader.store.output_files import OutputFiles
from grader.submission.level_names import level_named
from grader.tables import parse_number, read_sheets

# Blackboard writes a column's points in its header.
_POINTS_IN_HEADER = r"Total Pts: ?(?:up to )?([\d,]*\.?\d+)"


class ExportRequest(NamedTuple):
    """The teacher's options for `grader export`."""

    lms: str
    column: str | None
    level: str | None
    points: float | None
    worksheet: Path | None


@dataclass(frozen=True)
class _Column:
    """A column of scores for one level or, if `level` is None, for the total."""

    title: str
    level: str | None
    # Full marks in the gradebook, and full marks in the LMS.
    out_of: float
    points: float

    def score(self, student: StudentGrades, points: float | None = None) -> float | None:
        """Return a student's score, scaled to `points` or else to the column's own points."""
        earned = student.marks[self.level].score if self.level else student.total
        if earned is None:
            return None
        scale = (points or self.points) / self.out_of
        return round_score(earned * scale)


def export_grades(
    folder: Path, request: ExportRequest, target: Path
) -> tuple[list[str], list[object]]:
    """Write the table to `target`. Return the exported levels, and warnings for the teacher."""
    with open_finished_gradebook(folder) as (store, gradebook):
        level = request.level
        if level:
            level = level_named(level, gradebook.levels) or level
        # Moodle's worksheet has room for just one column, which needs no title.
        title = "" if request.lms == "moodle" else request.column
        columns = _choose_columns(gradebook, title, level, request.points)
        content, warnings = _make_csv(gradebook, columns, request)
        outputs = OutputFiles(store)
        outputs.write(outputs.name_of(target), content)

    for student in gradebook.rows:
        if any(column.score(student) is None for column in columns):
            warnings.append(no_score_warning(student))
    exported_levels = [level] if level else gradebook.levels
    return exported_levels, [*gradebook.concerns, *warnings]


def _make_csv(
    gradebook: Gradebook, columns: list[_Column], request: ExportRequest
) -> tuple[bytes, list[Phrase]]:
    """Return the file for the requested LMS, and warnings about it."""
    if request.lms == "moodle":
        table, warnings = _moodle_table(gradebook, columns[0], request.worksheet)
        return as_csv(table, escape=False), warnings
    if request.lms == "canvas":
        return as_csv(_canvas_table(gradebook, columns)), []

    content = as_csv(_blackboard_table(gradebook, columns), quote_all=True)
    # The header of an existing column in Blackboard has the column's id after a "|".
    if request.column and "|" in request.column:
        return content, []
    warning = phrase(
        "Blackboard will add text columns. To fill a column of yours, give --column its header."
    )
    return content, [warning]


def _choose_columns(
    gradebook: Gradebook, title: str | None, level: str | None, points: float | None
) -> list[_Column]:
    """Return one column if a title or a level is given, and otherwise a column for each level."""
    if level and level not in gradebook.levels:
        raise GraderError(phrase("{level} is not in this gradebook.", level=level))
    if title is None and level is None:
        return _column_for_each_level(gradebook, points)

    out_of = MAX_SCORE if level else (gradebook.out_of or 1)
    if not points:
        stated = re.search(_POINTS_IN_HEADER, title or "")
        points = float(stated[1].replace(",", "")) if stated else out_of
    title = title or level or "total"
    return [_Column(title=title, level=level, out_of=out_of, points=round_score(points))]


def _column_for_each_level(gradebook: Gradebook, points: float | None) -> list[_Column]:
    """Return the levels' columns, each worth `points` or else its weighted full marks."""
    for student in gradebook.rows:
        if any(adjustment.changes_the_score for adjustment in student.adjustments):
            raise GraderError(
                phrase(
                    "adjustments.csv changes a total, which a column for each level "
                    "would lose. Give --column."
                )
            )

    columns = []
    for level in gradebook.levels:
        level_points = points or round_score(MAX_SCORE * gradebook.settings.policy.weight(level))
        columns.append(_Column(title=level, level=level, out_of=MAX_SCORE, points=level_points))
    return columns


def _canvas_table(gradebook: Gradebook, columns: list[_Column]) -> Sheet:
    titles = [column.title for column in columns]
    points = [column.points for column in columns]
    table: Sheet = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *titles],
        ["Points Possible", "", "", "", "", *points],
    ]
    for student in gradebook.rows:
        scores = [column.score(student) for column in columns]
        if all(score is None for score in scores):
            continue  # An empty cell would erase a group's grade.
        person = student.person
        canvas_id = _canvas_id(student)
        student_number = "" if person.lms or person.id == canvas_id else person.id
        login = person.alias("sisloginid") or student_number
        table.append([person.name, canvas_id, student_number, login, "", *scores])
    return table


def _canvas_id(student: StudentGrades) -> str:
    """Return Canvas's own number for a student, or "" if it is not known.

    A student number must never take its place, because it could be someone else's Canvas number.
    The number on a group's work may be another member's.
    """
    from_roster = student.person.alias("canvasid")
    if from_roster or student.person.group:
        return from_roster
    for submitter in student.submitters:
        if submitter.person.lms == "Canvas":
            return submitter.person.id
    return ""


def _blackboard_table(gradebook: Gradebook, columns: list[_Column]) -> Sheet:
    table: Sheet = [["Username", *(column.title for column in columns)]]
    for student in gradebook.rows:
        username = _blackboard_username(student)
        if not username:
            raise GraderError(
                phrase(
                    "{name} has no username. Grade with a --roster that gives it.",
                    name=student.person.label,
                )
            )
        table.append([username, *(column.score(student) for column in columns)])
    return table


def _blackboard_username(student: StudentGrades) -> str:
    """Return the roster's username, or else the id on the student's own work, or else their id.

    An LMS's internal number is never a username.
    """
    from_roster = student.person.alias("username", "用户名")
    if from_roster:
        return from_roster
    if not student.person.group:
        for submitter in student.submitters:
            if not submitter.person.lms:
                return submitter.person.id
    if student.person.lms:
        return ""
    return student.person.id


def _moodle_table(
    gradebook: Gradebook, column: _Column, path: Path | None
) -> tuple[Sheet, list[Phrase]]:
    """Return the teacher's own worksheet with its grades and comments filled in, and warnings."""
    if not path:
        raise GraderError(phrase("Moodle needs --worksheet: its grading worksheet, as downloaded."))
    worksheet = parse_worksheet(read_sheets(path)[0])
    if not worksheet:
        raise GraderError(
            phrase(
                "{path} is not a grading worksheet with a maximum grade in every "
                "row, so scores cannot be scaled. Download it again, from an "
                "assignment that is graded in points.",
                path=path,
            )
        )

    row_indexes = list(worksheet.people)
    listed = list(people_in_table(worksheet.rows, path).values())
    if len(listed) != len(row_indexes):
        listed = []  # The people and the rows do not line up, so no match could be trusted.
    matches = match_people(gradebook.people_with_all_ids(), listed)

    warnings = []
    for student, found in zip(gradebook.rows, matches, strict=True):
        if not found.owners:
            name = student.person.label
            warnings.append(phrase("{name} is not on the worksheet, and was left out.", name=name))
        for owner in found.owners:
            warning = _fill_moodle_row(worksheet, row_indexes[owner], student, column)
            if warning:
                warnings.append(warning)
    return [list(cells) for cells in worksheet.rows], warnings


def _fill_moodle_row(
    worksheet: Worksheet, row_index: int, student: StudentGrades, column: _Column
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
        cells[worksheet.comments_column] = _with_feedback(comments, student, column.level)

    if parse_number(old_text) in (None, parse_number(new_text)):
        return None
    name = student.person.label
    return phrase("{name}: {old} is replaced by {new}.", name=name, old=old_text, new=new_text)


def _with_feedback(cell: str, student: StudentGrades, level: str | None) -> str:
    """Return a comments cell with the feedback that it lacks added. Moodle reads it as HTML.

    The feedback is the teacher's comments, and the first mistake on each exported level.
    """
    lines = student.comments
    for name, grade in student.marks.items():
        if level in (None, name) and grade.summary and grade.summary.faults:
            first_mistake = next(iter(grade.summary.faults.values()))
            lines.append(f"{name}: {first_mistake}")
    escaped_lines = [html.escape(escape_controls(line), quote=False) for line in lines]
    added = "<br>".join(line for line in escaped_lines if line not in cell)

    if not added:
        return cell
    if cell:
        return f"{cell}<br>{added}"
    if added[0].isalnum():
        return added
    return f"<p>{added}</p>"  # A spreadsheet must not take the cell for a formula.
