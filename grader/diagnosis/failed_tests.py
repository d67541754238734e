"""Explain the tests that failed. Of a hidden test, only the name is reported."""

import re

from grader.author import Limits
from grader.diagnosis.common_findings import (
    computes_nothing,
    empty_file,
    still_raises,
    unfilled_region,
    with_prefix,
)
from grader.diagnosis.line_finder import LineFinder
from grader.diagnosis.runtime_errors import explain_failure, naming_other_file
from grader.diagnosis.timeout_causes import with_cause_of_timeout
from grader.diagnosis.typed_input import line_at_fault
from grader.grading.check_wording import sentences
from grader.grading.outcomes import TestOutcome
from grader.grading.result import Finding
from grader.i18n import Phrase, phrase
from grader.remote.failed_checks.records import FailedCheck
from grader.submission.imports import files_run, imports_of
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source
from grader.submission.test_labels import label_comment, labels_in
from grader.values import Failure

_MAX_FINDINGS = 3
_MAX_ASSERTION_LINES = 4
_MAX_ASSERTION_CHARACTERS = 400
_MAX_NAME_CHARACTERS = 100
_MAX_DETAIL_CHARACTERS = 300


def explain_failed_tests(
    failed: list[TestOutcome],
    line_finder: LineFinder,
    stub: Outline,
    required_names: list[str],
    limits: Limits,
    *,
    has_work_in_other_files: bool,
) -> list[Finding]:
    """Return a few findings for the public tests that failed, or else one for a hidden test."""
    outline = line_finder.outline
    if not has_work_in_other_files:
        if not any(outline.compact_lines):
            return [empty_file()]
        if outline.is_untouched(stub) and stub.regions:
            return [_explain_untouched_stub(line_finder, stub)]

    public = [outcome for outcome in failed if not outcome.hidden]
    if not public:
        missing_name = _first_missing_name(line_finder, stub, required_names)
        return [_explain_hidden_test(failed[0], missing_name, limits)]

    # A skipped test is only reported if there is nothing else to report.
    not_skipped = [outcome for outcome in public if outcome.cause != "skipped"]
    findings: dict[tuple[str, object], Finding] = {}
    for outcome in not_skipped or public[:1]:
        finding = _explain_public_test(outcome, line_finder, limits)
        if outcome.failure:
            entry_points = [*stub.definitions, *required_names]
            finding = with_cause_of_timeout(finding, outcome.failure, line_finder, entry_points)
        # One error in another file is reached from several lines of this one.
        place: object = finding.line
        if finding.id == "exception" and outcome.failure and outcome.failure.frames:
            innermost = outcome.failure.frames[-1]
            place = (innermost.file, innermost.line)
        findings.setdefault((finding.id, place), finding)
    return list(findings.values())[:_MAX_FINDINGS]


def note_missing_labels(failed: list[TestOutcome], source: Source, stub: Outline) -> list[Finding]:
    """Return a note if the student has deleted the comment that says where a failed test runs."""
    own = {label for label, _position in labels_in(source.text)}
    names = {re.split(" - |, ", outcome.name)[0] for outcome in failed}
    lost = [label for label, _position in labels_in(stub.text) if label in names - own]
    if not lost:
        return []
    message = phrase(
        "The comment `{comment}` is missing, so that test may have run after your later code. "
        "Put the comment back below your answer.",
        comment=label_comment(lost[0]),
    )
    return [Finding(id="edited-outside", phrase=message, note=True)]


def _explain_untouched_stub(line_finder: LineFinder, stub: Outline) -> Finding:
    outline = line_finder.outline
    function = stub.enclosing_definition(stub.regions[0].first)
    if outline.regions:
        return unfilled_region(function).at(outline.regions[0].first)
    if function:
        return computes_nothing(function).at(line_finder.definition_line(function))
    return unfilled_region(function).at(outline.whole_span.first)


def _first_missing_name(
    line_finder: LineFinder, stub: Outline, required_names: list[str]
) -> str | None:
    """Return a required function or class of the stub that the file does not define, if any.

    A hidden failure's detail is never used, since the student's code could put an input in it.
    """
    source = line_finder.source
    has_star_import = any(imported.name == "*" for imported in imports_of(source))
    if has_star_import or any(files_run(source)):  # Another file may define the name.
        return None

    for name in required_names:
        if name in stub.definitions and not line_finder.outline.defines(name):
            return name
    return None


