"""Rewrite a unittest file that uses gradescope-utils, as a public file and a hidden file."""

import ast
import re
from typing import NamedTuple

_PACKAGE = "gradescope_utils"
_HIDDEN_VISIBILITIES = ("hidden", "after_due_date", "after_published")
_DECORATORS = (
    "weight",
    "partial_credit",
    "visibility",
    "number",
    "tags",
    "hide_errors",
    "leaderboard",
)


class SplitTests(NamedTuple):
    """The code of the public and of the hidden file. One that would have no test is empty."""

    public: str
    hidden: str


def uses_gradescope(code: str) -> bool:
    """Say whether a test file has gradescope-utils' decorators."""
    return _PACKAGE in code


def split_gradescope_tests(code: str) -> SplitTests:
    """Return a file's tests with pytest's marks. A test with no weight has no points there."""
    return SplitTests(_with_only(code, hidden=False), _with_only(code, hidden=True))


def _with_only(code: str, *, hidden: bool) -> str:
    tree = _NoSubmissionCheck().visit(ast.parse(code))
    tree.body = [node for node in tree.body if not _is_package_import(node)]

    kept_count = 0
    removed: list[ast.stmt] = []
    for owner in [node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]:
        for test in [node for node in owner.body if _is_test(node)]:
            assert isinstance(test, ast.FunctionDef)
            if _convert_decorators(test) == hidden:
                kept_count += 1
            else:
                owner.body.remove(test)
                removed.append(test)
    if not kept_count:
        return ""

    _remove_what_only_these_use(tree, removed)
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and not node.body:
            node.body.append(ast.Pass())
    text = ast.unparse(tree)
    imports = (
        "from grader.remote.partial_credit import partial_credit\n"
        if "@partial_credit(" in text
        else ""
    )
    futures = "".join(re.findall(r"(?m)^from __future__ .*\n", text))
    return f"{futures}import pytest\n{imports}{text.replace(futures, '', 1)}\n"


def _is_package_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom) and _PACKAGE in ast.unparse(node)


def _is_test(node: ast.stmt) -> bool:
    return isinstance(node, ast.FunctionDef) and node.name.startswith("test")


def _convert_decorators(test: ast.FunctionDef) -> bool:
    """Replace a test's decorators by ours, and return whether it is hidden."""
    arguments = {}
    others = []
    for decorator in test.decorator_list:
        match decorator:
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) if name in _DECORATORS:
                given = [*decorator.args, *(keyword.value for keyword in decorator.keywords)]
                arguments[name] = ast.unparse(given[0]) if given else ""
            case _:
                others.append(decorator)

    points = arguments.get("weight") or arguments.get("partial_credit") or "0"
    ours = [f"pytest.mark.points({points})"]
    if "partial_credit" in arguments:
        ours.append(f"partial_credit({points})")
    test.decorator_list = [*(ast.parse(one, mode="eval").body for one in ours), *others]

    if "leaderboard" in arguments:  # There is no leaderboard, so its value goes nowhere.
        test.body.insert(0, ast.parse("set_leaderboard_value = lambda value: None").body[0])
    return arguments.get("visibility", "").strip("'\"") in _HIDDEN_VISIBILITIES


class _NoSubmissionCheck(ast.NodeTransformer):
    """Makes `check_submitted_files` find no file missing, as the grader has found them."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func).endswith("check_submitted_files"):
            return ast.List([], ast.Load())
        return self.generic_visit(node)


def _remove_what_only_these_use(tree: ast.Module, removed: list[ast.stmt]) -> None:
    """Remove the helpers and constants of the removed tests, which could give those tests away."""
    bodies = [tree.body, *(node.body for node in tree.body if isinstance(node, ast.ClassDef))]
    set_ups = [node for body in bodies for node in body if isinstance(node, ast.FunctionDef)]
    bodies += [node.body for node in set_ups if node.name.startswith("setUp")]
    while removed:
        unused = _names_read(removed) - _names_read([tree])
        removed = []
        for body in bodies:
            for node in list(body):
                if _defined_name(node) in unused:
                    body.remove(node)
                    removed.append(node)


def _names_read(trees: list[ast.stmt] | list[ast.Module]) -> set[str]:
    names = set()
    for tree in trees:
        for node in ast.walk(tree):
            match node:
                case ast.Name(name, ast.Load()) | ast.Attribute(attr=name, ctx=ast.Load()):
                    names.add(name)
    return names


def _defined_name(node: ast.stmt) -> str:
    match node:
        case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]):
            return "" if name.startswith(("test", "setUp", "tearDown")) else name
        case ast.Assign([ast.Attribute(ast.Name("self" | "cls"), name)], value):
            # A call may do something that the other tests need.
            return "" if any(isinstance(one, ast.Call) for one in ast.walk(value)) else name
    return ""
