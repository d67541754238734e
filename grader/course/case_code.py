"""Run a case's own code in the test process, so that the student's code cannot read it."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from grader.author import Case
from grader.course.case_steps import CaseSteps
from grader.course.expected_outputs import ExpectedOutputs, are_identical
from grader.course.process_factory import ProcessFactory
from grader.course.reference_runner import ReferenceRunner, repeatable
from grader.course.solutions import Solution
from grader.course.submission_processes import SubmissionProcesses
from grader.course.suite_verification import VERIFICATION_LIMITS
from grader.remote.hosts import ProxyHost, Stop
from grader.remote.messages import CaseCodeResult, ProxyUse
from grader.remote.relay import Relay
from grader.runtime.protocol import Step
from grader.sandbox.session import Session
from grader.values import Failure, Value

_decoder = msgspec.msgpack.Decoder(CaseCodeResult)


class CaseReply(NamedTuple):
    """An answer's values on a case. Unless `is_exact`, the proxy may have changed them."""

    values: list[Value]
    is_exact: bool


class CaseCodeRunner:
    """Runs cases, on the proxy where they have code of their own and the solutions allow it."""

    def __init__(
        self,
        steps: CaseSteps,
        factory: ProcessFactory,
        expected: ExpectedOutputs,
        runner: ReferenceRunner,
    ) -> None:
        self._steps = steps
        self._factory = factory
        self._expected = expected
        self._runner = runner
        self._reference_uses = WeakKeyDictionary[Case, CaseCodeResult | None]()

    def run_case(self, case: Case, step: Step, hosts: SubmissionProcesses) -> CaseReply:
        """Have a submission answer a case, whose own code runs on the proxy if it can."""
        usual = self.reference_use(case)
        if usual is None:
            return CaseReply(hosts.session.ask(step), is_exact=True)
        result = self._run_on_proxy(step, usual.precedents, hosts.outside, hosts.session)
        use = result.use
        is_unusual = use.objects > usual.use.objects or use.new_doubts(usual.use.doubts)
        return CaseReply(result.values, is_exact=use.is_trick or not is_unusual)

    def _run_on_proxy(
        self, step: Step, precedents: list[str] | None, host: ProxyHost, session: Session
    ) -> CaseCodeResult:
        kind = "runner" if step.kind == "program" else "test"
        opening = Step(kind, "", [], [], 1, b"", step.files, step.stdin)  # type: ignore[arg-type]
        host.use(self._factory.public_suite.files, Relay(session, opening))
        report = host.ask(self._factory.public_suite.snippet_order(step, precedents))
        if isinstance(report, CaseCodeResult) and len(report.values) == step.outputs:
            return report
        failure = report.failure if isinstance(report, Stop) else Failure("garbled")
        if failure.cause == "slow":
            failure = Failure("timeout")
        return CaseCodeResult([failure] * step.outputs, [], ProxyUse())

    def reference_use(self, case: Case) -> CaseCodeResult | None:
        """What a case's own code does to the right answers; None if it cannot use the proxy."""
        if not case.has_code_to_hide or not self._expected.solutions[0].code:
            return None
        if case not in self._reference_uses:
            runs = [self._run_solution(solution, case) for solution in self._expected.solutions]
            inside = [
                self._expected.outputs(solution, case) for solution in self._expected.solutions
            ]
            agree = are_identical([run.values for run in runs], inside)
            use = ProxyUse(
                doubts=[doubt for run in runs for doubt in run.use.doubts],
                objects=max(run.use.objects for run in runs),
            )
            precedents = [action for run in runs for action in run.precedents]
            self._reference_uses[case] = CaseCodeResult([], precedents, use) if agree else None
        return self._reference_uses[case]

    def _run_solution(self, solution: Solution, case: Case) -> CaseCodeResult:
        setup = self._factory.solution_setup(solution.code)
        step = self._steps.step(case)

        def run() -> CaseCodeResult:
            libraries = tuple(name for name in self._factory.test_libraries if name != "pytest")
            host = self._runner.proxy_host(libraries, VERIFICATION_LIMITS)
            host.warm()
            return self._run_on_proxy(step, None, host, self._runner.load(setup))

        if self._expected.is_drawn_for_one_submission(case):
            return run()
        question = [setup, step, self._factory.public_suite.fingerprint, self._factory.confinement]
        return self._runner.cached(_decoder, question, run, lambda r: repeatable(r.values))
