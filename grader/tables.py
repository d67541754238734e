"""Tables as people save them: any common encoding and separator, or a spreadsheet."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from pathlib import Path

from grader.errors import GraderError
from grader.files import MB, possible_decodings
from grader.i18n import phrase

Rows = list[list[str]]
_MAX_BYTES = 64 * MB
_MAX_ROWS = 500_000
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r"-?\d+,(\d{1,2}|\d{4,})")


def read_sheets(path: Path) -> list[Rows]:
    """Every row of every sheet, empty rows too, so that a row's index gives its line."""
    if path.stat().st_size > _MAX_BYTES:
        raise GraderError(phrase("{path} is over the limit of 64 MB for a table.", path=path))
    raw = path.read_bytes()
    if raw.startswith(b"PK\3\4"):
        return _workbook(path, raw)
    texts = possible_decodings(raw)
    if not texts:
        raise GraderError(
            phrase("{path} cannot be read as a table. Save it as CSV or .xlsx.", path=path)
        )
    try:
        return [_split(texts[0])]
    except csv.Error:
        raise GraderError(
            phrase("{path} cannot be read as a table. Save it as CSV or .xlsx.", path=path)
        ) from None


def _split(text: str) -> Rows:
    text = re.sub(r"\Asep=.\n", "\n", text)

    def rows(separator: str, part: str) -> Rows:
        return list(csv.reader(io.StringIO(part), delimiter=separator, skipinitialspace=True))

    def agreement(separator: str) -> int:
        """How many rows it cuts into one number of cells. A title or a note is outvoted."""
        widths = Counter(len(row) for row in rows(separator, text[: 1 << 16]) if len(row) > 1)
        return max(widths.values(), default=0)

    # A comma comes late: beside another separator, it is a decimal mark or part of a name.
    separator = max("\t;|,，", key=agreement)
    return rows(separator if agreement(separator) else ",", text)


def _workbook(path: Path, raw: bytes) -> list[Rows]:
    from itertools import islice

    import openpyxl

    try:
        sheets = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # Exports often state it wrongly.
        return [
            [[_shown(c.value, c.number_format) for c in row] for row in islice(sheet, _MAX_ROWS)]
            for sheet in sheets
        ]
    except Exception:  # openpyxl has no one error for a damaged file.
        raise GraderError(
            phrase("{path} cannot be read as a table. Save it as CSV or .xlsx.", path=path)
        ) from None


def _shown(value: object, number_format: str | None) -> str:
    """A cell as its owner sees it: 42 formatted `00000` is 00042."""
    if isinstance(value, int | float) and float(value).is_integer():
        zeros = number_format if number_format and set(number_format) == {"0"} else ""
        return str(int(value)).zfill(len(zeros))
    return "" if value is None else str(value)


def tidy(cell: str) -> str:
    """A cell without invisible marks, odd spaces, or the wrapping that keeps it text in Excel."""
    cell = " ".join(re.sub("[\u200b-\u200f\ufeff]", "", unicodedata.normalize("NFC", cell)).split())
    return re.sub(r'^="(.*)"$', r"\1", cell).removeprefix("'")


def number(cell: str) -> float | None:
    text = unicodedata.normalize("NFKC", tidy(cell)).replace("−", "-")
    try:
        value = float(text.replace(",", ".") if "." not in text else text)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def read_numbers(path: Path, width: int) -> list[list[float]]:
    """A table of `width` columns of numbers, below any title or header."""
    table: list[list[float]] = []
    rows = read_sheets(path)[0]
    decimal_commas = any(_DECIMAL_COMMA.fullmatch(cell.strip()) for row in rows for cell in row)
    for line, row in enumerate(rows, 1):
        cells = [cell for cell in map(tidy, row) if cell]
        if len(cells) == 1 and width > 1:
            cells = cells[0].split()
        values = [value for value in map(number, cells) if value is not None]
        unclear = next(filter(_MAYBE_THOUSANDS.fullmatch, cells), None)
        if unclear and not decimal_commas:
            raise GraderError(
                phrase(
                    "{path}, line {line}: {cell} may be a decimal or a thousand. Save "
                    "the numbers without separators.",
                    path=path,
                    line=line,
                    cell=unclear,
                )
            )
        is_heading = not table and len(values) < len(cells) / 2
        if len(values) == len(cells) == width:
            table.append(values)
        elif cells and not is_heading:
            raise GraderError(
                phrase(
                    "{path}, line {line}: expected {width} numbers, found {row}. Mend that line.",
                    path=path,
                    line=line,
                    width=width,
                    row=repr(" ".join(cells)[:80]),
                )
            )
    if len(table) < 2:
        raise GraderError(phrase("{path} holds no table of numbers. Check the file.", path=path))
    return table
