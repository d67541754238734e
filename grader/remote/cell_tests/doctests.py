"""Run one example of a doctest, and compare what it shows."""

import io
import re
import traceback
from contextlib import redirect_stdout
from doctest import IGNORE_EXCEPTION_DETAIL, SKIP, Example, OutputChecker
from typing import Any

from grader.remote.assertion_messages import WrongOutput

# From version 2, NumPy shows `np.True_` and `np.float64(0.5)`, where it used to show `True`.
_NUMPY_SCALAR = re.compile(r"\bnp\.(?:(True|False)_|(?:u?int|float|str_)\d*\(([^()]*)\))")
_MODULE_OF_ERROR = re.compile(r"^(?:\w+\.)+(?=\w+)")


def shown_by(example: Example, scope: dict[str, Any], file: str, line: int) -> str:
    """Run an example, and return what it shows. An error that it expects is shown by its name."""
    code = compile("\n" * (line - 1) + example.source, file, "single", dont_inherit=True)
    output = io.StringIO()
    try:
        with redirect_stdout(output):
            exec(code, scope)
    except Exception as error:
        if example.exc_msg is None:
            raise
        return _MODULE_OF_ERROR.sub("", traceback.format_exception_only(error)[-1])
    text = output.getvalue()
    return text + "\n" if text and not text.endswith("\n") else text


def require_shown(example: Example, shown: str) -> None:
    """Raise `WrongOutput` unless an example has shown what it should."""
    wanted = example.want
    flags = sum(flag for flag, is_on in example.options.items() if is_on)
    if example.exc_msg is not None:
        wanted = _MODULE_OF_ERROR.sub("", example.exc_msg)
        if ":" not in wanted or flags & IGNORE_EXCEPTION_DETAIL:
            wanted = wanted.partition(":")[0].strip() + "\n"
            shown = shown.partition(":")[0].strip() + "\n"

    if not is_same_output(wanted, shown, flags):
        source = example.source.strip().replace("\n", " ⏎ ")
        error = WrongOutput(f">>> {source}\nexpected: {_brief(wanted)}\nactual: {_brief(shown)}")
        error.source = example.source.strip()
        error.wanted = plain_scalars(wanted).rstrip("\n")
        error.shown = plain_scalars(shown).rstrip("\n")
        raise error


def is_same_output(wanted: str, shown: str, flags: int = 0) -> bool:
    """Compare two outputs as doctest does, whichever version of NumPy made them."""
    return OutputChecker().check_output(plain_scalars(wanted), plain_scalars(shown), flags)


def plain_scalars(output: str) -> str:
    """Return an output with NumPy's numbers written as Python's."""
    return _NUMPY_SCALAR.sub(lambda match: match[1] or match[2], output)


def is_skipped(example: Example) -> bool:
    """Return whether an example's own comment says not to run it."""
    return example.options.get(SKIP, False)


def _brief(output: str) -> str:
    return output.rstrip("\n").replace("\n", " ⏎ ") or "–"
