"""The one function that turns a level and a submission into a result."""

from dataclasses import replace

from grader.course.exam import Exam
from grader.grading import scoring
from grader.grading.asking import not_run, sit
from grader.grading.compare import Difference
from grader.grading.diagnosis import code
from grader.grading.diagnosis.findings import diagnose
from grader.grading.evidence import evidence, signature
from grader.grading.pictures import pictures
from grader.grading.result import CaseResult, Result, tidy_score
from grader.i18n import joined, phrase_of
from grader.sandbox.launch import Sandbox
from grader.submission.outline import Outline
from grader.submission.reading import Submission


def grade(exam: Exam, submission: Submission, sandbox: Sandbox) -> Result:
    _ = exam.solutions  # A broken reference must stop us before anyone is judged.
    outline = Outline(submission.main.text)
    if refusal := code.refusal(exam, submission, outline):
        sitting, findings = not_run(exam), [refusal]
    else:
        sitting = sit(exam, submission, sandbox, from_stub=bool(outline.regions))
        if outline.is_untouched(exam.level.stub):  # Even where the right answer is None.
            wrong = [
                replace(o, difference=o.difference or Difference("value")) for o in sitting.outcomes
            ]
            sitting = replace(sitting, outcomes=wrong)
        findings = diagnose(exam, submission.main.file, outline, sitting)
    cases = [
        CaseResult(
            name=f"{outcome.case.name}{outcome.case.suffix(outcome.output)}",
            label=joined([outcome.case.name, outcome.case.suffix(outcome.output)], ""),
            hidden=outcome.case.hidden,
            status="passed" if earned else scoring.miss(outcome),
            score=worth if earned else 0,
            max_score=worth,
            evidence=evidence(exam, submission, sitting, outcome, earned),
        )
        for outcome, earned, worth in scoring.credit(sitting.outcomes)
    ]
    return Result(
        level=exam.level.name,
        title=phrase_of(exam.level.title),
        status=scoring.status(sitting.outcomes),
        score=tidy_score(sum(case.score for case in cases)),
        cases=cases,
        findings=findings,
        source=submission.main,
        printed=sitting.printed,
        pictures=list(pictures(exam, sitting)),
        signature=signature(sitting),
    )
