"""Find a container of the wrong type, where the reference returns plain Python.

Shape is forgiven in arrays, because NumPy has many forms for the same numbers. In plain Python,
`[5]` is not `5`, and a tuple is not a list.
"""

from typing import NamedTuple

from grader.values import Items, Mapping, PlainFloat, Value, Whole, as_numbers

_SINGLE_VALUES = (bool, int, float, str, PlainFloat, Whole)
# The kinds of container that are accepted for each expected kind. For a kind that is not listed,
# such as a generator, any is accepted.
_ACCEPTED_KINDS = {
    "list": {"list"},
    "tuple": {"tuple"},
    "complex": {"complex"},
    "set": {"set", "frozenset", "view"},
    "frozenset": {"set", "frozenset", "view"},
}


class WrongContainer(NamedTuple):
    """A part of a value that has the wrong type, beside the part that was expected.

    `path` is the subscripts that lead there, such as `[0]['a']`. It is None inside a set.
    """

    path: str | None
    actual: Value
    expected: Value


def wrong_container(actual: Value, expected: Value) -> WrongContainer | None:
    """Return the first part of `actual` that is in the wrong container, if containers count."""
    if not _is_plain_python(expected):
        return None
    return _search(actual, expected, path="")


def sort_key(value: Value) -> tuple[str, list[float], str]:
    """Return a key that puts the items of two equal sets in the same order.

    The key holds the value's text, its numbers, and the exact digits of its large integers.
    """
    if isinstance(value, Items):
        keys = [sort_key(item) for item in value.items]
        if not value.ordered:
            keys.sort()
        texts = []
        all_numbers = []
        all_digits = []
        for text, item_numbers, digits in keys:
            if text:
                texts.append(text)
            all_numbers += item_numbers
            all_digits.append(digits)
        return "\0".join(texts), all_numbers, repr(all_digits)

    array = as_numbers(value)
    if array is None:
        return repr(value), [], ""
    digits = value.digits if isinstance(value, Whole) else ""
    return "", array.ravel().tolist(), digits


def _is_plain_python(value: Value) -> bool:
    """Return whether a whole output is known to hold nothing from NumPy or a library like it."""
    if isinstance(value, Items | Mapping):
        return value.plain
    return isinstance(value, _SINGLE_VALUES) and not isinstance(value, float)


def _search(actual: Value, expected: Value, path: str | None) -> WrongContainer | None:
    """Return the first wrong container at `path` or inside the value there."""
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        return _search_entries(actual, expected, path)
    if _has_another_type(actual, expected):
        return WrongContainer(path=path, actual=actual, expected=expected)
    if isinstance(actual, Items) and isinstance(expected, Items) and actual.kind != "array":
        return _search_items(actual, expected, path)
    return None


def _search_entries(actual: Mapping, expected: Mapping, path: str | None) -> WrongContainer | None:
    for key, expected_entry in expected.entries.items():
        if key in actual.entries:
            found = _search(actual.entries[key], expected_entry, _with_subscript(path, key))
            if found:
                return found
    return None


def _search_items(actual: Items, expected: Items, path: str | None) -> WrongContainer | None:
    actual_items = actual.items
    expected_items = expected.items
    both = actual_items + expected_items
    if len(both) == 1 and isinstance(both[0], Items):  # As arrays, `[]` and `[[]]` are alike.
        return WrongContainer(path=path, actual=actual, expected=expected)
    if not expected.ordered:
        actual_items = sorted(actual_items, key=sort_key)
        expected_items = sorted(expected_items, key=sort_key)
        path = None

    pairs = zip(actual_items, expected_items, strict=False)
    for index, (actual_item, expected_item) in enumerate(pairs):
        found = _search(actual_item, expected_item, _with_subscript(path, index))
        if found:
            return found
    return None


def _with_subscript(path: str | None, key: str | int) -> str | None:
    return None if path is None else f"{path}[{key}]"


def _has_another_type(actual: Value, expected: Value) -> bool:
    if isinstance(actual, _SINGLE_VALUES):
        return isinstance(expected, Items)
    if not isinstance(actual, Items) or actual.kind == "array":
        return False
    if not isinstance(expected, Items):
        return True
    return expected.kind in _ACCEPTED_KINDS and actual.kind not in _ACCEPTED_KINDS[expected.kind]
