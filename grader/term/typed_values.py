"""Check and convert the numbers of a policy, as they are typed in an option or in a form."""

from argparse import ArgumentTypeError
from collections.abc import Callable
from contextlib import suppress

from grader.i18n import _

_MINUTES_IN_A_WEEK = 7 * 24 * 60


def number_between(
    convert: Callable[[str], float], low: float, high: float
) -> Callable[[str], float]:
    """Return the type of a number from `low` to `high`. A per cent sign after it is ignored."""

    def number(typed: str) -> float:
        with suppress(ValueError):  # Text that is no number gets the same message.
            value = convert(typed.removesuffix("%"))
            if low <= value <= high:
                return value
        raise ArgumentTypeError(_("give a number from {low} to {high}", low=low, high=high))

    return number


percentage = number_between(float, 0, 100)
attempt_limit = number_between(int, 1, 500)
exam_minutes = number_between(float, 0.01, _MINUTES_IN_A_WEEK)
export_points = number_between(float, 0.01, 1_000_000)


def weight(typed: str) -> float:
    """Return a level's weight, from a text such as `2` or `50%`."""
    number = number_between(float, 0, 1000)(typed)
    return number / 100 if typed.endswith("%") else number
