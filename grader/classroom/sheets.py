"""Write tables that open correctly in Excel and WPS, where text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime

from grader.classroom.gradebook import Gradebook
from grader.render.console import inert

Cell = str | float | None
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_HARMLESS = re.compile(r"-[\d.,]*")


def grades(book: Gradebook) -> list[list[Cell]]:
    table: list[list[Cell]] = [["student_id", "name", *book.levels, "total", "late", "notes"]]
    for row in book.rows:
        scores = [mark.score for mark in row.marks.values()]
        late, notes = "yes" if row.late else "", "; ".join(row.notes + row.comments)
        table.append([row.person.id, row.person.name, *scores, row.total, late, notes])
    return table


def as_csv(table: Iterable[Sequence[Cell]], quote_all: bool = False) -> bytes:
    stream = io.StringIO()
    writer = csv.writer(stream, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerows([_defused(c) if isinstance(c, str) else c for c in row] for row in table)
    return stream.getvalue().encode("utf-8-sig")


def _defused(text: str) -> str:
    is_formula = _FORMULA.match(text) and not _HARMLESS.fullmatch(text)
    return inert(f"'{text}" if is_formula else text)


def as_xlsx(table: list[list[Cell]]) -> bytes:
    from xlsxwriter import Workbook

    stream = io.BytesIO()
    with Workbook(stream, {"in_memory": True}) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1)})  # Equal grades, equal bytes.
        sheet = workbook.add_worksheet("grades")
        text, bold = workbook.add_format({"num_format": "@"}), workbook.add_format({"bold": True})
        for down, row in enumerate(table):
            for across, cell in enumerate(row):
                if isinstance(cell, str) and cell:
                    sheet.write_string(down, across, inert(cell), text if down else bold)
                elif isinstance(cell, int | float):
                    sheet.write_number(down, across, cell)
        last = len(table[0]) - 1
        sheet.set_column(0, 1, 20)
        sheet.set_column(last, last, 70)
        sheet.freeze_panes(1, 2)
        sheet.autofilter(0, 0, len(table) - 1, last)
    return stream.getvalue()
