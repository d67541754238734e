"""Read the test files that okpy runs, and those that otter writes."""

import ast
import re
from doctest import DocTestParser
from textwrap import dedent
from typing import Any

from grader.authoring.authors_files import statements_of
from grader.authoring.importers.found_tests import FoundTests
from grader.authoring.importers.otter_tests import (
    OtterCase,
    add_question_tests,
    call_of_test_function,
)
from grader.i18n import phrase
from grader.remote.cell_tests.file_format import doctest_statement

# A file's dictionary in the OK format, or its code in otter's format of functions.
TestFile = dict[str, Any] | str


def read_test_file(code: str) -> TestFile | None:
    """Return the tests in a file's code, or None if it has neither format."""
    if "otter.test_files" in code:
        return code
    test = _literals_in(code).get("test")
    return test if isinstance(test, dict) and "suites" in test else None


def _literals_in(code: str) -> dict[str, Any]:
    """Return each name that the code sets to a literal, with its value."""
    values = {}
    for node in statements_of(code):
        match node:
            case ast.Assign([ast.Name(name)], value):
                values[name] = _literal_or_none(value)
    return values


def _literal_or_none(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except ValueError:
        return None


def add_test_file(
    tests: FoundTests, name: str, file: TestFile, *, is_otter: bool, modules: list[str] | None
) -> None:
    """Add a file's tests. `modules` are the solution's, or None if it is a notebook.

    otter gives each case its share. okpy gives a suite's share only if all its cases pass.
    """
    if isinstance(file, str):
        settings = _literals_in(file)
        groups = [_function_cases(file)]
    else:
        settings = file
        groups = _suites_of_cases(tests, name, file, is_otter=is_otter, modules=modules or [])

    points = settings.get("points")
    if not is_otter and groups:
        points = (1 if points is None else points) / len(groups)
    for cases in groups:
        add_question_tests(
            tests,
            name,
            cases,
            points,
            all_or_nothing=bool(settings.get("all_or_nothing", not is_otter)),
            is_in_notebook=modules is None,
        )


def _function_cases(code: str) -> list[OtterCase]:
    cases = []
    shared: list[str] = []
    for node in statements_of(code):
        match node:
            case ast.FunctionDef(decorator_list=[ast.Call(ast.Name("test_case"), _, keywords)]):
                settings = {one.arg: _literal_or_none(one.value) for one in keywords}
                case = OtterCase(bool(settings.get("hidden")), points=settings.get("points"))
                case.code = "\n".join([*shared, call_of_test_function(node)])
                case.message = settings.get("failure_message") or ""
                cases.append(case)
            case ast.Import() | ast.ImportFrom() | ast.FunctionDef():
                if "otter" not in ast.unparse(node):
                    shared.append(ast.unparse(node))
    return cases


def _suites_of_cases(
    tests: FoundTests, name: str, file: dict[str, Any], *, is_otter: bool, modules: list[str]
) -> list[list[OtterCase]]:
    """Return the cases of each suite that runs code. Any other suite is left out."""
    groups = []
    for suite in file["suites"]:
        kind = suite.get("type", "doctest")
        is_scored = suite.get("scored", True)
        if kind == "doctest" and is_scored:
            groups.append(
                [_case(case, suite, modules, is_otter=is_otter) for case in suite["cases"]]
            )
            continue
        points = file.get("points", 1) if is_scored else 0
        problem = phrase("okpy's {kind} suites do not grade a student's code", kind=kind)
        tests.leave_out(name, points if isinstance(points, int | float) else 1, problem)
    return groups


def _case(
    case: dict[str, Any], suite: dict[str, Any], modules: list[str], *, is_otter: bool
) -> OtterCase:
    parts = [suite.get("setup"), case["code"], suite.get("teardown")]
    text = "\n".join(dedent(part).strip("\n") for part in parts if part and part.strip())
    for module in modules:  # A test cell has the solution's names already.
        text = re.sub(rf"(?m)^>>> from {re.escape(module)} import (?!.* as )[\w*, ]+$\n?", "", text)

    result = OtterCase(bool(case.get("hidden", is_otter)), points=case.get("points"))
    result.message = case.get("failure_message") or ""
    if case.get("locked"):  # Its outputs have been replaced by hashes.
        result.examples = [one.source.rstrip() for one in DocTestParser().get_examples(text)]
    else:
        result.code = doctest_statement(text)
    return result
