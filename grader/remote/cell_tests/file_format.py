"""Read and write a file of test cells.

Its first line is `HEADING`. Each cell starts with a line `# %% NAME {settings as JSON}`, and its
code follows. In that code, the statement `doctest("...")` stands for the examples in its text.
"""

import ast
import json
import re
from dataclasses import dataclass, field, fields

HEADING = "# %% [tests]"
# The `__name__` of the cells, where they run apart from the notebook.
TESTS_MODULE = "test_cells"
# This is slow to import, so a sandbox loads it only for a level that has doctests.
DOCTESTS_MODULE = "grader.remote.cell_tests.doctests"
# These keep the figures, so the tests must use those of the student's process.
DRAWING_MODULES = ("matplotlib.pyplot", "matplotlib.pylab", "pylab", "seaborn")
_CELL_START = re.compile(r"# %% (?P<name>.*?) (?P<settings>\{\".*\})\s*")
_NOT_SETTINGS = ("name", "code", "first_line")


@dataclass
class TestCell:
    """Code that runs with the answer's names as its global variables."""

    name: str
    code: str
    # The cells of the public and the hidden file run in the order of their numbers. A hidden cell
    # takes the place of a public one that has its number.
    number: int = 0
    # The label of the notebook's cell at which it runs. With none, it runs at the end.
    at: str = ""
    points: float = 1
    # Whether the names that it assigns are forgotten after it.
    isolated: bool = False
    # Whether a number on its last line is the points that it earns.
    partial: bool = False
    # The names of earlier cells that must have passed too.
    requires: list[str] = field(default_factory=list)
    # What to tell a student who fails it.
    message: str = ""
    # Whether it is no test, but defines functions that the tests use in place of the notebook's.
    helpers: bool = False
    # The number of its code's first line in the file.
    first_line: int = 1

    def code_with_examples(self) -> str:
        """Return the cell's code, and then the code of its doctests' examples."""
        return "\n".join([self.code, *re.findall(r"(?m)^[ \t]*(?:>>>|\.\.\.) (.*)", self.code)])


def is_cell_test_file(text: str) -> bool:
    """Return whether the text of a test file is in this format."""
    return text.startswith(HEADING)


def read_cells(text: str) -> list[TestCell]:
    """Return the cells of a file."""
    inside_statements: set[int] = set()
    for node in ast.parse(text).body:
        inside_statements.update(range(node.lineno, (node.end_lineno or 0) + 1))

    cells: list[TestCell] = []
    for number, line in enumerate(text.split("\n"), 1):
        start = _CELL_START.fullmatch(line)
        if start and number not in inside_statements:
            settings = json.loads(start["settings"])
            cells.append(TestCell(start["name"], "", first_line=number + 1, **settings))
        elif cells:
            cells[-1].code += line + "\n"
    return cells


def write_cells(cells: list[TestCell]) -> str:
    """Return the text of a file that has these cells."""
    defaults = TestCell("", "")
    parts = [HEADING + "\n"]
    for cell in cells:
        settings = {}
        for name in (one.name for one in fields(cell) if one.name not in _NOT_SETTINGS):
            if name == "number" or getattr(cell, name) != getattr(defaults, name):
                settings[name] = getattr(cell, name)
        heading = f"# %% {cell.name} {json.dumps(settings, ensure_ascii=False)}"
        parts.append(f"{heading}\n{cell.code.strip()}".rstrip() + "\n")
    return "\n".join(parts)


def doctest_statement(examples: str) -> str:
    """Return the statement that runs the examples in a text."""
    text = f"\n{examples.strip()}\n"
    for quotes in ('"""', "'''"):
        if quotes not in text and text.replace("\n", "").isprintable():
            return f"doctest(r{quotes}{text}{quotes})"
    return f"doctest({text!r})"


def doctest_text(statement: ast.stmt) -> str | None:
    """Return the text of a `doctest` statement, or None for any other statement."""
    match statement:
        case ast.Expr(ast.Call(ast.Name("doctest"), [ast.Constant(str(text))])):
            return text
    return None
