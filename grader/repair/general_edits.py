"""Edits to one expression that name no mistake: another variable, operator or number."""

import ast
from collections.abc import Iterator

from grader.repair.edits import Edit, replace_expression
from grader.repair.messages import GeneralKind
from grader.repair.program import Site
from grader.repair.syntax import Slot, changed, expression

Replacements = Iterator[tuple[GeneralKind, ast.expr]]

_OTHER_COMPARISONS: dict[type, list[type[ast.cmpop]]] = {
    ast.Lt: [ast.Gt, ast.GtE],
    ast.LtE: [ast.GtE, ast.Gt, ast.Eq],
    ast.Gt: [ast.Lt, ast.LtE],
    ast.GtE: [ast.LtE, ast.Lt, ast.Eq],
    ast.Eq: [ast.NotEq, ast.LtE, ast.GtE],
    ast.NotEq: [ast.Eq, ast.Lt, ast.Gt],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Is: [ast.Eq, ast.IsNot],
    ast.IsNot: [ast.NotEq, ast.Is],
}
_OTHER_OPERATORS: dict[type, list[type[ast.operator]]] = {
    ast.Add: [ast.Mult],
    ast.Mult: [ast.Add, ast.Pow],
    ast.Div: [ast.FloorDiv, ast.Mod],
    ast.FloorDiv: [ast.Mod],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Mult],
}
_OTHER_FUNCTIONS = {
    "min": "max", "max": "min", "any": "all", "all": "any", "list": "tuple", "tuple": "list",
    "int": "float", "float": "int", "append": "extend", "extend": "append", "add": "append",
    "pop": "remove", "remove": "pop", "sum": "mean", "mean": "sum", "std": "var", "var": "std",
    "argmin": "argmax", "argmax": "argmin", "upper": "lower", "lower": "upper",
}  # fmt: skip
_MAX_OTHER_NAMES = 6


def kind_for_part(site: Site) -> GeneralKind:
    """Return the kind that says which part of this statement is wrong."""
    match site.node:
        case ast.Return():
            return "returned-value"
        case ast.If() | ast.While():
            return "condition"
        case ast.For():
            return "loop-items"
        case ast.Assign([ast.Name()]) | ast.AugAssign(ast.Name()) | ast.AnnAssign():
            return "assigned-value"
    return "statement"


def general_edits(site: Site, *, has_raised: bool) -> Iterator[Edit]:
    """Yield the edits of a statement's operators, numbers and calls."""
    for slot in site.slots:
        if isinstance(getattr(slot.node, "ctx", None), ast.Store | ast.Del):
            continue
        for kind, new in (*_replacements(slot, kind_for_part(site)), *_wrapped(slot, site)):
            yield replace_expression(kind, site, slot, new)

        is_called = slot.field == "func"
        is_value = isinstance(slot.node, ast.Name | ast.Subscript | ast.Call) and not is_called
        if has_raised and is_value:
            for template in ("int(v)", "float(v)", "str(v)"):
                converted = expression(template, slot.node.lineno, v=slot.node)
                yield replace_expression("not-converted", site, slot, converted)


def other_name_edits(site: Site) -> Iterator[Edit]:
    """Yield the edits that read another variable in one place."""
    variables = site.scope.variables[:_MAX_OTHER_NAMES]
    for slot in site.slots:
        node = slot.node
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            if slot.field == "func" or node.id in ("np", "math"):
                continue
            for name in variables:
                if name != node.id:
                    new = changed(node, id=name)
                    yield replace_expression("other-name", site, slot, new, node.id)


