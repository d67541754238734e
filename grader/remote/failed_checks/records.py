"""What a failed test checked, as data with no language. The grader puts it into words.

The student's code can forge these records under plain pytest, so each field has a limit.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MAX_CHARACTERS = 1000
MAX_CALLS = 3
MAX_VARIABLES = 8
Text = Annotated[str, Meta(max_length=MAX_CHARACTERS)]

# What the test wants its subject to be. Those of the last two lines have no other value.
Relation = Literal[
    "==", "!=", "<", "<=", ">", ">=", "close", "not close", "is", "is not", "in", "not in",
    "contains", "lacks", "same items", "instance", "matches", "shows", "raises", "error matches",
    "true", "false", "all", "any",
    "unknown",
]  # fmt: skip


class Shown(Struct, frozen=True):
    """An expression of a test, and its value as text. The value is empty if it is not known."""

    code: Text
    value: Text = ""


class Mismatch(Struct, frozen=True):
    """How two values differ. `place` is an index such as `[2]['a']`, or the number of a line."""

    kind: Literal["type", "length", "shape", "item", "largest", "line", "lines", "missing", "extra"]
    place: Text = ""
    actual: Text = ""
    expected: Text = ""


class FailedCheck(Struct):
    """The check at which a test failed: it wants `subject` to be in a `relation` to `other`."""

    relation: Relation = "unknown"
    subject: Shown | None = None
    other: Shown | None = None
    # Whether `other` is surely the test's own value, and not one from the student's code.
    other_is_expected: bool = False
    mismatch: Mismatch | None = None
    # The author's own message.
    message: Text = ""
    # The test's calls of the student's code, as the test writes them.
    calls: Annotated[list[Text], Meta(max_length=MAX_CALLS)] = []
    # The values in the check and in those calls, as they were when the test stopped.
    variables: Annotated[list[Shown], Meta(max_length=MAX_VARIABLES)] = []
