"""Track the mutable data that is shared with the student's process, while a test holds it."""

import sys
from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np

from grader.remote.student_process.mutable_data import (
    CONTAINERS,
    REFCOUNT_IF_UNUSED,
    SCALARS,
    Snapshot,
    contents_of,
    has_changed,
    is_mutable,
    items_of,
    set_all_contents,
    take_snapshot,
    work_to_check,
)
from grader.remote.student_process.unshared_data import UnsharedData, take_held

# Shared data is checked at every message. So only this much stays shared after its own call.
_MAX_SHARED_OBJECTS = 200
_MAX_ITEMS = 2000
_MAX_TENSOR_NUMBERS = 4_000_000
# Larger arrays stay shared too, until a test's calls have checked this many of their items.
_MAX_LARGE_ARRAY_ITEMS = 2_000_000
# In a test that has no second run, all other data does too, until checking it has cost this much.
_MAX_EXTRA_WORK = 2_000_000
# How deeply nested containers are searched for mutable data.
_MAX_SEARCH_DEPTH = 50


class MutationTracker:
    """The test process's copies of the shared data, and what has changed in them.

    The student's process numbers the data that it sends from 0 upwards. This process numbers its
    own from -1 downwards.
    """

    def __init__(self) -> None:
        self.shared_data: dict[int, Any] = {}
        self.numbers_by_id: dict[int, int] = {}
        self._snapshots: dict[int, Snapshot] = {}
        self._free_numbers = count(-1, -1)
        self._large_items_left = _MAX_LARGE_ARRAY_ITEMS
        self._extra_work_left = _MAX_EXTRA_WORK
        # Whether the test has no second run, under plain pytest.
        self.is_only_run = False
        self.unshared_data = UnsharedData()
        # Whether the test may have changed, or may still use, data that is no longer shared.
        # Whoever tells the student's process resets this.
        self.may_use_unshared_data = False

    def begin_test(self, *, is_only_run: bool) -> None:
        """Renew the limits. Only a test that has no second run keeps the last test's data."""
        self.is_only_run = is_only_run
        self._large_items_left = _MAX_LARGE_ARRAY_ITEMS
        self._extra_work_left = _MAX_EXTRA_WORK
        if not is_only_run:
            self.clear()

    def clear(self) -> None:
        """Stop sharing all data."""
        self._keep_only({})

    def prune(self, changed: list[int]) -> None:
        """Stop sharing the data that no test can see any more, and then the oldest.

        The data with the numbers in `changed` is kept, since its changes are about to be sent.
        """
        # Reference counts show what the test holds, so no variable here may refer to the data yet.
        held = []
        for number in self._snapshots:
            if sys.getrefcount(self.shared_data[number]) > REFCOUNT_IF_UNUSED:
                held.append(number)

        kept = {number: self.shared_data[number] for number in [*self._affordable(held), *changed]}
        _drop_incomplete_containers(kept, except_for=changed)
        self._keep_only(kept)

    def _affordable(self, numbers: list[int]) -> list[int]:
        """Return the numbers of the data that the limits allow to be checked at one more call."""
        if not self.is_only_run:
            return numbers[-_MAX_SHARED_OBJECTS:]

        small = [number for number in numbers if _is_small(self.shared_data[number])]
        usual = small[-_MAX_SHARED_OBJECTS:]
        work = sum(work_to_check(self.shared_data[number]) for number in {*numbers} - {*usual})
        if work > self._extra_work_left:
            return usual
        self._extra_work_left -= work
        return numbers

    def _keep_only(self, kept: dict[int, Any]) -> None:
        dropped_numbers = self.shared_data.keys() - kept.keys()
        are_unchanged = all(map(self._is_known_unchanged, dropped_numbers))
        dropped = {number: self.shared_data[number] for number in dropped_numbers}

        self.shared_data = kept
        self.numbers_by_id = {id(obj): number for number, obj in kept.items()}
        self._snapshots = {number: one for number, one in self._snapshots.items() if number in kept}
        held = take_held(dropped)
        if held or not are_unchanged:
            self.may_use_unshared_data = True
        if self.is_only_run:
            self.unshared_data.add(held)

    def _is_known_unchanged(self, number: int) -> bool:
        """Return whether data is unchanged, and only a reference to it could change it later."""
        obj = self.shared_data[number]
        if number not in self._snapshots or not _is_reached_only_by_references(obj):
            return False
        return not has_changed(obj, self._snapshots[number])

    def updates(self) -> list[tuple[int, Any]]:
        """Return the number and the contents of each piece of data that the test has changed."""
        changed = []
        for number, snapshot in self._snapshots.items():
            if has_changed(self.shared_data[number], snapshot):
                changed.append(number)
        return [(number, self._contents(number)) for number in changed]

    def _contents(self, number: int) -> Any:
        return contents_of(self.shared_data[number], self._snapshots[number])

    def find_new_data(self, values: Iterable[Any]) -> dict[int, Any]:
        """Return the mutable data in these values that is not yet shared, by id."""
        found: dict[int, Any] = {}
        self._search(values, found, depth=0)
        return found

    def _search(self, values: Iterable[Any], found: dict[int, Any], depth: int) -> None:
        for value in values:
            if type(value) in SCALARS or id(value) in found or id(value) in self.numbers_by_id:
                continue
            if is_mutable(value):
                found[id(value)] = value
            if (isinstance(value, tuple) or id(value) in found) and depth < _MAX_SEARCH_DEPTH:
                self._search(items_of(value), found, depth + 1)

    def assign_numbers(self, new_data: dict[int, Any]) -> dict[int, Any]:
        """Return the data from `find_new_data` by new numbers, in place of its ids."""
        return dict(zip(self._free_numbers, new_data.values(), strict=False))

    def add(self, by_number: dict[int, Any]) -> None:
        """Start to share those of these objects that are mutable."""
        for number, obj in by_number.items():
            if is_mutable(obj):
                self.shared_data[number] = obj
                self.numbers_by_id[id(obj)] = number

    def apply_changes(self, changes: list[tuple[int, Any]], *, checks_overlap: bool) -> bool:
        """Make the changes that the student's code made to its copies. Return False on a doubt."""
        is_exact = set_all_contents(self.shared_data, changes, checks_overlap=checks_overlap)
        for number, _contents in changes:
            self._renew_snapshot(number)
        return is_exact

    def _renew_snapshot(self, number: int) -> None:
        if number in self._snapshots:
            self._snapshots[number] = take_snapshot(self.shared_data[number])

    def forget(self, numbers: list[int]) -> None:
        """Stop sharing this data, which one of the two processes has no more use for."""
        for number in numbers:
            self.numbers_by_id.pop(id(self.shared_data.pop(number, None)), None)
            self._snapshots.pop(number, None)

    def watch(self, numbers: list[int]) -> None:
        """Note the state of this data, before a callback that may change it."""
        for number in numbers:
            self._snapshots[number] = take_snapshot(self.shared_data[number])

    def take_updates(self, numbers: list[int]) -> list[tuple[int, Any]]:
        """Like `updates`, for the data that was given to `watch`. The updates count as sent."""
        updates = []
        for number in numbers:
            if number not in self._snapshots:
                continue
            if has_changed(self.shared_data[number], self._snapshots[number]):
                updates.append((number, self._contents(number)))
                self._renew_snapshot(number)
        return updates

    def take_snapshots(self) -> None:
        """Note the state of the data, at a time when the two processes agree on it.

        Data that gets no snapshot is dropped by the next `prune`. That is large data, and all the
        new data if there is too much of it. In a test that has no second run, all data gets one.
        """
        data = self.shared_data if self.is_only_run else self._data_within_limits()
        self._snapshots = {number: take_snapshot(obj) for number, obj in data.items()}

    def _data_within_limits(self) -> dict[int, Any]:
        small = {
            number: obj
            for number, obj in self.shared_data.items()
            if _is_small(obj) or self._admit_large_array(obj)
        }
        if len(small) - len(self._snapshots) > _MAX_SHARED_OBJECTS:
            return {number: obj for number, obj in small.items() if number in self._snapshots}
        return small

    def _admit_large_array(self, obj: Any) -> bool:
        """Count a large array's items against the test's limit. Return whether they fit in it."""
        if not isinstance(obj, np.ndarray) or obj.size > self._large_items_left:
            return False
        self._large_items_left -= obj.size
        return True


