"""Edits that use pieces of a right answer, called a donor, under the student's own variable names.

Their candidates hold text that the student must not see. See `plain_code.py`.
"""

import ast
from collections.abc import Hashable, Iterator
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any

from grader.repair.edits import (
    Edit,
    insert_after,
    insert_before,
    replace_expression,
    replace_fields,
    replace_statement,
)
from grader.repair.general_edits import kind_for_part
from grader.repair.plain_code import is_plain
from grader.repair.program import FUNCTIONS, Scope, Site
from grader.repair.syntax import (
    ADDED_LINE,
    BLOCK_FIELDS,
    changed,
    copy_with,
    header_key,
    is_docstring,
    key_of,
    names_in,
    walk,
)
from grader.submission.regions_and_definitions import normalize_name

_MAX_CONSTANTS = 8
_MAX_DEPTH = 40
_MAX_NODES = 3000
_HEADER_FIELDS: dict[type, tuple[str, ...]] = {
    ast.If: ("test",),
    ast.While: ("test",),
    ast.For: ("target", "iter"),
}
_SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return, ast.Break, ast.Continue, ast.Raise)


class Donor:
    """The function of a right answer that matches one of the student's, with variables renamed."""

    def __init__(self, function: ast.AST, scope: Scope) -> None:
        self._scope = scope
        own = Scope(function, scope.outer)
        names = _matching_names(own, scope)
        self._body = [copy_with(node, names, ADDED_LINE) for node in _code_of(own.node)]
        # The donor's variables that the student has no counterpart of.
        self._unmatched = {names[name] for name in own.assigned} - set(scope.variables)

    def differences(self, sites: dict[ast.stmt, Site]) -> Iterator[Edit]:
        """Yield each edit that takes the student's function a statement nearer to the donor."""
        for edit in self._block_differences(_code_of(self._scope.node), self._body, sites):
            yield edit._replace(has_donor_text=True)

    def _block_differences(
        self, block: list[ast.stmt], other: list[ast.stmt], sites: dict[ast.stmt, Site]
    ) -> Iterator[Edit]:
        last_seen = None
        for mine, theirs in _aligned(block, other):
            site = sites.get(mine) if mine else None
            if mine and theirs:
                if site and header_key(mine) != header_key(theirs):
                    yield from _with_header_of(site, theirs)
                if type(mine) is type(theirs):
                    for field in BLOCK_FIELDS:
                        inner = _code_of(mine, field)
                        yield from self._block_differences(inner, _code_of(theirs, field), sites)
            elif site and _is_one_step(site.node):
                yield replace_statement("extra-line", site, [])
            elif theirs and _is_one_step(theirs):
                if last_seen and last_seen in sites:
                    yield _added_after(sites[last_seen], theirs, sites)
                elif not last_seen and block and block[0] in sites:
                    yield insert_before("missing-before", sites[block[0]], theirs)
            last_seen = mine or last_seen

    @cached_property
    def constants(self) -> list[Any]:
        """The donor's constants, but for 0 and 1, which other edits try."""
        nodes = [one for node in self._body for one in walk(node)]
        return [
            one.value for one in nodes if isinstance(one, ast.Constant) and one.value not in (0, 1)
        ]

    @cached_property
    def pieces(self) -> dict[Hashable, ast.stmt]:
        """The donor's statements, at any depth, that need no variable of its own, by their keys."""
        statements = [one for node in self._body for one in walk(node) if isinstance(one, ast.stmt)]
        usable = {}
        for node in statements:
            parts = [getattr(node, field) for field in _HEADER_FIELDS.get(type(node), ())]
            if not any(names_in(part) & self._unmatched for part in parts or [node]):
                usable[header_key(node)] = node
        return usable


def donors_for(scope: Scope, modules: list[ast.Module]) -> list[Donor]:
    """Return the counterpart of a function, or of the top level, in each right answer."""
    donors = []
    for module in modules:
        imports = [node for node in module.body if isinstance(node, ast.Import | ast.ImportFrom)]
        for function, context in _counterparts(scope, module)[-1:]:
            # A piece that is not plain could give the student's code a way to look around.
            if _is_of_usual_size(function) and is_plain(ast.Module([*imports, *context], [])):
                donors.append(Donor(function, scope))
    return donors


