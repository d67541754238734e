"""Find the points in a script, before its end, at which a variable's value may be read."""

import ast
from itertools import pairwise
from typing import NamedTuple

from grader.runtime.data_flow import DataFlow
from grader.runtime.statements import Statement
from grader.submission.regions_and_definitions import Span, normalize_name


class SnapshotPoint(NamedTuple):
    """A point in a script's run: after `position` top-level statements have run.

    If the last of them has a block with a statement on `line`, the point is just after that one.
    """

    position: int
    line: int


def points_after_changes(
    statements: list[Statement], flow: DataFlow, variables: list[str], regions: list[Span]
) -> list[SnapshotPoint]:
    """Return the points, in order, after which `variables` have a value that may change later."""
    points_by_node = {}
    for position, statement in enumerate(statements, 1):
        for node in statement.leaf_nodes():
            points_by_node[node] = SnapshotPoint(position, node.lineno)

    names = set(map(normalize_name, variables))
    changes = []
    for node, point in points_by_node.items():
        if flow.names_changed_by(node) & names and not _assigns_none(node):
            changes.append(point)
    if not changes:
        return []

    # What a student writes in one region counts as one change, so only its last change is kept.
    points = []
    for change, following in pairwise(changes):
        if not any(
            region.contains(change.line) and region.contains(following.line) for region in regions
        ):
            points.append(change)

    # The last change that the text shows counts only if the script goes on. A later statement may
    # then change the variable unseen: through another name, a method or a library.
    last = _end_of_region(changes[-1], list(points_by_node.values()), regions)
    if any(point > last and not _is_print(node) for node, point in points_by_node.items()):
        points.append(last)
    return points


def _end_of_region(
    point: SnapshotPoint, all_points: list[SnapshotPoint], regions: list[Span]
) -> SnapshotPoint:
    """Return the last point of the region that `point` is in, or `point` if it is in none."""
    for region in regions:
        if region.contains(point.line):
            return max(other for other in all_points if region.contains(other.line))
    return point


def _is_print(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(value=ast.Call(func=ast.Name(id="print"))):
            return True
    return False


def _assigns_none(node: ast.stmt) -> bool:
    match node:
        case ast.Assign(value=ast.Constant(value=None)):
            return True
    return False
