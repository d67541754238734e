"""The definitions that the test process and the student's process must agree on."""

from typing import Any, NamedTuple

# The special methods that a proxy has only if its object has them. Each is sent as its index here.
SPECIAL_METHODS = [
    "call", "len", "iter", "next", "reversed", "contains", "getitem", "setitem", "delitem",
    "enter", "exit", "float", "int", "index", "complex", "abs", "neg", "pos", "invert", "round",
    "hash", "instancecheck", "subclasscheck",
]  # fmt: skip

# The classes that are sent by name, so that a test gets the real class and not a proxy.
PLAIN_TYPES = (bool, int, float, complex, str, bytes, list, tuple, dict, set, frozenset)

# The functions of `builtins`, `operator` and `dataclasses` that can be applied to a callback.
CALLBACK_BUILTINS = ["len", "iter", "next", "reversed", "bool", "str", "repr", "hash", "abs"]
CALLBACK_OPERATORS = [
    "contains", "getitem", "setitem", "delitem", "eq", "ne", "lt", "le", "gt", "ge",
    "add", "sub", "mul", "truediv", "neg",
]  # fmt: skip
CALLBACK_DATACLASS_FUNCTIONS = ["replace", "asdict", "astuple"]

# A seed that a test has set: the module's name, the name of its seeding function, and the seed.
Seed = tuple[str, str, Any]

# Files' contents, by name. None means that there is no such file. A folder's name ends with "/".
FileContents = dict[str, bytes | None]


class Preamble(NamedTuple):
    """The first part of a request: what the student's process must set up before the call."""

    begins_a_test: bool
    seeds: list[Seed]
    # The files that the call's arguments name.
    files: FileContents
    environment: dict[str, str]
    # The numbers of the mutable data that the two processes still share.
    shared_numbers: list[int]
    # Whether the test may have changed, or may still use, the data that it has stopped sharing.
    may_use_unshared_data: bool
    # Whether the test has no second run, under plain pytest.
    is_only_run: bool
