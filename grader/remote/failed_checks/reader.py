"""Make the record of a failed test's check, from the error that ended the test."""

import ast
import linecache
import os
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

import pytest

from grader.remote.assertion_messages import WrongOutput
from grader.remote.failed_checks.comparisons import (
    Comparison,
    Operand,
    authors_message,
    find_comparison,
    with_checked_call,
)
from grader.remote.failed_checks.mismatches import find_mismatch
from grader.remote.failed_checks.origins import FileNames, Origin, Origins, free_names_in
from grader.remote.failed_checks.records import (
    MAX_CALLS,
    MAX_VARIABLES,
    FailedCheck,
    Relation,
    Shown,
)
from grader.remote.failed_checks.stopped_frame import UNKNOWN, StoppedFrame
from grader.remote.failed_checks.value_display import display, is_data, is_table, shortened

# What each relation is called when its two sides change places.
_MIRRORED: dict[Relation, Relation] = {
    "==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<=", "close": "close",
    "not close": "not close", "is": "is", "is not": "is not", "in": "contains", "not in": "lacks",
    "same items": "same items",
}  # fmt: skip
_OWN_FIXTURES = ("random", "reference")
_COMPREHENSIONS = ("<genexpr>", "<listcomp>", "<setcomp>", "<dictcomp>", "<lambda>")


class CheckReader:
    """Reads the errors of the tests in `folder`, which import the answer as `student_modules`."""

    def __init__(self, folder: Path, student_modules: list[str]) -> None:
        self._folder = folder
        self._student_packages = {name.partition(".")[0] for name in student_modules}
        self._files: dict[str, tuple[ast.Module, FileNames]] = {}

    def read(self, error: BaseException, item: pytest.Item) -> FailedCheck | None:
        """Return what the test was checking, or None if the error came through none of its code."""
        if isinstance(error, WrongOutput):
            return _describe_example(error)
        entries = list(self._test_entries(error.__traceback__))
        if not entries:
            return None
        frames = [self._with_origins(entry, item) for entry in entries]
        stopped, origins = frames[-1]

        check = FailedCheck()
        comparison = find_comparison(stopped, error)
        if comparison:
            check = _describe(comparison, origins)
            check.message = shortened(authors_message(stopped, error).strip())
            if not isinstance(stopped.statement, ast.Assert) and _hides_difference(
                check, comparison
            ):
                check.message = shortened(re.sub(r"\n\s*\n", "\n", str(error)).strip())

        values = dict(comparison.details) if comparison else {}
        for caller, caller_origins in reversed(frames):
            calls = _calls_before_failure(caller, caller_origins)
            check.calls = list(dict.fromkeys(map(_code, calls)))
            if calls or caller is stopped:
                values = _values_in(caller, calls) | values
            if calls:
                break

        already_shown = {one.code for one in (check.subject, check.other) if one and one.value}
        for code, value in values.items():
            if is_data(value) and code not in already_shown:
                check.variables.append(Shown(shortened(code), display(value)))
        del check.variables[MAX_VARIABLES:]
        return check

    def _test_entries(self, entry: TracebackType | None) -> Iterator[TracebackType]:
        while entry:
            code = entry.tb_frame.f_code
            is_local = code.co_filename.startswith(f"{self._folder}{os.sep}")
            if is_local and code.co_name not in _COMPREHENSIONS:
                yield entry
            entry = entry.tb_next

    def _with_origins(
        self, entry: TracebackType, item: pytest.Item
    ) -> tuple[StoppedFrame, Origins]:
        path = entry.tb_frame.f_code.co_filename
        if path not in self._files:
            linecache.checkcache(path)
            tree = ast.parse("".join(linecache.getlines(path)))
            self._files[path] = (tree, FileNames(tree, self._origin_of_module))
        tree, names = self._files[path]
        stopped = StoppedFrame(entry, tree)

        def is_library(name: str) -> bool:
            return type(stopped.variable(name)) is ModuleType

        return stopped, Origins(names, stopped.body, _parameters(stopped, item), is_library)

    def _origin_of_module(self, dotted_name: str) -> Origin:
        package = dotted_name.partition(".")[0]
        if package in self._student_packages:
            return Origin.STUDENT
        is_helper = (self._folder / f"{package}.py").exists() or (self._folder / package).is_dir()
        return Origin.UNKNOWN if is_helper else Origin.TEST


