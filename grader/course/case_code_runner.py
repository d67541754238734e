"""Run a case's own code in the test process, so that the student's code cannot read it."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from grader.author import Case
from grader.course.case_request_cache import CaseSteps
from grader.course.expected_outputs import ExpectedOutputs, are_identical
from grader.course.process_setup import ProcessFactory
from grader.course.reference_runner import ReferenceRunner, are_repeatable
from grader.course.solution_variants import Solution
from grader.course.suite_processes import SubmissionProcesses
from grader.course.suite_verification import VERIFICATION_LIMITS
from grader.remote.host_messages import CaseCodeResult, ProxyUse
from grader.remote.hosts import ProxyHost, Stop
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
    """Runs cases. A case's own code runs on the proxy, if that suits the level's solutions."""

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

    def run_case(self, case: Case, step: Step, processes: SubmissionProcesses) -> CaseReply:
        """Run a case on a submission. The case's own code runs on the proxy if it can."""
        reference = self.reference_proxy_use(case)
        if reference is None:
            return CaseReply(processes.session.ask(step), is_exact=True)

        result = self._run_on_proxy(
            step, reference.allowed_operations, processes.proxy_host, processes.session
        )
        use = result.proxy_use
        has_more_objects = use.object_count > reference.proxy_use.object_count
        is_unusual = has_more_objects or use.new_doubts(reference.proxy_use.doubts)
        return CaseReply(result.values, is_exact=use.is_trick or not is_unusual)

    def reference_proxy_use(self, case: Case) -> CaseCodeResult | None:
        """Return how the case's code uses the solutions, or None if it is not run on the proxy."""
        if not case.has_code_to_hide or not self._expected.solutions[0].code:
            return None
        if case not in self._reference_uses:
            self._reference_uses[case] = self._measure_reference_use(case)
        return self._reference_uses[case]

    def _measure_reference_use(self, case: Case) -> CaseCodeResult | None:
        """Combine the solutions' uses of the proxy. Return None if the proxy changes a value."""
        solutions = self._expected.solutions
        results = [self._run_solution(solution, case) for solution in solutions]
        values_on_proxy = [result.values for result in results]
        values_inside = [self._expected.outputs(solution, case) for solution in solutions]
        if not are_identical(values_on_proxy, values_inside):
            return None

        doubts = []
        allowed_operations = []
        for result in results:
            doubts += result.proxy_use.doubts
            allowed_operations += result.allowed_operations
        use = ProxyUse(
            doubts=doubts, object_count=max(result.proxy_use.object_count for result in results)
        )
        return CaseCodeResult(values=[], allowed_operations=allowed_operations, proxy_use=use)

    def _run_solution(self, solution: Solution, case: Case) -> CaseCodeResult:
        """Run the case's code on a proxy of the solution, unless the result is cached."""
        setup = self._factory.solution_setup(solution.code)
        step = self._steps.step(case)

        def run() -> CaseCodeResult:
            libraries = tuple(name for name in self._factory.test_libraries if name != "pytest")
            host = self._runner.proxy_host(libraries, VERIFICATION_LIMITS)
            host.warm()
            return self._run_on_proxy(step, None, host, self._runner.load(setup))

        if self._expected.is_drawn_for_one_submission(case):
            return run()
        key_parts = [setup, step, self._factory.public_suite.fingerprint, self._factory.confinement]
        return self._runner.cached(
            _decoder, key_parts, run, is_worth_keeping=lambda result: are_repeatable(result.values)
        )

    def _run_on_proxy(
        self, step: Step, allowed_operations: list[str] | None, host: ProxyHost, session: Session
    ) -> CaseCodeResult:
        """Run a step in the test process `host`, on a proxy of the code that `session` holds."""
        suite = self._factory.public_suite
        host.load_files(suite.files, Relay(session, _import_step(step)))
        reply = host.ask(suite.case_code_request(step, allowed_operations))
        if isinstance(reply, CaseCodeResult) and len(reply.values) == step.output_count:
            return reply

        failure = reply.failure if isinstance(reply, Stop) else Failure(cause="garbled")
        if failure.cause == "slow":
            failure = Failure(cause="timeout")
        return CaseCodeResult(
            values=[failure] * step.output_count, allowed_operations=[], proxy_use=ProxyUse()
        )


def _import_step(step: Step) -> Step:
    """Return the step that only imports the answer, with the case's files and none of its code."""
    return Step(
        kind="runner" if step.kind == "program" else "test",
        setup_code="",
        expressions=[],
        names=[],
        output_count=1,
        inputs=b"",
        files=step.files,
        stdin=step.stdin,
    )
