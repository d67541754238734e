"""What a mark from the marking page is made of: rubric items, points and comments on lines."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from grader.grading.result import round_score
from grader.submission.source import Source

_DEFINITION = re.compile(r"(?:async\s+)?(?:def|class)\s+(\w+)")


class RubricItem(Struct, frozen=True):
    """Words that a marker can give to many answers, with the points that they add or take off."""

    id: int
    text: str
    points: float


class Occurrence(Struct, frozen=True):
    """Which one a line is, of several lines in a file that have the same text."""

    # The function or class that it is in, such as "Stack.pop". It is empty at the top level.
    definition: str
    # Its index among the lines there that have this text, and how many those are.
    index: int
    count: int


class LineComment(Struct, frozen=True):
    """A marker's comment on one line of code."""

    # The path by which the file is imported. It is empty for the main file, whatever its name.
    file: str
    line: int
    # The text of that line.
    code: str
    text: str
    # It is None if no other line had that text.
    occurrence: Occurrence | None = None


class MarkDetails(Struct, frozen=True, omit_defaults=True):
    """The parts of a mark. It has a copy of each item, so a grade needs only one student's rows."""

    items: tuple[RubricItem, ...] = ()
    # The points that the marker typed, beside those of the items.
    own_points: float = 0
    lines: tuple[LineComment, ...] = ()

    @property
    def total(self) -> float:
        """The sum of all the points."""
        return round_score(self.own_points + sum(item.points for item in self.items))

    def points(self, out_of: float) -> float:
        """Return the sum of all the points, kept from 0 to `out_of`."""
        return max(0, min(self.total, out_of))


def file_key(sources: Sequence[Source], index: int) -> str:
    """Return what a `LineComment` calls one of an answer's files. The first is the main file."""
    return sources[index].import_path if index else ""


def comment_on_line(sources: Sequence[Source], index: int, line: int, text: str) -> LineComment:
    """Return a comment on a line of the file at `index`, with what is needed to find it again."""
    lines = sources[index].text.split("\n")
    code = lines[line - 1].rstrip()
    same = _lines_with(code, lines)
    occurrence = None
    if len(same) > 1:
        nearby = [number for number in same if same[number] == same[line]]
        occurrence = Occurrence(same[line], nearby.index(line), len(nearby))
    return LineComment(file_key(sources, index), line, code, text, occurrence)


def placed_comments(
    comments: Iterable[LineComment], sources: Sequence[Source]
) -> Iterator[LineComment]:
    """Yield the comments whose lines these files surely have too, each with its number there."""
    texts = {file_key(sources, index): source.text for index, source in enumerate(sources)}
    for comment in comments:
        line = _find_line(comment, texts.get(comment.file, "").split("\n"))
        if line:
            yield replace(comment, line=line)


def _find_line(comment: LineComment, lines: Sequence[str]) -> int | None:
    """Return the number of a comment's line in a file, or None if that is not certain.

    A repeated line is found if the same function has its text the same number of times.
    """
    same = _lines_with(comment.code, lines)
    occurrence = comment.occurrence
    if occurrence:
        nearby = [number for number in same if same[number] == occurrence.definition]
        return nearby[occurrence.index] if len(nearby) == occurrence.count else None
    if comment.line in same:
        return comment.line
    return min(same) if len(same) == 1 and comment.code else None


def _lines_with(code: str, lines: Sequence[str]) -> dict[int, str]:
    """Return the numbers of the lines with this text, each with the definition that it is in.

    Only indentation is used, because a failing answer may not parse.
    """
    found = {}
    names_by_indent: dict[int, str] = {}
    for number, line in enumerate(lines, 1):
        text = line.lstrip()
        # A bracket may close a definition's parameters, which does not end the definition.
        if text and not text.startswith(("#", ")")):
            indent = len(line) - len(text)
            while names_by_indent and max(names_by_indent) >= indent:
                names_by_indent.popitem()
            definition = _DEFINITION.match(text)
            if definition:
                names_by_indent[indent] = definition[1]
        if line.rstrip() == code:
            found[number] = ".".join(names_by_indent.values())
    return found
