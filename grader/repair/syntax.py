"""Make, walk and compare pieces of syntax trees, more quickly than `ast` and `copy` do."""

import ast
from collections.abc import Hashable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar

Node = TypeVar("Node", bound=ast.AST)
# The fields of a compound statement that hold further statements.
BLOCK_FIELDS = ("body", "orelse", "finalbody")
_NOT_IN_HEADER = {*BLOCK_FIELDS, "handlers", "cases", "returns", "annotation", "decorator_list"}
# The line of every statement that an edit adds, so that it is not taken for one of the student's.
ADDED_LINE = 1_000_000


class Slot(NamedTuple):
    """A place in a tree that holds an expression."""

    node: ast.expr
    parent: ast.AST
    field: str


def slots_in(statement: ast.AST) -> list[Slot]:
    """Return the expressions of a statement, at any depth, but not those in its blocks."""
    found: list[Slot] = []
    parents = [statement]
    for parent in parents:
        for field in parent._fields:
            if parent is statement and field in _NOT_IN_HEADER:
                continue
            value = getattr(parent, field, None)
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.expr):
                    found.append(Slot(child, parent, field))
                if isinstance(child, ast.AST) and child._fields:
                    parents.append(child)
    return found


def walk(root: ast.AST) -> list[ast.AST]:
    """Return a tree's nodes, the root first, without operators and contexts."""
    nodes = [root]
    for node in nodes:
        for field in node._fields:
            value = getattr(node, field, None)
            if isinstance(value, list):
                nodes += [child for child in value if isinstance(child, ast.AST) and child._fields]
            elif isinstance(value, ast.AST) and value._fields:
                nodes.append(value)
    return nodes


def names_in(root: ast.AST) -> set[str]:
    """Return the variables that a tree reads or sets."""
    return {node.id for node in walk(root) if isinstance(node, ast.Name)}


def blocks_of(statement: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """Yield each block of a statement, as the node that holds it and the field's name."""
    for field in BLOCK_FIELDS:
        if getattr(statement, field, None):
            yield statement, field
    for clause in (*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())):
        yield clause, "body"


def copy_with(tree: Node, names: Mapping[str, str | ast.expr], line: int) -> Node:
    """Return a copy that is all on one line, with some variables renamed or replaced."""
    copied: Node = _copy(tree, names, line)
    return copied


def _copy(value: Any, names: Mapping[str, str | ast.expr], line: int) -> Any:
    if isinstance(value, list):
        return [_copy(item, names, line) for item in value]
    if not isinstance(value, ast.AST) or not value._fields and not value._attributes:
        return value

    copied: Any
    if isinstance(value, ast.Name):
        replacement = names.get(value.id, value.id)
        if not isinstance(replacement, str):
            return replacement
        copied = ast.Name(replacement, value.ctx)
    else:
        fields = [_copy(getattr(value, field, None), names, line) for field in value._fields]
        copied = type(value)(*fields)
    copied.lineno = line
    copied.col_offset = 0
    return copied


def changed(node: Node, **fields: object) -> Node:
    """Return a node like this one, but for some fields. The two share their other children."""
    return type(node)(**(vars(node) | fields))


def expression(template: str, line: int, **parts: str | ast.expr) -> ast.expr:
    """Return the expression that a text spells, with `parts` in the place of its variables."""
    parsed = _parse(template)
    assert isinstance(parsed, ast.Expr)
    return copy_with(parsed.value, parts, line)


def statement(template: str, line: int, **parts: str | ast.expr) -> ast.stmt:
    """Return the statement that a text spells, with `parts` in the place of its variables."""
    return copy_with(_parse(template), parts, line)


@cache
def _parse(template: str) -> ast.stmt:
    return ast.parse(template).body[0]


def key_of(value: Any) -> Hashable:
    """Return a value that is equal for equal code, wherever that stands."""
    if isinstance(value, ast.Name):
        return value.id
    if isinstance(value, ast.Constant):
        return type(value.value).__name__, value.value
    if isinstance(value, ast.AST):
        return type(value), *[key_of(getattr(value, field, None)) for field in value._fields]
    if isinstance(value, list):
        return tuple(map(key_of, value))
    key: Hashable = value
    return key


def header_key(node: ast.stmt) -> Hashable:
    """Return the `key_of` a statement without its blocks."""
    fields = [field for field in node._fields if field not in _NOT_IN_HEADER]
    return type(node), *[key_of(getattr(node, field, None)) for field in fields]


def is_docstring(node: ast.stmt) -> bool:
    """Say whether a statement is only a constant, as a docstring or `...` is."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
