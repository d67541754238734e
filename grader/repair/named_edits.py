"""Edits to one expression that each undo a mistake which has a name, such as `//` for `/`."""

import ast
from collections.abc import Iterator

from grader.repair.edits import Edit, replace_expression
from grader.repair.messages import NamedKind
from grader.repair.name_edits import METHODS
from grader.repair.program import Site
from grader.repair.syntax import Slot, changed, expression

Replacements = Iterator[tuple[NamedKind, ast.expr]]

_REDUCTIONS = {"mean", "std", "sum", "var", "max", "min", "argmax", "argmin"}
_USUALLY_CALLED = {*_REDUCTIONS, "copy", "items", "keys", "values", "lower", "upper", "strip"}
_WITH_OR_WITHOUT_EQUAL = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
_NEIGHBOURS = {"i": "j", "j": "i", "0": "1", "1": "0"}


def named_expression_edits(site: Site, numpy_name: str) -> Iterator[Edit]:
    """Yield the edits of a statement's expressions. `numpy_name` is empty without NumPy."""
    # In a condition, another operator could merely disable the check that it makes.
    is_condition = isinstance(site.node, ast.If | ast.While | ast.Assert)
    for slot in site.slots:
        replacements = list(_for_any_code(slot, site))
        if isinstance(slot.node, ast.BinOp):
            replacements += _for_operator(slot.node)
            if not is_condition:
                replacements += _for_arithmetic(slot.node, numpy_name, slot.parent)
        replacements += _for_arrays(slot, numpy_name)
        for kind, new in replacements:
            yield replace_expression(kind, site, slot, new)


def _for_any_code(slot: Slot, site: Site) -> Replacements:
    node = slot.node
    line = node.lineno
    match node:
        case ast.Compare():
            yield from _for_comparison(node)
        case ast.BoolOp(values=[first, *others]):
            yield "test-order", changed(node, values=[*others, first])
            yield "test-order", changed(node, values=[others[-1], first, *others[:-1]])
        case ast.Call(ast.Name("range"), [_, *_]):
            yield from _for_range(node)
        case ast.Subscript(ast.Attribute(ctx=ast.Load()) as method, argument, ast.Load()):
            if method.attr in METHODS:
                yield "square-brackets", expression("f(a)", line, f=method, a=argument)
        case ast.Call(ast.Name(name), [argument], []) if name in site.scope.variables:
            yield "square-brackets", expression("v[a]", line, v=name, a=argument)
        case ast.Attribute(attr=name, ctx=ast.Load()) if slot.field != "func":
            if name in _USUALLY_CALLED or isinstance(slot.parent, ast.Expr):
                yield "not-called", expression("f()", line, f=node)
        case ast.Name(ctx=ast.Load()) if isinstance(slot.parent, ast.Assign | ast.For):
            yield "not-copied", expression("v.copy()", line, v=node)

    if isinstance(node, ast.Name):
        is_index = slot.field == "slice" or isinstance(slot.parent, ast.Tuple)
        neighbour = node.id[:-1] + _NEIGHBOURS.get(node.id[-1], "?")
        if neighbour in site.scope.variables and (is_index or node.id[-1].isdigit()):
            yield "neighbour-index", changed(node, id=neighbour)
    if isinstance(node, ast.Subscript):
        yield from _for_subscript(node)
    if isinstance(node, ast.Name | ast.Subscript) and _is_added(slot):
        for template in ("[v]", "(v,)"):
            yield "item-for-sequence", expression(template, line, v=node)


def _is_added(slot: Slot) -> bool:
    is_addition = isinstance(getattr(slot.parent, "op", None), ast.Add)
    return is_addition and slot.field != "target"


