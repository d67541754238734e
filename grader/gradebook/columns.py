"""Find the columns of a teacher's table by their headers."""

import re
from collections.abc import Sequence

from grader.gradebook.people import squashed
from grader.tables import tidy


def columns(header: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Where the `wanted` headers stand, in that order, however they are spaced or annotated."""
    plain = [squashed(re.sub(r"[(（].*", "", tidy(cell))) for cell in header]
    return [plain.index(name) for name in wanted if name in plain]


def cell_at(row: Sequence[str], positions: Sequence[int]) -> str:
    return tidy(row[positions[0]]) if positions and positions[0] < len(row) else ""
