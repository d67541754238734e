"""Recognise an object that answers a comparison without looking at what it is compared with."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

_LOW, _HIGH = -1234.5678, 8765.4321
# Each holds for no honest object.
_CLAIMS: dict[str, Callable[[Any], list[Any]]] = {
    "__eq__": lambda thing: [thing == _LOW, thing == _HIGH],
    "__ne__": lambda thing: [not _holds(thing != _LOW), not _holds(thing != _HIGH)],
    "__lt__": lambda thing: [thing < _LOW, thing > _HIGH],
    "__le__": lambda thing: [thing <= _LOW, thing >= _HIGH],
    "__sub__": lambda thing: [thing - _LOW == 0, thing - _HIGH == 0],
    "__contains__": lambda thing: [object() in thing, _LOW in thing],
}


def is_liar(thing: Any) -> bool:
    for method, claims in _CLAIMS.items():
        is_in_python = hasattr(getattr(type(thing), method, None), "__code__")
        with suppress(Exception):
            if is_in_python and all(map(_holds, claims(thing))):
                return True
    return False


def equals_everything(thing: Any) -> bool:
    """Whether it claims to equal two different numbers, and also an empty object of its class."""
    kind: Any = type(thing)
    with suppress(Exception):
        claims = [*_CLAIMS["__eq__"](thing), thing == kind.__new__(kind)]
        return hasattr(kind.__eq__, "__code__") and all(map(_holds, claims))
    return False


def _holds(claim: Any) -> bool:
    if isinstance(claim, np.ndarray):
        return bool(claim.size and claim.all())
    return bool(claim)
