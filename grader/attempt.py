"""Put a level's cases to a submission, in the array convention that it was written for."""

from grader.author import Case
from grader.checks import Attempt, Check, timed_out
from grader.compare import Tolerance, matches
from grader.diagnosis.mistakes import resembles_a_mistake
from grader.exam import Exam, Solution
from grader.protocol import Job, Noted
from grader.sandbox.launch import Sandbox, preloads
from grader.sandbox.session import Session
from grader.submission import Submission
from grader.values import Failure, Value, numbers

_FORM_ERRORS = ("ValueError", "IndexError", "LinAlgError", "AxisError")


def attempt(exam: Exam, submission: Submission, sandbox: Sandbox, from_stub: bool) -> Attempt:
    declared = exam.declaration
    code = "".join(source.text for source in submission.sources)
    draws = any(case.kind == "plot" for case in exam.cases)
    job = Job(submission.sources, exam.files, declared.limits, declared.forbidden)
    session = Session(sandbox, preloads(f"{code} matplotlib" if draws else code), job)
    examiner = _Examiner(exam, session, from_stub)
    try:
        forms = {case.subject: 0 for case in exam.cases}
        for subject in dict.fromkeys(case.subject for case in declared.public):
            cases = [case for case in declared.public if case.subject == subject]
            forms[subject] = examiner.choose_form(cases) if cases[0].code else 0
            for case in cases:
                examiner.ask(case, forms[subject])
        session.mute()
        answers = {case: examiner.ask(case, forms[case.subject]) for case in exam.cases}
    finally:
        session.close()
    return judge(exam, answers, forms, session.printed, session.notes)


def refused(exam: Exam, failure: Failure) -> Attempt:
    """The attempt of a submission that is not run at all."""
    answers: dict[Case, list[Value]] = {case: [failure] * len(case.outputs) for case in exam.cases}
    return judge(exam, answers, {}, "", [])


def judge(
    exam: Exam,
    answers: dict[Case, list[Value]],
    forms: dict[str, int],
    printed: str,
    notes: list[Noted],
) -> Attempt:
    """Compare with the right answer that the submission agrees with most."""
    attempts = []
    for index, solution in enumerate(exam.solutions):
        checks = [c for case in exam.cases for c in _checks(exam, solution, case, answers[case])]
        attempts.append(Attempt(checks, index, forms, printed, notes))
    return max(attempts, key=lambda tried: sum(check.right for check in tried.checks))


def _checks(exam: Exam, solution: Solution, case: Case, answer: list[Value]) -> list[Check]:
    close = Tolerance(case.rtol, case.atol)
    return [
        Check(case, output, actual, expected, matches(actual, expected, close))
        for output, actual, expected in zip(
            case.outputs, answer, exam.outputs(solution, case), strict=True
        )
    ]


class _Examiner:
    def __init__(self, exam: Exam, session: Session, from_stub: bool) -> None:
        self._from_stub = from_stub
        self._exam = exam
        self._session = session
        self._answers: dict[tuple[Case, bytes], list[Value]] = {}
        self._given_up: set[tuple[str, bool]] = set()

    def ask(self, case: Case, form: int) -> list[Value]:
        step = self._exam.step(case, form)
        key, group = (case, step.inputs), (case.subject, case.hidden)
        if key not in self._answers:
            if group in self._given_up:
                return [Failure("skipped")] * step.outputs
            was_overtime = self._session.meter.overtime
            answer = self._answers[key] = self._session.ask(step)
            # Each further try would cost as much again, to learn nothing new.
            if (was_overtime and timed_out(answer[0])) or _ran_out_of_memory(answer[0]):
                self._given_up.add(group)
        return self._answers[key]

    def choose_form(self, cases: list[Case]) -> int:
        """The first form that passes every one of `cases`, or else the one that gets furthest."""
        if len(self._exam.declaration.forms) == 1:
            return 0
        stops: list[tuple[int, list[Check]]] = []
        for form in range(len(self._exam.declaration.forms)):
            if (stop := self._first_miss(cases, form)) is None:
                return form
            stops.append(stop)
            if self._session.meter.overtime or (cases[0].subject, False) in self._given_up:
                break
        return max(range(len(stops)), key=lambda form: self._progress(form, *stops[form]))

    def _first_miss(self, cases: list[Case], form: int) -> tuple[int, list[Check]] | None:
        for position, case in enumerate(cases):
            answer = self.ask(case, form)
            tries = [_checks(self._exam, right, case, answer) for right in self._exam.solutions]
            best = max(tries, key=lambda checks: sum(check.right for check in checks))
            if not all(check.right for check in best):
                return position, best
        return None

    def _progress(self, form: int, passed: int, checks: list[Check]) -> tuple[int, ...]:
        """How far a form got, to compare with the others."""
        failures = [check.actual for check in checks if isinstance(check.actual, Failure)]
        return (
            passed,
            any(timed_out(failure) for failure in failures),
            sum(check.right for check in checks),
            resembles_a_mistake(self._exam, checks),
            self._from_stub and form == 0,
            sum(_has_the_right_shape(check) for check in checks),
            # An error about shapes is the form's doing; any other is the student's own.
            -sum(failure.detail.startswith(_FORM_ERRORS) for failure in failures),
            -len(failures),
            max((failure.frames[0].line for failure in failures if failure.frames), default=0),
        )


def _ran_out_of_memory(value: Value) -> bool:
    return isinstance(value, Failure) and value.cause == "memory"


def _has_the_right_shape(check: Check) -> bool:
    actual, expected = numbers(check.actual), numbers(check.expected)
    return actual is not None and expected is not None and actual.shape == expected.shape
