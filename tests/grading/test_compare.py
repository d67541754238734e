"""Which values count as equal."""

import numpy as np
import pandas as pd
import pytest

from grader.compare import Tolerance, find_difference
from grader.runtime.capture_values import ValueCapture
from grader.values import Printout

NAN, INF = float("nan"), float("inf")
TABLE = pd.DataFrame({"a": [1, 2], "b": ["x", None]})


def differs(actual, expected, **tolerance):
    return find_difference(
        ValueCapture().convert(actual), ValueCapture().convert(expected), Tolerance(**tolerance)
    )


def same(actual, expected, **tolerance):
    return differs(actual, expected, **tolerance) is None


def first_different_line(actual, expected):
    found = find_difference(Printout(actual), Printout(expected), Tolerance())
    return found and found.position


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (100 + 9e-11, 100),
        (1e9 + 9e-4, 1e9),
        (np.matrix([[2.0]]), 2),
        ([np.matrix([[1]]), np.matrix([[2]])], np.array([1, 2])),
        (pd.Series([1, 2]), [[1], [2]]),
        (pd.DataFrame([[1, 2], [3, 4], [5, 6]]), [[1, 2], [3, 4], [5, 6]]),
        ([NAN, INF], [NAN, INF]),
        (["a", 1 + 1e-11], ["a", 1]),
        ({"b": 2, "a": np.array([1])}, {"a": 1, "b": 2}),
        ({np.int64(1): 2}, {1: 2}),
        (np.array([3, 1, 2]), {1, 2, 3}),
        (TABLE.set_axis([7, 8]), TABLE),
        (10**400, 10**400),
        (2**50, 2.0**50),
        (np.array([2.0**80]), 2**80),
        (pd.cut([1, 5], [0, 2, 9]), pd.cut([2, 6], [0, 2, 9])),
    ],
    ids=str,
)
def test_values_that_mean_the_same_are_equal(actual, expected):
    assert same(actual, expected)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (100 + 1.1e-10, 100),
        (1e9 + 1.1e-3, 1e9),
        (NAN, 1),
        (INF, 1e308),
        (1, NAN),
        (1, INF),
        (-INF, INF),
        ("1", 1),
        (None, 0),
        (1 + 1j, 1),
        ([1, 1, 1], 1),
        (1, [1, 1]),
        ([], 0),
        (np.arange(6).reshape(3, 2), np.arange(6).reshape(2, 3)),
        (np.arange(6), np.arange(6).reshape(2, 3)),
        ({1, 2}, [1, 2]),
        ({"a": 1, "b": 2}, {"a": 1}),
        (TABLE[["b", "a"]], TABLE),
        (TABLE.values, TABLE),
        (10**400 + 1, 10**400),
        (float(5**30), 5**30),
        (np.array([1.0, 5**20 + 1]), [1, 5**20]),
        (np.array([[5.0**20 + 1]]), 5**20),
        ([1, 2**50 - 1], [1, 2**50]),
        (TABLE.groupby(TABLE.a + 1).a.sum(), TABLE.groupby(TABLE.a).a.sum()),
    ],
    ids=str,
)
def test_values_that_differ_are_not_equal(actual, expected):
    assert not same(actual, expected)


def test_a_looser_bound_is_a_share_of_the_largest_number():
    assert same([1e5, 1.0009], [1e5, 1], rtol=1e-8)
    assert not same([1e5, 1.0011], [1e5, 1], rtol=1e-8)


@pytest.mark.parametrize(
    ("actual", "line"),
    [
        ("mean: 2.50\nn 3\n\n", None),
        ("mean:2.5 \nn  3.0", None),
        ("mean: 2.51\nn 3", 0),
        ("mean: 2.5", 1),
        ("mean: 2.5\nN 3", 1),
    ],
)
def test_printed_numbers_are_compared_as_numbers(actual, line):
    assert first_different_line(actual, "mean: 2.5\nn 3\n") == line


@pytest.mark.parametrize(
    ("actual", "expected"), [("3:4", "03:04"), ("*", " *"), ("1" * 20 + "0", "1" * 21)]
)
def test_padding_indentation_and_long_digits_count(actual, expected):
    assert first_different_line(actual, expected) == 0


@pytest.mark.parametrize(
    ("actual", "expected", "found"),
    [
        ({1, 2, 3}, [1, 2, 3], ("type", 0, ())),
        ("1", 1, ("type", 0, ())),
        ([1, 2], [1, 2, 3], ("shape", 0, ())),
        ([[1, 2, 3], [4, 5, 6]], [[1, 4], [2, 5], [3, 6]], ("transposed", 0, ())),
        ([[1, 2], [0, 0]], [[1, 2], [3, 4]], ("number", 2, ())),
        (TABLE[["b", "a"]], TABLE, ("column-order", 0, ())),
        (TABLE.set_axis(["A", "B"], axis=1), TABLE, ("column-names", 0, ())),
        (TABLE[:1], TABLE, ("table-shape", 0, ())),
        (TABLE.assign(a=[1, 9]), TABLE, ("cell", 1, ("a",))),
    ],
    ids=range(9),
)
def test_it_says_what_differs(actual, expected, found):
    assert differs(actual, expected) == found


@pytest.mark.parametrize("wrap", [np.array, pd.Series, lambda v: np.array([v]).T, np.matrix])
def test_integers_in_arrays_compare_exactly(wrap):
    assert same(wrap([5**20, 1]), [5**20, 1]) and same([5**20, 1], wrap([5**20, 1]))
    assert same(wrap([5**20]), 5**20) and same(5**20, wrap([5**20]))
    assert not same(wrap([5**20 + 1, 1]), [5**20, 1]) and not same([5**20 + 1], wrap([5**20]))
    assert not same(wrap([5**20 + 1]), 5**20) and not same(wrap([5**20 + 1]), [5**20])


def test_keys_that_a_dictionary_takes_for_the_same_are_the_same():
    assert same({(np.int64(2), (np.float64(1), np.str_("a"))): 1}, {(2, (1, "a")): 1})
