"""Make test cells of otter's test cases, with the points that otter gives them."""

import ast
import re
from dataclasses import dataclass, field
from typing import Any

from grader.authoring.authors_files import statements_of
from grader.authoring.importers.found_tests import FoundTests
from grader.authoring.importers.notebook_draft import Cell, as_python
from grader.authoring.importers.settings_files import settings_in_text
from grader.errors import GraderError
from grader.i18n import phrase
from grader.remote.cell_tests.file_format import TestCell

_SETTINGS = re.compile(
    r"(?is)\A[^\n]*#\s*BEGIN\s*TEST\s*CONFIG[^\n]*\n(.*?)^[^\n]*#\s*END\s*TEST\s*CONFIG[^\n]*", re.M
)
_HIDDEN = re.compile(r"(?i)\s*#[^\n]*\bhidden\b")


@dataclass
class OtterCase:
    """A test case. It has either `code`, or `examples` whose outputs come from the solution."""

    hidden: bool
    code: str = ""
    examples: list[str] = field(default_factory=list)
    stored_output: str = ""
    points: float | None = None
    message: str = ""


def case_from_cell(cell: Cell, *, is_function: bool) -> OtterCase:
    """Read a cell of a TESTS block. `is_function` says that the notebook's tests are functions."""
    match = _SETTINGS.match(cell.text)
    settings = settings_in_text(match[1]) if match else {}
    code = as_python(cell.text[match.end() :] if match else cell.text)
    case = OtterCase(
        hidden=bool(settings.get("hidden", _HIDDEN.match(cell.text))),
        points=settings.get("points"),
        message=str(settings.get("failure_message") or ""),
    )

    statements = statements_of(code)
    match statements:
        case [ast.FunctionDef() as function]:
            case.code = call_of_test_function(function)
        case [ast.FunctionDef() as function, _call] if is_function:
            case.code = call_of_test_function(function)
        case []:
            case.code = code
        case _:
            case.examples = [ast.unparse(statement) for statement in statements]
            case.stored_output = cell.output
            if code.rstrip().endswith(";"):  # Jupyter shows no value then, but doctest would.
                case.examples[-1] = re.sub(r"^(?=\w[\w.]*\()", "_ = ", case.examples[-1], count=1)
    return case


def call_of_test_function(function: ast.FunctionDef) -> str:
    """Return a test function with its call. Each parameter names one of the student's variables."""
    function.decorator_list = []
    function.returns = None
    arguments = []
    for parameter in function.args.args:
        parameter.annotation = None
        arguments.append("globals()" if parameter.arg == "env" else parameter.arg)
    return f"{ast.unparse(function)}\n\n{function.name}({', '.join(arguments)})"


def add_question_tests(
    tests: FoundTests,
    name: str,
    cases: list[OtterCase],
    points: Any,
    *,
    all_or_nothing: bool,
    is_in_notebook: bool = True,
) -> float:
    """Add the cases of a question that is worth `points`, and return what they are worth."""
    worths = _points_of_cases(name, cases, points)
    added = []
    for index, (case, worth) in enumerate(zip(cases, worths, strict=True), 1):
        cell = TestCell(f"{name} - {index}", case.code, tests.next_number(), points=worth)
        cell.at = name if is_in_notebook else ""
        cell.isolated = True
        cell.message = case.message
        if case.examples:
            is_added = tests.add_with_outputs(
                cell, case.examples, case.stored_output, hidden=case.hidden
            )
        else:
            is_added = tests.add(cell, hidden=case.hidden)
        if is_added:
            added.append(cell)

    if all_or_nothing:
        tests.require_all(name, added, hidden=any(case.hidden for case in cases))
    return sum(worths)


def _points_of_cases(name: str, cases: list[OtterCase], total: Any) -> list[float]:
    """Share a question's points among its cases. Those without their own share what is left.

    If the question has no points, it has those of its cases, or else 1.
    """
    own = [case.points for case in cases]
    if isinstance(total, dict):
        total = total.get("each", 1) * len(cases)
    if isinstance(total, list) and len(total) == len(cases):
        own = total
        total = None

    are_numbers = all(one is None or isinstance(one, int | float) for one in [*own, total])
    given = sum(one for one in own if isinstance(one, int | float))
    if not are_numbers or (cases and total is not None and given > total + 1e-9):
        raise GraderError(
            phrase("The points of {name} do not match the points of its tests.", name=name)
        )
    if total is None:
        total = given or 1
    share = (total - given) / max(1, own.count(None))
    return [float(share if one is None else one) for one in own]
