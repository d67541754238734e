"""Containers count where the reference returns plain Python, and are shown as Python shows them."""

from collections import deque, namedtuple

import msgspec
import numpy as np
import pandas as pd
import pytest

from grader.author import call
from grader.compare import Tolerance, find_difference
from grader.diagnosis.wrong_values import describe_wrong_output
from grader.grading.outcomes import Outcome
from grader.grading.value_text import format_value
from grader.runtime.capture_values import ValueCapture
from grader.values import Value

from ..support import RIGHT_COST, cost_after

Point = namedtuple("Point", "x y")
TABLE = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})


def captured(thing):
    """The value as the grader receives it."""
    return msgspec.msgpack.decode(msgspec.msgpack.encode(ValueCapture().convert(thing)), type=Value)


def verdict(actual, expected):
    """What the student is told, or None if the value is right."""
    actual = captured(actual)
    expected = captured(expected)
    found = find_difference(actual, expected, Tolerance())
    said = describe_wrong_output([Outcome(call("a", "f()"), "", actual, expected, found)])
    return said and said.message


@pytest.mark.parametrize(
    ("actual", "expected", "message"),
    [
        ([5], 5, "`f` is a list, but should be a number."),
        ((2.5,), 2.5, "`f` is a tuple, but should be a number."),
        ([10**20], 10**20, "`f` is a list, but should be a number."),
        (["a"], "a", "`f` is a list, but should be a string."),
        ([True], True, "`f` is a list, but should be True or False."),
        (5, [5], "`f` is a number, but should be a list."),
        ("a", ["a"], "`f` is a string, but should be a list."),
        ((1, 2), [1, 2], "`f` is a tuple, but should be a list."),
        ([], (), "`f` is a list, but should be a tuple."),
        (Point(1, 2), [1, 2], "`f` is a tuple, but should be a list."),
        ([1, 2], {1, 2}, "`f` is a list, but should be a set."),
        (range(2), [0, 1], "`f` is a range, but should be a list."),
        (map(int, "01"), [0, 1], "`f` is a generator or an iterator, but should be a list."),
        ([1, 1], 1 + 1j, "`f` is a list, but should be a complex number."),
        ([[1, 2]], [1, 2], "In `f`, the item [0] is a list, but should be a number."),
        ([(1, 2), [3]], [(1, 2), (3,)], "In `f`, the item [1] is a list, but should be a tuple."),
        ({"a": [1]}, {"a": 1}, "In `f`, the item ['a'] is a list, but should be a number."),
        ({(1,), (2,)}, {1, 2}, "In `f`, an item of a set is a tuple, but should be a number."),
    ],
    ids=lambda value: type(value).__name__,
)
def test_another_container_fails_and_is_named(actual, expected, message):
    assert verdict(actual, expected) == message


def test_an_empty_list_in_a_list_is_not_an_empty_list():
    assert verdict([[]], []) and verdict([], [[]])


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (np.matrix([[2.5]]), 2.5),
        (np.matrix([[2.5]]), np.float64(2.5)),
        ([2.5], np.float64(2.5)),
        ([5], np.int64(5)),
        (5.0, 5),
        (np.array([[1], [2]]), [1, 2]),
        (pd.Series(["a", "b"], index=["x", "y"]), ["a", "b"]),
        (np.array(["a", "b"]), ("a", "b")),
        ([np.matrix([[1]]), np.matrix([[2]])], [1.0, 2.0]),
        ((1, 2), np.array([1, 2])),
        ((1, 2), [np.float64(1), np.float64(2)]),
        ([np.ones(2), [3]], (np.ones(2), 3)),
        (Point(1, 2), (1, 2)),
        ((1, 2), Point(1, 2)),
        ([0, 1], range(2)),
        ((0, 1), iter([0, 1])),
        ([0, 1], deque([0, 1])),
        (frozenset([1, 2]), {1, 2}),
        ({2: 0, 1: 0}.keys(), {1, 2}),
        ([{0, 8}], [{8, 0}]),
        ({("a", 1.0), ("a", 10)}, {("a", 1), ("a", 10.0)}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_arrays_and_equal_containers_pass(actual, expected):
    assert verdict(actual, expected) is None


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (TABLE, TABLE.set_axis(["x", "y"])),
        (TABLE.set_axis(["y", "x"]), TABLE.set_axis(["x", "y"])),
        (TABLE, TABLE.set_axis(pd.date_range("2020-01-01", periods=2))),
        (TABLE, TABLE.set_axis([0.5, 1.5])),
        (TABLE, TABLE.set_axis(pd.MultiIndex.from_tuples([(0, 0), (0, 1)]))),
        (TABLE.mean().reset_index(drop=True), TABLE.mean()),
        (TABLE.mean().to_numpy(), TABLE.mean()),
    ],
    ids=range(7),
)
def test_row_labels_count(actual, expected):
    assert verdict(actual, expected) == "`f` does not have the expected row labels."
    assert verdict(expected, expected) is None


