"""Turn a level and a submission into a result. All grading goes through `grade`."""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from grader.author import Question
from grader.compare import Difference
from grader.course.folders import read_text
from grader.course.level_submissions import is_untouched, missing_earlier_level
from grader.course.prepared_level import PreparedLevel
from grader.diagnosis.pre_run_checks import find_refusal
from grader.diagnosis.rules import diagnose
from grader.errors import Ungradable
from grader.grading import scoring
from grader.grading.chart_data import make_pictures
from grader.grading.evidence import make_evidence
from grader.grading.missing_packages import require_gradable
from grader.grading.outcomes import AnyOutcome, Outcome, SubmissionRun
from grader.grading.printed_output import place_output
from grader.grading.result import CaseResult, Finding, Result, SearchPlan, round_score
from grader.grading.run_submission import run_submission, skipped_run
from grader.grading.uncertain_failures import require_only_one_answer, require_tests_in_place
from grader.grading.withhold_disputed_scores import require_undisputed
from grader.grading.wrong_output_signature import wrong_output_signature
from grader.i18n import joined, phrase, verbatim
from grader.logs import get_logger
from grader.sandbox.session import TooSlow
from grader.submission.reading import Submission
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source, module_name_of

logger = get_logger(__name__)
T = TypeVar("T")


def grade(
    prepared: PreparedLevel,
    submission: Submission,
    *,
    with_diagnosis: bool = True,
    abort_if_slow: bool = False,
) -> Result:
    """Grade one submission.

    With `abort_if_slow`, slow code raises TooSlow and gets no result. The search for the faulty
    line is a second step: see `search_for_faulty_lines`.
    """
    # These raise if the reference is broken, which must happen before anyone is graded.
    _ = prepared.expected.solutions
    _ = prepared.suites

    if not (prepared.automatic_points or prepared.declaration.questions):
        raise Ungradable(phrase("This level has only hidden tests. Your teacher will run them."))

    outline = Outline(submission.main.text)
    reason_to_refuse = find_refusal(prepared, submission, outline)
    if reason_to_refuse:
        run = skipped_run(prepared)
        return _build_result(prepared, submission, run, [reason_to_refuse], has_work=False)

    has_work = not is_untouched(prepared.level, submission)
    if not prepared.cases and not prepared.suites:
        findings = [] if has_work else [_no_answer()]
        return _build_result(
            prepared, submission, skipped_run(prepared), findings, has_work=has_work
        )

    run = run_submission(
        prepared, submission, from_stub=bool(outline.regions), abort_if_slow=abort_if_slow
    )
    if has_work:
        _require_earlier_answers(prepared, submission, run)
        require_undisputed(run)
        require_only_one_answer(run)
        require_tests_in_place(prepared, submission.main, run)
    else:
        # An untouched stub earns nothing, even where the right answer is None.
        run = _with_everything_wrong(run)
    require_gradable(prepared, submission.sources, run)

    findings = _findings_without_diagnosis(run)
    if with_diagnosis:
        explain = partial(diagnose, prepared, submission, outline, run, abort_if_slow=abort_if_slow)
        findings = _try_to_explain(explain, fallback=findings)
    if not has_work and all(finding.note for finding in findings):
        findings.insert(0, _no_answer())
    result = _build_result(prepared, submission, run, findings, has_work=has_work)
    if has_work and not result.passed and any(finding.subject for finding in findings):
        solution = prepared.expected.solutions.index(run.solution)
        result.pending_search = SearchPlan(forms=run.forms, solution=solution)
    return result


def search_for_faulty_lines(
    prepared: PreparedLevel,
    submission: Submission,
    result: Result,
    right_answers: Sequence[Source] = (),
) -> Result:
    """Return the result with its `pending_search` done. Only the findings may change.

    `right_answers` are classmates' files that passed the level. This has a share of time of its
    own, and never raises for the student's code.
    """
    if not result.pending_search:
        return result
    from grader.diagnosis.faulty_lines import find_faulty_lines  # A right answer never needs it.

    search = partial(find_faulty_lines, prepared, submission, result, right_answers)
    findings = _try_to_explain(search, fallback=result.findings)
    before = None if findings == result.findings else result.findings
    return replace(result, findings=findings, findings_before_search=before, pending_search=None)


