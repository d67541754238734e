"""Pick the lines of a public test to show beside its failure."""

import ast
import re
from functools import lru_cache
from textwrap import dedent

from grader.course.suites import Suite
from grader.grading.result import TestLine
from grader.remote.cell_tests.file_format import is_cell_test_file, read_cells
from grader.remote.suite_run import without_parameters

_MAX_LINES = 16
_LINES_AFTER_FAILURE = 3
_MAX_LINE_CHARACTERS = 200
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DOCTEST_QUOTES = re.compile(r"""doctest\(r('''|\"\"\")|('''|\"\"\")\)""")
_GAP = TestLine("…")


def lines_of_test(suite: Suite, test_id: str, places: list[tuple[str, int]]) -> list[TestLine]:
    """Return a test's own lines, and those of the helper in which it failed, if it did.

    `places` are the files and lines that its error came through, the outermost first. The lines
    themselves come from the course, and never from a process that ran the student's code.
    """
    assert not suite.hidden
    file, *names = without_parameters(test_id).split("::")
    marked_by_span: dict[tuple[str, range], range] = {}
    own_span = _parsed(suite.files[file]).span_of_test(names) if file in suite.files else None
    if own_span:
        marked_by_span[file, own_span] = range(0)
    for path, line in places[:1] + places[-1:]:
        if path.endswith(".py") and path in suite.files:
            found = _parsed(suite.files[path]).spans_around(line)
            if found:
                marked_by_span[path, found[0]] = found[1]

    lines: list[TestLine] = []
    for (path, span), marked in marked_by_span.items():
        if lines:
            lines.append(TestLine(""))
        lines += _excerpt(_parsed(suite.files[path]).lines, span, marked)
    return lines


class _TestFile:
    """The lines of a file of tests, and where its functions or cells are."""

    def __init__(self, content: bytes) -> None:
        text = re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", "replace"))
        self.lines = text.split("\n")
        self._tree = ast.parse(text)
        self._statements = [node for node in ast.walk(self._tree) if isinstance(node, ast.stmt)]
        self._cells: dict[str, range] = {}
        if is_cell_test_file(text):
            for cell in read_cells(text):
                end = cell.first_line + cell.code.rstrip().count("\n") + 1
                self._cells[cell.name] = range(cell.first_line, end)

    def span_of_test(self, names: list[str]) -> range | None:
        """Return the lines of the cell or the function that has these names in a test's id."""
        if self._cells:
            return self._cells.get("::".join(names))
        node: ast.Module | ast.stmt = self._tree
        for name in names:
            members = getattr(node, "body", [])
            named = [member for member in members if getattr(member, "name", "") == name]
            if not named:
                return None
            node = named[-1]
        return _span(node) if isinstance(node, _FUNCTIONS) else None

    def spans_around(self, line: int) -> tuple[range, range] | None:
        """Return the lines of the function or the cell that holds a line, and those to mark."""
        around = [node for node in self._statements if line in _span(node)]
        if not around:
            return None
        statement = around[-1]
        marked = _span(statement)
        if hasattr(statement, "body") or self.lines[statement.lineno - 1].startswith("doctest("):
            marked = range(line, line + 1)

        spans = [span for span in self._cells.values() if line in span]
        if len(spans) == 1 and len(spans[0]) <= _MAX_LINES:
            return spans[0], marked
        functions = [_span(node) for node in around if isinstance(node, _FUNCTIONS)]
        return [*spans, *functions, _span(around[0])][0], marked


_parsed = lru_cache(maxsize=32)(_TestFile)


def _span(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _excerpt(lines: list[str], span: range, marked: range) -> list[TestLine]:
    """Return the lines of a span. Of a long one, keep the first and those up to the failure."""
    numbers = list(span)
    if len(numbers) > _MAX_LINES:
        end = span.start + _MAX_LINES
        if marked:
            after_failure = min(marked.stop + _LINES_AFTER_FAILURE, marked.start + _MAX_LINES // 2)
            end = min(max(end, after_failure), span.stop)
        numbers = [span.start, *range(end - _MAX_LINES + 1, end)]

    texts = dedent("\n".join(lines[number - 1] for number in numbers)).split("\n")
    shown = []
    previous = span.start - 1
    for number, text in zip(numbers, texts, strict=True):
        if number != previous + 1:
            shown.append(_GAP)
        previous = number
        if len(text) > _MAX_LINE_CHARACTERS:
            text = text[:_MAX_LINE_CHARACTERS] + "…"
        if not _DOCTEST_QUOTES.fullmatch(text):
            shown.append(TestLine(text, is_marked=number in marked))
    if previous != span[-1]:
        shown.append(_GAP)
    return shown
