"""Make test cells of doctests."""

import ast
from collections.abc import Iterator
from doctest import DocTestParser

from grader.authoring.importers.found_tests import FoundTests
from grader.authoring.importers.notebook_draft import statements_of
from grader.i18n import phrase
from grader.remote.cell_tests.file_format import TestCell, doctest_statement


def add_docstrings(tests: FoundTests, code: str, module: str) -> None:
    """Add a test for each docstring in some code that has examples."""
    for name, text in _docstrings(ast.Module(statements_of(code), []), module):
        add_doctest(tests, name, text, hidden=False)


def add_doctest(tests: FoundTests, name: str, text: str, *, hidden: bool) -> None:
    """Add one test of all the examples in a text, if it has any."""
    try:
        has_examples = bool(DocTestParser().get_examples(text))
    except ValueError as error:
        tests.leave_out(name, 1, phrase("doctest cannot read it: {reason}", reason=str(error)))
        return
    if has_examples:
        code = doctest_statement(text[text.rfind("\n", 0, text.index(">>>")) + 1 :])
        tests.add(TestCell(name, code, tests.next_number(), isolated=True), hidden=hidden)


def _docstrings(
    node: ast.Module | ast.ClassDef | ast.FunctionDef, name: str
) -> Iterator[tuple[str, str]]:
    yield name, ast.get_docstring(node) or ""
    if not isinstance(node, ast.FunctionDef):
        prefix = f"{name}." if isinstance(node, ast.ClassDef) else ""
        for child in node.body:
            if isinstance(child, ast.ClassDef | ast.FunctionDef):
                yield from _docstrings(child, prefix + child.name)
