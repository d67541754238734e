"""One conversation with a submission: ask a case, and set what comes back beside the reference."""

from typing import Any

from msgspec.structs import replace

from grader.author import Case, Limits
from grader.course.prepared_level import PreparedLevel
from grader.grading.compare import Tolerance, difference
from grader.grading.outcomes import Dispute, Outcome
from grader.remote.messages import TestResult
from grader.runtime.protocol import Step
from grader.submission.outline import Outline
from grader.submission.source import Source
from grader.values import Array, Failure, Value, first_of

# One case's outcomes against each of the level's right solutions.
Judged = list[list[Outcome]]
_SKIPPED = Failure("skipped")
# What the order of a sum can change in a tensor of 32 bits.
_ROUGH_RTOL = 1e-5


class CaseRunner:
    def __init__(
        self,
        exam: PreparedLevel,
        sources: list[Source],
        limits: Limits,
        *,
        trials: bool,
        abort_if_slow: bool,
    ) -> None:
        self.exam = exam
        setup = exam.factory.setup(sources, limits)
        # Without trials, we are experimenting, and may call any of the file's functions.
        called = setup.functions + ([] if trials else list(Outline(sources[0].text).definitions))
        self._setup = replace(
            setup, functions=called, trials=trials, is_fresh=exam.expected.keeps_state
        )
        self.hosts = exam.factory.processes(self._setup, abort_if_slow=abort_if_slow)
        self.session = self.hosts.session
        self._judged: dict[tuple[Case, bytes, str], Judged] = {}
        self.disputes: dict[Case, Dispute] = {}
        self._given_up: set[tuple[str, bool]] = set()

    def ask(self, case: Case, form: int = 0, **changes: Any) -> Judged:
        """`changes` are to the case's step. No question is put twice."""
        step, group = self.exam.steps.step(case, form), (case.subject, case.hidden)
        if (key := (case, step.inputs, repr(changes))) not in self._judged:
            if group in self._given_up:
                return skipped(self.exam, case)
            was_overtime = self.session.is_out_of_time
            if changes:
                values = self.session.ask(replace(step, **changes))
                self._judged[key] = judge(self.exam, case, values)
            else:
                self._judged[key] = self._ask_both_ways(case, step)
            # Each further try would cost as much again, to learn nothing new.
            first = self._judged[key][0][0]
            if (was_overtime and first.timed_out) or first.cause == "memory":
                self._given_up.add(group)
        return self._judged[key]

    def _ask_both_ways(self, case: Case, step: Step) -> Judged:
        """Where the proxy may have changed the values, also run the case beside the answer."""
        reply = self.exam.case_code.run_case(case, step, self.hosts)
        judged = judge(self.exam, case, reply.values)
        if reply.is_exact:
            return judged
        inside = judge(self.exam, case, self.session.ask(step))
        if max(map(count_right, inside)) <= max(map(count_right, judged)):
            return inside
        failure = Failure("assertion", str(reply.values))
        self.disputes[case] = Dispute(case.name, case.hidden, TestResult(failure), ran_inside=True)
        return judged

    def ask_again(self, case: Case, form: int = 0, **changes: Any) -> Judged:
        """Ask a case whether or not it has been asked, with the whole time again."""
        self._judged.clear()
        self._given_up.clear()
        self.session.renew_time()
        return self.ask(case, form, **changes)

    def best(self, case: Case, form: int = 0, **changes: Any) -> list[Outcome]:
        return max(self.ask(case, form, **changes), key=count_right)

    def exhausted(self, case: Case) -> bool:
        return self.session.is_out_of_time or (case.subject, False) in self._given_up

    def start_afresh(self) -> None:
        """In a new process, with the whole time again."""
        self.session.close()
        self.session.renew_time()
        self._given_up.clear()

    def turn_to(self, text: str) -> None:
        """Ask from now on about this other text of the graded file."""
        main, *others = self._setup.sources
        self.session.load(replace(self._setup, sources=[replace(main, text=text), *others]))
        self._judged.clear()

    def close(self) -> None:
        self.hosts.close()


def judge(exam: PreparedLevel, case: Case, values: list[Value]) -> Judged:
    def outcome(output: str, actual: Value, expected: Value) -> Outcome:
        is_rough = (array := first_of(Array, expected)) and array.rough
        close = Tolerance(max(case.rtol, _ROUGH_RTOL if is_rough else 0), case.atol)
        return Outcome(case, output, actual, expected, difference(actual, expected, close))

    return [
        list(map(outcome, case.outputs, values, exam.expected.outputs(solution, case)))
        for solution in exam.expected.solutions
    ]


def skipped(exam: PreparedLevel, case: Case) -> Judged:
    return judge(exam, case, [_SKIPPED] * len(case.outputs))


def count_right(outcomes: list[Outcome]) -> int:
    return sum(outcome.right for outcome in outcomes)
