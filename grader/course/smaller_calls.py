"""Make small calls from a function's public ones, out of their own items and numbers."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, combinations
from random import Random
from typing import Any

import numpy as np

from grader.course.example_calls import ExampleCall
from grader.course.input_rules import keeps_rules, shared_rules
from grader.remote.literals import NotLiteral

_MAX_LENGTH = 4
_PAIR_LENGTH = 2
# How many calls are kept of each length, and how many selections of items are tried for them.
_CALLS_PER_LENGTH = 14
_SELECTIONS_PER_EXAMPLE = 12
_MAX_EXAMPLES = 20
_MAX_ITEMS_CHOSEN_FROM = 12
# An integer may be a count of steps. This many steps add as much to a call's size as one item.
_STEPS_PER_ITEM = 1000
_MAX_STEPS_COUNTED = 10**6


class SmallerCalls:
    """Varies the calls of one function, which all have the same parameters."""

    def __init__(self, examples: Sequence[ExampleCall]) -> None:
        self._examples = examples[:_MAX_EXAMPLES]
        self._rules = shared_rules([one.arguments for one in examples])
        self._columns = list(zip(*[one.arguments for one in examples], strict=True))
        self._sequences = [
            position for position, values in enumerate(self._columns) if _may_be_shortened(values)
        ]
        # If the public lists all have the same length, the task may require that length.
        self._is_length_doubtful = not self._sequences
        self._sequences = self._sequences or [
            position
            for position, values in enumerate(self._columns)
            if all(type(value) is list and len(value) > _PAIR_LENGTH for value in values)
        ]
        self._numbers = [
            position
            for position, values in enumerate(self._columns)
            if all(type(value) is int for value in values)
        ]
        self._random = Random(0)

    def calls(self) -> list[ExampleCall]:
        """Return a sample of the calls of each length. It is the same every time."""
        chosen: dict[str, ExampleCall] = {}
        max_length = _MAX_LENGTH if self._sequences else 0
        for length in range(max_length + 1):
            varied = chain.from_iterable(self._varied(one, length) for one in self._examples)
            pool = list(varied)
            self._random.shuffle(pool)
            wanted = len(chosen) + _CALLS_PER_LENGTH
            for one in pool:
                if len(chosen) < wanted and self.is_allowed(one):
                    with suppress(NotLiteral):
                        chosen.setdefault(one.text(), one)
        return list(chosen.values())

    def is_allowed(self, call: ExampleCall) -> bool:
        """Say whether a call keeps what all the public ones have in common."""
        return keeps_rules(call.arguments, self._rules)

    def reversed(self, call: ExampleCall) -> ExampleCall:
        """Return the call with its sequences in the opposite order."""
        arguments = list(call.arguments)
        for position in self._sequences:
            length = len(arguments[position])
            arguments[position] = _select(arguments[position], range(length)[::-1])
        return call.with_arguments(arguments)

    def _varied(self, example: ExampleCall, length: int) -> Iterator[ExampleCall]:
        lengths = [len(example.arguments[position]) for position in self._sequences]
        available = min(max(lengths, default=0), _MAX_ITEMS_CHOSEN_FROM)
        selections = list(combinations(range(available), length))
        sample_size = min(len(selections), _SELECTIONS_PER_EXAMPLE)
        for indices in self._random.sample(selections, sample_size):
            arguments = list(example.arguments)
            for position in self._sequences:
                arguments[position] = _select(arguments[position], indices)
            is_doubtful = self._is_length_doubtful and bool(self._sequences)
            shortened = example.with_arguments(arguments, is_doubtful=is_doubtful)
            yield shortened
            for changed in self._with_other_numbers(arguments):
                # Two numbers may depend on each other, as a month and a day do.
                yield shortened.with_arguments(changed, is_doubtful=len(self._numbers) > 1)

    def _with_other_numbers(self, arguments: list[Any]) -> Iterator[list[Any]]:
        """Yield the arguments with another number within the range of the public ones.

        The new number is a public one, or an item of one of the sequences. If there is no sequence,
        the smallest numbers of the range are used too.
        """
        items = [item for position in self._sequences for item in arguments[position]]
        for position in self._numbers:
            public = self._columns[position]
            in_range = range(min(public), max(public) + 1)
            numbers = [item for item in items if type(item) is int and item in in_range]
            if not self._sequences:
                numbers += in_range[:_CALLS_PER_LENGTH]
            for number in dict.fromkeys([*numbers, self._random.choice(public)]):
                yield [*arguments[:position], number, *arguments[position + 1 :]]


def size_of(value: Any) -> float:
    """Return about how many items a value has. A large integer counts a little more than 1."""
    if isinstance(value, np.ndarray):
        return value.size
    if isinstance(value, str):
        return len(value)
    if isinstance(value, dict):
        return size_of(list(value.items()))
    if isinstance(value, list | tuple | set):
        return sum(map(size_of, value))
    if type(value) is int:
        return 1 + min(abs(value), _MAX_STEPS_COUNTED) / _STEPS_PER_ITEM
    return 1


def _may_be_shortened(values: Sequence[Any]) -> bool:
    """Say whether an argument is a sequence whose length the task evidently leaves open."""
    if all(type(value) is str for value in values):
        # A part of a name, a date or a path is not a valid input. But if a public input has at most
        # one character, the function probably takes any text.
        is_any_text = min(map(len, values)) <= 1 and not {"/", "\\"} & set("".join(values))
        return is_any_text and len(set(map(len, values))) > 2
    are_sequences = all(
        type(value) in (list, tuple) or (isinstance(value, np.ndarray) and value.ndim)
        for value in values
    )
    return are_sequences and len(set(map(len, values))) > 1


def _select(items: Any, indices: Sequence[int]) -> Any:
    kept = [index for index in indices if index < len(items)]
    if isinstance(items, np.ndarray):
        return items[kept]
    selected = [items[index] for index in kept]
    return "".join(selected) if isinstance(items, str) else type(items)(selected)
