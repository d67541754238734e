"""Write tables that open correctly in Excel and WPS, where text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from grader.gradebook.gradebook import Gradebook
from grader.render.console import escape_controls

Cell = str | float | None
Sheet = list[list[Cell]]
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_HARMLESS = re.compile(r"-[\d.,]*")


def grades(book: Gradebook) -> Sheet:
    table: Sheet = [["student_id", "name", *book.levels, "total", "late", "notes"]]
    for row in book.rows:
        scores = [mark.score for mark in row.marks.values()]
        late, notes = "yes" if row.late else "", "; ".join(row.notes + row.comments)
        table.append([row.person.id, row.person.name, *scores, row.total, late, notes])
    return table


def as_csv(table: Iterable[Sequence[Cell]], quote_all: bool = False, defuse: bool = True) -> bytes:
    stream = io.StringIO()
    writer = csv.writer(stream, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerows(
        [_defused(c) if defuse and isinstance(c, str) else c for c in row] for row in table
    )
    return stream.getvalue().encode("utf-8-sig")


def _defused(text: str) -> str:
    is_formula = _FORMULA.match(text) and not _HARMLESS.fullmatch(text)
    return escape_controls(f"'{text}" if is_formula else text)


def as_xlsx(table: Sheet) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    workbook, stream = Workbook(write_only=True), io.BytesIO()
    sheet, last = workbook.create_sheet("grades"), get_column_letter(len(table[0]))
    for column, width in (("A", 20), ("B", 20), (last, 70)):
        sheet.column_dimensions[column].width = width
    sheet.freeze_panes, sheet.auto_filter.ref = "C2", f"A1:{last}{len(table)}"

    def as_text(text: str, heading: bool) -> object:
        cell = WriteOnlyCell(sheet, escape_controls(text))
        cell.data_type, cell.number_format = "s", "@"
        if heading:
            cell.font = Font(bold=True)
        return cell if text else None

    for row in table:
        sheet.append([as_text(c, row is table[0]) if isinstance(c, str) else c for c in row])
    workbook.save(stream)
    return stream.getvalue()