def _missing_function(name: str) -> Finding:
    message = phrase(
        "The tests use `{name}`, which your file does not define.",
        name=name[:_MAX_NAME_CHARACTERS],
    )
    return Finding(id="missing-function", phrase=message)


def _explain_hidden_test(outcome: TestOutcome, missing_name: str | None, limits: Limits) -> Finding:
    message = phrase("The hidden test “{name}” does not pass.", name=outcome.title)
    if outcome.failure and outcome.was_stopped:
        return with_prefix(message, _explain_error(outcome.failure, outcome.title, limits))
    if missing_name:
        return with_prefix(message, _missing_function(missing_name))
    return Finding(id="hidden-case", phrase=message)


def _explain_public_test(outcome: TestOutcome, line_finder: LineFinder, limits: Limits) -> Finding:
    failure = outcome.failure
    assert failure
    match failure.cause:
        case "assertion":
            return _explain_assertion(outcome, failure)
        case "skipped":
            message = phrase(
                "“{name}” was skipped or could not run, so it does not pass.", name=outcome.title
            )
            return Finding(id="test-failed", phrase=message)
        case "missing":
            return _missing_function(failure.detail)
        case "signature":
            message = phrase(
                "The call in “{name}” does not fit your parameters ({detail}).",
                name=outcome.title,
                detail=failure.detail[:_MAX_DETAIL_CHARACTERS],
            )
            return Finding(id="wrong-signature", phrase=message)

    unwritten = _unwritten_answer(failure, line_finder)
    if unwritten:
        return unwritten
    finding = _explain_error(failure, outcome.title, limits, line_finder.raising_code(failure))
    finding = naming_other_file(finding, failure, line_finder.source.file)
    return finding.at(line_at_fault(failure, line_finder))


def _unwritten_answer(failure: Failure, line_finder: LineFinder) -> Finding | None:
    """Report a region that has only its stub's `raise NotImplementedError()`."""
    outline = line_finder.outline
    if not failure.detail.startswith("NotImplementedError") or not failure.frames:
        return None
    frame = failure.frames[-1]
    regions = [one for one in outline.regions if one.contains(frame.line)]
    if frame.file != line_finder.source.file or not regions or outline.code_in(regions[0]):
        return None
    function = outline.enclosing_definition(frame.line)
    return (still_raises(function) if function else unfilled_region(None)).at(frame.line)


def _explain_assertion(outcome: TestOutcome, failure: Failure) -> Finding:
    """Say what a test expected, or else give the start of its error's own text."""
    heading = phrase("The test “{name}” failed.", name=outcome.title)
    finding = Finding(id="test-failed", phrase=heading)
    check = outcome.result.check or FailedCheck()
    said = sentences(check)
    if said:
        finding = finding.followed_by(*said)
        own_text = check.message
    else:
        finding = finding.followed_by(*_results_that_are_none(check))
        own_text = failure.detail

    summary = "\n".join(own_text.split("\n")[:_MAX_ASSERTION_LINES])[:_MAX_ASSERTION_CHARACTERS]
    if summary != own_text:
        summary += "…"
    if not said and re.match(r"\w+(Error|Exception)\b", summary):
        stopped = phrase("It stopped with this error: {error}", error=summary)
        return finding.followed_by(stopped, gap="\n")
    return finding.followed_by(summary, gap="\n") if summary else finding


def _results_that_are_none(check: FailedCheck) -> list[Phrase]:
    """Name a call that gave None, which is the usual cause of an error in a test's own code."""
    for variable in check.variables:
        is_short = len(variable.code) <= _MAX_NAME_CHARACTERS
        if variable.value == "None" and variable.code in check.calls and is_short:
            return [phrase("`{call}` returned `None`.", call=variable.code)]
    return []


def _explain_error(
    failure: Failure, test_name: str, limits: Limits, raising_code: str = ""
) -> Finding:
    """Explain an exception, or a limit that was exceeded."""
    # A timeout has a number as its detail if the limit was the test's own.
    if failure.cause == "timeout" and re.fullmatch(r"[\d.]{1,9}", failure.detail):
        message = phrase(
            "“{name}” allows {seconds} s, and the code took longer.",
            name=test_name,
            seconds=failure.detail,
        )
        return Finding(id="timeout", phrase=message)
    return explain_failure(failure, limits, raising_code=raising_code)
