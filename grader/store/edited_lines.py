"""Tell a line of adjustments.csv that was edited from one that was deleted and another added."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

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

    Each rule pairs only the lines that the rule before it has left. All need the same level.

    1. The same students and the same points: only the comment or the id was edited.
    2. The same id as typed: so a line stays with its student when a roster has moved that id.
    3. The same students: the points were edited.
    4. The same points and comment, under an id that is nobody's: the id was mistyped.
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

    pair_by(_students_and_points, list(new))
    pair_by(_typed_id, [one for one in new if one not in pairs and not new[one].has_name])
    pair_by(_students, [one for one in new if one not in pairs])
    pair_by(_points_and_comment, [one for one in new if one not in pairs and not new[one].owners])
    return pairs


def _students_and_points(override: Override, students: Iterable[int]) -> Hashable:
    return override.assignment, override.level, frozenset(students), override.score, override.change


def _students(override: Override, students: Iterable[int]) -> Hashable:
    return override.assignment, override.level, frozenset(students)


def _points_and_comment(override: Override, _students: Iterable[int]) -> Hashable:
    return override.assignment, override.level, override.score, override.change, override.comment


def _typed_id(override: Override, _students: Iterable[int]) -> Hashable:
    return override.assignment, override.level, override.typed_id
