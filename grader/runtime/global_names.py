"""Find the global names that a notebook's statement uses, with those inside its functions."""

import ast
from contextlib import suppress
from symtable import symtable
from typing import NamedTuple

from grader.runtime.data_flow import walk_outside_functions
from grader.runtime.statements import Statement

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class GlobalNames(NamedTuple):
    """The names that a statement mentions, those that it may assign, and its `global` ones."""

    mentioned: set[str]
    assigned: set[str]
    declared_global: set[str]


def global_names_of(statement: Statement) -> GlobalNames:
    """Return the global names that a statement uses."""
    assigned = set()
    for part in walk_outside_functions(statement.node):
        if isinstance(part, _DEFINITIONS):
            assigned.add(part.name)
        elif isinstance(part, ast.Name) and not isinstance(part.ctx, ast.Load):
            assigned.add(part.id)

    mentioned = set()
    declared_global = set()
    tables = []
    with suppress(SyntaxError):  # It has a top-level `await`.
        tables.append(symtable(ast.unparse(statement.node), "<cell>", "exec"))
    for table in tables:  # The list grows during the loop.
        tables += table.get_children()
        for symbol in table.get_symbols():
            if symbol.is_global():
                mentioned.add(symbol.get_name())
            if symbol.is_declared_global():
                declared_global.add(symbol.get_name())
    return GlobalNames(mentioned | assigned, assigned | declared_global, declared_global)
