"""Define the form of source code that the grader and the sandbox share."""

from bisect import bisect
from collections.abc import Iterator

from msgspec import Struct, field


class Source(Struct, omit_defaults=True):
    """The name and the text of one module. A notebook's text is its code cells, joined.

    Stored digests cover the fields' encoded names and their order, so those must not change.
    """

    file: str
    text: str
    # The line at which each of a notebook's code cells starts. It is empty for any other file.
    cell_start_lines: list[int] = field(default_factory=list, name="cells")
    # The number of each of those code cells among all of the notebook's cells, from 1.
    cell_numbers: list[int] = field(default_factory=list, name="numbers")
    # The text of each of a notebook's other cells, by its number.
    prose: dict[int, str] = {}
    # The text of each module that a notebook writes with `%%writefile`, by its path.
    written_modules: dict[str, str] = field(default_factory=dict, name="written")
    # The path by which another module imports this one, where that is not `file`.
    imported_as: str = ""
    # The paths in `written_modules` whose text is added to the end of the file, if that exists.
    appended_paths: list[str] = field(default_factory=list, name="appended")

    def cell_texts(self) -> Iterator[tuple[int, str]]:
        """Yield, for each code cell, how many lines are above it, and its text.

        A file that is not a notebook is one cell.
        """
        if not self.cell_start_lines:
            yield 0, self.text
            return
        lines = self.text.split("\n")
        next_starts = [*self.cell_start_lines[1:], len(lines) + 1]
        for start, next_start in zip(self.cell_start_lines, next_starts, strict=True):
            yield start - 1, "\n".join(lines[start - 1 : next_start - 1])

    @property
    def import_path(self) -> str:
        """The path by which other code imports this file."""
        return self.imported_as or self.file

    def cell_of(self, line: int) -> tuple[int, int] | None:
        """Return the number of the cell that holds a line, and the line in that cell, or None."""
        index = bisect(self.cell_start_lines, line) - 1
        if index < 0:
            return None
        cell_number = self.cell_numbers[index] if self.cell_numbers else index + 1
        return cell_number, line - self.cell_start_lines[index] + 1


def module_name_of(path: str) -> str:
    """Return `a.b` for the path `a/b.py` or `a/b/__init__.py`."""
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
