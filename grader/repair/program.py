"""The student's graded file as a tree that can be edited, and the places in it."""

import ast
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from grader.repair.syntax import Slot, blocks_of, is_docstring, names_in, slots_in, walk
from grader.runtime.module_runner import ModuleRunner
from grader.runtime.statements import Statement
from grader.submission.regions_and_definitions import normalize_name

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
LOOPS = (ast.For, ast.While)
_MIN_SIMILARITY = 0.85


class Scope:
    """A function or the module, with the variables that its statements can use."""

    def __init__(self, node: ast.AST, outer: "Scope | None") -> None:
        self.node = node
        self.outer = outer
        self.name = getattr(node, "name", "")
        self.parameters = []
        if isinstance(node, FUNCTIONS):
            self.parameters = [one.arg for one in node.args.posonlyargs + node.args.args]

    @cached_property
    def assigned(self) -> list[str]:
        """The variables that are set here, in the order of their lines, without the parameters."""
        roots = getattr(self.node, "body", [])
        if not self.outer:
            roots = [root for root in roots if not isinstance(root, (*FUNCTIONS, ast.ClassDef))]
        names = [
            node.id
            for root in roots
            for node in walk(root)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        ]
        return [name for name in dict.fromkeys(names) if name not in self.parameters]

    @cached_property
    def variables(self) -> list[str]:
        """The function's own variables and parameters, and those of any function around it."""
        around = self.outer.variables if self.outer and self.outer.outer else []
        return list(dict.fromkeys([*self.assigned, *self.parameters, *around]))


@dataclass(eq=False)
class Site:
    """A statement, and where it stands: in the block that is the `field` of `owner`."""

    node: ast.stmt
    owner: ast.AST
    field: str
    # The compound statement that it is in, and the top-level statement that it is a part of.
    parent: "Site | None"
    top: ast.stmt
    scope: Scope

    @property
    def line(self) -> int:
        """The statement's first line."""
        return self.node.lineno

    @property
    def block(self) -> list[ast.stmt]:
        """The statements of its block."""
        block: list[ast.stmt] = getattr(self.owner, self.field)
        return block

    @property
    def position(self) -> int:
        """Its index in its block."""
        return self.block.index(self.node)

    @cached_property
    def slots(self) -> list[Slot]:
        """The statement's own expressions."""
        return slots_in(self.node)

    @cached_property
    def is_compound(self) -> bool:
        """Whether the statement has a block."""
        return any(blocks_of(self.node))

    @cached_property
    def enclosing(self) -> list["Site"]:
        """The compound statements around it within its function, the innermost first."""
        if not self.parent or self.parent.node is self.scope.node:
            return []
        return [self.parent, *self.parent.enclosing]

    @cached_property
    def loops(self) -> list["Site"]:
        """The loops around it within its function, the innermost first."""
        return [site for site in self.enclosing if isinstance(site.node, LOOPS)]


class Program:
    """The statements of the graded file that the search runs.

    Unless it `keeps_everything`, those that no case depends on are left out.
    """

    def __init__(self, modules: ModuleRunner, *, keeps_everything: bool) -> None:
        statements = modules.statements_of(modules.main_file)
        self.statements = statements if keeps_everything else _needed(statements, modules)
        kept = set(self.statements)
        self.left_out = [one.node for one in statements if one not in kept]
        # Whether an import would do more than define something, in those that are left out.
        self.leaves_out_actions = any(
            not (one.is_under_main_guard or isinstance(one.node, FUNCTIONS))
            for one in statements
            if one not in kept
        )
        self.module = ast.Module([one.node for one in self.statements], [])

    def definition_at(self, line: int) -> str:
        """Return the name of the top-level function or class that has this line, or ""."""
        for one in self.statements:
            if one.node.lineno <= line <= (one.node.end_lineno or 0):
                return getattr(one.node, "name", "")
        return ""

    def sites(self) -> list[Site]:
        """Return every statement as the tree now is, in the order of the text."""
        found: list[Site] = []

        def visit(owner: ast.AST, field: str, parent: Site | None, scope: Scope) -> None:
            for node in getattr(owner, field):
                if is_docstring(node):
                    continue
                site = Site(node, owner, field, parent, parent.top if parent else node, scope)
                found.append(site)
                inner = Scope(node, scope) if isinstance(node, FUNCTIONS) else scope
                for holder, inner_field in blocks_of(node):
                    visit(holder, inner_field, site, inner)

        visit(self.module, "body", None, Scope(self.module, None))
        return found


def _needed(statements: list[Statement], modules: ModuleRunner) -> list[Statement]:
    """Return what an import needs for the cases, and the functions that this code mentions."""
    asked_for = modules.setup.functions
    kept = set(modules.needed_on_import())
    if not asked_for or modules.setup.module_name != "submission":
        return [one for one in statements if one in kept]  # The tests may call any function.

    functions = {one for one in kept if isinstance(one.node, FUNCTIONS)}
    kept -= functions
    mentioned = set(asked_for).union(*[names_in(one.node) for one in kept])
    while True:
        names = set(map(normalize_name, mentioned))
        reached = {
            one
            for one in functions - kept
            # A call with a misspelled name needs its function too.
            if get_close_matches(normalize_name(one.defined_names[0]), names, 1, _MIN_SIMILARITY)
        }
        if not reached:
            return [one for one in statements if one in kept]
        kept |= reached
        mentioned = mentioned.union(*[names_in(one.node) for one in reached])
