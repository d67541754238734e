"""Keep a test's library objects and the student's copies of them alike, or note a doubt."""

from itertools import count
from typing import Any

from grader.remote.student_process.library_objects import LibraryObjects, is_plain_attribute
from grader.remote.test_process.proxy_doubts import CallLog
from grader.runtime.protocol import CallReply

_MAX_NAME_LENGTH = 50


class SentObjects:
    """The library objects of which the student's process holds copies."""

    def __init__(self, log: CallLog) -> None:
        self._log = log
        self._objects = LibraryObjects()
        self._free_numbers = count()
        self._numbers_by_id: dict[int, int] = {}

    def number_of(self, obj: Any) -> int | None:
        """Return an object's number, or None if the student's process has no copy of it."""
        number = self._numbers_by_id.get(id(obj))
        return number if number in self._objects.by_number else None

    def clear(self) -> None:
        """Stop watching all the objects."""
        self._objects.remove(self._objects.by_number)
        self._numbers_by_id.clear()

    def add(self, objects: list[Any]) -> dict[int, Any]:
        """Start to watch objects that are being sent, and return them by their new numbers."""
        by_number = dict(zip(self._free_numbers, objects, strict=False))
        self._objects.add(by_number)
        self._numbers_by_id.update({id(obj): number for number, obj in by_number.items()})
        return by_number

    def take_updates(self) -> list[tuple[int, str, Any]]:
        """Return the number, the name and the value of each attribute that the test has set."""
        updates = []
        for number, name in self._objects.take_changes():
            attributes = vars(self._objects.by_number[number])
            if name in attributes:
                updates.append((number, name, attributes[name]))
        return updates

    def apply(self, reply: CallReply) -> None:
        """Make the student's changes to plain attributes, and note a doubt for each other change.

        Anything else could put the student's own code into an object that the test relies on.
        """
        missed = list(reply.changed_attributes)
        for number, name, value in reply.plain_attributes:
            attributes = vars(self._objects.by_number[number])
            if name in attributes and is_plain_attribute(attributes[name]):
                self._objects.set_attribute(number, name, value)
            else:
                missed.append((number, name))
        for number, name in missed:
            cls = type(self._objects.by_number[number])
            self._log.doubt(f"changed {cls.__name__}.{name[:_MAX_NAME_LENGTH]}")
        self._objects.remove(reply.unused_objects)
