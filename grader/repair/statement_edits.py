"""Edits that change, remove, move or add a whole statement, with no donor's help."""

import ast
from collections.abc import Iterator

from grader.repair.check_runner import Trial
from grader.repair.edits import (
    Edit,
    insert_after,
    insert_before,
    move,
    replace_fields,
    replace_statement,
)
from grader.repair.messages import Kind
from grader.repair.program import FUNCTIONS, LOOPS, Site
from grader.repair.syntax import (
    ADDED_LINE,
    blocks_of,
    changed,
    expression,
    names_in,
    statement,
    walk,
)

# The methods that change an object and return None.
_IN_PLACE_METHODS = {"add", "append", "extend", "insert", "remove", "reverse", "sort", "update"}
_NEVER_MOVED = (*FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom, ast.Pass, ast.Global)
_MAX_RETURNED_VARIABLES = 6


def named_statement_edits(
    site: Site, sites_by_node: dict[ast.stmt, Site], *, has_run: bool
) -> Iterator[Edit]:
    """Yield the edits of a whole statement that each undo a mistake which has a name.

    `has_run` says whether it ran in the check that fails.
    """
    if has_run:
        yield from _rewritten(site)
    if isinstance(site.node, _NEVER_MOVED):
        return
    if has_run:
        yield from _removed(site)
        yield from _with_first_value(site)
    yield from _moved_out(site, has_run=has_run)
    yield from _moved(site, sites_by_node)
    if _ends_function(site) and not _returns_a_value(site.scope.node):
        for name in site.scope.variables[:_MAX_RETURNED_VARIABLES]:
            yield insert_after("missing-return", site, statement("return v", ADDED_LINE, v=name))


def _ends_function(site: Site) -> bool:
    following = site.block[site.position + 1 :]
    is_last = all(isinstance(node, ast.Expr) and not names_in(node) for node in following)
    return is_last and site.owner is site.scope.node and bool(site.scope.outer)


def _returns_a_value(function: ast.AST) -> bool:
    return any(isinstance(node, ast.Return) and node.value for node in walk(function))


def _rewritten(site: Site) -> Iterator[Edit]:
    node = site.node
    line = site.line
    in_function = bool(site.scope.outer)
    match node:
        case ast.Expr(ast.Call(ast.Name("print"), [value], [])) if in_function:
            yield replace_statement("prints-result", site, [statement("return v", line, v=value)])
        case ast.Expr(ast.Call(ast.Name("print"))):
            pass
        case ast.Expr(ast.Compare(ast.Name(name), [ast.Eq()], [value])):
            yield replace_statement("compares", site, [statement("t = v", line, t=name, v=value)])
        case ast.Return(ast.Name(name) | ast.Call(ast.Name(name)) as error) if name.endswith(
            "Error"
        ):
            yield replace_statement("returns-error", site, [statement("raise e", line, e=error)])
        case ast.Assign([ast.Name(name)], ast.Constant(0)) if _is_largest_or_smallest(name, site):
            for start in ("float('-inf')", "float('inf')"):
                yield replace_fields("starts-at-zero", site, value=expression(start, line))
        case ast.Expr(value):
            target = _variable_worked_on(value)
            if target:
                new = statement("t = v", line, t=target, v=value)
                yield replace_statement("result-dropped", site, [new])
            if in_function:
                returned = statement("return v", line, v=value)
                yield replace_statement("missing-return", site, [returned])
        case ast.Assign(value=call) | ast.AugAssign(value=call) if _works_in_place(call):
            yield replace_statement("assigns-none", site, [statement("c", line, c=call)])
        case ast.Return(ast.Call(ast.Attribute(owner)) as call) if _works_in_place(call):
            both = [statement("c", line, c=call), statement("return v", line, v=owner)]
            yield replace_statement("assigns-none", site, both)
        case ast.Assign([ast.Name(name)], value) if site.loops and name not in names_in(value):
            added = statement("t += v", line, t=name, v=value)
            yield replace_statement("not-accumulated", site, [added])
        case ast.AugAssign(op=ast.Add()):
            yield replace_fields("sign", site, op=ast.Sub())
        case ast.AugAssign(op=ast.Sub()):
            yield replace_fields("sign", site, op=ast.Add())
        case ast.AugAssign(op=ast.FloorDiv()):
            yield replace_fields("floor-division", site, op=ast.Div())


def _is_largest_or_smallest(name: str, site: Site) -> bool:
    """Say whether a variable takes a new value under an `if` that compares it."""
    for node in walk(site.scope.node):
        if isinstance(node, ast.If) and name in names_in(node.test):
            assignments = [one for one in node.body if isinstance(one, ast.Assign)]
            if any(name in names_in(one.targets[0]) for one in assignments):
                return not site.loops
    return False


def _works_in_place(value: ast.expr) -> bool:
    match value:
        case ast.Call(ast.Attribute(attr=method)):
            return method in _IN_PLACE_METHODS
    return False


def _variable_worked_on(value: ast.expr) -> str:
    """Return the variable that should perhaps take an expression's value: `s` for `s.strip()`."""
    match value:
        case ast.Call(ast.Attribute(ast.Name(name))) if not _works_in_place(value):
            return name
        case ast.Call(ast.Name(), [ast.Name(name), *_]) | ast.BinOp(ast.Name(name)):
            return name
    return ""


