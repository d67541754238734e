"""Watch the data that a process still holds after it has stopped being shared.

Both processes do this, for a test that has no second run. If both hold such data and one changes
it, the test may get another verdict than under plain pytest.
"""

from typing import Any

from grader.remote.student_process.array_memory import base_chain
from grader.remote.student_process.mutable_data import (
    Snapshot,
    has_changed,
    is_any_held,
    is_mutable,
    memory_references,
    take_snapshot,
    work_to_check,
)

# Larger data is not checked again each time that a part of it, such as a batch, is added.
_MAX_WORK_TO_CHECK_AGAIN = 100_000


class UnsharedData:
    """The data that this process held when it stopped being shared, and what has changed since."""

    def __init__(self) -> None:
        self.held_numbers: set[int] = set()
        self._changed_numbers: set[int] = set()
        # These are by the object's id. An object gets a new number each time that it is shared.
        self._objects: dict[int, Any] = {}
        self._snapshots: dict[int, Snapshot] = {}
        self._numbers: dict[int, list[int]] = {}
        # A sweep checks all the data. So it waits until as much again has been added.
        self._work_until_sweep = 0

    def add(self, held: dict[int, Any]) -> None:
        """Start to watch what `take_held` has returned."""
        self.held_numbers.update(held)
        for number, obj in held.items():
            work = work_to_check(obj)
            if id(obj) not in self._objects or work <= _MAX_WORK_TO_CHECK_AGAIN:
                self._objects[id(obj)] = obj
                self._check(id(obj))
                self._work_until_sweep -= work
            self._numbers.setdefault(id(obj), []).append(number)
        if self._work_until_sweep < 0:
            self._sweep()

    def add_dropped(self, dropped: dict[int, Any]) -> bool:
        """Empty `dropped`, and watch what is still held. Return whether there is any such data.

        A tensor or a table also counts as held while a part of it is. The part is not watched.
        """
        memory = {number: memory_references(obj) for number, obj in dropped.items()}
        held = take_held(dropped)
        self.add(held)
        self.held_numbers.update(
            number for number, parts in memory.items() if any(one() is not None for one in parts)
        )
        return bool(held)

    def take_changed_numbers(self) -> set[int]:
        """Return the numbers of the data that has changed since this was last asked."""
        self._sweep()
        changed = self._changed_numbers
        self._changed_numbers = set()
        return changed

    def _check(self, key: int) -> None:
        """Note whether an object has changed, and take a new snapshot if it has."""
        obj = self._objects[key]
        if key in self._snapshots and not has_changed(obj, self._snapshots[key]):
            return
        self._changed_numbers.update(self._numbers.get(key, []))
        self._snapshots[key] = take_snapshot(obj)

    def _sweep(self) -> None:
        """Check all the data, and let go of what nothing else holds."""
        for key in self._objects:
            self._check(key)
        self._snapshots = {}  # They refer to the containers' items.
        held = take_held(self._objects)

        numbers: dict[int, list[int]] = {}
        for key, obj in held.items():
            self._objects[id(obj)] = obj
            self._snapshots[id(obj)] = take_snapshot(obj)
            numbers.setdefault(id(obj), []).extend(self._numbers[key])
        self._numbers = numbers
        self._work_until_sweep = sum(map(work_to_check, self._objects.values()))


def take_held(data: dict[int, Any]) -> dict[int, Any]:
    """Empty `data`, and return those of its entries that something else refers to.

    If only the array behind a view is held, that array takes the view's place.
    """
    chains = {key: list(map(id, base_chain(obj))) for key, obj in data.items()}
    items = list(data.values())
    data.clear()
    is_any_held(items)

    held_by_id = {id(one): one for one in items if is_mutable(one)}
    held = {}
    for key, chain in chains.items():
        held_ids = [one for one in chain if one in held_by_id]
        if held_ids:
            held[key] = held_by_id[held_ids[0]]
    return held
