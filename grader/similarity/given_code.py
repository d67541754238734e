"""Find the lines of an answer that do what the stub already does, however they are spelt.

Students may start from another year's stub, or from a textbook's. They then share code that differs
from our stub, and that none of them wrote.
"""

import ast
from collections.abc import Iterator

from grader.similarity.normalize import parse_in_parts
from grader.submission.regions_and_definitions import Outline


class GivenCode:
    """What a solution has outside its regions. If it has no regions, nothing is given."""

    def __init__(self, solution: str) -> None:
        regions = Outline(solution).regions
        # The functions that have no region.
        self._whole_functions: set[str] = set()
        # For each other function, the targets that it assigns to only outside its regions.
        self._targets: dict[str, set[str]] = {}
        if not regions:
            return

        def is_in_region(line: int) -> bool:
            return any(region.contains(line) for region in regions)

        for function in _functions(solution):
            if not any(map(is_in_region, _lines_of(function))):
                self._whole_functions.add(function.name)
                continue
            assignments = list(_assignments(function))
            asked_for = {target for target, node in assignments if is_in_region(node.lineno)}
            self._targets[function.name] = {target for target, _node in assignments} - asked_for

    def lines_in(self, code: str) -> set[int]:
        """Return the numbers of an answer's lines that only stand for given code."""
        lines: set[int] = set()
        if not self._whole_functions and not self._targets:
            return lines
        for function in _functions(code):
            if function.name in self._whole_functions:
                lines.update(_lines_of(function))
            for target, node in _assignments(function):
                if target in self._targets.get(function.name, ()):
                    lines.update(_lines_of(node))
        return lines


def _functions(code: str) -> Iterator[ast.FunctionDef]:
    for tree in parse_in_parts(code):
        yield from (node for node in tree.body if isinstance(node, ast.FunctionDef))


def _assignments(block: ast.stmt) -> Iterator[tuple[str, ast.Assign]]:
    """Yield each assignment in a statement's blocks, with the name that it sets or changes."""
    for node in [*getattr(block, "body", ()), *getattr(block, "orelse", ())]:
        match node:
            case ast.Assign([ast.Name(name)]):
                yield name, node
            case ast.Assign([ast.Subscript(ast.Name(name))]):
                yield f"{name}[]", node
            case _:
                yield from _assignments(node)


def _lines_of(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)