def _with_first_value(site: Site) -> Iterator[Edit]:
    """Yield the edits that give a variable a value, before the loop that adds to it."""
    match site.node:
        case ast.AugAssign(ast.Name(name)):
            values = ["0", "[]", "1"]
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append" | "extend"))):
            values = ["[]"]
        case _:
            return
    is_set = name in site.scope.parameters or any(
        isinstance(node, ast.Assign) and name in names_in(node.targets[0])
        for node in walk(site.scope.node)
    )
    if is_set or not site.loops:
        return
    for value in values:
        new = statement(f"t = {value}", ADDED_LINE, t=name)
        yield insert_before("no-first-value", site.loops[-1], new, site.line)


def _removed(site: Site) -> Iterator[Edit]:
    node = site.node
    if isinstance(node, ast.Break):
        yield replace_statement("stops-early", site, [])
    elif isinstance(node, ast.If) and len(node.body) == 1:
        yield replace_statement("extra-line", site, node.orelse)
    elif not site.is_compound:
        yield replace_statement("extra-line", site, [])


def _moved_out(site: Site, *, has_run: bool) -> Iterator[Edit]:
    """Yield the edits that put a block's last statement after the statement that it is in."""
    if site.position < len(site.block) - 1:
        return
    # A block's only statement is not there by a mistake of indentation.
    leaves_a_block = len(site.block) > 1 or site.field == "orelse"
    for outer in site.enclosing:
        leaves_loop = isinstance(site.node, ast.Return) and isinstance(outer.node, LOOPS)
        if leaves_loop and not has_run:
            yield move("skipped-return", site, outer, after=True)
        elif leaves_loop and leaves_a_block:
            yield move("return-in-loop", site, outer, after=True)
        elif outer is site.parent and leaves_a_block:
            yield move("indented-too-far", site, outer, after=True)


def _moved(site: Site, sites_by_node: dict[ast.stmt, Site]) -> Iterator[Edit]:
    """Yield the edits that make a statement run earlier, or inside the block above it."""
    node = site.node
    block = site.block
    position = site.position
    if site.loops and isinstance(node, ast.Assign):
        yield move("too-late", site, site.loops[0], after=False)

    above = sites_by_node.get(block[position - 1]) if position else None
    if not above or isinstance(above.node, _NEVER_MOVED):
        return
    ends_a_loop = isinstance(node, ast.Return) and isinstance(above.node, LOOPS)
    if above.is_compound and not ends_a_loop:
        *_earlier, (holder, field) = blocks_of(above.node)
        last_inside = sites_by_node.get(getattr(holder, field)[-1])
        if last_inside:
            yield move("indented-too-little", site, last_inside, after=True)
    if not isinstance(node, ast.Return):
        yield move("too-late", site, above, after=False)


def added_statements(site: Site, fitting_values: list[str], failure: Trial) -> Iterator[Edit]:
    """Yield the edits that add a step beside a statement.

    `fitting_values` are the constants that would be right for the case that fails.
    """
    scope = site.scope
    if _ends_function(site) and not isinstance(site.node, ast.Return):
        for value in returned_values(site, fitting_values):
            yield insert_after("missing-at-end", site, statement("return v", ADDED_LINE, v=value))

    is_first = site.owner is scope.node and not any(map(names_in, site.block[: site.position]))
    if is_first:
        for parameter in scope.parameters:
            for constant in fitting_values:
                guard = statement(f"if len(p) == 0: return {constant}", ADDED_LINE, p=parameter)
                kind: Kind = "fails-when-empty" if failure.error_line else "empty-input"
                yield insert_before(kind, site, guard, failure.error_line)

    ends_a_branch = isinstance(site.owner, ast.If) and site.position == len(site.block) - 1
    if site.loops and ends_a_branch and not site.is_compound:
        yield insert_after("missing-after", site, statement("break", ADDED_LINE))


def returned_values(site: Site, fitting_values: list[str]) -> Iterator[ast.expr]:
    """Yield the simple values that a function often returns."""
    line = site.line
    for parameter in site.scope.parameters:
        yield expression("len(p)", line, p=parameter)
    for constant in fitting_values:
        yield expression(constant, line)
    for name in site.scope.variables[:_MAX_RETURNED_VARIABLES]:
        yield expression("v", line, v=name)


def other_statements(site: Site, fitting_values: list[str]) -> Iterator[Edit]:
    """Yield the edits that give a statement another value, or another kind."""
    node = site.node
    match node:
        case ast.Return():
            for value in returned_values(site, fitting_values):
                yield replace_statement("returned-value", site, [changed(node, value=value)])
        case ast.Assign(value=ast.Constant() | ast.List() | ast.Tuple() | ast.Subscript()):
            for start in ("0", "1", "[]", "True", "False"):
                yield replace_fields("assigned-value", site, value=expression(start, site.line))
        case ast.Break():
            yield replace_statement("statement", site, [statement("continue", site.line)])
        case ast.Continue() | ast.Pass() if site.loops:
            yield replace_statement("statement", site, [statement("break", site.line)])
        case ast.If(test, body, []):
            loop = ast.copy_location(ast.While(test, body, []), node)
            yield replace_statement("statement", site, [loop])
