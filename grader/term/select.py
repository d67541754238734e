"""Find the assignments that a teacher means by `--assignment` and `--level`."""

from collections.abc import Sequence

from msgspec.structs import replace

from grader.errors import GraderError
from grader.gradebook.people import normalize_text
from grader.gradebook.records import Assignment, levels_of
from grader.i18n import phrase
from grader.store.tables import Store
from grader.submission.level_names import level_named


def find_assignment(assignments: Sequence[Assignment], typed: str) -> Assignment | None:
    """Return the assignment of this name, in any letter case."""
    for assignment in assignments:
        if normalize_text(assignment.name) == normalize_text(typed):
            return assignment
    return None


def require_assignment(assignments: Sequence[Assignment], typed: str) -> Assignment:
    """Return the assignment of this name, or raise an error that lists them all."""
    assignment = find_assignment(assignments, typed)
    if assignment:
        return assignment
    raise GraderError(
        phrase(
            "There is no assignment {name}. This folder has: {names}.",
            name=repr(typed),
            names=names_of(assignments),
        )
    )


def names_of(assignments: Sequence[Assignment]) -> str:
    """Return the assignments' names, for a message."""
    return ", ".join(assignment.name for assignment in assignments) or "–"


def chosen_assignments(
    store: Store, assignment_name: str | None, level_names: list[str]
) -> list[Assignment]:
    """Return the named assignment, or else all of them, each cut down to any named levels."""
    assignments = store.assignments()
    if assignment_name:
        assignments = [require_assignment(assignments, assignment_name)]
    if not level_names:
        return assignments

    known = levels_of(assignments)
    wanted = {_exact_level(typed, known) for typed in level_names}
    chosen = []
    for assignment in assignments:
        levels = [level for level in assignment.levels if level in wanted]
        if levels == assignment.levels:
            chosen.append(assignment)
        elif levels:
            chosen.append(replace(assignment, levels=levels, is_partial=True))
    return chosen


def _exact_level(typed: str, known: list[str]) -> str:
    level = typed if typed in known else level_named(typed, known)
    if level:
        return level
    raise GraderError(
        phrase(
            "{level} is not one of the levels here: {levels}.", level=typed, levels=", ".join(known)
        )
    )