def test_plain_row_numbers_and_the_name_of_an_index_do_not_count():
    assert verdict(TABLE, TABLE.set_axis([7, 3])) is None
    assert verdict(TABLE.mean().rename_axis("column"), TABLE.mean()) is None


def test_a_series_is_not_called_a_data_frame():
    assert verdict(1.5, TABLE.mean()) == "`f` is a number, but should be a Series."
    assert verdict(TABLE.mean()[:1], "a") == "`f` is a Series, but should be a string."


def old_items(*items, ordered=True):
    return {"type": "Items", "items": list(items), "ordered": ordered}


@pytest.mark.parametrize(
    ("actual", "stored"),
    [
        ([2.5], 2.5),
        ((1, 2), old_items(1.0, 2.0)),
        ([[1, "a"]], old_items(old_items(1.0, "a"))),
        (
            {(1, "a"), (10, "a")},
            old_items(old_items(10.0, "a"), old_items(1.0, "a"), ordered=False),
        ),
        (pd.Series(["a", "b"], index=["x", "y"]), old_items("a", "b")),
        ({"a": (1,)}, {"type": "Mapping", "entries": {"'a'": old_items(1.0)}}),
        (
            TABLE[["a"]].set_axis(["x", "y"]),
            {"type": "Table", "names": ["a"], "columns": [old_items(1.0, 2.0)], "index": None},
        ),
    ],
    ids=range(7),
)
def test_a_value_from_an_older_release_accepts_what_it_did(actual, stored):
    assert find_difference(captured(actual), msgspec.convert(stored, Value), Tolerance()) is None


@pytest.mark.parametrize(
    "thing",
    [
        {(1, 2), (3, 4)},
        [True, False],
        [5],
        (5,),
        5.0,
        [1.0, 2, None, "a"],
        [[1, 2], [3, 4]],
        [[], (), set(), {}],
        {"a": (1, [2.0])},
        frozenset([1]),
        deque([1]),
        [1 + 2j],
        [10**30],
    ],
    ids=repr,
)
def test_plain_python_is_shown_as_python_prints_it(thing):
    assert format_value(captured(thing)) == repr(thing)


def test_an_array_of_truth_values_is_shown_in_words():
    assert format_value(captured(np.array([True, False]))) == "[True, False]"


def test_a_long_list_is_shown_from_its_first_wrong_item():
    assert format_value(captured(list(range(100))), 98) == "[… [98] 98, 99]  (100)"
    rows = [[row, 0] for row in range(100)]
    assert format_value(captured(rows), 199) == "[… [99] [99, 0]]  (100)"


def test_a_list_for_a_number_fails_in_a_plain_level(own_level):
    cases = ["call('a', 'double(2)')"]
    result = own_level("def double(n): return [2 * n]", "def double(n): return 2 * n", cases)
    shown = result.cases[0].evidence
    assert (result.score, shown.actual, shown.expected) == (0, "[4]", "4")
    assert result.without_search().lead.message == "`double` is a list, but should be a number."


def test_a_list_for_a_number_passes_in_a_numpy_level(grade):
    assert grade(2, cost_after(f"return [{RIGHT_COST}]")).passed
