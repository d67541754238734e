"""Put a level's cases to a submission, in the way that it was written for.

The public cases settle that way: a function's array form, and when a script's variables are read.
The hidden cases are then asked in that way alone.
"""

from contextlib import closing
from itertools import chain
from typing import Any

from grader.author import Case
from grader.course.exam import Exam
from grader.grading.compare import Difference
from grader.grading.examiner import Examiner, Judged, count_right, skipped
from grader.grading.forms import choose_form
from grader.grading.moments import at, choose_moments
from grader.grading.outcomes import Outcome, Sitting
from grader.sandbox.launch import Sandbox
from grader.submission.reading import Submission
from grader.values import Failure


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
        tests = [o for suite in exam.suites if not suite.hidden for o in examiner.test(suite)]
        examiner.session.mute()
        judged = [ask(case) for case in exam.cases]
        tests += [o for suite in exam.suites if suite.hidden for o in examiner.test(suite)]
    session = examiner.session
    return _closest(exam, judged, tests, forms, list(moments), session.printed, session.notes)


def not_run(exam: Exam) -> Sitting:
    tests = [case for case in exam.marked if case.kind == "test"]
    unrun = [Outcome(case, "", Failure("skipped"), None, Difference("value")) for case in tests]
    return _closest(exam, [skipped(exam, case) for case in exam.cases], unrun, {}, [], "", [])


def _closest(exam: Exam, judged: list[Judged], tests: list[Outcome], *how: Any) -> Sitting:
    """Against the right solution that the submission agrees with most."""
    sittings = [
        Sitting(sorted(chain(*cases, tests), key=lambda o: o.case.hidden), solution, *how)
        for solution, *cases in zip(exam.solutions, *judged, strict=True)
    ]
    return max(sittings, key=lambda sitting: count_right(sitting.outcomes))
