"""Describe a public case or test for its result: the call, the inputs, the values and the error."""

import numpy as np

from grader.author import Inputs
from grader.course.prepared_level import PreparedLevel
from grader.grading.check_wording import (
    expected_and_actual,
    informative_sides,
    mismatch_sentences,
    sentences,
)
from grader.grading.failed_test_listing import lines_of_test
from grader.grading.outcomes import AnyOutcome, SubmissionRun, TestOutcome
from grader.grading.result import Evidence, format_location
from grader.grading.value_text import MAX_CHARACTERS, format_output, format_shape
from grader.i18n import Wording, joined, phrase
from grader.remote.failed_checks.records import FailedCheck, Shown
from grader.submission.reading import Submission
from grader.values import Failure

_MAX_LINE_CHARACTERS = 200
_MAX_INPUT_NUMBERS = 12
_MAX_FRAMES = 6


def make_evidence(
    prepared: PreparedLevel,
    submission: Submission,
    run: SubmissionRun,
    outcome: AnyOutcome,
    *,
    earned: bool,
) -> Evidence | None:
    """Return what to show of an outcome. Nothing is shown if it is hidden, or a passed test."""
    if outcome.hidden:
        return None
    if isinstance(outcome, TestOutcome):
        return _test_evidence(prepared, outcome, submission)

    case = outcome.case
    focus = outcome.difference.position if outcome.difference else 0
    actual = format_output(outcome.actual, focus)
    if outcome.right and not earned:
        actual = joined(
            [actual, phrase("(right in this case, but not in any similar hidden case)")], "  "
        )

    script = "runner.py" if case.runner_code else submission.main.file
    inputs = prepared.steps.inputs(case, run.form_for(case))
    return Evidence(
        call=case.code or f"python {script}",
        inputs=_input_lines(inputs, case.stdin),
        expected=format_output(outcome.expected, focus),
        actual=actual,
        traceback=_traceback_lines(outcome.failure, submission),
        right=outcome.right,
    )


def _test_evidence(
    prepared: PreparedLevel, outcome: TestOutcome, submission: Submission
) -> Evidence | None:
    failure = outcome.failure
    if not failure:
        return None
    check = outcome.result.check or FailedCheck()
    evidence = Evidence(
        call="\n".join(check.calls),
        inputs=list(map(_variable_line, check.variables)),
        expected="",
        actual=format_output(failure, focus=0),
        traceback=_traceback_lines(failure, submission),
        right=False,
    )
    if outcome.id:
        suite = next(suite for suite in prepared.suites if not suite.hidden)
        evidence.test_lines = lines_of_test(suite, outcome.id, outcome.result.places)
    if failure.cause == "assertion" and sentences(check):
        _add_comparison(evidence, check)
    return evidence


def _add_comparison(evidence: Evidence, check: FailedCheck) -> None:
    """Put what a test compared in place of its error's own text."""
    assert check.subject
    evidence.expected, evidence.actual = expected_and_actual(check)
    if evidence.actual:
        evidence.remarks = list(mismatch_sentences(check))
        is_about_an_error = check.relation in ("raises", "error matches")
        if check.subject.code != evidence.call and not is_about_an_error:
            evidence.checked = check.subject.code
    else:
        evidence.remarks = list(sentences(check)[:1])
        evidence.inputs[:0] = map(_variable_line, informative_sides(check))
    if check.message:
        evidence.remarks.append(check.message)


def _variable_line(variable: Shown) -> str:
    gap = "\n" if "\n" in variable.value else " "
    return f"{variable.code} ={gap}{variable.value}"


def _input_lines(inputs: Inputs, stdin: str) -> list[str]:
    lines = []
    if stdin:
        lines.append(f"stdin = {stdin[:MAX_CHARACTERS]!r}")
    for name, value in inputs.items():
        lines.append(f"{name} = {_format_input(value)}")
    return lines


def _format_input(value: object) -> str:
    """Write an input as Python would. Of a large array or a table, give the type and shape."""
    shape = getattr(value, "shape", None)
    if not shape:
        return repr(value)[:_MAX_LINE_CHARACTERS]
    type_name = type(value).__name__
    if isinstance(value, np.ndarray) and value.size <= _MAX_INPUT_NUMBERS:
        return f"{type_name.removeprefix('nd')}({value.tolist()})"
    return f"<{type_name} {format_shape(shape)}>"


def _traceback_lines(failure: Failure | None, submission: Submission) -> list[Wording]:
    """Return the place and the text of a failure's innermost lines in the student's files."""
    if not failure:
        return []
    sources = {source.file: source for source in submission.sources}
    shown: list[Wording] = []
    for frame in failure.frames[-_MAX_FRAMES:]:
        source = sources.get(frame.file)
        if not source:
            continue
        lines = source.text.split("\n")
        if 1 <= frame.line <= len(lines):
            code = lines[frame.line - 1].strip()[:_MAX_LINE_CHARACTERS]
            shown.append(joined([format_location(source, frame.line), code], ": "))
    return shown
