"""Decide which functions get their names back, after a top-level value has taken them.

Students write `cost = cost(X)`, or `sum = 0`, after which no case could call the function. But they
also write `half = half()`, and then read the number. So the answer depends on the code that runs
after the module has been imported. Like `data_flow.py`, this is a guess from the code's text.
"""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from grader.runtime.data_flow import DataFlow, walk_outside_functions
from grader.submission.regions_and_definitions import normalize_name

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
# How far a container is searched for a function or an object.
_MAX_DEPTH = 3
_MAX_ITEMS = 30


@dataclass
class NameUses:
    """The ways in which some code uses a module's global names."""

    mentioned: set[str] = field(default_factory=set)
    called: set[str] = field(default_factory=set)
    # These are used in a way that no function can be, such as in arithmetic.
    used_as_data: set[str] = field(default_factory=set)

    def add(self, node: ast.AST, names: dict[ast.AST, str]) -> None:
        """Add the uses in `node`. `names` has those of its parts that stand for a global name."""
        self.mentioned.update(names.values())
        for part in ast.walk(node):
            self.called.update(names[one] for one in _called_by(part) if one in names)
            self.used_as_data.update(names[one] for one in _used_as_data_by(part) if one in names)

    @property
    def needed_as_functions(self) -> set[str]:
        """The names that are called. One that is also used as data is left as Python leaves it."""
        return self.called - self.used_as_data


def uses_by_importer(nodes: list[ast.stmt], file: str) -> NameUses:
    """Return how the statements of another module use the names that they take from `file`."""
    module_name = PurePosixPath(file).stem
    importer = ast.Module(body=nodes, type_ignores=[])
    original_names = {}
    for part in ast.walk(importer):
        if isinstance(part, ast.alias) and part.asname:
            original_names[part.asname] = part.name.rpartition(".")[2]

    names: dict[ast.AST, str] = {}
    for variable in _global_variables(importer, set()):
        names[variable] = original_names.get(variable.id, variable.id)
    for part in ast.walk(importer):
        match part:
            case ast.Attribute(value=ast.Name(id=owner) | ast.Attribute(attr=owner), attr=name):
                if original_names.get(owner, owner) == module_name:
                    names[part] = name

    uses = NameUses()
    uses.add(importer, names)
    return uses


def uses_after_import(
    nodes: list[ast.stmt], scope: dict[str, Any], entry_points: set[str]
) -> NameUses:
    """Return the uses in the function bodies that can be reached from `entry_points`.

    `nodes` are the module's statements, which have already run in `scope`.
    """
    flow = DataFlow(nodes)
    changes = {node: flow.names_changed_by(node) for node in nodes}
    uses = NameUses()
    # The names whose values may lead to more code.
    held = set(entry_points)
    followed: set[str] = set()
    while True:
        reached = {name for name in held | uses.mentioned if _may_hold_code(scope.get(name))}
        new_names = (reached | entry_points | uses.called) - followed
        if not new_names:
            return uses

        followed |= new_names
        for name in new_names:
            for node in _statements_that_made(name, changes, scope):
                held.update(_add_function_bodies(node, uses))


def _statements_that_made(
    name: str, changes: dict[ast.stmt, set[str]], scope: dict[str, Any]
) -> Iterator[ast.stmt]:
    """Yield a name's last definition and, unless data took the name, what changed it since."""
    holds_code = _may_hold_code(scope.get(name))
    for node in reversed(changes):
        if isinstance(node, _Definition):
            if node.name == name:
                yield node
                return
        elif holds_code and normalize_name(name) in changes[node]:
            yield node


def _add_function_bodies(statement: ast.stmt, uses: NameUses) -> set[str]:
    """Add the uses in a statement's function bodies, and return the names that it reads elsewhere.

    Those others were read during the import, as in `cost = my_cost`.
    """
    in_bodies: set[ast.AST] = set()
    for part in ast.walk(statement):
        if isinstance(part, _Function):
            for node in _body_of(part):
                in_bodies.update(ast.walk(node))

    variables = list(_global_variables(statement, set()))
    uses.add(statement, {one: one.id for one in variables if one in in_bodies})
    return {one.id for one in variables if one not in in_bodies}


def _may_hold_code(value: Any, depth: int = 0) -> bool:
    """Return whether a value is more than plain data or an array."""
    if callable(value):
        return True
    if type(value) in (dict, list, tuple, set):
        items = value.values() if type(value) is dict else value
        first_items = islice(items, _MAX_ITEMS)
        return depth < _MAX_DEPTH and any(_may_hold_code(one, depth + 1) for one in first_items)
    package = str(type(value).__module__).partition(".")[0]
    is_data = value is None or isinstance(value, int | float | complex | str | bytes)
    return not is_data and package not in ("numpy", "pandas")


def _global_variables(node: ast.AST, local_names: set[str]) -> Iterator[ast.Name]:
    """Yield each variable in `node` that is not a function's or a comprehension's own."""
    if isinstance(node, ast.Name) and node.id not in local_names:
        yield node

    body: list[ast.AST] = []
    if isinstance(node, _Function):
        body = _body_of(node)
        names_inside = _local_names_in(node, local_names)
        for child in body:
            yield from _global_variables(child, names_inside)
    elif isinstance(node, _Comprehension):
        local_names = local_names | _bound_names(loop.target for loop in node.generators)

    annotation = getattr(node, "annotation", None)
    for child in ast.iter_child_nodes(node):
        if child not in body and child is not annotation:
            yield from _global_variables(child, local_names)


def _body_of(function: _Function) -> list[ast.AST]:
    if isinstance(function, ast.Lambda):
        return [function.body]
    return list(function.body)


def _local_names_in(function: _Function, enclosing_names: set[str]) -> set[str]:
    """Return the names that are not global in a function's body, in their exact spelling."""
    names = enclosing_names | _bound_names(_body_of(function))
    names.update(part.arg for part in ast.walk(function.args) if isinstance(part, ast.arg))
    for node in _body_of(function):
        for part in walk_outside_functions(node):
            if isinstance(part, ast.Global):
                names -= set(part.names)
    return names


def _bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    names = set()
    for node in nodes:
        for part in walk_outside_functions(node):
            if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                names.add(part.id)
            elif isinstance(part, _Definition):
                names.add(part.name)
    return names


def _called_by(node: ast.AST) -> list[ast.expr]:
    """Return the parts that one node calls, or hands over to be called."""
    match node:
        case ast.Call(func=ast.Name("map" | "filter" | "reduce" | "partial"), args=[first, *_]):
            return [node.func, first]
        case ast.Call(func=ast.Attribute(attr="map" | "apply" | "reduce"), args=[first, *_]):
            return [node.func, first]
        case ast.Call(func=function) | ast.keyword(arg="key", value=function):
            return [function]
    return []


def _used_as_data_by(node: ast.AST) -> list[ast.expr]:
    """Return the parts on which one node would fail if they were functions."""
    match node:
        case ast.BinOp(op=ast.BitOr()):  # Classes allow this: `int | float`.
            return []
        case ast.BinOp(left=left, right=right) | ast.AugAssign(target=left, value=right):
            return [left, right]
        case ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE(), *_], [right, *_]):
            return [left, right]
        case ast.UnaryOp(op=ast.USub(), operand=part) | ast.Subscript(value=part):
            return [part]
        case ast.For(iter=part) | ast.comprehension(iter=part):
            return [part]
    return []
