"""The student's process's record of the mutable data that the test process has a copy of."""

from collections.abc import Iterable
from typing import Any

from grader.remote.student_process.mutable_data import (
    Snapshot,
    contents_of,
    has_changed,
    is_mutable,
    set_all_contents,
    take_snapshot,
)


class SharedData:
    """The shared objects, each with the number by which both processes know it."""

    def __init__(self) -> None:
        self.by_number: dict[int, Any] = {}
        self.numbers_by_id: dict[int, int] = {}
        # The state of each object as the test process has it, during a request.
        self.snapshots: dict[int, Snapshot] = {}
        # Whether a change by the test has reached data that the test's copies do not show it in.
        self.has_changed_overlap = False

    def add(self, by_number: dict[int, Any]) -> None:
        """Start to share those of these objects that are mutable."""
        for number, obj in by_number.items():
            if is_mutable(obj):
                self.by_number[number] = obj
                self.numbers_by_id[id(obj)] = number

    def remove(self, numbers: Iterable[int]) -> dict[int, Any]:
        """Stop sharing the objects that have these numbers, and return them by number."""
        removed = {}
        for number in numbers:
            if number in self.by_number:
                removed[number] = self.by_number.pop(number)
                self.numbers_by_id.pop(id(removed[number]), None)
                self.snapshots.pop(number, None)
        return removed

    def apply(self, updates: list[tuple[int, Any]], *, checks_overlap: bool = False) -> None:
        """Make the changes that the test has made to its copies."""
        if not set_all_contents(self.by_number, updates, checks_overlap=checks_overlap):
            self.has_changed_overlap = True
        self.take_snapshots(dict(updates))

    def take_snapshots(self, numbers: Iterable[int]) -> None:
        """Note that the test process has these objects as they are now."""
        for number in numbers:
            if number in self.by_number:
                self.snapshots[number] = take_snapshot(self.by_number[number])

    def changes(self, numbers: Iterable[int]) -> list[tuple[int, Any]]:
        """Return the number and the contents of each of these objects that has changed."""
        changes = []
        for number in numbers:
            if number not in self.snapshots or number not in self.by_number:
                continue
            if has_changed(self.by_number[number], self.snapshots[number]):
                changes.append(
                    (number, contents_of(self.by_number[number], self.snapshots[number]))
                )
        return changes
