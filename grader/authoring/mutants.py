"""Small changes to a solution's marked regions, to see whether the cases notice."""

import ast
import copy
from collections.abc import Iterator
from typing import NamedTuple

from grader.submission.outline import Outline

_OPERATORS: dict[type[ast.AST], list[type[ast.operator]]] = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div, ast.Add],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.FloorDiv: [ast.Div],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Add],
}
_COMPARISONS: dict[type[ast.AST], list[type[ast.cmpop]]] = {
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}
_CONFUSABLE = {"sum": "mean", "mean": "sum", "min": "max", "max": "min", "std": "var"}


class Mutant(NamedTuple):
    line: int
    old: str
    new: str
    code: str


def mutants(code: str) -> Iterator[Mutant]:
    """Each keeps the rest of the file, comments and markers too, as it is."""
    regions, lines = Outline(code).regions, code.encode().split(b"\n")
    for node in ast.walk(ast.parse(code)):
        if not isinstance(node, ast.expr | ast.stmt) or node.end_lineno is None:
            continue
        if not any(region.holds(node.lineno) for region in regions):
            continue
        before = b"\n".join([*lines[: node.lineno - 1], lines[node.lineno - 1][: node.col_offset]])
        rest = [lines[node.end_lineno - 1][node.end_col_offset :], *lines[node.end_lineno :]]
        for changed in _changes(node):
            new = ast.unparse(changed)
            spliced = f"({new})" if isinstance(node, ast.expr) else new
            text = before.decode() + spliced + b"\n".join(rest).decode()
            if _parses(text):
                yield Mutant(node.lineno, ast.unparse(node), new, text)


def _changes(node: ast.expr | ast.stmt) -> Iterator[ast.AST]:
    def but(**fields: object) -> ast.AST:
        changed = copy.copy(node)
        vars(changed).update(fields)
        return changed

    match node:
        case ast.BinOp(left, op):
            yield from (but(op=other()) for other in _OPERATORS.get(type(op), []))
            yield left
        case ast.AugAssign(op=op):
            yield from (but(op=other()) for other in _OPERATORS.get(type(op), []))
        case ast.Compare(ops=[op]):
            yield from (but(ops=[other()]) for other in _COMPARISONS.get(type(op), []))
        case ast.BoolOp(op):
            yield but(op=ast.Or() if isinstance(op, ast.And) else ast.And())
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Constant(bool(truth)):
            yield ast.Constant(not truth)
        case ast.Constant(int(number) | float(number)):
            yield from (ast.Constant(number + step) for step in (1, -1))
        case ast.Attribute(attr=name) if name in _CONFUSABLE:
            yield but(attr=_CONFUSABLE[name])
        case ast.Name(name, ast.Load()) if name in _CONFUSABLE:
            yield but(id=_CONFUSABLE[name])
        case ast.Call(function, arguments, keywords):
            yield from (but(keywords=[k for k in keywords if k is not one]) for one in keywords)
            if len(arguments) == 1:
                yield arguments[0]
            elif isinstance(function, ast.Attribute) and not arguments:
                yield function.value
        case ast.Assign() | ast.Expr(ast.Call()):
            yield ast.Pass()


def _parses(text: str) -> bool:
    try:
        ast.parse(text)
    except SyntaxError:
        return False
    return True
