"""The one function that turns a level and a submission into a result."""

from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Literal

import msgspec

from grader.attempt import attempt, not_run
from grader.checks import Attempt, Check, timed_out
from grader.diagnosis import code
from grader.diagnosis.findings import diagnose
from grader.exam import Exam
from grader.files import digest
from grader.i18n import local
from grader.markers import Outline
from grader.result import MAX_SCORE, CaseResult, Details, Result, Shown, Status, tidy_score
from grader.sandbox.launch import Sandbox
from grader.submission import Submission
from grader.values import Failure, Opaque, Value, numbers


def grade(exam: Exam, submission: Submission, sandbox: Sandbox) -> Result:
    _ = exam.solutions  # A broken reference must stop us before anyone is judged.
    outline = Outline(submission.main.text)
    if refusal := code.refusal(exam, submission, outline):
        tried, findings = not_run(exam), [refusal]
    else:
        tried = attempt(exam, submission, sandbox, from_stub=bool(outline.regions))
        if outline.same_code_as(exam.level.stub):  # Even where the right answer is None.
            tried = replace(tried, checks=[replace(check, right=False) for check in tried.checks])
        findings = diagnose(exam, submission.main.file, outline, tried)
    cases = _case_results(tried.checks)
    return Result(
        level=exam.level.name,
        status=_status(tried.checks),
        score=tidy_score(sum(case.score for case in cases)),
        cases=cases,
        findings=findings,
        details=Details(submission.sources, tried.printed, _shown(tried), _signature(tried)),
    )


def _case_results(checks: list[Check]) -> list[CaseResult]:
    hidden = [check for check in checks if check.case.hidden]
    # Copied numbers earn nothing: an output right in no hidden case loses its public credit.
    unproven = {check.track for check in hidden} - {c.track for c in hidden if c.right}
    totals = [0, *accumulate(check.case.points / len(check.case.outputs) for check in checks)]
    # Whole marks where that leaves none worthless; rounded as running totals, to add up exactly.
    digits = 0 if min(b - a for a, b in pairwise(totals)) >= totals[-1] / 25 else 2
    marks = pairwise(round(MAX_SCORE * total / totals[-1], digits) for total in totals)
    results = []
    for check, (before, after) in zip(checks, marks, strict=True):
        earned, worth = check.right and check.track not in unproven, tidy_score(after - before)
        suffix = check.case.suffix(check.output)
        results.append(
            CaseResult(
                name=f"{check.case.name}{suffix}",
                hidden=check.case.hidden,
                status="passed" if earned else _miss(check),
                score=worth if earned else 0,
                max_score=worth,
                title=f"{local(check.case.name)}{suffix}",
            )
        )
    return results


def _miss(check: Check) -> Literal["failed", "error", "timeout", "skipped"]:
    if not isinstance(check.actual, Failure) or check.actual.cause == "count":
        return "failed"
    if check.actual.cause == "skipped":
        return "skipped"
    return "timeout" if timed_out(check.actual) else "error"


def _status(checks: list[Check]) -> Status:
    if all(check.right for check in checks):
        return "passed"
    if any(timed_out(check.actual) for check in checks):
        return "timeout"
    return "failed" if any(_miss(check) == "failed" for check in checks) else "error"


def _shown(tried: Attempt) -> list[Shown]:
    return [
        Shown(
            index,
            str(check.case.name),
            check.output,
            tried.solution,
            tried.forms.get(check.case.subject, 0),
            _within_reason(check),
            check.right,
        )
        for index, check in enumerate(tried.checks)
        if not check.case.hidden
    ]


def _within_reason(check: Check) -> Value:
    """The actual value, or only its shape where it would swell the stored result."""
    size, due = (len(msgspec.msgpack.encode(v)) for v in (check.actual, check.expected))
    if size < 10 * due + (1 << 16):
        return check.actual
    block = numbers(check.actual)
    return Opaque(f"{size // 1024} KB" if block is None else f"array {block.shape}")


def _signature(tried: Attempt) -> str:
    parts = []
    for check in tried.checks:
        if not check.right and not check.case.hidden:
            block = numbers(check.actual)
            if isinstance(check.actual, Failure):
                seen = check.actual.cause + check.actual.detail
            elif block is None:
                seen = repr(check.actual)
            else:
                sample = block.ravel()[:: max(1, block.size // 50)]
                seen = str(block.shape) + " ".join(f"{number:.7g}" for number in sample)
            parts.append(f"{check.case.name} {check.output} {seen}")
    return digest(*parts)[:12]
