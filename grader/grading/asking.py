"""Put a level's cases to a submission, in the array convention that it was written for."""

from grader.author import Case
from grader.course.exam import Exam
from grader.grading.compare import Tolerance, difference
from grader.grading.forms import Trial, furthest
from grader.grading.outcomes import Outcome, Sitting
from grader.sandbox.launch import Sandbox, preloads
from grader.sandbox.protocol import Noted, Setup
from grader.sandbox.session import Session
from grader.submission.reading import Submission
from grader.values import Failure, Value

# One case's outcomes against each of the level's right solutions.
_Judged = list[list[Outcome]]


def sit(exam: Exam, submission: Submission, sandbox: Sandbox, from_stub: bool) -> Sitting:
    declared = exam.declaration
    code = "".join(source.text for source in submission.sources)
    draws = any(case.kind == "plot" for case in exam.cases)
    setup = Setup(submission.sources, exam.files, exam.limits, declared.forbidden)
    session = Session(sandbox, preloads(f"{code} matplotlib" if draws else code), setup)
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
    return _closest(exam, judged, forms, session.printed, session.notes)


def not_run(exam: Exam) -> Sitting:
    return _closest(exam, [_skipped(exam, case) for case in exam.cases], {}, "", [])


def _closest(
    exam: Exam, judged: list[_Judged], forms: dict[str, int], printed: str, notes: list[Noted]
) -> Sitting:
    sittings = [
        Sitting([outcome for case in cases for outcome in case], solution, forms, printed, notes)
        for solution, *cases in zip(exam.solutions, *judged, strict=True)
    ]
    return max(sittings, key=lambda sitting: _count_right(sitting.outcomes))


def _judge(exam: Exam, case: Case, values: list[Value]) -> _Judged:
    close = Tolerance(case.rtol, case.atol)
    return [
        [
            Outcome(case, output, actual, expected, difference(actual, expected, close))
            for output, actual, expected in zip(
                case.outputs, values, exam.outputs(solution, case), strict=True
            )
        ]
        for solution in exam.solutions
    ]


def _skipped(exam: Exam, case: Case) -> _Judged:
    return _judge(exam, case, [Failure("skipped")] * len(case.outputs))


def _count_right(outcomes: list[Outcome]) -> int:
    return sum(outcome.right for outcome in outcomes)


class _Examiner:
    def __init__(self, exam: Exam, session: Session, from_stub: bool) -> None:
        self._exam = exam
        self._session = session
        self._from_stub = from_stub
        self._judged: dict[tuple[Case, bytes], _Judged] = {}
        self._given_up: set[tuple[str, bool]] = set()

    def ask(self, case: Case, form: int) -> _Judged:
        step = self._exam.step(case, form)
        key, group = (case, step.inputs), (case.subject, case.hidden)
        if key not in self._judged:
            if group in self._given_up:
                return _skipped(self._exam, case)
            was_overtime = self._session.meter.overtime
            self._judged[key] = _judge(self._exam, case, self._session.ask(step))
            # Each further try would cost as much again, to learn nothing new.
            first = self._judged[key][0][0]
            if (was_overtime and first.timed_out) or first.cause == "memory":
                self._given_up.add(group)
        return self._judged[key]

    def choose_form(self, cases: list[Case]) -> int:
        """The first form that passes every one of `cases`, or else the one that gets furthest."""
        trials: list[Trial] = []
        for form in range(len(self._exam.declaration.forms)):
            if (trial := self._first_miss(cases, form)) is None:
                return form
            trials.append(trial)
            if self._session.meter.overtime or (cases[0].subject, False) in self._given_up:
                break
        return furthest(trials).form

    def _first_miss(self, cases: list[Case], form: int) -> Trial | None:
        for passed, case in enumerate(cases):
            best = max(self.ask(case, form), key=_count_right)
            if _count_right(best) < len(best):
                return Trial(self._exam, form, self._from_stub, passed, best)
        return None
