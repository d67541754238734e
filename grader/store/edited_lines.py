"""Tell a line of adjustments.csv that was edited from one that was deleted and another added."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from grader.gradebook.override_order import are_about_same_work
from grader.gradebook.records import Override
from grader.store.override_table import StoredOverride


class NewLine(NamedTuple):
    """A line that no stored override stands for."""

    override: Override
    # The students whom its id and name mean now.
    owners: Sequence[int]
    has_name: bool


def pair_edited_lines(
    new: Mapping[str, NewLine], gone: Mapping[str, list[StoredOverride]]
) -> dict[str, str]:
    """Return, for each new line that is an edit, the line that it was. Both are given by source.

    Each rule pairs only the lines that the rule before it has left. All need the same level. All
    need the same question too, except that a mark whose question alone was edited is paired.

    1. The same students, points and comment: only the id was edited.
    2. The same students and comment, if there is a comment: the points were edited.
    3. The same students and points: the comment was edited.
    4. The same id as typed: so a line stays with its student when a roster has moved that id.
    5. The same students: the points and the comment were edited.
    6. The same points and comment, under an id that is nobody's: the id was mistyped.

    A line whose comment has gone to another level is left to `find_removed_line`.
    """
    pairs: dict[str, str] = {}

    def pair_by(key: Callable[[Override, Iterable[int]], Hashable], sources: list[str]) -> None:
        unpaired = defaultdict(list)
        taken = set(pairs.values())
        for source, stored in gone.items():
            if source not in taken:
                unpaired[key(stored[0].override, [one.student for one in stored])].append(source)
        for source in sources:
            earlier = unpaired[key(new[source].override, new[source].owners)]
            if earlier:
                pairs[source] = earlier.pop(0)

    pair_by(_students_points_and_comment, list(new))
    marks = [one for one in new if new[one].override.question and one not in pairs]
    pair_by(_all_but_the_question, marks)
    commented = [one for one in new if new[one].override.comment]
    pair_by(_students_and_comment, [one for one in commented if one not in pairs])
    moved = {
        (frozenset(new[one].owners), new[one].override.comment)
        for one in commented
        if one not in pairs
    }
    gone = {
        source: stored
        for source, stored in gone.items()
        if (frozenset(one.student for one in stored), stored[0].override.comment) not in moved
    }
    pair_by(_students_and_points, [one for one in new if one not in pairs])
    pair_by(_typed_id, [one for one in new if one not in pairs and not new[one].has_name])
    pair_by(_students, [one for one in new if one not in pairs])
    pair_by(_points_and_comment, [one for one in new if one not in pairs and not new[one].owners])
    return pairs


def find_removed_line(
    new: Override, source: str, removed: Iterable[StoredOverride]
) -> Override | None:
    """Return the override that a new line clearly brings back, among its student's removed ones.

    That is one about the same work, with the same comment. If neither has a comment, it must have
    the same points. So a line with another comment is always a new decision.
    """

    def is_brought_back(stored: StoredOverride) -> bool:
        old = stored.override
        if old.comment != new.comment or old.question.casefold() != new.question.casefold():
            return False
        if not are_about_same_work(old, new):
            return False
        return bool(new.comment) or _points(old) == _points(new)

    def likeness(stored: StoredOverride) -> tuple[bool, bool, bool, int]:
        old = stored.override
        return (
            stored.source == source,
            old.level == new.level,
            _points(old) == _points(new),
            stored.id,
        )

    best = max(filter(is_brought_back, removed), key=likeness, default=None)
    return best.override if best else None


def is_same_kind(old: Override, new: Override) -> bool:
    """Say whether two overrides set the same score or none, and both add points or neither does."""
    return old.score == new.score and (old.change > 0) == (new.change > 0)


def _target(override: Override) -> Hashable:
    """Return an override's level, which may have moved since, or else its assignment.

    A mark's question is a part of that.
    """
    return override.level or override.assignment, override.question.casefold()


def _all_but_the_question(override: Override, students: Iterable[int]) -> Hashable:
    is_mark = bool(override.question)
    return is_mark, override.level, frozenset(students), _points(override), override.comment


def _points(override: Override) -> Hashable:
    return override.score, override.change


def _students(override: Override, students: Iterable[int]) -> Hashable:
    return _target(override), frozenset(students)


def _students_and_points(override: Override, students: Iterable[int]) -> Hashable:
    return _students(override, students), _points(override)


def _students_and_comment(override: Override, students: Iterable[int]) -> Hashable:
    return _students(override, students), override.comment


def _students_points_and_comment(override: Override, students: Iterable[int]) -> Hashable:
    return _students_and_points(override, students), override.comment


def _points_and_comment(override: Override, _students: Iterable[int]) -> Hashable:
    return _target(override), _points(override), override.comment


def _typed_id(override: Override, _students: Iterable[int]) -> Hashable:
    return _target(override), override.typed_id
