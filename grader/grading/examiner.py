"""One conversation with a submission: ask a case, and set what comes back beside the reference."""

from typing import Any

from msgspec.structs import replace

from grader.author import Case, Limits
from grader.course.exam import Exam
from grader.grading.compare import Tolerance, difference
from grader.grading.outcomes import Outcome
from grader.sandbox.launch import Sandbox, preloads
from grader.sandbox.protocol import Setup
from grader.sandbox.session import Session
from grader.submission.outline import Outline
from grader.submission.source import Source
from grader.values import Failure, Value

# One case's outcomes against each of the level's right solutions.
Judged = list[list[Outcome]]


class Examiner:
    def __init__(
        self, exam: Exam, sources: list[Source], sandbox: Sandbox, limits: Limits, trials: bool
    ) -> None:
        code = "".join(source.text for source in sources)
        draws = any(case.kind == "plot" for case in exam.cases)
        # Without trials, we are experimenting, and may call any of the file's functions.
        called = exam.functions + ([] if trials else list(Outline(sources[0].text).definitions))
        self.exam = exam
        self._setup = Setup(sources, exam.files, limits, exam.declaration.forbidden, called, trials)
        self.session = Session(sandbox, preloads(code + " matplotlib" * draws), self._setup)
        self._judged: dict[tuple[Case, bytes, str], Judged] = {}
        self._given_up: set[tuple[str, bool]] = set()

    def ask(self, case: Case, form: int = 0, **changes: Any) -> Judged:
        """`changes` are to the case's step. No question is put twice."""
        step, group = self.exam.step(case, form), (case.subject, case.hidden)
        if (key := (case, step.inputs, repr(changes))) not in self._judged:
            if group in self._given_up:
                return skipped(self.exam, case)
            was_overtime = self.session.meter.overtime
            self._judged[key] = judge(self.exam, case, self.session.ask(replace(step, **changes)))
            # Each further try would cost as much again, to learn nothing new.
            first = self._judged[key][0][0]
            if (was_overtime and first.timed_out) or first.cause == "memory":
                self._given_up.add(group)
        return self._judged[key]

    def best(self, case: Case, form: int = 0, **changes: Any) -> list[Outcome]:
        return max(self.ask(case, form, **changes), key=count_right)

    def exhausted(self, case: Case) -> bool:
        return self.session.meter.overtime or (case.subject, False) in self._given_up

    def start_afresh(self) -> None:
        """In a new process, with the whole time again."""
        self.session.close()
        self.session.meter.renew()
        self._given_up.clear()

    def turn_to(self, text: str) -> None:
        """Ask from now on about this other text of the graded file."""
        main, *others = self._setup.sources
        self.session.load(replace(self._setup, sources=[replace(main, text=text), *others]))
        self._judged.clear()

    def close(self) -> None:
        self.session.close()


def judge(exam: Exam, case: Case, values: list[Value]) -> Judged:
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


def skipped(exam: Exam, case: Case) -> Judged:
    return judge(exam, case, [Failure("skipped")] * len(case.outputs))


def count_right(outcomes: list[Outcome]) -> int:
    return sum(outcome.right for outcome in outcomes)
