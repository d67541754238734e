"""Put a level's cases and tests to a submission, in the way that it was written for.

The public cases settle that way: a function's array form, and when a script's variables are read.
The hidden cases are then asked in that way alone.
"""

from contextlib import closing
from itertools import chain

from msgspec import msgpack
from msgspec.structs import replace

from grader.author import Case
from grader.course.hidden_draws import derived_seed
from grader.course.prepared_level import PreparedLevel
from grader.files import digest
from grader.grading.array_forms import choose_form
from grader.grading.case_runner import CaseRunner, Judged, count_right, skipped
from grader.grading.hidden_cases import HiddenAsker, without_claims
from grader.grading.outcomes import Outcome, SubmissionRun, TestOutcome
from grader.grading.snapshots import at, choose_moments
from grader.grading.suite_grading import SuiteGrading
from grader.remote.messages import TestResult
from grader.submission.reading import Submission
from grader.values import Failure


def run_submission(
    exam: PreparedLevel, submission: Submission, *, from_stub: bool, abort_if_slow: bool = False
) -> SubmissionRun:
    seed = _own_seed(exam, submission)
    suites = exam.suites
    with closing(
        CaseRunner(exam, submission.sources, exam.limits, trials=True, abort_if_slow=abort_if_slow)
    ) as examiner:
        session = examiner.session
        forms, moments = _settle_the_way(examiner, from_stub)
        public = [
            examiner.ask(case, forms.get(case.subject, 0), **at(moments, case))
            for case in exam.declaration.public
        ]
        gradings = []
        for suite in filter(lambda suite: not suite.hidden, suites):
            gradings.append(SuiteGrading(exam, suite, examiner.hosts, exam.seed))
            gradings[-1].run_outside()
        session.mute()
        asker = HiddenAsker(examiner, forms, moments, seed)
        judged = [*public, *asker.ask_all()]
        for suite in filter(lambda suite: suite.hidden, suites):
            gradings.append(SuiteGrading(exam, suite, examiner.hosts, seed))
            gradings[-1].run_outside()
        solution, outcomes = _closest(exam, judged)
        outcomes = asker.confirmed(outcomes, solution)
        for grading in gradings:
            grading.excuse_unfair_failures()
            grading.check_call_order()
        for grading in gradings:  # The public tests first, while no hidden one has been seen.
            grading.run_inside()
    outcomes = [without_claims(outcome, examiner.hosts.limits_passed) for outcome in outcomes]
    is_trusted = not any(grading.shows_a_trick for grading in gradings)
    missed = {outcome.case for outcome in outcomes if not outcome.right}
    disputes = [dispute for case, dispute in examiner.disputes.items() if case in missed]
    test_outcomes = []
    for grading in gradings:
        suite_outcomes, test_disputes = grading.outcomes(is_trusted)
        test_outcomes += suite_outcomes
        disputes += test_disputes
    return SubmissionRun(
        outcomes=outcomes,
        test_outcomes=test_outcomes,
        solution=exam.expected.solutions[solution],
        forms=forms,
        read_early=list(moments),
        printed=session.printed,
        notes=session.notes,
        disputes=disputes,
    )


def not_run(exam: PreparedLevel) -> SubmissionRun:
    """Return the run of a submission that was refused: every case and test is skipped."""
    solution, outcomes = _closest(exam, [skipped(exam, case) for case in exam.cases])
    not_reached = TestResult(Failure("skipped"))
    return SubmissionRun(
        outcomes=outcomes,
        test_outcomes=[TestOutcome.of(test, not_reached) for test in exam.tests],
        solution=exam.expected.solutions[solution],
        forms={},
        read_early=[],
        printed="",
        notes=[],
    )


def _own_seed(exam: PreparedLevel, submission: Submission) -> int:
    """Derive a seed from the secret and all that the code can read of itself, less its name.

    One file then has one grade, and a file that is changed in any way meets new inputs.
    """
    if not exam.is_secret:
        return exam.seed
    main, *others = submission.sources
    return derived_seed(exam.seed, digest(msgpack.encode([replace(main, file=""), *others])))


def _settle_the_way(examiner: CaseRunner, from_stub: bool) -> tuple[dict[str, int], dict[str, int]]:
    """Ask the public cases. Return each function's form, and when to read a script's variables."""
    forms: dict[str, int] = {}
    moments: dict[str, int] = {}
    by_subject: dict[str, list[Case]] = {}
    for case in examiner.exam.declaration.public:
        by_subject.setdefault(case.subject, []).append(case)
    for subject, cases in by_subject.items():
        if cases[0].code:
            forms[subject] = choose_form(examiner, cases, from_stub)
        elif subject == "script":
            moments = choose_moments(examiner, cases)
        for case in cases:
            examiner.ask(case, forms.get(subject, 0), **at(moments, case))
    return forms, moments


def _closest(exam: PreparedLevel, judged: list[Judged]) -> tuple[int, list[Outcome]]:
    """Return the number of the solution that the submission agrees with most, and the outcomes."""
    by_solution = [
        list(chain.from_iterable(case[number] for case in judged))
        for number in range(len(exam.expected.solutions))
    ]
    return max(enumerate(by_solution), key=lambda pair: count_right(pair[1]))
