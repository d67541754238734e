"""Which line to point at: the student's own line at fault, or none."""

import re
from functools import cached_property

from grader.course.folders import Level
from grader.submission.outline import Outline, Span
from grader.submission.source import Source
from grader.submission.tokens import logical_lines, with_depths
from grader.values import Failure


class LineFinder:
    def __init__(self, level: Level, source: Source, outline: Outline) -> None:
        self.source, self.outline = source, outline
        self._stub = level.stub

    @cached_property
    def own(self) -> dict[int, str]:
        """The lines of code, without comments, that no stub supplied."""
        outline = self.outline
        given = {_spaced(self._stub, line) for line, _code in self._stub.outside_regions()}
        outside = {line for line, _code in outline.outside_regions() if outline.regions}
        return {
            line: _spaced(outline, line)
            for line, _code in outline.code_in(outline.whole)
            if line not in outside or _spaced(outline, line) not in given
        }

    def body(self, function: str | None) -> dict[int, str]:
        """The student's own lines in a function or, for None, at the top level."""
        if function is None:
            return {n: text for n, text in self.own.items() if not self.outline.owner(n)}
        first, last = self.outline.definition(function) or Span(0, 0)
        return {n: text for n, text in self.own.items() if first < n <= last}

    def heading(self, function: str) -> int | None:
        span = self.outline.definition(function)
        return span.first if span else None

    def matching(self, pattern: str, *functions: str | None) -> int | None:
        """The one own line that matches, in the first of `functions` that has any of its own."""
        body = next(filter(None, map(self.body, functions)), {})
        found = [n for n, text in body.items() if re.search(pattern, text[:500])]
        return found[0] if len(found) == 1 else None

    def only(self, function: str | None) -> int | None:
        """If the student's whole part is one line, the fault is there."""
        body = self.body(function)
        alone = len(self.own if self.outline.regions else body) == len(body) == 1
        intact = not self.outline.regions or not edit_outside(self._stub, self.outline)
        return min(body) if alone and intact else None

    def of(self, failure: Failure) -> int | None:
        """The failure's innermost line that the student wrote. The child may have made it up."""
        lines = [frame.line for frame in failure.frames if frame.file == self.source.file]
        if failure.cause == "syntax":
            return next((n for n in lines if 1 <= n <= len(self.outline.lines)), None)
        return next((line for line in reversed(lines) if line in self.own), None)


def _spaced(outline: Outline, line: int) -> str:
    return outline.lines[line - 1].split("#")[0].rstrip().expandtabs(4)


def edit_outside(stub: Outline, outline: Outline) -> int | None:
    """The first line outside the regions that departs from the stub."""
    if len(outline.markers) > len(stub.markers) and _holds_in_order(outline, stub):
        return None  # The others are the student's own comments, inside a region.

    def frame(file: Outline) -> list[tuple[int, str]]:
        return sorted([*file.outside_regions(), *((region.first, "") for region in file.regions)])

    ours, theirs = frame(outline), frame(stub)
    if len(outline.regions) < len(stub.regions):  # Markers were deleted, which is no edit.
        ours, theirs = outline.outside_regions(), stub.outside_regions()
    for (line, code), (_line, original) in zip(ours, theirs, strict=False):
        if code != original:
            return line
    if len(ours) > len(theirs):
        return ours[len(theirs)][0]
    return len(outline.text.rstrip().split("\n")) if len(ours) < len(theirs) else None


def respaced_outside(stub: Outline, outline: Outline) -> int | None:
    """The first line outside the regions with another depth, or other spaces in a string.

    This is for a file in which `edit_outside` finds nothing, since that ignores all spacing.
    """
    ours = _statements_outside(outline)
    theirs = _statements_outside(stub)
    if len(ours) != len(theirs):  # Markers were deleted, or a region has a syntax error.
        return None
    pairs = zip(ours.items(), theirs.values(), strict=True)
    return next((line for (line, own), given in pairs if own != given), None)


def _statements_outside(file: Outline) -> dict[int, tuple[int, tuple[str, ...]]]:
    """By line, each statement's depth; and its tokens, unless it may go on into a region."""
    outside = {number for number, _code in file.outside_regions()}
    lines = (line for line in logical_lines(file.text) if line.number in outside)
    statements = {}
    for depth, line in with_depths(lines):
        squeezed = "".join("".join(line.tokens).partition("#")[0].split())
        is_one_line = squeezed == file.code[line.number - 1]
        statements[line.number] = depth, line.tokens if is_one_line else ()
    return statements


def _holds_in_order(outline: Outline, stub: Outline) -> bool:
    """Whether the file is the stub, with anything at all between each pair of its markers."""

    def text(file: Outline, first: int, last: int) -> str:
        lines = (file.code[n - 1] or f"#{file.markers.get(n, '')}" for n in range(first, last + 1))
        return "".join(f"\0{line}\n" for line in lines if line != "#")

    edges = [1, *(line for region in stub.regions for line in region), stub.whole.last]
    head, *others = (text(stub, a, b) for a, b in zip(edges[::2], edges[1::2], strict=True))
    whole, position = text(outline, *outline.whole), len(head)
    for part in others:
        if (found := whole.find(part, position)) < 0:
            return False
        position = found + len(part)
    spelled = {stub.lines[line - 1].strip() for line in stub.markers}
    alike = [r for r in outline.regions if {outline.lines[n - 1].strip() for n in r} <= spelled]
    no_new_region = len(alike) <= len(others) > 0
    return no_new_region and whole.startswith(head) and whole.endswith(others[-1])