def _for_comparison(node: ast.Compare) -> Replacements:
    for position, operator in enumerate(node.ops):
        other = _WITH_OR_WITHOUT_EQUAL.get(type(operator))
        if other:
            operators = [*node.ops[:position], other(), *node.ops[position + 1 :]]
            yield "equal-sides", changed(node, ops=operators)

    match node:
        case ast.Compare(value, [ast.Eq() | ast.Is() | ast.NotEq() as operator], [empty]):
            if isinstance(empty, ast.List | ast.Tuple) and not empty.elts:
                template = "len(v) != 0" if isinstance(operator, ast.NotEq) else "len(v) == 0"
                yield "one-kind-of-empty", expression(template, node.lineno, v=value)


def _for_range(node: ast.Call) -> Replacements:
    match node.args:
        case [ast.Constant(1), end]:
            yield "range-start", changed(node, args=[end])
    position = min(1, len(node.args) - 1)
    end = node.args[position]
    ends = [expression(template, node.lineno, n=end) for template in ("n + 1", "n - 1")]
    for new_end in ends:
        arguments = [*node.args[:position], new_end, *node.args[position + 1 :]]
        yield "range-end", changed(node, args=arguments)


def _for_subscript(node: ast.Subscript) -> Replacements:
    match node:
        case ast.Subscript(slice=ast.Tuple([ast.Name() as row, ast.Name() as column]) as pair):
            yield "indices-swapped", changed(node, slice=changed(pair, elts=[column, row]))
        case ast.Subscript(ast.Subscript(slice=ast.Name() as row) as inner, ast.Name() as column):
            yield "indices-swapped", changed(node, value=changed(inner, slice=column), slice=row)

    indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    for position, index in enumerate(indices):
        new: ast.expr
        match index:
            case ast.Constant(0 | 1 as number):
                new = changed(index, value=int(not number))
            case ast.BinOp(ast.Name() as name, ast.Add() | ast.Sub(), ast.Constant(1)):
                new = name
            case _:
                continue
        if isinstance(node.slice, ast.Tuple):
            new = changed(node.slice, elts=[*indices[:position], new, *indices[position + 1 :]])
        yield "neighbour-index", changed(node, slice=new)


def _for_operator(node: ast.BinOp) -> Replacements:
    line = node.lineno
    match node:
        case ast.BinOp(op=ast.FloorDiv()):
            yield "floor-division", changed(node, op=ast.Div())
        case ast.BinOp(op=ast.BitXor()):
            yield "caret", changed(node, op=ast.Pow())
            yield from _with_tight_power(node)
        case ast.BinOp(ast.List([ast.BinOp(ast.List(), ast.Mult()) as row]), ast.Mult(), count):
            yield "shared-rows", expression("[r for _ in range(n)]", line, r=row, n=count)
        case ast.BinOp(_, ast.Mult(), ast.Constant(2)):
            yield "not-squared", changed(node, op=ast.Pow())
            yield from (("not-squared", new) for _kind, new in _with_tight_power(node))


def _with_tight_power(node: ast.BinOp) -> Replacements:
    """Yield `a + b ^ 2 / c` as its author meant it: a power binds its two neighbours alone."""

    def around_last(left: ast.expr, exponent: ast.expr) -> ast.expr:
        if isinstance(left, ast.BinOp) and not _is_in_brackets(left, node):
            return changed(left, right=expression("a ** b", node.lineno, a=left.right, b=exponent))
        return expression("a ** b", node.lineno, a=left, b=exponent)

    def around_first(right: ast.expr) -> ast.expr:
        if isinstance(right, ast.BinOp):
            return changed(right, left=around_first(right.left))
        return around_last(node.left, right)

    if isinstance(node.left, ast.BinOp) or isinstance(node.right, ast.BinOp):
        yield "caret", around_first(node.right)


def _is_in_brackets(left: ast.expr, operation: ast.BinOp) -> bool:
    """Say whether an operation's left side is in brackets, which then start before it does."""
    return left.col_offset != operation.col_offset


