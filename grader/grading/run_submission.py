"""Run a level's cases and tests on a submission, with the conventions that it was written for.

The public cases settle those conventions: a function's array form, and when a script's variables
are read. The hidden cases are then run with those conventions alone.
"""

from contextlib import closing

from msgspec import msgpack
from msgspec.structs import replace

from grader.author import Limits
from grader.course.hidden_draws import derived_seed
from grader.course.prepared_level import PreparedLevel
from grader.course.suites import Suite
from grader.digests import digest
from grader.grading.case_runner import CaseRunner, OutcomesBySolution, skipped_outcomes
from grader.grading.detect_calling_conventions import choose_conventions
from grader.grading.hidden_cases import HiddenCaseRunner, redact_hidden_failure
from grader.grading.outcomes import Dispute, Outcome, SubmissionRun, TestOutcome, count_right
from grader.grading.suite_grading import SuiteGrading
from grader.remote.host_messages import TestResult
from grader.sandbox.printed_log import PrintedLog
from grader.submission.reading import Submission
from grader.values import Failure


def run_submission(
    prepared: PreparedLevel,
    submission: Submission,
    *,
    from_stub: bool,
    abort_if_slow: bool = False,
    limits: Limits | None = None,
) -> SubmissionRun:
    """Run every case and test. `from_stub` says that the file was made from the level's stub.

    `limits` take the place of the level's own.
    """
    seed = _submission_seed(prepared, submission)
    public_suites = [suite for suite in prepared.suites if not suite.hidden]
    hidden_suites = [suite for suite in prepared.suites if suite.hidden]
    case_runner = CaseRunner(
        prepared,
        submission.sources,
        limits or prepared.limits,
        runs_unused_statements=True,
        abort_if_slow=abort_if_slow,
    )
    with closing(case_runner):
        conventions = choose_conventions(case_runner, from_stub=from_stub)
        by_case = [
            case_runner.run(case, conventions.form_for(case), conventions.snapshots_for(case))
            for case in prepared.declaration.public_cases
        ]
        printed_by_case = dict(case_runner.printed)
        gradings = _run_through_proxy(case_runner, public_suites, prepared.seed)

        case_runner.session.mute()  # What the code prints from here on could show hidden inputs.
        hidden_runner = HiddenCaseRunner(case_runner, conventions, seed)
        by_case += hidden_runner.run_all()
        gradings += _run_through_proxy(case_runner, hidden_suites, seed)

        solution_index, outcomes = _closest_solution(prepared, by_case)
        outcomes = hidden_runner.confirm(outcomes, solution_index)
        for grading in gradings:
            grading.excuse_unfair_failures()
            grading.check_call_order()
        for grading in gradings:  # The public tests come first, while no hidden one has been seen.
            grading.run_plain_pytest()

    limits_exceeded = case_runner.processes.limits_exceeded
    outcomes = [redact_hidden_failure(outcome, limits_exceeded) for outcome in outcomes]
    wrong_cases = {outcome.case for outcome in outcomes if not outcome.right}
    disputes = [dispute for case, dispute in case_runner.disputes.items() if case in wrong_cases]
    test_outcomes, test_disputes = _judge_tests(gradings)
    return SubmissionRun(
        outcomes=outcomes,
        test_outcomes=test_outcomes,
        solution=prepared.expected.solutions[solution_index],
        forms=conventions.forms,
        outputs_read_early=list(conventions.snapshots),
        printed=case_runner.session.printed,
        printed_by_case=printed_by_case,
        notes=case_runner.session.notes,
        disputes=disputes + test_disputes,
    )


def skipped_run(prepared: PreparedLevel) -> SubmissionRun:
    """Return the run of a submission that was refused: every case and test is skipped."""
    by_case = [skipped_outcomes(prepared, case) for case in prepared.cases]
    solution_index, outcomes = _closest_solution(prepared, by_case)
    skipped = TestResult(Failure("skipped"))
    return SubmissionRun(
        outcomes=outcomes,
        test_outcomes=[TestOutcome.of(test, skipped) for test in prepared.tests],
        solution=prepared.expected.solutions[solution_index],
        forms={},
        outputs_read_early=[],
        printed=PrintedLog(prepared.limits.output_kb * 1024),
        printed_by_case={},
        notes=[],
    )


def _submission_seed(prepared: PreparedLevel, submission: Submission) -> int:
    """Derive a seed from the secret and all that the code can read of itself, except its name.

    One file then has one grade, and a file that is changed in any way meets new inputs.
    """
    if not prepared.is_secret:
        return prepared.seed
    main, *others = submission.sources
    contents = msgpack.encode([replace(main, file=""), *others])
    return derived_seed(prepared.seed, digest(contents))


def _run_through_proxy(
    case_runner: CaseRunner, suites: list[Suite], seed: int
) -> list[SuiteGrading]:
    """Start to grade each suite, by running its tests through the proxy."""
    gradings = []
    for suite in suites:
        grading = SuiteGrading(case_runner.prepared, suite, case_runner.processes, seed)
        grading.run_through_proxy()
        gradings.append(grading)
    return gradings


def _judge_tests(gradings: list[SuiteGrading]) -> tuple[list[TestOutcome], list[Dispute]]:
    """Return the outcomes and the disputes of all suites. A trick in one affects them all."""
    is_trusted = not any(grading.shows_a_trick for grading in gradings)
    outcomes = []
    disputes = []
    for grading in gradings:
        suite_outcomes, suite_disputes = grading.judge(is_trusted=is_trusted)
        outcomes += suite_outcomes
        disputes += suite_disputes
    return outcomes, disputes


def _closest_solution(
    prepared: PreparedLevel, by_case: list[OutcomesBySolution]
) -> tuple[int, list[Outcome]]:
    """Return the index of the solution that the submission agrees with most, and the outcomes."""
    by_solution = []
    for index in range(len(prepared.expected.solutions)):
        outcomes = []
        for case_outcomes in by_case:
            outcomes += case_outcomes[index]
        by_solution.append(outcomes)
    return max(enumerate(by_solution), key=lambda pair: count_right(pair[1]))
