"""Check that a repair keeps the student's own logic, and does not go around it."""

import ast

from grader.repair.program import FUNCTIONS, Site
from grader.repair.syntax import ADDED_LINE, names_in, slots_in

# Statements for which Python reports no line, or whose running shows nothing.
_NOT_COUNTED = (*FUNCTIONS, ast.ClassDef, ast.Global, ast.Nonlocal, ast.Pass, ast.Try, ast.Continue)
# The share of a function's statements that must run, and of its variables that must still count.
_MIN_SHARE = 0.5


class OwnLogic:
    """What the student's code does before it is repaired. `lines_run` are over all the checks."""

    def __init__(self, sites: list[Site], lines_run: set[int]) -> None:
        self._nodes_run = {site.node for site in sites if has_run(site, lines_run)}
        self._variables = _variables_that_count(sites)

    def is_kept(self, sites: list[Site], lines_run: set[int], edited: list[Site]) -> bool:
        """Say whether the statements that a repair has left still run, and still count."""
        edited_nodes = {site.node for site in edited if _has_new_header(site)}
        # The top level is not run again for an edit within a function.
        has_top_level_run = any(not site.scope.outer for site in edited)
        remaining = [
            site
            for site in sites
            if site.line != ADDED_LINE
            and site.node not in edited_nodes
            and not isinstance(site.node, _NOT_COUNTED)
            and (site.scope.outer or has_top_level_run)
        ]
        idle = [site for site in remaining if not has_run(site, lines_run)]
        if any(site.node in self._nodes_run for site in idle):
            return False

        variables = _variables_that_count(sites)
        for function in {site.scope.node for site in edited}:
            own = [site for site in remaining if site.scope.node is function]
            if len(set(own).difference(idle)) < _MIN_SHARE * len(own):
                return False
            before = self._variables.get(function, set())
            lost = before - variables.get(function, set())
            if len(lost) > (1 - _MIN_SHARE) * len(before):
                return False
            # A line that still sets a variable must not have been made useless.
            assignments = [site for site in own if isinstance(site.node, ast.Assign)]
            if any(_names_changed(site) <= lost for site in assignments):
                return False
        return True


def _has_new_header(site: Site) -> bool:
    return any(slot.node.lineno == ADDED_LINE for slot in slots_in(site.node))


def has_run(site: Site, lines_run: set[int]) -> bool:
    """Say whether a statement has been reached. Of a long header, a later line may run first."""
    return site.line in lines_run or any(slot.node.lineno in lines_run for slot in site.slots)


def _variables_that_count(sites: list[Site]) -> dict[ast.AST, set[str]]:
    """Return, for each function, those of its own variables that its results depend on."""
    found: dict[ast.AST, set[str]] = {}
    for scope in {site.scope for site in sites}:
        uses = [(site, _names_around(site)) for site in sites if site.scope is scope]
        names = set().union(*[used for site, used in uses if _gives_result(site)])
        while True:
            more = [used for site, used in uses if _names_changed(site) & names]
            if names.issuperset(set().union(*more)):
                break
            names = names.union(*more)
        found[scope.node] = names & set(scope.assigned)
    return found


def _names_around(site: Site) -> set[str]:
    """Return the variables in a statement, and in the headers that decide whether it runs."""
    slots = [slot for one in (site, *site.enclosing) for slot in one.slots]
    return {slot.node.id for slot in slots if isinstance(slot.node, ast.Name)}


def _gives_result(site: Site) -> bool:
    match site.node:
        case ast.Return() | ast.Raise() | ast.Expr(ast.Call(ast.Name()) | ast.Yield()):
            return True
    changes_argument = _names_changed(site) & set(site.scope.parameters[:1]) & {"self"}
    return bool(changes_argument)


def _names_changed(site: Site) -> set[str]:
    match site.node:
        case ast.Assign(targets):
            return set().union(*map(names_in, targets))
        case ast.AugAssign(target) | ast.AnnAssign(target) | ast.For(target):
            return names_in(target)
        case ast.Expr(ast.Call(ast.Attribute(owner))):
            return names_in(owner)
    return set()
