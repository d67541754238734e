"""Put a level's cases to a submission, in the array convention that it was written for."""

from grader.author import Case
from grader.checks import Attempt, Check, timed_out
from grader.compare import Tolerance, matches
from grader.diagnosis.mistakes import resembles_a_mistake
from grader.exam import Exam
from grader.protocol import Job, Noted
from grader.sandbox.launch import Sandbox, preloads
from grader.sandbox.session import Session
from grader.submission import Submission
from grader.values import Failure, Value, numbers

# One case's checks against each of the level's right solutions.
Judged = list[list[Check]]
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
        judged = [examiner.ask(case, forms[case.subject]) for case in exam.cases]
    finally:
        session.close()
    return _closest(judged, forms, session.printed, session.notes)


def not_run(exam: Exam) -> Attempt:
    return _closest([_skipped(exam, case) for case in exam.cases], {}, "", [])


def _closest(
    judged: list[Judged], forms: dict[str, int], printed: str, notes: list[Noted]
) -> Attempt:
    """Measured against the right solution that the submission agrees with most."""
    attempts = [
        Attempt([check for checks in cases for check in checks], solution, forms, printed, notes)
        for solution, cases in enumerate(zip(*judged, strict=True))
    ]
    return max(attempts, key=lambda tried: _count_right(tried.checks))


def _judge(exam: Exam, case: Case, answer: list[Value]) -> Judged:
    close = Tolerance(case.rtol, case.atol)
    return [
        [
            Check(case, output, actual, expected, matches(actual, expected, close))
            for output, actual, expected in zip(
                case.outputs, answer, exam.outputs(solution, case), strict=True
            )
        ]
        for solution in exam.solutions
    ]


def _skipped(exam: Exam, case: Case) -> Judged:
    return _judge(exam, case, [Failure("skipped")] * len(case.outputs))


def _count_right(checks: list[Check]) -> int:
    return sum(check.right for check in checks)


class _Examiner:
    def __init__(self, exam: Exam, session: Session, from_stub: bool) -> None:
        self._exam = exam
        self._session = session
        self._from_stub = from_stub
        self._judged: dict[tuple[Case, bytes], Judged] = {}
        self._given_up: set[tuple[str, bool]] = set()

    def ask(self, case: Case, form: int) -> Judged:
        step = self._exam.step(case, form)
        key, group = (case, step.inputs), (case.subject, case.hidden)
        if key not in self._judged:
            if group in self._given_up:
                return _skipped(self._exam, case)
            was_overtime = self._session.meter.overtime
            answer = self._session.ask(step)
            self._judged[key] = _judge(self._exam, case, answer)
            # Each further try would cost as much again, to learn nothing new.
            if (was_overtime and timed_out(answer[0])) or _ran_out_of_memory(answer[0]):
                self._given_up.add(group)
        return self._judged[key]

    def choose_form(self, cases: list[Case]) -> int:
        """The first form that passes every one of `cases`, or else the one that gets furthest."""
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
            best = max(self.ask(case, form), key=_count_right)
            if _count_right(best) < len(best):
                return position, best
        return None

    def _progress(self, form: int, passed: int, checks: list[Check]) -> tuple[int, ...]:
        """How far a form got, to compare with the others: the weightiest sign first."""
        failures = [check.actual for check in checks if isinstance(check.actual, Failure)]
        return (
            passed,
            any(map(timed_out, failures)),
            _count_right(checks),
            resembles_a_mistake(self._exam, checks),
            self._from_stub and form == 0,
            sum(map(_has_the_right_shape, checks)),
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
