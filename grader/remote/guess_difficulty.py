"""Estimate how hard a right output is to guess, in bits: n bits is one chance in 2**n."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence

from grader.values import Figure, Items, Mapping, Printout, Table, Value, Whole, as_numbers

# One in a million is 20 bits. The rest is a margin, since these are estimates.
ENOUGH_BITS = 24
# How many outputs to draw first.
FIRST_SAMPLE_SIZE = 8
# How many outputs to draw if some of the first ones are the same.
FULL_SAMPLE_SIZE = 64
_MAX_BITS_IN_A_TEXT = 8
_BITS_IN_A_ROUND_NUMBER = 2
# A few outputs that all differ are evidence of no more than this.
_MAX_BITS_SHOWN_BY_DIFFERING = 4
# Only this many of a container's items are counted.
_MAX_PARTS = 100


def bits_in_value(value: Value, *, is_loose: bool = False) -> float:
    """Estimate the bits from one value alone. The result is at least 1.

    `is_loose` says that only the first digits of a number are compared.
    """
    array = as_numbers(value)
    if isinstance(value, Whole | Figure):
        return ENOUGH_BITS
    if isinstance(value, str | Printout):
        text = value.text if isinstance(value, Printout) else value
        return max(1, min(len(text), _MAX_BITS_IN_A_TEXT))
    if array is not None:
        first_numbers = array.ravel()[:_MAX_PARTS].tolist()
        return max(1, sum(_number_bits(number, is_loose=is_loose) for number in first_numbers))

    if isinstance(value, Mapping):
        parts = list(value.entries.values())
    elif isinstance(value, Items):
        parts = value.items
    elif isinstance(value, Table):
        parts = value.columns
    else:
        return 1
    return max(1, sum(bits_in_value(part, is_loose=is_loose) for part in parts[:_MAX_PARTS]))


def _number_bits(number: float, *, is_loose: bool) -> float:
    if not math.isfinite(number):
        return 1
    if number.is_integer():
        return max(1, math.log2(1 + abs(number)) / 2)
    is_round = is_loose or float(f"{number:.8g}") == number
    return _BITS_IN_A_ROUND_NUMBER if is_round else ENOUGH_BITS


def bits_from_sample(sample: Sequence[Hashable], smallest_bits: float) -> float:
    """Estimate the bits in one output from a sample of right outputs.

    `smallest_bits` is the smallest `bits_in_value` of any output in the sample.
    """
    highest_count = max(Counter(sample).values())
    if highest_count == 1:
        if smallest_bits >= ENOUGH_BITS:
            return smallest_bits
        return min(smallest_bits, _MAX_BITS_SHOWN_BY_DIFFERING)
    if highest_count == len(sample):
        return 1  # Asking again can only catch an answer that chooses at random.

    # The most common output may be a little more common than the sample shows.
    share = (highest_count + 1) / (len(sample) + 1)
    return min(smallest_bits, -math.log2(share))
