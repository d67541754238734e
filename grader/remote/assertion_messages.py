"""Word an error that a test raised itself, and not the student's code."""

import re
from contextlib import suppress

from grader.runtime.failures import printable
from grader.values import Failure

_MAX_MESSAGE = 2000


def as_failure(error: BaseException) -> Failure:
    if isinstance(error, MemoryError):
        return Failure("memory")
    text = ""
    with suppress(BaseException):  # Its text may need the student's code, which may be gone.
        text = re.sub(" at 0x[0-9a-f]+", "", str(error)[:_MAX_MESSAGE]).strip()
    if not text or type(error).__name__ not in ("AssertionError", "Failed"):
        text = f"{type(error).__name__}: {text}".removesuffix(": ")
    return Failure("assertion", printable(text))