def _for_arithmetic(node: ast.BinOp, numpy_name: str, parent: ast.AST) -> Replacements:
    match node.op:
        case ast.Add():
            yield "sign", changed(node, op=ast.Sub())
        case ast.Sub():
            yield "sign", changed(node, op=ast.Add())
        case ast.Div():
            yield "divides", changed(node, op=ast.Mult())
        case ast.Mult():
            yield "multiplies", changed(node, op=ast.Div())
            if numpy_name:
                # Within `mean`, a matrix product would only take the place of a sum.
                if getattr(getattr(parent, "func", None), "attr", "") not in _REDUCTIONS:
                    yield "element-product", changed(node, op=ast.MatMult())
                template = f"{numpy_name}.multiply(a, b)"
                yield "matrix-product", expression(template, node.lineno, a=node.left, b=node.right)
    yield from (("precedence", new) for new in _regrouped(node))


def _regrouped(node: ast.BinOp) -> Iterator[ast.expr]:
    """Yield the operation with one more pair of brackets, where that changes its meaning."""
    match node:
        # a / b * c, and a - b + c
        case ast.BinOp(ast.BinOp(op=ast.Div()) as inner, ast.Mult(), last) | ast.BinOp(
            ast.BinOp(op=ast.Sub()) as inner, ast.Add() | ast.Sub(), last
        ):
            yield changed(inner, right=changed(node, left=inner.right, right=last))
    if not isinstance(node.op, ast.Add | ast.Sub):
        return

    if isinstance(node.left, ast.BinOp) and not _is_in_brackets(node.left, node):  # a * b + c
        yield changed(node.left, right=changed(node, left=node.left.right))

    def with_sum_first(right: ast.expr, depth: int) -> ast.expr:  # a + b * c
        if depth and isinstance(right, ast.BinOp):
            return changed(right, left=with_sum_first(right.left, depth - 1))
        return changed(node, right=right)

    depth = 0
    first = node.right
    while isinstance(first, ast.BinOp):
        depth += 1
        first = first.left
        yield with_sum_first(node.right, depth)


def _for_arrays(slot: Slot, numpy_name: str) -> Replacements:
    node = slot.node
    line = node.lineno
    match node:
        case ast.Attribute(value, "T", ast.Load()):
            yield "extra-transpose", value
        case ast.Attribute(value, "size", ast.Load()):
            yield "size-for-rows", expression("len(v)", line, v=value)
        case ast.Call(ast.Attribute(owner, name), arguments, keywords) if name in _REDUCTIONS:
            is_method = not (isinstance(owner, ast.Name) and owner.id == numpy_name)
            yield from _for_reduction(node, arguments, keywords, axis_position=int(not is_method))
        case ast.Name(ctx=ast.Load()) if numpy_name and _is_factor_of_matrices(slot):
            yield "missing-transpose", expression("v.T", line, v=node)


def _is_factor_of_matrices(slot: Slot) -> bool:
    match slot.parent:
        case ast.BinOp(op=ast.MatMult() | ast.Mult()) | ast.Attribute(attr="dot"):
            return True
        case ast.Call(ast.Attribute(attr="dot" | "matmul")):
            return True
    return False


def _for_reduction(
    node: ast.Call, arguments: list[ast.expr], keywords: list[ast.keyword], axis_position: int
) -> Replacements:
    """Yield a call such as `mean` along another axis, or along one where it has none."""
    given = [keyword.value for keyword in keywords if keyword.arg == "axis"]
    given += arguments[axis_position : axis_position + 1]
    other_keywords = [keyword for keyword in keywords if keyword.arg != "axis"]
    for axis in (0, 1):
        if given and isinstance(given[0], ast.Constant) and given[0].value == axis:
            continue
        sample = expression(f"f(axis={axis})", node.lineno)
        assert isinstance(sample, ast.Call)
        new_keywords = [*other_keywords, *sample.keywords]
        new = changed(node, args=arguments[:axis_position], keywords=new_keywords)
        yield "other-axis" if given else "no-axis", new
