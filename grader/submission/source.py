"""Source text, in the one form that the reader and the sandbox share."""

from bisect import bisect
from collections.abc import Iterator

from msgspec import Struct


class Source(Struct, omit_defaults=True):
    """A module's text. All but the first two fields are for special cases."""

    file: str
    text: str
    # The line that each of a notebook's code cells starts at, and its number among all the cells.
    cells: list[int] = []
    numbers: list[int] = []
    # Its other cells, by number; and the modules that it writes with %%writefile.
    prose: dict[int, str] = {}
    written: dict[str, str] = {}
    # The path that another module imports this one by, where that is not `file`.
    imported_as: str = ""
    # Those of `written` whose text is added to the end of the file, if that exists.
    appended: list[str] = []

    def cell_texts(self) -> Iterator[tuple[int, str]]:
        """Yield each code cell after the number of lines above it. A script is one cell."""
        if not self.cells:
            yield 0, self.text
            return
        lines = self.text.split("\n")
        for start, end in zip(self.cells, [*self.cells[1:], len(lines) + 1], strict=True):
            yield start - 1, "\n".join(lines[start - 1 : end - 1])

    def cell_of(self, line: int) -> tuple[int, int] | None:
        """In a notebook, the cell that a line is in, and its line there."""
        if not (count := bisect(self.cells, line)):
            return None
        return self.numbers[count - 1] if self.numbers else count, line - self.cells[count - 1] + 1
