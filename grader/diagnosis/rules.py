"""Gather the findings on a run, the most useful first. A false finding is worse than none."""

from collections.abc import Callable, Iterator
from contextlib import closing

from msgspec.structs import replace

from grader.author import Limits
from grader.course.prepared_level import PreparedLevel
from grader.diagnosis.common_findings import with_prefix
from grader.diagnosis.context import DiagnosisContext
from grader.diagnosis.failed_tests import explain_failed_tests, note_missing_labels
from grader.diagnosis.fixed_sizes import find_fixed_size
from grader.diagnosis.hardcoded import find_hardcoded_values
from grader.diagnosis.line_finder import LineFinder
from grader.diagnosis.missing_names import find_missing_name
from grader.diagnosis.misused_arguments import find_swapped_parameters
from grader.diagnosis.notes import find_notes
from grader.diagnosis.runtime_errors import (
    explain_failure,
    find_runtime_error,
    find_waiting_for_a_person,
)
from grader.diagnosis.typed_input import explain_waiting
from grader.diagnosis.unfilled_stub import find_unwritten_code
from grader.diagnosis.wrong_signatures import find_reordered_parameters, find_wrong_interface
from grader.diagnosis.wrong_values import find_wrong_value
from grader.grading.case_runner import CaseRunner
from grader.grading.known_mistakes import recognise_mistakes
from grader.grading.outcomes import Outcome, SubmissionRun, all_right
from grader.grading.result import Finding
from grader.i18n import phrase, verbatim
from grader.submission.reading import Submission
from grader.submission.regions_and_definitions import Outline, normalize_name

# The ids of the findings that describe a value without naming a cause.
IDS_WITHOUT_CAUSE = ("wrong-value", "wrong-output", "test-failed", "hidden-case", "unexplained")
IDS_OF_LIMITS = ("timeout", "out-of-memory", "too-large")
_IDS_WITHOUT_SEARCH = (
    "unfilled", "syntax-error", "forbidden", "missing-function", "missing-module", "wrong-level",
    "blocked", "crash",
)  # fmt: skip
# The subject of every finding on a failed test.
TESTS = "(tests)"
# The experiments on one subject get the level's CPU time divided by this.
_EXPERIMENT_TIME_DIVISOR = 5

Rule = Callable[[DiagnosisContext], list[Finding]]


def diagnose(
    prepared: PreparedLevel,
    submission: Submission,
    outline: Outline,
    run: SubmissionRun,
    *,
    abort_if_slow: bool,
) -> list[Finding]:
    """Return the findings that name a cause, then those that do not, and then the notes."""
    line_finder = LineFinder(prepared.level, submission.main, outline)
    found = list(
        _diagnose_cases(prepared, submission, line_finder, run, abort_if_slow=abort_if_slow)
    )
    failed_tests = [outcome for outcome in run.test_outcomes if outcome.failure]
    if failed_tests:
        on_tests = explain_failed_tests(
            failed_tests,
            line_finder,
            prepared.level.stub,
            prepared.declaration.required_names,
            prepared.limits,
            has_work_in_other_files=any(
                source.text != prepared.level.stub_files.get(source.file, source.text)
                for source in submission.sources[1:]
            ),
        )
        waits = any(
            outcome.failure and explain_waiting(outcome.failure) for outcome in failed_tests
        )
        found += on_tests if waits else _for_line_search(on_tests, TESTS)

    distinct: dict[tuple[str, int | str, str], Finding] = {}
    for finding in found:
        place = finding.line or finding.subject
        distinct.setdefault((finding.id, place, finding.phrase.english), finding)
    problems = sorted(distinct.values(), key=lambda finding: finding.id in IDS_WITHOUT_CAUSE)
    notes = find_notes(prepared, line_finder, run, problems)
    return (
        problems + notes + note_missing_labels(failed_tests, submission.main, prepared.level.stub)
    )


def diagnosis_limits(prepared: PreparedLevel) -> Limits:
    """Return the limits for one process of diagnosis."""
    seconds = prepared.limits.cpu_seconds / _EXPERIMENT_TIME_DIVISOR
    return replace(prepared.limits, cpu_seconds=seconds)


def _for_line_search(findings: list[Finding], subject: str) -> list[Finding]:
    """Give a subject to those findings that a changed line could explain."""
    return [
        finding if finding.id in _IDS_WITHOUT_SEARCH else replace(finding, subject=subject)
        for finding in findings
    ]


