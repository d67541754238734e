"""The parts of an exam that run outside the sandbox: its tests, and its cases' own code."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec import msgpack

from grader.course.declaration import Declaration
from grader.course.reference import ReferenceRunner
from grader.course.suites import Suite
from grader.proctor.messages import Done, Task, Trial
from grader.sandbox.protocol import Setup, Step
from grader.sandbox.session import Session
from grader.values import Value


class Proctoring:
    """`setup_of` gives the setup for a solution's code."""

    def __init__(
        self,
        declared: Declaration,
        seed: int,
        data: dict[str, bytes],
        runner: ReferenceRunner,
        setup_of: Callable[[str], Setup],
    ) -> None:
        self.public, self.hidden = (Suite(declared, hidden, seed, data) for hidden in (False, True))
        self._modules, self._runner, self._setup_of = declared.modules, runner, setup_of
        self._reference = ""

    def prove(self, solutions: dict[Path, str]) -> None:
        self._reference = next(iter(solutions.values()))
        for suite in (self.public, self.hidden):
            task = suite.task(self._reference, learning=True)
            suite.prove(solutions, partial(self._learn, task, suite))

    def _learn(self, task: Task, suite: Suite, code: str) -> Done:
        return self._runner.learn(self._setup_of(code), task, suite.files)

    def put_tests(self, suite: Suite, session: Session) -> list[Trial]:
        return self._runner.proctor.run(suite.task(self._reference), suite.files, session).trials

    def precedents(self, step: Step, outputs: dict[str, list[Value]]) -> list[str] | None:
        """None unless each solution gives, on a stand-in, the `outputs` that it does inside."""
        task = Task(self.public.room, self._modules, None, step=step)
        runs = [self._learn(task, self.public, code) for code in outputs]
        # Encoded, so that NaN equals itself.
        agree = msgpack.encode([run.values for run in runs]) == msgpack.encode([*outputs.values()])
        return [action for run in runs for action in run.precedents] if agree else None

    def put(self, step: Step, precedents: list[str], session: Session) -> list[Value]:
        task = Task(self.public.room, self._modules, precedents, step=step)
        return self._runner.proctor.run(task, self.public.files, session).values
