"""Move the pytest and unittest tests out of a solution that has them in its own file."""

import ast
import re
from typing import NamedTuple

from grader.authoring.authors_files import statements_of
from grader.runtime.data_flow import walk_outside_functions

_RUNS_TESTS = re.compile(r"\b(unittest|pytest)\.main\(")


class SplitSolution(NamedTuple):
    """A file without its tests, and the code of a test file. That is empty if there are none."""

    code: str
    tests: str


def split_off_tests(code: str, module: str) -> SplitSolution:
    """Return a solution and its tests, which import it as `module`."""
    statements = statements_of(code)
    moved = [node for node in statements if _is_test(node)]
    if not moved:
        return SplitSolution(code, "")
    names = {getattr(node, "name", "") for node in moved}
    moved += [node for node in statements if node not in moved and _serves_tests(node, names)]
    callers = [node for node in statements if node not in moved and _runs_tests(node, names)]

    lines = code.split("\n")
    imports = [node for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]
    kept = [node for node in statements if node not in [*moved, *callers, *imports]]
    used = {node.id for test in moved for node in ast.walk(test) if isinstance(node, ast.Name)}
    from_solution = sorted(used & {name for node in kept for name in _bound_names(node)})

    heading = [ast.unparse(node) for node in imports]
    heading += [f"from {module} import {name}" for name in from_solution]
    bodies = ["\n".join(lines[_span(node)]) for node in statements if node in moved]
    for node in reversed(statements):
        if node in moved or node in callers:
            del lines[_span(node)]
    solution = re.sub(r"\n{4,}", "\n\n\n", "\n".join(lines)).rstrip() + "\n"
    return SplitSolution(solution, "\n\n\n".join(["\n".join(heading), *bodies]) + "\n")


def _is_test(node: ast.stmt) -> bool:
    """Say whether a definition is a test. A function named `test_prime` may be an exercise."""
    if isinstance(node, ast.ClassDef):
        is_test_case = any("TestCase" in ast.unparse(base) for base in node.bases)
        return is_test_case or (node.name.startswith("Test") and any(map(_is_test, node.body)))
    if not isinstance(node, ast.FunctionDef) or not node.name.startswith("test"):
        return False
    checks = re.search(r"\bassert|\braises\(", ast.unparse(node))
    own_nodes = [one for statement in node.body for one in walk_outside_functions(statement)]
    returns = any(isinstance(one, ast.Return) and one.value for one in own_nodes)
    return bool(checks) and not returns


def _serves_tests(node: ast.stmt, test_names: set[str]) -> bool:
    """Say whether a definition is a fixture, or is there to run the tests."""
    if not isinstance(node, ast.FunctionDef | ast.ClassDef):
        return False
    heading = [*node.decorator_list, *getattr(node, "bases", ())]
    if any(re.search(r"fixture|\bunittest\.", ast.unparse(one)) for one in heading):
        return True
    return any(isinstance(one, ast.Name) and one.id in test_names for one in ast.walk(node))


def _runs_tests(node: ast.stmt, test_names: set[str]) -> bool:
    """Say whether a top-level statement starts the tests, as a `__main__` block may."""
    if not isinstance(node, ast.If | ast.Expr):
        return False
    names = {one.id for one in ast.walk(node) if isinstance(one, ast.Name)}
    return bool(names & test_names or _RUNS_TESTS.search(ast.unparse(node)))


def _bound_names(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {node.name}
    if not isinstance(node, ast.Assign | ast.AnnAssign):
        return set()
    names = [one for one in ast.walk(node) if isinstance(one, ast.Name)]
    return {one.id for one in names if isinstance(one.ctx, ast.Store)}


def _span(node: ast.stmt) -> slice:
    """Return the indexes of a statement's lines, with its decorators."""
    first = min(one.lineno for one in (node, *getattr(node, "decorator_list", ())))
    return slice(first - 1, node.end_lineno)
