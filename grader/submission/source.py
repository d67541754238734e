"""Define the form of source code that the grader and the sandbox share."""

from bisect import bisect
from collections.abc import Iterator

from msgspec import Struct


class Source(Struct, omit_defaults=True):
    """The name and the text of one module. A notebook's text is its code cells, joined.

    Stored digests cover the fields' encoded names and their order, so those must not change.
    """

    file: str
    text: str
    # The line at which each of a notebook's code cells starts. It is empty for any other file.
    cells: list[int] = []
    # The number of each of those code cells among all of the notebook's cells, from 1.
    numbers: list[int] = []
    # The text of each of a notebook's other cells, by its number.
    prose: dict[int, str] = {}
    # The text of each module that a notebook writes with `%%writefile`, by its path.
    written: dict[str, str] = {}
    # The path by which another module imports this one, where that is not `file`.
    imported_as: str = ""
    # The paths in `written` whose text is added to the end of the file, if that exists.
    appended: list[str] = []

    def cell_texts(self) -> Iterator[tuple[int, str]]:
        """Yield, for each code cell, how many lines are above it, and its text.

        A file that is not a notebook is one cell.
        """
        if not self.cells:
            yield 0, self.text
            return
        lines = self.text.split("\n")
        next_starts = [*self.cells[1:], len(lines) + 1]
        for start, next_start in zip(self.cells, next_starts, strict=True):
            yield start - 1, "\n".join(lines[start - 1 : next_start - 1])

    def cell_of(self, line: int) -> tuple[int, int] | None:
        """Return the number of the cell that holds a line, and the line in that cell, or None."""
        index = bisect(self.cells, line) - 1
        if index < 0:
            return None
        cell_number = self.numbers[index] if self.numbers else index + 1
        return cell_number, line - self.cells[index] + 1
