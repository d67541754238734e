"""The data that the proctor shares with the child, for as long as a test holds it."""

import sys
from itertools import count
from typing import Any

from grader.remote.student_process.mutable_data import (
    CONTAINERS,
    contents_of,
    is_changeable,
    put_back,
    state,
)

# Each is checked at every crossing, so only so much outlasts the call that it crossed in.
_MOST, _MOST_ITEMS, _MOST_NUMBERS = 200, 2000, 4_000_000


class MutationTracker:
    """The child numbers what it sends from 0 upwards, and we from -1 downwards."""

    def __init__(self) -> None:
        self.things: dict[int, Any] = {}
        self.numbers: dict[int, int] = {}
        self._states: dict[int, tuple[object, object]] = {}
        self._next = count(-1, -1)

    def clear(self) -> None:
        self._keep({})

    def _keep(self, things: dict[int, Any]) -> None:
        self.things, self.numbers = things, {id(thing): n for n, thing in things.items()}
        self._states = {n: was for n, was in self._states.items() if n in things}

    def prune(self, changed: list[int]) -> None:
        """Drop what no test can see any more, and then the oldest; but nothing just `changed`.

        A container goes with its parts. Otherwise a change to such a part would never be seen.
        """
        held = [n for n in self._states if sys.getrefcount(self.things[n]) > 2]
        kept = {number: self.things[number] for number in [*held[-_MOST:], *changed]}
        parts = {n: _changeable_parts(thing) for n, thing in kept.items() if n not in changed}
        while True:
            ids = set(map(id, kept.values()))
            broken = [n for n in kept if n in parts and not parts[n] <= ids]
            if not broken:
                break
            for number in broken:
                del kept[number]
        self._keep(kept)

    def updates(self) -> list[tuple[int, Any]]:
        """What the test has changed."""
        changed = [n for n, was in self._states.items() if state(self.things[n])[0] != was[0]]
        return [(number, contents_of(self.things[number])) for number in changed]

    def find(self, things: Any, found: dict[int, Any], depth: int = 0) -> dict[int, Any]:
        """The new data in `things`, by id, that a call could change."""
        for thing in things:
            if type(thing) in (float, int, str) or id(thing) in found or id(thing) in self.numbers:
                continue
            if is_changeable(thing):
                found[id(thing)] = thing
            if (isinstance(thing, tuple) or id(thing) in found) and depth < 50:
                self.find(parts_of(thing), found, depth + 1)
        return found

    def numbered(self, found: dict[int, Any]) -> dict[int, Any]:
        return dict(zip(self._next, found.values(), strict=False))

    def add(self, things: dict[int, Any]) -> None:
        new = {n: thing for n, thing in things.items() if is_changeable(thing)}
        self.things |= new
        self.numbers |= {id(thing): number for number, thing in new.items()}

    def change(self, number: int, contents: Any) -> None:
        put_back(self.things[number], contents)

    def settle(self) -> None:
        """Both sides now agree."""
        small = [(n, thing) for n, thing in self.things.items() if _is_small(thing)]
        is_a_flood = len(small) - len(self._states) > _MOST
        self._states = {
            n: state(thing) for n, thing in small if n in self._states or not is_a_flood
        }


def parts_of(thing: Any) -> Any:
    if isinstance(thing, dict):
        return thing.values()
    return thing if isinstance(thing, (*CONTAINERS, tuple)) else ()


def _changeable_parts(thing: Any) -> set[int]:
    """The ids of those that it holds directly, or in tuples."""
    found = set()
    unseen = list(parts_of(thing))
    while unseen:
        part = unseen.pop()
        if isinstance(part, tuple):
            unseen += part
        elif type(part) not in (float, int, str) and is_changeable(part):
            found.add(id(part))
    return found


def _is_small(thing: Any) -> bool:
    if hasattr(type(thing), "requires_grad"):
        return bool(thing.numel() <= _MOST_NUMBERS)
    size = len(thing) if isinstance(thing, (*CONTAINERS, bytearray)) else getattr(thing, "size", 1)
    return bool(size <= _MOST_ITEMS)
