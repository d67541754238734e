"""Describe an error that a test raised itself, and that did not come from the student's code."""

import re
from contextlib import suppress

from grader.runtime.failures import replace_surrogates
from grader.values import Failure

_MAX_MESSAGE_LENGTH = 2000
# The message of one of these is clear without the name of its type. pytest raises `Failed`.
_ASSERTION_TYPES = ("AssertionError", "Failed", "PartialCredit", "WrongOutput")
_ADVICE_FOR_PYTEST_USERS = re.compile(r"(?m)^ *Use -v+ to .*$|, use -vv to show")


class WrongOutput(AssertionError):
    """An example of a doctest did not show what it should."""

    source: str
    wanted: str
    shown: str
    # Where the example is. It has run to its end, so no frame of the traceback is there.
    file = ""
    line = 0


def failure_from_test_error(error: BaseException) -> Failure:
    """Return the failure for a test's own error, with no memory addresses in its text."""
    if isinstance(error, MemoryError):
        return Failure("memory")

    text = ""
    # Making the text may call the student's code, which may be gone. The type is still reported.
    with suppress(BaseException):
        text = re.sub(" at 0x[0-9a-f]+", "", str(error)[:_MAX_MESSAGE_LENGTH])
    text = _ADVICE_FOR_PYTEST_USERS.sub("", text).strip()

    type_name = type(error).__name__
    if not text or type_name not in _ASSERTION_TYPES:
        text = f"{type_name}: {text}".removesuffix(": ")
    return Failure("assertion", replace_surrogates(text))
