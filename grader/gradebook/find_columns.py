"""Find the columns of a teacher's table by their headers."""

import re
from collections.abc import Sequence

from grader.gradebook.people import normalize_text
from grader.tables import clean_cell


def find_columns(header: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Return the index of each `wanted` name that the header has, in the order of `wanted`.

    Case, spacing, punctuation and a remark in brackets are ignored.
    """
    names = [normalize_text(re.sub(r"[(（].*", "", clean_cell(cell))) for cell in header]
    return [names.index(name) for name in wanted if name in names]


def cell_at(row: Sequence[str], columns: Sequence[int]) -> str:
    """Return the row's cell in the first of these columns, or "" if there is no such cell."""
    if not columns or columns[0] >= len(row):
        return ""
    return clean_cell(row[columns[0]])
