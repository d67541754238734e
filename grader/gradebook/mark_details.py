"""What a mark from the marking page is made of: rubric items, points and comments on lines."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from grader.grading.result import round_score
from grader.submission.source import Source


class RubricItem(Struct, frozen=True):
    """Words that a marker can give to many answers, with the points that they add or take off."""

    id: int
    text: str
    points: float


class LineComment(Struct, frozen=True):
    """A marker's comment on one line of code."""

    # The path by which the file is imported. It is empty for the main file, whatever its name.
    file: str
    line: int
    # The text of that line.
    code: str
    text: str


class MarkDetails(Struct, frozen=True, omit_defaults=True):
    """The parts of a mark. It has a copy of each item, so a grade needs only one student's rows."""

    items: tuple[RubricItem, ...] = ()
    # The points that the marker typed, beside those of the items.
    own_points: float = 0
    lines: tuple[LineComment, ...] = ()

    def points(self, out_of: float) -> float:
        """Return the sum of all the points, kept from 0 to `out_of`."""
        total = round_score(self.own_points + sum(item.points for item in self.items))
        return max(0, min(total, out_of))


def file_key(sources: Sequence[Source], index: int) -> str:
    """Return what a `LineComment` calls one of an answer's files. The first is the main file."""
    return sources[index].import_path if index else ""


def placed_comments(
    comments: Iterable[LineComment], sources: Sequence[Source]
) -> Iterator[LineComment]:
    """Yield the comments whose lines these files have too, each with its line's number there.

    A line that has moved must be the only one with its text, or the comment may not be about it.
    """
    texts = {file_key(sources, index): source.text for index, source in enumerate(sources)}
    for comment in comments:
        lines = texts.get(comment.file, "").split("\n")
        same = [number for number, code in enumerate(lines, 1) if code.rstrip() == comment.code]
        if comment.line in same:
            yield comment
        elif len(same) == 1 and comment.code:
            yield replace(comment, line=same[0])
