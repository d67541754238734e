"""Find a container of the wrong type, where the reference returns plain Python.

Shape is forgiven in arrays, because NumPy has many forms for the same numbers. In plain Python,
`[5]` is not `5`, and a tuple is not a list.
"""

from typing import NamedTuple

from grader.values import Items, Mapping, PlainFloat, Value, Whole, numbers

_SINGLE_VALUES = (bool, int, float, str, PlainFloat, Whole)
# What may stand for each container. For one that is not listed, such as a generator, any may.
_ACCEPTED = {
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
    return _search(actual, expected, "") if _is_plain(expected) else None


def sort_key(value: Value) -> tuple[str, list[float], str]:
    """Return a key that puts the items of two equal sets in the same order."""
    if isinstance(value, Items):
        keys = [sort_key(item) for item in value.items]
        if not value.ordered:
            keys.sort()
        words = "\0".join(key[0] for key in keys if key[0])
        return words, [number for key in keys for number in key[1]], repr([k[2] for k in keys])
    block = numbers(value)
    if block is None:
        return repr(value), [], ""
    return "", block.ravel().tolist(), value.digits if isinstance(value, Whole) else ""


def _is_plain(value: Value) -> bool:
    """Whether a whole output is known to hold nothing from NumPy or a library like it."""
    if isinstance(value, Items | Mapping):
        return value.plain
    return isinstance(value, _SINGLE_VALUES) and not isinstance(value, float)


def _search(actual: Value, expected: Value, path: str | None) -> WrongContainer | None:
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        keys = [key for key in expected.entries if key in actual.entries]
        pairs = [(key, actual.entries[key], expected.entries[key]) for key in keys]
    elif _has_another_type(actual, expected):
        return WrongContainer(path, actual, expected)
    elif isinstance(actual, Items) and isinstance(expected, Items) and actual.kind != "array":
        given = actual.items
        wanted = expected.items
        both = given + wanted
        if len(both) == 1 and isinstance(both[0], Items):  # As arrays, `[]` and `[[]]` are alike.
            return WrongContainer(path, actual, expected)
        if not expected.ordered:
            given = sorted(given, key=sort_key)
            wanted = sorted(wanted, key=sort_key)
            path = None
        pairs = list(zip(map(str, range(len(wanted))), given, wanted, strict=False))
    else:
        return None
    for key, given_part, wanted_part in pairs:
        found = _search(given_part, wanted_part, None if path is None else f"{path}[{key}]")
        if found:
            return found
    return None


def _has_another_type(actual: Value, expected: Value) -> bool:
    if isinstance(actual, _SINGLE_VALUES):
        return isinstance(expected, Items)
    if not isinstance(actual, Items) or actual.kind == "array":
        return False
    if not isinstance(expected, Items):
        return True
    return expected.kind in _ACCEPTED and actual.kind not in _ACCEPTED[expected.kind]