def _counterparts(scope: Scope, module: ast.Module) -> list[tuple[ast.AST, list[ast.stmt]]]:
    """Return each function of a right answer with a scope's name, and its top-level statements."""
    if not scope.outer:
        return [(module, module.body)]
    found: list[tuple[ast.AST, list[ast.stmt]]] = []
    wanted_name = normalize_name(scope.name)
    for top in module.body:
        members = top.body if isinstance(top, ast.ClassDef) else [top]
        for node in members:
            if isinstance(node, FUNCTIONS) and normalize_name(node.name) == wanted_name:
                found.append((node, [top]))
    return found


def _is_of_usual_size(root: ast.AST) -> bool:
    """Say whether a tree is small and shallow enough to copy and compare quickly."""
    nodes = [root]
    count = 0
    for _depth in range(_MAX_DEPTH):
        nodes = [child for node in nodes for child in ast.iter_child_nodes(node)]
        count += len(nodes)
    return not nodes and count <= _MAX_NODES


def constant_edits(donors: list[Donor], sites: list[Site]) -> Iterator[Edit]:
    """Yield the edits that put a donor's number or text in the place of one of the student's."""
    constants = dict.fromkeys(one for donor in donors for one in donor.constants)
    slots = [(site, slot) for site in sites for slot in site.slots]
    own = {slot.node.value for _site, slot in slots if isinstance(slot.node, ast.Constant)}
    new_values = [value for value in constants if value not in own][:_MAX_CONSTANTS]
    for site, slot in slots:
        for value in new_values:
            if isinstance(slot.node, ast.Constant) and _are_of_one_kind(slot.node.value, value):
                edit = replace_expression("constant", site, slot, changed(slot.node, value=value))
                yield edit._replace(has_donor_text=True)


def _are_of_one_kind(first: object, second: object) -> bool:
    types = {type(first), type(second)}
    return types == {str} or types <= {int, float}


def piece_edits(donors: list[Donor], sites: list[Site]) -> Iterator[Edit]:
    """Yield the edits that put a donor's statement, or its header, in a similar one's place."""
    pieces: dict[Hashable, ast.stmt] = {}
    for donor in donors:
        pieces |= donor.pieces

    for site in sites:
        own_key = header_key(site.node)
        for key, piece in pieces.items():
            if key != own_key and _may_replace(piece, site.node):
                for edit in _with_header_of(site, piece):
                    yield edit._replace(has_donor_text=True)


def _may_replace(piece: ast.stmt, node: ast.stmt) -> bool:
    """Say whether two statements do the same kind of job."""
    variable = _changed_variable(node)
    if variable:
        return variable == _changed_variable(piece)
    return type(piece) is type(node)


def _changed_variable(node: ast.stmt) -> Hashable:
    match node:
        case ast.Assign([target]) | ast.AugAssign(target):
            return key_of(target)
        case ast.Expr(ast.Call(ast.Attribute(owner)) | ast.Subscript(ast.Attribute(owner))):
            return key_of(owner)
    return None


def _with_header_of(site: Site, piece: ast.stmt) -> Iterator[Edit]:
    """Yield the edit that makes a statement like a donor's, and leaves its blocks as they are."""
    is_same_type = type(piece) is type(site.node)
    if is_same_type and type(piece) in _HEADER_FIELDS:
        fields = {field: getattr(piece, field) for field in _HEADER_FIELDS[type(piece)]}
        has_same_items = "iter" in fields and key_of(fields["iter"]) == key_of(
            vars(site.node)["iter"]
        )
        yield replace_fields("statement" if has_same_items else kind_for_part(site), site, **fields)
    elif isinstance(piece, _SIMPLE) and not site.is_compound:
        yield replace_statement(kind_for_part(site) if is_same_type else "statement", site, [piece])


