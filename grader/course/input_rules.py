"""Find what all the public inputs of a function have in common, such as being sorted.

A task may promise such a thing in words alone. An answer that relies on it is right, so a further
input must keep it too.
"""

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise, permutations
from typing import Any

import numpy as np

Arguments = Sequence[Any]
Rule = Callable[[Arguments], bool]

# Where no public input is shorter than this, a further input is not either.
_USUAL_MIN_LENGTH = 2
_MAX_COLUMNS = 8


def shared_rules(examples: Sequence[Arguments]) -> list[Rule]:
    """Return the rules that hold for every one of the examples."""
    plain = [_as_lists(arguments) for arguments in examples]
    rules: list[Rule] = []
    for test, positions in _possible_rules(len(examples[0])):
        rule = partial(_holds, test, positions)
        if all(map(rule, plain)):
            rules.append(rule)
    return rules


def keeps_rules(arguments: Arguments, rules: list[Rule]) -> bool:
    """Say whether all the rules hold for these arguments."""
    plain = _as_lists(arguments)
    return all(rule(plain) for rule in rules)


def _as_lists(arguments: Arguments) -> list[Any]:
    return [one.tolist() if isinstance(one, np.ndarray) else one for one in arguments]


def _holds(test: Callable[..., Any], positions: tuple[int, ...], arguments: Arguments) -> bool:
    try:
        return bool(test(*[arguments[position] for position in positions]))
    except Exception:  # noqa: BLE001 (The test is for values of another type.)
        return False


def _possible_rules(count: int) -> Iterator[tuple[Callable[..., Any], tuple[int, ...]]]:
    for position in range(count):
        for test in _TESTS_OF_ONE:
            yield test, (position,)
        for column in range(_MAX_COLUMNS):
            for test in _TESTS_OF_ORDER:
                yield partial(_for_column, test, column), (position,)
    for pair in permutations(range(count), 2):
        for relation in _TESTS_OF_TWO:
            yield relation, pair


def _for_column(test: Callable[[Any], Any], column: int, rows: Any) -> Any:
    return test([row[column] for row in rows])


def _is_rising(items: Any) -> bool:
    return all(first <= second for first, second in pairwise(items))


def _is_falling(items: Any) -> bool:
    return all(first >= second for first, second in pairwise(items))


def _is_distinct(items: Any) -> bool:
    return len(set(map(repr, items))) == len(items)


def _varies(items: Any) -> bool:
    return len(set(map(repr, items))) > 1


def _has_no_gap(items: Any) -> bool:
    return not items or max(items) - min(items) + 1 == len(set(items))


def _has_one_most_frequent(items: Any) -> bool:
    counts = [count for _text, count in Counter(map(repr, items)).most_common(2)]
    return len(set(counts)) == len(counts)


_TESTS_OF_ORDER = [_is_rising, _is_falling, _is_distinct, _varies]
_TESTS_OF_ONE: list[Callable[[Any], Any]] = [
    *_TESTS_OF_ORDER,
    _has_no_gap,
    _has_one_most_frequent,
    len,
    lambda items: len(items) >= _USUAL_MIN_LENGTH,
    lambda items: len(items) % 2 == 0,
    lambda items: len(items) % 2 == 1,
    lambda items: len(items).bit_count() == 1,
    lambda items: not items or min(items) == 0,
    lambda items: not items or max(items) <= len(items),
    lambda items: not items or max(items) <= len(items) + 1,
    lambda items: not items or max(items) > 0,
    lambda items: math.isclose(sum(items), 1),
    lambda rows: all(len(row) == len(rows) for row in rows),
    lambda rows: all(len(row) < len(rows) for row in rows),
    lambda number: number + 0 != 0,
    lambda number: number % 2 == 0,
    lambda number: number % 2 == 1,
]
_TESTS_OF_TWO: list[Callable[[Any, Any], Any]] = [
    operator.eq,
    operator.ne,
    operator.le,
    lambda item, items: item in items,
    lambda item, items: item not in items,
    lambda item, items: items.count(item) <= 1,
    lambda item, rows: any(item in row for row in rows),
    lambda number, items: number <= len(items),
    lambda number, items: number < len(items),
    lambda number, items: number == len(items),
    lambda number, items: len(items) % number == 0,
    lambda number, items: min(items) <= number <= max(items),
    lambda first, second: len(first) == len(second),
    lambda first, second: len(first) <= len(second),
    lambda first, second: all(item in second for item in first),
    lambda rows, items: len(rows[0]) == len(items),
]
