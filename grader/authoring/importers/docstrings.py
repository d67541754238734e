"""Make test cells of doctests."""

import ast
from collections.abc import Iterator, Sequence
from doctest import DocTestParser
from inspect import cleandoc

from grader.authoring.authors_files import statements_of
from grader.authoring.importers.found_tests import FoundTests
from grader.i18n import phrase
from grader.remote.cell_tests.file_format import TestCell, doctest_statement


def doctests_in(code: str, module: str) -> dict[str, str]:
    """Return each docstring in some code that has examples, by the name of its owner."""
    tree = ast.Module(statements_of(code), [])
    docstrings = dict(_docstrings(tree, module))
    for node in tree.body:
        match node:
            case ast.Assign([ast.Attribute(ast.Name(name), "__doc__")], ast.Constant(str(text))):
                docstrings[name] = cleandoc(text)
    return {name: text for name, text in docstrings.items() if ">>> " in text}


def add_docstrings(tests: FoundTests, code: str, module: str, graded: Sequence[str] = ()) -> None:
    """Add a test for each docstring with examples. If some are `graded`, only those have points."""
    for name, text in doctests_in(code, module).items():
        has_points = not graded or name in graded or name.partition(".")[0] in graded
        add_doctest(tests, name, text, hidden=False, points=int(has_points))


def add_doctest(
    tests: FoundTests, name: str, text: str, *, hidden: bool, points: float = 1
) -> None:
    """Add one test of all the examples in a text, if it has any."""
    try:
        has_examples = bool(DocTestParser().get_examples(text))
    except ValueError as error:
        tests.leave_out(name, points, phrase("doctest cannot read it: {reason}", reason=str(error)))
        return
    if has_examples:
        code = doctest_statement(text[text.rfind("\n", 0, text.index(">>>")) + 1 :])
        cell = TestCell(name, code, tests.next_number(), points=points, isolated=True)
        tests.add(cell, hidden=hidden)


def _docstrings(
    node: ast.Module | ast.ClassDef | ast.FunctionDef, name: str
) -> Iterator[tuple[str, str]]:
    yield name, ast.get_docstring(node) or ""
    if not isinstance(node, ast.FunctionDef):
        prefix = f"{name}." if isinstance(node, ast.ClassDef) else ""
        for child in node.body:
            if isinstance(child, ast.ClassDef | ast.FunctionDef):
                yield from _docstrings(child, prefix + child.name)
