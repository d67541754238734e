"""Explain code that waits for a person: at an `input()`, or in the debugger."""

import re

from grader.diagnosis.line_finder import LineFinder, strip_comment
from grader.grading.result import Finding
from grader.i18n import Phrase, phrase
from grader.runtime.failures import AT_BREAKPOINT, INPUT_RAN_OUT, NO_INPUT
from grader.values import Failure

INPUT_CALL = r"(?<![\w.])input\s*\("
_BREAKPOINT_CALL = r"\b(breakpoint|set_trace)\s*\("
_MESSAGES = {
    NO_INPUT: phrase(
        "Nobody can type during grading, so this `input()` has nothing to read. Use the values "
        "that the task gives you."
    ),
    INPUT_RAN_OUT: phrase(
        "Nobody can type during grading, and every line of the input has already been read. "
        "Look for one `input()` too many, here or earlier."
    ),
    AT_BREAKPOINT: phrase(
        "The code stopped at a breakpoint, and nobody can use the debugger during grading. "
        "Take the breakpoint out."
    ),
}
ONLY_GIVEN_INPUT = phrase(
    "Nobody can type during grading: `input()` reads only the input that the level gives, if any."
)


def explain_waiting(failure: Failure) -> Finding | None:
    """Return a finding, with no line, if the code failed because it waited for a person."""
    message = _MESSAGES.get(failure.detail) if failure.cause == "exception" else None
    return Finding(id="exception", phrase=message) if message else None


def advice_on_input(detail: str, raising_code: str) -> Phrase | None:
    """Return a hint if a line could not use the text that its `input()` read."""
    if detail.startswith("ValueError") and re.search(INPUT_CALL, strip_comment(raising_code)):
        return ONLY_GIVEN_INPUT
    return None


def line_at_fault(failure: Failure, line_finder: LineFinder) -> int | None:
    """Return a failure's line. The debugger stops after its breakpoint, so that is looked for."""
    line = line_finder.failure_line(failure)
    if failure.detail != AT_BREAKPOINT or not failure.frames:
        return line
    if failure.frames[-1].file != line_finder.source.file:
        return line

    own_lines = line_finder.own_lines
    breakpoints = [one for one in own_lines if re.search(_BREAKPOINT_CALL, own_lines[one])]
    stopped_at = failure.frames[-1].line
    return max((one for one in breakpoints if one <= stopped_at), default=None)
