"""Make test cells of functions that take the student's function, such as `cost_test(target)`."""

import ast
import re
from collections.abc import Iterable, Iterator

from grader.authoring.authors_files import statements_of
from grader.authoring.importers.found_tests import FoundTests
from grader.i18n import phrase
from grader.remote.cell_tests.file_format import TestCell
from grader.remote.suite_analysis import called_name

_TEST_NAME = re.compile(r"test_(\w+)|(\w+?)_tests?")
# Some such functions catch their own failures, and print this only if there was none.
_SUCCESS = "All tests passed"
_CALL_WITH_PRINTED_VERDICT = """import contextlib, io
with contextlib.redirect_stdout(io.StringIO()) as printed_by_test:
    {call}
printed_by_test = printed_by_test.getvalue().strip()
assert {success!r} in printed_by_test.rpartition("\\n")[2], printed_by_test"""


class TargetTests:
    """The test functions in some modules, which are given as code by their names."""

    def __init__(self, modules: dict[str, str]) -> None:
        self._functions: dict[str, ast.FunctionDef] = {}
        # The module of each test function.
        self.modules_by_test: dict[str, str] = {}
        for module, code in modules.items():
            for node in statements_of(code):
                if isinstance(node, ast.FunctionDef):
                    self._functions[node.name] = node
                    if _TEST_NAME.fullmatch(node.name) and node.args.args:
                        self.modules_by_test[node.name] = module
        self._called: set[str] = set()

    def name_called_in(self, statements: Iterable[ast.stmt]) -> str:
        """Return the first test function that one of the statements calls, or an empty text."""
        for statement in statements:
            if (
                isinstance(statement, ast.Expr)
                and called_name(statement.value) in self.modules_by_test
            ):
                return called_name(statement.value)
        return ""

    def add(
        self, tests: FoundTests, cell: TestCell, statements: list[ast.stmt], *, hidden: bool
    ) -> None:
        """Add a cell of these statements, some of which may call test functions."""
        parts = []
        for statement in statements:
            code = ast.unparse(statement)
            name = self.name_called_in([statement])
            self._called.add(name)
            if name and self._catches_failures(name):
                if not any(_SUCCESS in ast.unparse(one) for one in self._with_callees(name)):
                    problem = phrase("it only prints its result, and never fails")
                    tests.leave_out(cell.name, cell.points, problem, hidden=hidden)
                    return
                code = _CALL_WITH_PRINTED_VERDICT.format(call=code, success=_SUCCESS)
            if name:
                parts.append(self._import_for(statement, name))
            parts.append(code)
        cell.code = "\n".join(parts)
        tests.add(cell, hidden=hidden)

    def _import_for(self, call: ast.stmt, name: str) -> str:
        """Return the import that a call needs, so that the test does not rely on the student's."""
        module = self.modules_by_test[name]
        if ast.unparse(call).startswith(f"{module}."):
            return f"import {module}"
        return f"from {module} import {name}"

    def add_uncalled(
        self, tests: FoundTests, module: str, defined: set[str], *, hidden: bool
    ) -> None:
        """Add each test of a module that no cell calls, on the function that it is named for."""
        for name, own_module in self.modules_by_test.items():
            if own_module != module or name in self._called:
                continue
            match = _TEST_NAME.fullmatch(name)
            assert match
            target = match[1] or match[2]
            if target not in defined:
                problem = phrase("it tests {name}, which the solution does not define", name=target)
                tests.leave_out(name, 1, problem, hidden=hidden)
                continue
            statements = statements_of(f"{name}({target})")
            cell = TestCell(name, "", tests.next_number(), isolated=True)
            self.add(tests, cell, statements, hidden=hidden)

    def _catches_failures(self, name: str) -> bool:
        """Say whether a test function may return normally after a check has failed."""
        functions = self._with_callees(name)
        if any(isinstance(node, ast.Raise) for one in functions for node in _unguarded(one)):
            return False
        everywhere = [node for one in functions for node in ast.walk(one) if _is_check(node)]
        unguarded = [node for one in functions for node in _unguarded(one) if _is_check(node)]
        return not unguarded or 2 * len(unguarded) < len(everywhere)

    def _with_callees(self, name: str) -> list[ast.FunctionDef]:
        functions = [self._functions[name]]
        for function in functions:  # The list grows during the loop.
            for node in ast.walk(function):
                callee = self._functions.get(called_name(node))
                if callee and callee not in functions:
                    functions.append(callee)
        return functions


def _is_check(node: ast.AST) -> bool:
    return isinstance(node, ast.Assert) or called_name(node).startswith("assert")


def _unguarded(node: ast.AST) -> Iterator[ast.AST]:
    """Yield a node and its parts, but nothing in the body of a `try` that has an `except`."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, ast.Try) and node.handlers and child in node.body):
            yield from _unguarded(child)
