"""Put a level's cases to a submission, in the way that it was written for.

The public cases settle that way: a function's array form, and when a script's variables are read.
The hidden cases are then asked in that way alone.
"""

from contextlib import closing
from typing import Any

from grader.author import Case
from grader.course.exam import Exam
from grader.grading.examiner import Examiner, Judged, count_right, skipped
from grader.grading.forms import choose_form
from grader.grading.moments import at, choose_moments
from grader.grading.outcomes import Sitting
from grader.sandbox.launch import Sandbox
from grader.submission.reading import Submission


def sit(exam: Exam, submission: Submission, sandbox: Sandbox, from_stub: bool) -> Sitting:
    public, forms, moments = exam.declaration.public, dict[str, int](), dict[str, int]()

    def ask(case: Case) -> Judged:
        return examiner.ask(case, forms.get(case.subject, 0), **at(moments, case))

    with closing(Examiner(exam, submission.sources, sandbox, exam.limits, True)) as examiner:
        for subject in dict.fromkeys(case.subject for case in public):
            cases = [case for case in public if case.subject == subject]
            if cases[0].code:
                forms[subject] = choose_form(examiner, cases, from_stub)
            elif subject == "script":
                moments = choose_moments(examiner, cases)
            for case in cases:
                ask(case)
        examiner.session.mute()
        judged = [ask(case) for case in exam.cases]
    return _closest(
        exam, judged, forms, list(moments), examiner.session.printed, examiner.session.notes
    )


def not_run(exam: Exam) -> Sitting:
    return _closest(exam, [skipped(exam, case) for case in exam.cases], {}, [], "", [])


def _closest(exam: Exam, judged: list[Judged], *how: Any) -> Sitting:
    """Against the right solution that the submission agrees with most."""
    sittings = [
        Sitting([outcome for case in cases for outcome in case], solution, *how)
        for solution, *cases in zip(exam.solutions, *judged, strict=True)
    ]
    return max(sittings, key=lambda sitting: count_right(sitting.outcomes))
