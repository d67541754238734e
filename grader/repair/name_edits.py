"""Edits that put the right name where a misspelled name, a global or a typed number stands."""

import ast
import builtins
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from functools import reduce

from grader.repair.edits import Edit, insert_before, replace_expression
from grader.repair.messages import MAX_CHANGES, NamedKind
from grader.repair.program import Site
from grader.repair.syntax import ADDED_LINE, Slot, changed, expression, statement, walk

_MIN_SIMILARITY = 0.7
_MIN_TYPED_SIZE = 10
_USUAL_BUILTINS = [
    "True", "False", "None", "abs", "enumerate", "float", "int", "len", "list", "max", "min",
    "print", "range", "reversed", "round", "set", "sorted", "str", "sum", "tuple",
]  # fmt: skip
METHODS = {name for kind in (list, dict, set, str) for name in dir(kind) if name[0] != "_"}
_IMPORTS = {
    "np": "import numpy as np",
    **{name: f"import {name}" for name in ("collections", "itertools", "math", "numpy")},
    **{name: f"from math import {name}" for name in ("ceil", "floor", "pi", "sqrt")},
    **{
        name: f"from collections import {name}"
        for name in ("Counter", "OrderedDict", "defaultdict", "deque")
    },
    "reduce": "from functools import reduce",
}


class NameEdits:
    """The edits that need to know all the names of a file."""

    def __init__(self, module: ast.Module) -> None:
        self._counts = Counter[str]()
        self._defined = set()
        self._attributes = set()
        # What the file calls NumPy, or "" if it does not import it.
        self.numpy_name = ""
        for node in walk(module):
            match node:
                case ast.Name(name):
                    self._counts[name] += 1
                case ast.FunctionDef(name) | ast.ClassDef(name):
                    self._defined.add(name)
                case ast.alias(name, other_name):
                    self._defined.add(other_name or name.partition(".")[0])
                    if name == "numpy":
                        self.numpy_name = other_name or name
                case ast.Attribute(attr=name, ctx=ast.Store()):
                    self._attributes.add(name)

    def edits(self, sites: list[Site]) -> Iterator[Edit]:
        """Yield each change of a name in one place, and then in all the places where it is."""
        alike: dict[tuple[str, str, str], list[Edit]] = {}
        for site in sites:
            for slot in site.slots:
                for kind, name, new in self._replacements(site, slot):
                    edit = replace_expression(kind, site, slot, new, name)
                    alike.setdefault((kind, name, ast.dump(new)), []).append(edit)
                yield from self._missing_import(site, slot)

        for edits in alike.values():
            yield from edits
            if len(edits) > 1 and len({edit.sites[0] for edit in edits}) <= MAX_CHANGES:
                whole = reduce(Edit.then, edits)
                yield whole._replace(changes=tuple(dict.fromkeys(whole.changes))[:MAX_CHANGES])

    def _replacements(self, site: Site, slot: Slot) -> Iterator[tuple[NamedKind, str, ast.expr]]:
        scope = site.scope
        node = slot.node
        match node:
            case ast.Name(name, context):
                for meant in self._meant_by(name, site, is_read=isinstance(context, ast.Load)):
                    yield "misspelled-name", name, changed(node, id=meant)
                if name in self._attributes and scope.parameters[:1] == ["self"]:
                    attribute = ast.Attribute(expression("self", node.lineno), name, context)
                    yield "missing-self", name, ast.copy_location(attribute, node)
                is_global = scope.outer and name in scope.outer.assigned
                if is_global and name not in scope.variables:
                    for parameter in scope.parameters:
                        yield "global-for-argument", name, changed(node, id=parameter)
                    for parameter in scope.parameters[:1]:
                        size = expression("len(v)", node.lineno, v=parameter)
                        yield "global-for-argument", name, size
            case ast.Attribute(owner, name, ast.Load()) if self._may_be_misspelled(owner, name):
                known = METHODS | self._attributes | self._defined
                for meant in get_close_matches(name, sorted(known), 1, _MIN_SIMILARITY):
                    yield "misspelled-name", name, changed(node, attr=meant)
            case ast.Constant(int(number)) if number >= _MIN_TYPED_SIZE and scope.parameters:
                size = expression("len(v)", node.lineno, v=scope.parameters[0])
                yield "typed-size", str(number), size

    def _may_be_misspelled(self, owner: ast.expr, attribute: str) -> bool:
        is_known = attribute in METHODS or attribute in self._attributes
        is_of_variable = isinstance(owner, ast.Name) and owner.id not in self._defined
        return is_of_variable and not is_known and not self.numpy_name

    def _is_undefined(self, name: str, site: Site) -> bool:
        scope = site.scope
        while scope.outer and name not in scope.variables:
            scope = scope.outer
        return not (name in scope.variables or name in self._defined or hasattr(builtins, name))

    def _meant_by(self, name: str, site: Site, *, is_read: bool) -> list[str]:
        """Return the names that this one may be a misspelling of."""
        variables = [one for one in site.scope.variables if one != name]
        if is_read and self._is_undefined(name, site):
            known = [*variables, *sorted(self._defined), *_USUAL_BUILTINS]
        elif not is_read and self._counts[name] == 1:  # It is set, and never read.
            known = variables
        else:
            return []

        spellings = {one.lower(): one for one in known}
        similar = get_close_matches(name.lower(), spellings, 1, _MIN_SIMILARITY)
        meant = [spellings[one] for one in similar]
        match getattr(site.scope.node, "body", [None])[-1]:
            case ast.Return(ast.Name(returned)) if not is_read and returned != name:
                meant.append(returned)
        return list(dict.fromkeys(meant))

    def _missing_import(self, site: Site, slot: Slot) -> Iterator[Edit]:
        node = slot.node
        if isinstance(node, ast.Name) and node.id in _IMPORTS and self._is_undefined(node.id, site):
            outermost = site
            while outermost.parent:
                outermost = outermost.parent
            new = statement(_IMPORTS[node.id], ADDED_LINE)
            edit = insert_before("missing-import", outermost, new)
            described = replace_expression("missing-import", site, slot, node, node.id)
            yield described._replace(steps=edit.steps)