def _diagnose_cases(
    prepared: PreparedLevel,
    submission: Submission,
    line_finder: LineFinder,
    run: SubmissionRun,
    *,
    abort_if_slow: bool,
) -> Iterator[Finding]:
    """Yield the findings on each subject that has a wrong outcome."""
    limits = diagnosis_limits(prepared)
    wrong_subjects = _wrong_subjects(run)
    wrong_functions: list[str] = []
    for outcomes in wrong_subjects:
        function = outcomes[0].case.function
        # A script's later variables are usually wrong only because a function is.
        if not function and outcomes[0].right and len(wrong_subjects) > 1:
            continue

        case_runner = CaseRunner(
            prepared,
            submission.sources,
            limits,
            runs_unused_statements=False,
            abort_if_slow=abort_if_slow,
        )
        with closing(case_runner):
            context = DiagnosisContext(
                prepared=prepared,
                line_finder=line_finder,
                run=run,
                outcomes=outcomes,
                case_runner=case_runner,
            )
            findings = _apply_rules(context, wrong_functions)
        yield from findings
        if context.function:
            wrong_functions.append(context.function)


def _wrong_subjects(run: SubmissionRun) -> list[list[Outcome]]:
    """Return all the outcomes of each subject that has a wrong one."""
    by_subject: dict[str, list[Outcome]] = {}
    for outcome in run.outcomes:
        by_subject.setdefault(outcome.case.subject, []).append(outcome)
    return [outcomes for outcomes in by_subject.values() if not all_right(outcomes)]


def _apply_rules(context: DiagnosisContext, wrong_functions: list[str]) -> list[Finding]:
    """Return the findings of the first rule that has any."""
    # A function that calls a wrong one is usually wrong for that reason. Saying so adds nothing.
    calls_a_wrong_function = any(
        f"{normalize_name(name)}(" in normalize_name(context.function_body)
        for name in wrong_functions
    )
    rules = _RULES_FOR_OWN_MISTAKES if calls_a_wrong_function else RULES
    for rule in rules:
        findings = rule(context)
        if findings and rule in _RULES_THAT_DESCRIBE:
            return _for_line_search(findings, context.case.subject)
        if findings:
            return findings
    return []


def find_known_mistakes(context: DiagnosisContext) -> list[Finding]:
    """Report the level's known mistakes that give the same outputs as the student's code."""
    outcomes = context.outcomes
    if not context.function:
        outcomes = context.outcomes_of(context.first_wrong.output)
    outcomes = [outcome for outcome in outcomes if outcome.hidden == context.case.hidden]

    line_finder = context.line_finder
    findings = []
    for solution in recognise_mistakes(context.prepared, outcomes):
        mistake = solution.mistake
        assert mistake
        line = None
        if mistake.near:
            line = line_finder.matching_line(mistake.near, solution.function, context.function)
        line = line or line_finder.only_line(solution.function)
        findings.append(Finding(id=mistake.id, phrase=verbatim(mistake.explanation), line=line))
    return findings


def find_by_experiment(context: DiagnosisContext) -> list[Finding]:
    """Call the code in other ways, unless it was stopped or could not start."""
    cause = context.first_wrong.cause
    if cause in ("syntax", "forbidden", "exit"):
        return []
    if any(outcome.was_stopped for outcome in context.outcomes):
        return []
    return find_wrong_interface(context)


def find_hidden_failure(context: DiagnosisContext) -> list[Finding]:
    """Name the hidden case that failed, and any limit. Nothing that the code reported is shown."""
    outcome = context.first_wrong
    if not outcome.hidden:
        return []
    message = phrase("The hidden case “{name}” does not pass.", name=verbatim(outcome.name))
    if outcome.failure and outcome.was_stopped:
        return [with_prefix(message, explain_failure(outcome.failure, context.prepared.limits))]
    advice = phrase("Check that your code assumes nothing about the size or values of its inputs.")
    return [Finding(id="hidden-case", phrase=message).followed_by(advice)]


# Only these rules are applied to a function that calls a wrong one.
_RULES_FOR_OWN_MISTAKES: list[Rule] = [
    find_waiting_for_a_person,
    find_unwritten_code,
    find_reordered_parameters,
    find_known_mistakes,
]
# These rules say what went wrong, and the search for the faulty line may add where and why.
_RULES_THAT_DESCRIBE: list[Rule] = [
    find_missing_name,
    find_swapped_parameters,
    find_hardcoded_values,
    find_fixed_size,
    find_hidden_failure,
    find_runtime_error,
    find_wrong_value,
]
# The first rule that finds anything is the only one that is reported.
RULES: list[Rule] = [*_RULES_FOR_OWN_MISTAKES, find_by_experiment, *_RULES_THAT_DESCRIBE]
