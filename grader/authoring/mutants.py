"""Make small changes to a solution's marked regions, to see whether the cases notice them."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from grader.repair.syntax import changed
from grader.submission.regions_and_definitions import Outline

_OPERATOR_SWAPS: dict[type[ast.AST], list[type[ast.operator]]] = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div, ast.Add],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.FloorDiv: [ast.Div],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Add],
}
_COMPARISON_SWAPS: dict[type[ast.AST], list[type[ast.cmpop]]] = {
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}
_NAME_SWAPS = {"sum": "mean", "mean": "sum", "min": "max", "max": "min", "std": "var"}


class Mutant(NamedTuple):
    """A solution with `new` in place of `old` at one line. `code` is the whole changed file."""

    line: int
    old: str
    new: str
    code: str


def mutants(code: str) -> Iterator[Mutant]:
    """Yield the solution's mutants. Each keeps the rest of the file, comments and markers too."""
    regions = Outline(code).regions
    lines = code.encode().split(b"\n")  # Bytes, because `ast` counts columns in bytes.
    if not _is_valid_python(code):  # A notebook may have a cell that is meant to fail.
        return
    for node in ast.walk(ast.parse(code)):
        if not isinstance(node, ast.expr | ast.stmt) or node.end_lineno is None:
            continue
        if not any(region.contains(node.lineno) for region in regions):
            continue

        first = node.lineno - 1
        last = node.end_lineno - 1
        before = b"\n".join([*lines[:first], lines[first][: node.col_offset]])
        after = b"\n".join([lines[last][node.end_col_offset :], *lines[last + 1 :]])

        for replacement in _replacements(node):
            new = ast.unparse(replacement)
            inserted = f"({new})" if isinstance(node, ast.expr) else new
            # The lines keep their numbers, so that a notebook's cells still start at theirs.
            line_end, newline, rest = after.decode().partition("\n")
            padding = "\n" * (last - first - inserted.count("\n"))
            mutated = before.decode() + inserted + line_end + padding + newline + rest
            if _is_valid_python(mutated):
                yield Mutant(line=node.lineno, old=ast.unparse(node), new=new, code=mutated)


def _replacements(node: ast.expr | ast.stmt) -> Iterator[ast.AST]:
    """Yield the slightly different nodes that could stand in this node's place."""
    match node:
        case ast.BinOp(left, operator):
            yield from _with_other_operators(node, operator)
            yield left
        case ast.AugAssign(op=operator):
            yield from _with_other_operators(node, operator)
        case ast.Compare(ops=[comparison]):
            for other in _COMPARISON_SWAPS.get(type(comparison), []):
                yield changed(node, ops=[other()])
        case ast.BoolOp(ast.And()):
            yield changed(node, op=ast.Or())
        case ast.BoolOp(ast.Or()):
            yield changed(node, op=ast.And())
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Constant(bool(truth)):
            yield ast.Constant(not truth)
        case ast.Constant(int(number) | float(number)):
            yield ast.Constant(number + 1)
            yield ast.Constant(number - 1)
        case ast.Attribute(attr=name) if name in _NAME_SWAPS:
            yield changed(node, attr=_NAME_SWAPS[name])
        case ast.Name(name, ast.Load()) if name in _NAME_SWAPS:
            yield changed(node, id=_NAME_SWAPS[name])
        case ast.Call():
            yield from _simpler_calls(node)
        case ast.Assign() | ast.Expr(ast.Call()):
            yield ast.Pass()


def _with_other_operators(node: ast.AST, operator: ast.operator) -> Iterator[ast.AST]:
    for other in _OPERATOR_SWAPS.get(type(operator), []):
        yield changed(node, op=other())


def _simpler_calls(call: ast.Call) -> Iterator[ast.AST]:
    """Yield the call without each keyword argument in turn, and then `x` for `f(x)` or `x.f()`."""
    for dropped in call.keywords:
        kept = [keyword for keyword in call.keywords if keyword is not dropped]
        yield changed(call, keywords=kept)
    if len(call.args) == 1:
        yield call.args[0]
    elif isinstance(call.func, ast.Attribute) and not call.args:
        yield call.func.value


def _is_valid_python(code: str) -> bool:
    try:
        ast.parse(code)
    except SyntaxError:
        return False
    return True
