"""What to say of the tests that failed. A hidden one gives only its name."""

import re

from grader.author import Limits
from grader.diagnosis.line_finder import LineFinder
from grader.diagnosis.runtime_errors import explain
from grader.diagnosis.unfilled_stub import unfilled
from grader.grading.outcomes import TestOutcome
from grader.grading.result import Finding
from grader.i18n import joined, phrase
from grader.submission.outline import Outline
from grader.values import Failure

_MOST = 3


def failed_tests(
    failed: list[TestOutcome], lines: LineFinder, stub: Outline, limits: Limits
) -> list[Finding]:
    outline = lines.outline
    if not any(outline.code):
        return [
            Finding(
                "unfilled", phrase("This file has no code in it. Save your work and try again.")
            )
        ]
    if outline.is_untouched(stub) and stub.regions:
        name = stub.owner(stub.regions[0].first)
        if name and not outline.regions:
            return [
                Finding(
                    "unfilled",
                    phrase("`{name}` is not written yet: so far it computes nothing.", name=name),
                    lines.heading(name),
                )
            ]
        return [unfilled(name, (outline.regions or [outline.whole])[0].first)]
    public = sorted((o for o in failed if not o.hidden), key=lambda o: o.cause == "skipped")
    if not public:
        return [_of_a_hidden_one(failed[0], limits)]
    found: dict[object, Finding] = {}
    for outcome in public:
        finding = _of_one(outcome, lines, limits)
        if outcome.cause != "skipped" or not found:
            found.setdefault((finding.id, finding.line), finding)
    return list(found.values())[:_MOST]


def _of_a_hidden_one(outcome: TestOutcome, limits: Limits) -> Finding:
    message = Finding(
        "hidden-case",
        phrase("The public tests pass; the hidden test `{name}` does not.", name=outcome.name),
    )
    if not isinstance(outcome.failure, Failure) or not outcome.was_stopped:
        return message
    stop = _stop(outcome.failure, outcome.name, limits)
    return Finding(stop.id, joined([message.phrase, stop.phrase]))


def _stop(failure: Failure, name: str, limits: Limits, line: str = "") -> Finding:
    """A timeout has a number as its detail if the limit was the test's own."""
    if failure.cause == "timeout" and re.fullmatch(r"[\d.]{1,9}", failure.detail):
        return Finding(
            "timeout",
            phrase(
                "`{name}` allows {seconds} s, and the code took longer.",
                name=name,
                seconds=failure.detail,
            ),
        )
    return explain(failure, limits, line=line)


def _of_one(outcome: TestOutcome, lines: LineFinder, limits: Limits) -> Finding:
    failure, name = outcome.failure, outcome.name
    assert isinstance(failure, Failure)
    if failure.cause == "assertion":
        summary = "\n".join(failure.detail.split("\n")[:4])[:400]
        return Finding(
            "test-failed", phrase("`{name}` failed: {message}", name=name, message=summary)
        )
    if failure.cause == "skipped":
        return Finding(
            "test-failed",
            phrase("`{name}` was skipped or could not run, which is no pass.", name=name),
        )
    if failure.cause == "missing":
        return Finding(
            "missing-function",
            phrase(
                "The tests use `{name}`, which your file does not define.",
                name=failure.detail[:100],
            ),
        )
    if failure.cause == "signature":
        return Finding(
            "wrong-signature",
            phrase(
                "The call in `{name}` does not fit your parameters ({detail}).",
                name=name,
                detail=failure.detail[:300],
            ),
        )
    line = lines.of(failure)
    text = lines.outline.lines[line - 1] if line and failure.frames[-1].line == line else ""
    return _stop(failure, name, limits, text).at(line)
