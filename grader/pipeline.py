"""The one function that turns a level and a submission into a result."""

import os
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from grader.course.folders import Level
from grader.course.prepared_level import PreparedLevel
from grader.diagnosis.refusals import refusal
from grader.diagnosis.rules import diagnose
from grader.grading import scoring
from grader.grading.chart_data import pictures
from grader.grading.compare import Difference
from grader.grading.disputes import require_undisputed
from grader.grading.evidence import evidence, signature
from grader.grading.missing_packages import require_gradable
from grader.grading.outcomes import AnyOutcome, Outcome
from grader.grading.result import CaseResult, Finding, Result
from grader.grading.run_submission import not_run, run_submission
from grader.i18n import joined, phrase, verbatim
from grader.logs import get_logger
from grader.sandbox.session import TooSlow
from grader.submission.outline import Outline
from grader.submission.reading import Submission

logger = get_logger(__name__)
T = TypeVar("T")


def grade(
    exam: PreparedLevel,
    submission: Submission,
    *,
    explained: bool = True,
    abort_if_slow: bool = False,
) -> Result:
    """Grade one submission. With `abort_if_slow`, slow code raises TooSlow and gets no result."""
    _ = (
        exam.expected.solutions,
        exam.suites,
    )  # A broken reference must stop us before anyone is judged.
    outline = Outline(submission.main.text)
    if reason := refusal(exam, submission, outline):
        sitting, findings = not_run(exam), [reason]
    else:
        sitting = run_submission(
            exam, submission, from_stub=bool(outline.regions), abort_if_slow=abort_if_slow
        )
        if _is_untouched(exam.level, submission, outline):  # Even where the right answer is None.
            wrong = Difference("value")
            outcomes = [replace(o, difference=o.difference or wrong) for o in sitting.outcomes]
            sitting = replace(
                sitting,
                outcomes=outcomes,
                test_outcomes=[replace(o, right=False) for o in sitting.test_outcomes],
            )
        else:
            require_undisputed(sitting)
        require_gradable(exam, submission.sources, sitting)
        unexplained = [
            Finding(
                "unexplained",
                phrase(
                    "A value is wrong, and the grader could not work out why. Compare "
                    "the cases below."
                ),
            )
            for o in sitting.all_outcomes
            if not o.right
        ]
        findings = unexplained[:1]
        if explained:
            findings = _or(
                findings,
                partial(diagnose, exam, submission, outline, sitting, abort_if_slow=abort_if_slow),
            )
    every = sitting.all_outcomes
    credits, score = scoring.credit(every)
    cases = [
        CaseResult(
            name=outcome.name + _suffix(outcome),
            label=joined([outcome.name, _suffix(outcome)], ""),
            hidden=outcome.hidden,
            status="passed" if earned else scoring.miss(outcome, every),
            score=worth if earned else 0,
            max_score=worth,
            evidence=_or(None, partial(evidence, exam, submission, sitting, outcome, earned)),
        )
        for outcome, earned, worth in credits
    ]
    return Result(
        level=exam.level.name,
        title=verbatim(exam.level.title),
        status=scoring.status(every),
        score=score,
        cases=cases,
        findings=findings,
        source=submission.main,
        printed=sitting.printed,
        pictures=_or([], partial(pictures, exam, sitting)),
        signature=signature(sitting),
    )


def _suffix(outcome: AnyOutcome) -> str:
    return outcome.case.suffix(outcome.output) if isinstance(outcome, Outcome) else ""


def _is_untouched(level: Level, submission: Submission, outline: Outline) -> bool:
    """Whether the file is the stub, and its copies of the level's helpers are unchanged."""
    if not outline.is_untouched(level.stub):
        return False
    given = {helper.file: Outline(helper.text) for helper in level.helpers}
    copies = [source for source in submission.sources[1:] if source.file in given]
    return all(Outline(copy.text).is_untouched(given[copy.file]) for copy in copies)


def _or(fallback: T, explain: Callable[[], T]) -> T:
    """A fault of ours or the course's in explaining a grade never costs the grade."""
    try:
        return explain()
    except TooSlow:
        raise
    except Exception:
        logger.exception("A part of a result could not be worked out")
        if os.environ.get("GRADER_DEBUG"):
            raise
        return fallback