def _drop_incomplete_containers(kept: dict[int, Any], except_for: list[int]) -> None:
    """Remove each container that has a mutable item which is not in `kept`.

    If such a container stayed shared, a change to that item would never be seen.
    """
    item_ids = {}
    for number, obj in kept.items():
        if number not in except_for:
            item_ids[number] = _mutable_item_ids(obj)

    while True:
        kept_ids = set(map(id, kept.values()))
        incomplete = [number for number, ids in item_ids.items() if not ids <= kept_ids]
        if not incomplete:
            return
        for number in incomplete:
            del kept[number]
            del item_ids[number]


def _mutable_item_ids(obj: Any) -> set[int]:
    """Return the ids of the mutable items that the object holds directly, or in tuples."""
    ids = set()
    unseen = list(items_of(obj))
    while unseen:
        item = unseen.pop()
        if isinstance(item, tuple):
            unseen += item
        elif type(item) not in SCALARS and is_mutable(item):
            ids.add(id(item))
    return ids


def _is_small(obj: Any) -> bool:
    """Return whether the data is small enough to be checked at every message."""
    if hasattr(type(obj), "requires_grad"):
        return bool(obj.numel() <= _MAX_TENSOR_NUMBERS)
    if isinstance(obj, (*CONTAINERS, bytearray)):
        return len(obj) <= _MAX_ITEMS
    return bool(getattr(obj, "size", 1) <= _MAX_ITEMS)


def _is_reached_only_by_references(obj: Any) -> bool:
    """Return whether all that can see or change the data's contents must refer to the data itself.

    That is not so for a table or a tensor, whose parts outlive it, nor for a view of an array.
    """
    if type(obj) is np.ndarray:
        return obj.base is None and not obj.dtype.hasobject
    return isinstance(obj, CONTAINERS)
