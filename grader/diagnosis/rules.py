"""Gather the findings on a sitting, the most useful first. A false one is worse than none."""

from collections.abc import Callable
from contextlib import closing

from msgspec.structs import replace

from grader.course.prepared_level import PreparedLevel
from grader.diagnosis import notes
from grader.diagnosis.context import DiagnosisContext
from grader.diagnosis.failed_tests import failed_tests
from grader.diagnosis.hardcoded import typed_in
from grader.diagnosis.line_finder import LineFinder
from grader.diagnosis.missing_names import missing_name
from grader.diagnosis.repairs import by_repair
from grader.diagnosis.runtime_errors import explain, no_value
from grader.diagnosis.unfilled_stub import unwritten
from grader.diagnosis.wrong_signatures import by_another_interface, by_parameter_names
from grader.diagnosis.wrong_values import wrong_value
from grader.grading.case_runner import CaseRunner
from grader.grading.known_mistakes import recognise
from grader.grading.outcomes import Outcome, SubmissionRun
from grader.grading.result import Finding
from grader.i18n import joined, phrase, verbatim
from grader.submission.outline import Outline, normalize_name
from grader.submission.reading import Submission
from grader.values import Failure

# Findings that describe a value without naming a cause.
UNRECOGNISED = ("wrong-value", "wrong-output", "test-failed", "hidden-case", "unexplained")
Rule = Callable[[DiagnosisContext], list[Finding]]


def diagnose(
    exam: PreparedLevel,
    submission: Submission,
    outline: Outline,
    sitting: SubmissionRun,
    *,
    abort_if_slow: bool,
) -> list[Finding]:
    lines, subjects = LineFinder(exam.level, submission.main, outline), dict[str, list[Outcome]]()
    for outcome in sitting.outcomes:
        subjects.setdefault(outcome.case.subject, []).append(outcome)
    tests = [outcome for outcome in sitting.test_outcomes if outcome.failure]
    failing = [outcomes for outcomes in subjects.values() if not all(o.right for o in outcomes)]
    brief = replace(exam.limits, cpu_seconds=exam.limits.cpu_seconds / 5)
    faults: dict[tuple[str, int | None, str], Finding] = {}
    faulty: list[str] = []
    for outcomes in failing:
        # A script's later variables are usually wrong only because a function is.
        if not outcomes[0].case.function and outcomes[0].right and len(failing) > 1:
            continue
        with closing(
            CaseRunner(exam, submission.sources, brief, trials=False, abort_if_slow=abort_if_slow)
        ) as examiner:
            suspect = DiagnosisContext(exam, lines, sitting, outcomes, examiner)
            # So is a function that calls a faulty one, and saying so adds nothing.
            follows = any(
                f"{normalize_name(name)}(" in normalize_name(suspect.text) for name in faulty
            )
            rules = RULES[:3] if follows else RULES
            for fault in next(filter(None, (rule(suspect) for rule in rules)), []):
                faults.setdefault((fault.id, fault.line, fault.phrase.english), fault)
        faulty += filter(None, [suspect.function])
    for fault in failed_tests(tests, lines, exam.level.stub, exam.limits) if tests else ():
        faults.setdefault((fault.id, fault.line, fault.phrase.english), fault)
    found = sorted(faults.values(), key=lambda fault: fault.id in UNRECOGNISED)
    return [*found, *notes.notes(exam, lines, sitting, found)]


def known_mistake(suspect: DiagnosisContext) -> list[Finding]:
    first, lines = suspect.first, suspect.lines
    evidence = suspect.outcomes if suspect.function else suspect.track(first.output)
    findings = []
    for wrong in recognise(
        suspect.exam, [o for o in evidence if o.case.hidden == first.case.hidden]
    ):
        mistake = wrong.mistake
        assert mistake
        line = (
            lines.matching(mistake.near, wrong.function, suspect.function) if mistake.near else None
        )
        findings.append(
            Finding(mistake.id, verbatim(mistake.explanation), line or lines.only(wrong.function))
        )
    return findings


def by_experiment(suspect: DiagnosisContext) -> list[Finding]:
    """Not for code that had to be stopped, or that could not start."""
    cause = suspect.first.cause
    if any(o.was_stopped for o in suspect.outcomes) or cause in ("syntax", "forbidden", "exit"):
        return []
    return by_another_interface(suspect) or ([] if cause == "missing" else by_repair(suspect))


def hidden_case(suspect: DiagnosisContext) -> list[Finding]:
    """Names the case and a limit. Nothing that the student's code said is passed on."""
    first = suspect.first
    if not first.case.hidden:
        return []
    message = Finding(
        "hidden-case",
        phrase("The hidden case “{name}” does not pass.", name=verbatim(first.case.name)),
    )
    if isinstance(first.actual, Failure) and first.was_stopped:
        stop = explain(first.actual, suspect.exam.limits)
        return [Finding(stop.id, joined([message.phrase, stop.phrase]))]
    return [
        message.followed_by(
            phrase("Check that your code assumes nothing about the size or values of its inputs.")
        )
    ]


# The first to find anything is the one that is told.
RULES: list[Rule] = [
    unwritten,
    by_parameter_names,
    known_mistake,
    by_experiment,
    missing_name,
    typed_in,
    hidden_case,
    no_value,
    wrong_value,
]
