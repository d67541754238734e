"""Put a student's overrides in the order in which they apply."""

from collections.abc import Mapping

from grader.gradebook.records import Override


def in_applying_order(overrides: Mapping[int, Override]) -> list[Override]:
    """Return the overrides, which are given by the order in which they were made.

    The lines of adjustments.csv keep the file's order. One from the server's page comes right after
    the older ones about the same work, so the teacher's latest decision counts in either place.
    """
    ordered = [number for number, override in overrides.items() if override.line]
    ordered.sort(key=lambda number: overrides[number].line)
    for number in sorted(overrides.keys() - ordered):
        older_positions = [
            position
            for position, other in enumerate(ordered)
            if other < number and are_about_same_work(overrides[other], overrides[number])
        ]
        ordered.insert(max(older_positions, default=-1) + 1, number)
    return [overrides[number] for number in ordered]


def are_about_same_work(first: Override, second: Override) -> bool:
    """Say whether two overrides name one level. If either names none, one assignment will do."""
    if first.level and second.level:
        return first.level == second.level
    return first.assignment == second.assignment