def _is_one_step(node: ast.stmt) -> bool:
    """Say whether this is a simple statement, alone or under an `if` that has nothing else."""
    match node:
        case ast.If(body=[only], orelse=[]):
            return isinstance(only, _SIMPLE)
    return isinstance(node, _SIMPLE)


def _added_after(site: Site, new: ast.stmt, sites: dict[ast.stmt, Site]) -> Edit:
    """Return the edit that adds a statement. After a block, it marks the line that follows."""
    if isinstance(new, ast.Return):
        return insert_after("missing-at-end", site, new)
    following = site.block[site.position + 1 :]
    if site.is_compound and following and following[0] in sites:
        return insert_before("missing-before", sites[following[0]], new)
    return insert_after("missing-after", site, new)


def _code_of(node: ast.AST, field: str = "body") -> list[ast.stmt]:
    return [one for one in getattr(node, field, []) if not is_docstring(one)]


def _aligned(
    block: list[ast.stmt], other: list[ast.stmt]
) -> Iterator[tuple[ast.stmt | None, ast.stmt | None]]:
    """Pair the statements of two blocks: equal ones first, and then those of one type."""
    if len(block) == len(other) and all(map(_have_one_job, block, other)):
        yield from zip(block, other, strict=True)
        return

    equal = SequenceMatcher(None, [*map(header_key, block)], [*map(header_key, other)])
    for _tag, start, end, other_start, other_end in equal.get_opcodes():
        mine = block[start:end]
        theirs = other[other_start:other_end]
        alike = SequenceMatcher(None, [*map(_job_of, mine)], [*map(_job_of, theirs)])
        for tag, first, last, other_first, other_last in alike.get_opcodes():
            own = mine[first:last]
            given = theirs[other_first:other_last]
            are_simple = all(isinstance(node, _SIMPLE) for node in own + given)
            if tag == "equal" or (are_simple and len(own) == len(given)):
                yield from zip(own, given, strict=True)
            else:
                yield from ((node, None) for node in own)
                yield from ((None, node) for node in given)


def _have_one_job(first: ast.stmt, second: ast.stmt) -> bool:
    return _job_of(first) == _job_of(second)


def _job_of(node: ast.stmt) -> Hashable:
    return _changed_variable(node) or type(node).__name__


def _matching_names(donor: Scope, student: Scope) -> dict[str, str]:
    """Return the student's name for each of a donor's variables, or else a name that is free."""
    names = dict(zip(donor.parameters, student.parameters, strict=False))
    donor_roles = _roles(donor)
    student_roles = _roles(student)
    pairs = []
    for theirs, roles in donor_roles.items():
        for mine, own_roles in student_roles.items():
            likeness = len(roles & own_roles) / len(roles | own_roles) + (theirs == mine) / 4
            pairs.append((likeness, theirs, mine))

    for likeness, theirs, mine in sorted(pairs, key=lambda pair: -pair[0]):
        if likeness and theirs not in names and mine not in names.values():
            names[theirs] = mine
    for position, theirs in enumerate(donor.assigned):
        names.setdefault(theirs, f"variable_{position}")
    return names


def _roles(scope: Scope) -> dict[str, set[Hashable]]:
    """Return the ways in which a function uses each of its own variables."""
    roles: dict[str, set[Hashable]] = {name: set() for name in scope.assigned}
    for parent in walk(scope.node):
        for field in parent._fields:
            value = getattr(parent, field, None)
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.Name) and child.id in roles:
                    roles[child.id].add((type(parent).__name__, field))
                    if isinstance(child.ctx, ast.Store):
                        roles[child.id].add(_outline_of_source(parent))
    return {name: found for name, found in roles.items() if found}


def _outline_of_source(assignment: ast.AST) -> Hashable:
    """Return roughly what a variable is set to, such as a list, a constant or a call of `range`."""
    source = getattr(assignment, "iter", None) or getattr(assignment, "value", None)
    match source:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name
        case ast.Constant(constant):
            return repr(constant)
    return type(assignment).__name__, type(source).__name__
