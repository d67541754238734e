"""Estimate how hard a right output is to guess, in bits: n bits is one chance in 2**n."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence

from grader.values import Figure, Items, Mapping, Printout, Table, Value, Whole, numbers

# One in a million is 20 bits. The rest is a margin, since these are estimates.
ENOUGH_BITS = 24
# How many values to draw first; and how many if some of those are the same.
FIRST_SAMPLE, FULL_SAMPLE = 8, 64
_MOST_IN_A_TEXT = 8
_MOST_IN_A_ROUND_NUMBER = 2
# A few values that all differ show no more than this.
_MOST_SHOWN_BY_DIFFERING = 4
_PARTS_COUNTED = 100


def size_in_bits(value: Value, is_loose: bool = False) -> float:
    """Judge by the value alone. `is_loose`: only a number's first digits are compared."""
    block = numbers(value)
    if isinstance(value, Whole | Figure):
        return ENOUGH_BITS
    if isinstance(value, str | Printout):
        text = value.text if isinstance(value, Printout) else value
        return max(1, min(len(text), _MOST_IN_A_TEXT))
    if block is not None:
        first = block.ravel()[:_PARTS_COUNTED].tolist()
        return max(1, sum(_number_bits(number, is_loose) for number in first))
    if isinstance(value, Mapping):
        parts = list(value.entries.values())
    elif isinstance(value, Items | Table):
        parts = value.items if isinstance(value, Items) else value.columns
    else:
        return 1
    return max(1, sum(size_in_bits(part, is_loose) for part in parts[:_PARTS_COUNTED]))


def _number_bits(number: float, is_loose: bool) -> float:
    if not math.isfinite(number):
        return 1
    if number.is_integer():
        return max(1, math.log2(1 + abs(number)) / 2)
    is_round = is_loose or float(f"{number:.8g}") == number
    return _MOST_IN_A_ROUND_NUMBER if is_round else ENOUGH_BITS


def bits_of_each(sample: Sequence[Hashable], least_size: float) -> float:
    """Judge by a sample of right outputs, of which the smallest has `least_size` bits."""
    commonest = max(Counter(sample).values())
    if commonest == 1:
        return (
            least_size if least_size >= ENOUGH_BITS else min(least_size, _MOST_SHOWN_BY_DIFFERING)
        )
    if commonest == len(sample):  # Asking again can only catch an answer that tosses a coin.
        return 1
    # The commonest output may be a little more common than the sample shows.
    share = (commonest + 1) / (len(sample) + 1)
    return min(least_size, -math.log2(share))
