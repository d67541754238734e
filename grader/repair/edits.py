"""An edit of the student's syntax tree, which can be made and undone."""

import ast
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from grader.repair.messages import Change, Kind
from grader.repair.program import Site
from grader.repair.syntax import ADDED_LINE, Slot, key_of, statement


class _Replace(NamedTuple):
    """Put `new` in the place of `old`, which is a field of `holder` or an item of that field."""

    holder: ast.AST
    field: str
    old: ast.AST
    new: Sequence[ast.AST]


class Edit(NamedTuple):
    """A change to one or two statements. Each of `changes` describes one of `sites`."""

    changes: tuple[Change, ...]
    sites: tuple[Site, ...]
    steps: tuple[_Replace, ...]
    has_donor_text: bool = False

    @property
    def kind(self) -> Kind:
        """The kind of its first change."""
        return self.changes[0].kind

    @property
    def key(self) -> Hashable:
        """A value that is equal for edits that do the same."""
        return tuple(
            (old, *[one if one is old else key_of(one) for one in new])
            for _holder, _field, old, new in self.steps
        )

    def then(self, other: "Edit") -> "Edit":
        """Return the edit that makes this one and another."""
        return Edit(
            changes=self.changes + other.changes,
            sites=self.sites + other.sites,
            steps=self.steps + other.steps,
            has_donor_text=self.has_donor_text or other.has_donor_text,
        )

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Change the tree, and afterwards put it back as it was."""
        earlier = []
        for holder, field, old, new in self.steps:
            value = getattr(holder, field)
            earlier.append((holder, field, value))
            if not isinstance(value, list):
                setattr(holder, field, new[0])
            elif old in value:
                position = value.index(old)
                items = [*value[:position], *new, *value[position + 1 :]]
                if not items and field == "body":
                    items = [statement("pass", ADDED_LINE)]
                setattr(holder, field, items)
        try:
            yield
        finally:
            for holder, field, value in reversed(earlier):
                setattr(holder, field, value)


def replace_expression(kind: Kind, site: Site, slot: Slot, new: ast.expr, name: str = "") -> Edit:
    """Return the edit that puts another expression in one of a statement's slots."""
    step = _Replace(slot.parent, slot.field, slot.node, [new])
    return Edit((Change(kind, slot.node.lineno, name),), (site,), (step,))


def replace_fields(kind: Kind, site: Site, **fields: ast.AST) -> Edit:
    """Return the edit that gives a statement other parts, such as another `test`."""
    node = site.node
    steps = [_Replace(node, field, getattr(node, field), [new]) for field, new in fields.items()]
    return Edit((Change(kind, site.line),), (site,), tuple(steps))


def replace_statement(kind: Kind, site: Site, new: Sequence[ast.stmt], line: int = 0) -> Edit:
    """Return the edit that puts any number of statements in the place of one.

    They may include that statement itself. `line` is the one to mark, if it is not the site's.
    """
    step = _Replace(site.owner, site.field, site.node, new)
    return Edit((Change(kind, line or site.line),), (site,), (step,))


def insert_before(kind: Kind, site: Site, new: ast.stmt, line: int = 0) -> Edit:
    """Return the edit that adds a statement above another."""
    return replace_statement(kind, site, [new, site.node], line)


def insert_after(kind: Kind, site: Site, new: ast.stmt) -> Edit:
    """Return the edit that adds a statement below another, and marks that one's last line."""
    last = site.node
    while getattr(last, "orelse", None) or getattr(last, "body", None):
        last = (getattr(last, "orelse", None) or vars(last)["body"])[-1]
    return replace_statement(kind, site, [site.node, new], last.lineno)


def move(kind: Kind, site: Site, anchor: Site, *, after: bool) -> Edit:
    """Return the edit that takes a statement from its place, and puts it beside `anchor`."""
    removal = replace_statement(kind, site, [])
    pair = [anchor.node, site.node] if after else [site.node, anchor.node]
    insertion = _Replace(anchor.owner, anchor.field, anchor.node, pair)
    return Edit(removal.changes, (site, anchor), (*removal.steps, insertion))
