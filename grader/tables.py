"""Read tables as people save them: in any common encoding and separator, or as a spreadsheet."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from itertools import chain, islice
from pathlib import Path

from grader.errors import GraderError
from grader.files import MB
from grader.i18n import phrase
from grader.logs import get_logger
from grader.text_decoding import possible_decodings

logger = get_logger(__name__)

Rows = list[list[str]]
_MAX_BYTES = 64 * MB
_MAX_ROWS = 500_000
# An .xlsx file is a zip archive.
_ZIP_SIGNATURE = b"PK\3\4"
# A tie goes to the earlier one. The commas come last: beside another separator, a comma is a
# decimal mark or part of a name.
_SEPARATORS = "\t;|,，"
# How much of a text is looked at, to choose its separator.
_SAMPLE_CHARACTERS = 1 << 16
_MAX_QUOTED_CHARACTERS = 80
_INVISIBLE_MARKS = "[\u200b-\u200f\ufeff]"
# 1,234 may be a decimal or a thousand. 1,23 and 1,2345 can only be decimals.
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r"-?\d+,(\d{1,2}|\d{4,})")


def read_sheets(path: Path) -> list[Rows]:
    """Return the rows of every sheet. Empty rows are kept, so that a row's index gives its line."""
    if path.stat().st_size > _MAX_BYTES:
        raise GraderError(phrase("{path} is over the limit of 64 MB for a table.", path=path))
    raw = path.read_bytes()
    if raw.startswith(_ZIP_SIGNATURE):
        return _read_workbook(path, raw)

    texts = possible_decodings(raw)
    if not texts:
        raise _not_a_table_error(path)
    try:
        return [_parse_csv(texts[0])]
    except csv.Error:
        raise _not_a_table_error(path) from None


def _not_a_table_error(path: Path) -> GraderError:
    return GraderError(
        phrase("{path} cannot be read as a table. Save it as CSV or .xlsx.", path=path)
    )


def _parse_csv(text: str) -> Rows:
    """Split a text into rows and cells, at the separator that suits the most rows."""
    text = re.sub(r"\Asep=.\n", "\n", text)  # Excel may name the separator on the first line.
    sample = text[:_SAMPLE_CHARACTERS]
    separator = max(_SEPARATORS, key=lambda candidate: _count_even_rows(sample, candidate))
    if _count_even_rows(sample, separator) == 0:
        separator = ","
    return _split_rows(text, separator)


def _count_even_rows(text: str, separator: str) -> int:
    """Count the rows that the separator cuts into the most common number of cells, above one.

    A title or a note has another number of cells, and so does not affect the choice of separator.
    """
    widths = Counter(len(row) for row in _split_rows(text, separator) if len(row) > 1)
    return max(widths.values(), default=0)


def _split_rows(text: str, separator: str) -> Rows:
    return list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))


def _read_workbook(path: Path, raw: bytes) -> list[Rows]:
    """Return the rows of every sheet of an .xlsx file."""
    import openpyxl

    try:
        workbook = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
        sheets = []
        for worksheet in workbook.worksheets:
            worksheet.reset_dimensions()  # An exported sheet often states its size wrongly.
            rows = []
            for row in islice(worksheet, _MAX_ROWS):
                rows.append([_displayed_text(cell.value, cell.number_format) for cell in row])
            sheets.append(rows)
    except Exception:  # openpyxl has no single type of error for a damaged file.
        logger.warning("openpyxl could not read %s", path, exc_info=True)
        raise _not_a_table_error(path) from None
    return sheets


def _displayed_text(value: object, number_format: str | None) -> str:
    """Return a cell as a spreadsheet shows it: 42 with the format `00000` is 00042."""
    if value is None:
        return ""
    if not isinstance(value, int | float) or not float(value).is_integer():
        return str(value)
    digits = str(int(value))
    if number_format and set(number_format) == {"0"}:
        return digits.zfill(len(number_format))
    return digits


def clean_cell(cell: str) -> str:
    """Return a cell without invisible marks, extra spaces, or the quoting that Excel may add."""
    text = unicodedata.normalize("NFC", cell)
    text = re.sub(_INVISIBLE_MARKS, "", text)
    text = " ".join(text.split())
    # In Excel, ="007" and '007 both keep a number as text.
    return re.sub(r'^="(.*)"$', r"\1", text).removeprefix("'")


def parse_number(cell: str) -> float | None:
    """Return the finite number in a cell, or None. A comma may be its decimal mark."""
    text = unicodedata.normalize("NFKC", clean_cell(cell)).replace("\N{MINUS SIGN}", "-")
    if "." not in text:
        text = text.replace(",", ".")
    try:
        value = float(text)
    except ValueError:  # The cell holds words, which is no error.
        return None
    return value if math.isfinite(value) else None


def read_numbers(path: Path, width: int) -> list[list[float]]:
    """Read a table with `width` columns of numbers, skipping any title or header above it."""
    rows = read_sheets(path)[0]
    has_decimal_commas = _has_decimal_commas(rows)

    table: list[list[float]] = []
    for line, row in enumerate(rows, 1):
        cells = [cell for cell in map(clean_cell, row) if cell]
        if len(cells) == 1 and width > 1:  # The numbers may be separated by spaces.
            cells = cells[0].split()
        if not has_decimal_commas:
            _refuse_ambiguous_commas(cells, path, line)

        values = [value for value in map(parse_number, cells) if value is not None]
        is_heading = not table and len(values) < len(cells) / 2
        if len(values) == len(cells) == width:
            table.append(values)
        elif cells and not is_heading:
            raise _bad_row_error(cells, path, line, width)

    if len(table) < 2:
        raise GraderError(phrase("{path} holds no table of numbers. Check the file.", path=path))
    return table


def _has_decimal_commas(rows: Rows) -> bool:
    """Say whether some cell has a comma that can only be a decimal mark."""
    return any(_DECIMAL_COMMA.fullmatch(cell.strip()) for cell in chain.from_iterable(rows))


def _refuse_ambiguous_commas(cells: list[str], path: Path, line: int) -> None:
    for cell in cells:
        if _MAYBE_THOUSANDS.fullmatch(cell):
            raise GraderError(
                phrase(
                    "{path}, line {line}: the comma in {cell} may be a decimal mark or a "
                    "thousands separator. Save the numbers with a decimal point and no commas "
                    "inside them.",
                    path=path,
                    line=line,
                    cell=cell,
                )
            )


def _bad_row_error(cells: list[str], path: Path, line: int, width: int) -> GraderError:
    return GraderError(
        phrase(
            "{path}, line {line}: expected {width} numbers, found {row}. Fix that line.",
            path=path,
            line=line,
            width=width,
            row=repr(" ".join(cells)[:_MAX_QUOTED_CHARACTERS]),
        )
    )