def _parameters(stopped: StoppedFrame, item: pytest.Item) -> dict[str, Origin]:
    """Return the origins of a function's parameters. Only those of the test itself are known."""
    if not stopped.function:
        return {}
    names = [one.arg for one in ast.walk(stopped.function.args) if isinstance(one, ast.arg)]
    origins = dict.fromkeys(names, Origin.UNKNOWN)
    if stopped.function.name == getattr(item, "originalname", ""):
        given = getattr(getattr(item, "callspec", None), "params", {})
        for name in names:
            is_given = name in given and stopped.variable(name) is given[name]
            if name in _OWN_FIXTURES or (is_given and is_data(given[name])):
                origins[name] = Origin.TEST
    return origins


def _describe(comparison: Comparison, origins: Origins) -> FailedCheck:
    """Return a comparison's record, with the side that depends on the student's code first."""
    relation, subject, other, _details = comparison
    if not other:
        return FailedCheck(relation, _shown(subject))
    if relation in ("raises", "error matches"):
        return FailedCheck(relation, _shown(subject), _shown(other), other_is_expected=True)

    if relation in _MIRRORED and _is_expected(subject, other, origins):
        relation = _MIRRORED[relation]
        subject, other = other, subject
    other_is_expected = _is_expected(other, subject, origins)

    if _is_approx(other.value) and relation in ("==", "!="):
        relation = "close" if relation == "==" else "not close"
        other = Operand(other.node, other.value.expected)

    check = FailedCheck(relation, _shown(subject), _shown(other), other_is_expected)
    if other_is_expected and relation in ("==", "close"):
        is_exact = relation == "==" and not is_table(other.value)
        check.mismatch = find_mismatch(subject.value, other.value, is_exact=is_exact)
    return check


def _is_approx(value: object) -> bool:
    cls = type(value)
    return cls.__name__.startswith("Approx") and cls.__module__.startswith("_pytest")


def _describe_example(error: WrongOutput) -> FailedCheck:
    source = shortened(error.source)
    return FailedCheck(
        relation="shows",
        subject=Shown(source, shortened(error.shown)),
        other=Shown("", shortened(error.wanted)),
        other_is_expected=True,
        message=shortened(re.split("(?m)^>>> ", str(error))[0].strip()),
        calls=[source],
    )


def _is_expected(side: Operand, opposite: Operand, origins: Origins) -> bool:
    """Return whether one side is surely the test's own value, and the opposite one is tested."""
    origin = origins.of(side.node)
    opposite_origin = origins.of(opposite.node)
    if origin == Origin.PASSED:
        return opposite_origin == Origin.STUDENT
    return origin == Origin.TEST and opposite_origin != Origin.TEST


def _shown(operand: Operand) -> Shown:
    value = operand.value
    if value is UNKNOWN:
        return Shown(_code(operand.node))
    if issubclass(type(value), type):
        return Shown(_code(operand.node), shortened(value.__name__))
    if type(value) is re.Pattern:
        value = value.pattern
    return Shown(_code(operand.node), display(value, may_call_repr=True))


def _code(node: ast.AST) -> str:
    return shortened(ast.unparse(node))


def _hides_difference(check: FailedCheck, comparison: Comparison) -> bool:
    """Return whether only the library's own words say what differs, such as a column's type."""
    if check.mismatch or not check.subject or not check.other:
        return False
    if check.relation not in ("==", "close"):
        return False
    looks_equal = check.subject.value == check.other.value
    return is_table(comparison.left.value) or (looks_equal and is_data(comparison.left.value))


def _calls_before_failure(stopped: StoppedFrame, origins: Origins) -> list[ast.Call]:
    """Return the calls of the student's code in the failed statement, or else the last before."""
    calls = origins.student_calls(map(with_checked_call, stopped.own_parts))
    if calls or not stopped.function:
        return calls[:MAX_CALLS]
    line = stopped.statement.lineno
    certain = [one for one in stopped.body if not isinstance(one, ast.If | ast.Try)]
    earlier = [call for call in origins.student_calls(certain) if call.lineno < line]
    return earlier[-MAX_CALLS:]


def _values_in(stopped: StoppedFrame, calls: list[ast.Call]) -> dict[str, Any]:
    """Return, by their code, the results of the calls and the variables that are used."""
    values = {}
    for node in [*calls, *stopped.own_parts]:
        for name in free_names_in(node):
            values[name] = stopped.variable(name)
    codes = list(map(ast.unparse, calls))
    for call, code in zip(calls, codes, strict=True):
        if codes.count(code) == 1:  # Two calls that look alike may give different values.
            values[code] = stopped.value_if_it_ran(call)
    return values
