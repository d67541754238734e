"""Find the loop that made a student's code run out of time."""

import re
from collections.abc import Iterable, Sequence

from grader.diagnosis.code_facts import definitions_used_by, endless_loop_line
from grader.diagnosis.line_finder import LineFinder
from grader.diagnosis.typed_input import INPUT_CALL, ONLY_GIVEN_INPUT
from grader.grading.result import Finding
from grader.i18n import phrase
from grader.values import Failure


def with_cause_of_timeout(
    finding: Finding, failure: Failure, line_finder: LineFinder, entry_points: Sequence[str | None]
) -> Finding:
    """Add to a timeout's finding the loop that has no way out, or that waits for typing.

    `entry_points` are the functions and classes that were run, with None for the top level.
    """
    if failure.cause != "timeout":
        return finding
    definitions = definitions_used_by(line_finder.outline, filter(None, entry_points))
    line = endless_loop_line(line_finder.outline, definitions)
    if line in line_finder.own_lines:
        endless = phrase("This loop has no `break` or `return`, and its condition is always true.")
        finding = finding.followed_by(endless).at(line)

    places = [*definitions, None] if None in entry_points else definitions
    if any(_reads_input_in_a_loop(line_finder.own_lines_in(place).values()) for place in places):
        return finding.followed_by(ONLY_GIVEN_INPUT)
    return finding


def _reads_input_in_a_loop(lines: Iterable[str]) -> bool:
    """Return whether a `while` loop in these lines calls `input()`."""
    loop_indent = None
    for code in lines:
        indent = len(code) - len(code.lstrip())
        if loop_indent is not None and indent <= loop_indent:
            loop_indent = None
        if loop_indent is None and re.match(r"while\b", code.lstrip()):
            loop_indent = indent
        if loop_indent is not None and re.search(INPUT_CALL, code):
            return True
    return False