def _replacements(slot: Slot, part: GeneralKind) -> Replacements:
    node = slot.node
    match node:
        case ast.Compare(ops=operators):
            for position, operator in enumerate(operators):
                for other in _OTHER_COMPARISONS[type(operator)]:
                    new_operators = [*operators[:position], other(), *operators[position + 1 :]]
                    yield "operator", changed(node, ops=new_operators)
        case ast.BoolOp(operator, values):
            yield "operator", changed(node, op=ast.Or() if type(operator) is ast.And else ast.And())
            yield from ((part, value) for value in values)
        case ast.UnaryOp(operand=operand):
            yield part, operand
        case ast.BinOp(left, operator, right):
            is_one = isinstance(right, ast.Constant) and right.value == 1
            if is_one and isinstance(operator, ast.Add | ast.Sub):
                yield "off-by-one", left
            else:
                yield part, left
            yield part, right
            if not isinstance(operator, ast.Mult):
                yield part, changed(node, left=right, right=left)
            for other_operator in _OTHER_OPERATORS.get(type(operator), []):
                yield "operator", changed(node, op=other_operator())
        case ast.Constant(bool(truth)):
            yield part, changed(node, value=not truth)
        case ast.Constant(int(number)):
            yield "off-by-one", changed(node, value=number + 1)
            yield "off-by-one", expression("n - 1", node.lineno, n=node)
        case ast.List(items) | ast.Tuple(items) if slot.field != "slice":
            other_type = ast.Tuple if isinstance(node, ast.List) else ast.List
            yield part, ast.copy_location(other_type(items, ast.Load()), node)
            if len(items) == 1:
                yield part, items[0]
        case ast.Subscript(value, index):
            yield part, value
            if not isinstance(index, ast.Slice | ast.Tuple | ast.Constant):
                yield part, index
        case ast.Call():
            yield from ((part, new) for new in _other_calls(node))


def _other_calls(node: ast.Call) -> Iterator[ast.expr]:
    function = node.func
    if isinstance(function, ast.Name) and function.id in _OTHER_FUNCTIONS:
        yield changed(node, func=changed(function, id=_OTHER_FUNCTIONS[function.id]))
    if isinstance(function, ast.Attribute) and function.attr in _OTHER_FUNCTIONS:
        yield changed(node, func=changed(function, attr=_OTHER_FUNCTIONS[function.attr]))

    if node.args and not isinstance(node.args[0], ast.Starred):
        yield node.args[0]
    if len(node.args) == 2:
        yield changed(node, args=node.args[::-1])
    for keyword in node.keywords:
        yield changed(node, keywords=[one for one in node.keywords if one is not keyword])

    if getattr(function, "id", getattr(function, "attr", "")) in ("sort", "sorted"):
        sample = expression("f(reverse=True)", node.lineno)
        assert isinstance(sample, ast.Call)
        if all(keyword.arg != "reverse" for keyword in node.keywords):
            yield changed(node, keywords=[*node.keywords, *sample.keywords])


def _wrapped(slot: Slot, site: Site) -> Replacements:
    """Yield an expression with one more step around it, such as `+ 1` or `list(...)`."""
    node = slot.node
    if isinstance(node, ast.Constant | ast.Slice | ast.Starred):
        return
    is_whole_value = slot.parent is site.node
    is_index = slot.field in ("slice", "lower", "upper") and not isinstance(node, ast.Tuple)

    templates = []
    if is_whole_value and isinstance(site.node, ast.Return):
        templates = ["list(v)", "tuple(v)", "v[::-1]", "v[0]", "v ** 0.5"]
    elif is_whole_value and isinstance(site.node, ast.For):
        templates = ["range(len(v))", "range(v)", "enumerate(v)", "v.split()", "v.items()"]
    elif is_whole_value and isinstance(site.node, ast.If | ast.While):
        templates = [] if isinstance(node, ast.Compare | ast.UnaryOp) else ["not v"]
    elif isinstance(slot.parent, ast.Call) and getattr(slot.parent.func, "id", "") == "range":
        templates = ["len(v)"] if isinstance(node, ast.Name) and slot.field == "args" else []
    for template in templates:
        yield kind_for_part(site), expression(template, node.lineno, v=node)

    if is_index or (is_whole_value and isinstance(site.node, ast.Return | ast.Assign)):
        for template in ("v + 1", "v - 1"):
            yield "off-by-one", expression(template, node.lineno, v=node)
