"""Choose the shared data to check, and to stop sharing, at each use of a callback.

Both processes do this. A callback can read or change any of the test's data, so all shared data is
checked. A call may use a callback thousands of times, so that has a limit. Past the limit, only the
data that passes through the callbacks is checked.
"""

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from grader.remote.student_process.array_memory import base_chain
from grader.remote.student_process.mutable_data import (
    REFCOUNT_IF_UNUSED,
    SCALARS,
    items_of,
    work_to_check,
)

# In the units of `work_to_check`.
_MAX_WORK_IN_A_CALL = 10_000_000


class CallbackData:
    """The data that has been shared as the arguments or the results of callbacks.

    In the methods, `shared` is all the shared data, by number.
    """

    def __init__(self) -> None:
        self._numbers: set[int] = set()
        self._work_left = _MAX_WORK_IN_A_CALL

    @property
    def is_past_limit(self) -> bool:
        """Whether some of the shared data is no longer checked in the present call."""
        return self._work_left < 0

    def begin_call(self) -> None:
        """Start to count the work afresh."""
        self._work_left = _MAX_WORK_IN_A_CALL

    def add(self, numbers: Iterable[int]) -> None:
        """Note data that a use of a callback has begun to share."""
        self._numbers.update(numbers)

    def numbers_to_check(
        self, question: Any, shared: dict[int, Any], numbers_by_id: dict[int, int]
    ) -> list[int]:
        """Return the numbers of the data to check for changes, at this use of a callback."""
        self._numbers = {number for number in self._numbers if number in shared}
        if not self.is_past_limit:
            self._work_left -= sum(map(work_to_check, shared.values()))
            return list(shared)
        return sorted(self._numbers | _shared_within(question, shared, numbers_by_id))

    def numbers_to_drop(self, shared: dict[int, Any], *, drops_held: bool = False) -> list[int]:
        """Return the numbers of the data that this process no longer holds, or else of it all."""
        numbers = sorted(number for number in self._numbers if number in shared)
        return [number for number in numbers if drops_held or not _is_held(shared, number)]


def has_borrowed_memory(obj: Any) -> bool:
    """Say whether an array's memory is compiled code's own, and so may be reused or freed.

    SciPy's solvers give a callback such arrays, which are valid only until it returns.
    """
    owner = base_chain(obj)[-1]
    return isinstance(owner, np.ndarray) and not owner.flags.owndata


def _is_held(shared: dict[int, Any], number: int) -> bool:
    """Say whether anything else refers to this data, or to the memory of an array."""
    if sys.getrefcount(shared[number]) > REFCOUNT_IF_UNUSED:
        return True
    obj = shared[number]
    while isinstance(obj, np.ndarray) and obj.base is not None:
        if sys.getrefcount(obj.base) > REFCOUNT_IF_UNUSED:
            return True
        obj = obj.base
    return False


def _shared_within(value: Any, shared: dict[int, Any], numbers_by_id: dict[int, int]) -> set[int]:
    """Return the numbers of the shared data that a value is, holds or is a view of."""
    seen = {}
    unseen = [value]
    while unseen:
        obj = unseen.pop()
        if type(obj) not in SCALARS and id(obj) not in seen:
            seen[id(obj)] = obj
            unseen += items_of(obj)
    numbers = {numbers_by_id[key] for key in seen if key in numbers_by_id}

    # A view's base may be the owner of its memory, and not the array that it was cut from.
    arrays = [one for one in seen.values() if isinstance(one, np.ndarray)]
    owners = {id(base_chain(one)[-1]) for one in arrays if one.base is not None}
    if owners:
        numbers |= {number for number, one in shared.items() if id(base_chain(one)[-1]) in owners}
    return numbers