def _require_earlier_answers(
    prepared: PreparedLevel, submission: Submission, run: SubmissionRun
) -> None:
    """Raise if an answer may have failed because the answer to an earlier level is missing.

    The course's solution to that level must not be used in its place.
    """
    earlier = missing_earlier_level(prepared.level, submission)
    if not earlier or all(outcome.right for outcome in run.all_outcomes):
        return
    texts = [source.text for source in submission.sources]
    texts += [prepared.level.runner_code, *map(read_text, prepared.declaration.test_files)]
    package = module_name_of(earlier.main_path).partition(".")[0]
    if re.search(rf"\b{re.escape(package)}\b", " ".join(texts)):
        raise Ungradable(
            phrase(
                "This work could not be graded: it uses your answer to {level}, but that answer "
                "is missing. Put {path} with your other files.",
                level=earlier.name,
                path=earlier.main_path,
            )
        )


def _no_answer() -> Finding:
    return Finding(id="unfilled", phrase=phrase("Nothing has been answered yet."))


def _with_everything_wrong(run: SubmissionRun) -> SubmissionRun:
    """Return a copy of the run in which no output is right and no test passes."""
    wrong = Difference("value")
    outcomes = [
        replace(outcome, difference=outcome.difference or wrong) for outcome in run.outcomes
    ]
    test_outcomes = [
        replace(outcome, right=False, result=replace(outcome.result, share=0))
        for outcome in run.test_outcomes
    ]
    return replace(run, outcomes=outcomes, test_outcomes=test_outcomes)


def _findings_without_diagnosis(run: SubmissionRun) -> list[Finding]:
    """Return what the student is told if the diagnosis is skipped or fails."""
    if all(outcome.right for outcome in run.all_outcomes):
        return []
    message = phrase(
        "A value is wrong, and the grader could not work out why. Compare the cases below."
    )
    return [Finding(id="unexplained", phrase=message)]


def _build_result(
    prepared: PreparedLevel,
    submission: Submission,
    run: SubmissionRun,
    findings: list[Finding],
    *,
    has_work: bool,
) -> Result:
    """Score the run, and add the evidence and the charts that explain the score.

    Unless the submission `has_work`, there is nothing for a person to mark.
    """
    outcomes = run.all_outcomes
    questions = prepared.declaration.questions
    credits, question_worths, score = scoring.score_outcomes(outcomes, prepared.question_weights)

    file_output, printed = place_output(prepared, run)

    cases = []
    for credit in credits:
        outcome, is_earned, max_score = credit
        suffix = _output_suffix(outcome)
        find_evidence = partial(make_evidence, prepared, submission, run, outcome, earned=is_earned)
        title = outcome.name if isinstance(outcome, Outcome) else outcome.title
        case = CaseResult(
            name=outcome.name + suffix,
            label=joined([title, suffix], ""),
            hidden=outcome.hidden,
            status="passed" if is_earned else scoring.failure_status(outcome, outcomes),
            score=round_score(max_score * credit.share),
            max_score=max_score,
            evidence=_try_to_explain(find_evidence, fallback=None),
            printed=printed.get(outcome, ""),
        )
        cases.append(case)
    for question, worth in zip(questions, question_worths, strict=True):
        cases.append(_question_result(question, worth, has_work=has_work))

    status = scoring.overall_status(outcomes)
    if status == "passed" and questions:
        status = "unmarked" if has_work else "failed"
    if status in ("passed", "unmarked"):  # Only a test with no points can have failed.
        findings = [replace(finding, note=True) for finding in findings]

    return Result(
        level=prepared.level.name,
        title=verbatim(prepared.level.title),
        status=status,
        score=score,
        cases=cases,
        findings=findings,
        source=submission.main,
        file_output=file_output,
        pictures=_try_to_explain(partial(make_pictures, prepared, run), fallback=[]),
        signature=wrong_output_signature(run),
        other_files=[
            one for one in submission.sources[1:] if one.file in prepared.level.stub_files
        ],
    )


def _question_result(question: Question, worth: float, *, has_work: bool) -> CaseResult:
    return CaseResult(
        name=str(question.name),
        label=verbatim(question.name),
        hidden=False,
        status="unmarked" if has_work else "failed",
        score=0,
        max_score=worth,
        evidence=None,
        question_points=question.points,
    )


def _output_suffix(outcome: AnyOutcome) -> str:
    """Return what follows a case's name to say which output this is. A test has no outputs."""
    if isinstance(outcome, Outcome):
        return outcome.case.output_suffix(outcome.output)
    return ""


def _try_to_explain(explain: Callable[[], T], *, fallback: T) -> T:
    """Return what `explain` returns, or `fallback` if it fails.

    An error in explaining a grade, whether ours or the course's, must never cost the grade.
    """
    try:
        return explain()
    except TooSlow:
        raise
    except Exception:
        logger.exception("A part of a result could not be worked out")
        if os.environ.get("GRADER_DEBUG"):
            raise
        return fallback
