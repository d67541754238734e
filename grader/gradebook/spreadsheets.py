"""Write tables that open correctly in Excel and WPS, where text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from grader.gradebook.gradebook import Gradebook
from grader.gradebook.student_figures import override_notes
from grader.gradebook.student_grades import StudentGrades
from grader.render.console import escape_controls

Cell = str | float | None
Sheet = list[list[Cell]]
# What stands in place of a score that is excused. Canvas reads it too.
EXCUSED = "EX"

_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]")
_DASH_OR_NEGATIVE_NUMBER = re.compile(r"-[\d.,]*")
_ID_AND_NAME_WIDTH = 20
_NOTES_WIDTH = 70


def grades_table(gradebook: Gradebook) -> Sheet:
    """Return the table of grades: a header, and a row for each student.

    With several assignments, each has a column for its total, after those of the levels.
    """
    has_several = len(gradebook.assignments) > 1
    names = [assignment.name for assignment in gradebook.assignments] if has_several else []
    table: Sheet = [["student_id", "name", *gradebook.levels, *names, "total", "late", "notes"]]
    for student in gradebook.rows:
        scores = [EXCUSED if one.is_excused else one.score for one in student.marks.values()]
        if has_several:
            scores += [EXCUSED if one.is_excused else one.total for one in student.assignments]
        scores.append(EXCUSED if student.is_excused else student.total)
        late = "yes" if student.late else ""
        notes = "; ".join(student.notes + override_notes(student) + _comments_on_marks(student))
        table.append([student.person.id, student.person.name, *scores, late, notes])
    return table


def _comments_on_marks(student: StudentGrades) -> list[str]:
    """Return the teacher's comments, except those that are shown with their overrides."""
    overrides = [one for grade in student.marks.values() for one in grade.adjustments]
    shown = {override.comment for override in overrides + student.adjustments}
    return [comment for comment in student.comments if comment not in shown]


def as_csv(
    table: Iterable[Sequence[Cell]], *, quote_all: bool = False, escape: bool = True
) -> bytes:
    """Return a table as a CSV file. With `escape`, no text can act as a formula or a control."""
    stream = io.StringIO()
    writer = csv.writer(stream, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    for row in table:
        writer.writerow(map(_escape_cell, row) if escape else row)
    return stream.getvalue().encode("utf-8-sig")


def _escape_cell(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    if _FORMULA_START.match(cell) and not _DASH_OR_NEGATIVE_NUMBER.fullmatch(cell):
        cell = f"'{cell}"
    return escape_controls(cell)


def as_xlsx(table: Sheet) -> bytes:
    """Return the table of grades as an Excel workbook."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("grades")
    last_column = get_column_letter(len(table[0]))
    sheet.column_dimensions["A"].width = _ID_AND_NAME_WIDTH
    sheet.column_dimensions["B"].width = _ID_AND_NAME_WIDTH
    sheet.column_dimensions[last_column].width = _NOTES_WIDTH
    sheet.freeze_panes = "C2"
    sheet.auto_filter.ref = f"A1:{last_column}{len(table)}"

    def to_excel(value: Cell, *, bold: bool) -> object:
        """Return a cell for the value. Text is typed as text, so it is never a formula."""
        if not isinstance(value, str):
            return value
        if not value:
            return None
        cell = WriteOnlyCell(sheet, escape_controls(value))
        cell.data_type = "s"
        cell.number_format = "@"
        if bold:
            cell.font = Font(bold=True)
        return cell

    for row in table:
        is_header = row is table[0]
        sheet.append([to_excel(value, bold=is_header) for value in row])

    stream = io.BytesIO()
    workbook.save(stream)
    return stream.getvalue()
