"""Grade a suite of tests: through the proxy, and then under plain pytest where that could differ.

The proxy cannot be fooled, but is not quite the real thing. Plain pytest is exact, but runs beside
the student's code, which can forge its verdict. `_verdict` and `_is_disputed` put the two together.
"""

import re
from contextlib import closing
from random import Random

from grader.course.prepared_level import PreparedLevel
from grader.course.submission_processes import SubmissionProcesses
from grader.course.suite_verification import PROXY_SLACK
from grader.course.suites import Suite, VerifiedTest, seeds_for
from grader.grading.call_order_check import tests_won_by_counting
from grader.grading.confirm_passes import confirm, require_time_left
from grader.grading.outcomes import Dispute, TestOutcome
from grader.remote.messages import PlainCall, ProxyUse, TestResult
from grader.remote.relay import Relay
from grader.remote.suite_run import LIMITS_PASSED, RunResult, SuiteRun
from grader.values import Failure

# So many calls in one test cost time that the student's code did not use.
_MANY_CALLS = 1000
# The proxy's word on these is final: plain pytest knows nothing of the level's rules.
_FINAL_CAUSES = ("forbidden", "syntax")
# The proxy can tell these from a test's own error, which plain pytest cannot.
_CLEARER_CAUSES = ("missing", "signature")


class SuiteGrading:
    """One submission on one suite. `seed` is for the `random` fixture."""

    def __init__(
        self, exam: PreparedLevel, suite: Suite, hosts: SubmissionProcesses, seed: int
    ) -> None:
        self._exam = exam
        self._suite = suite
        self._hosts = hosts
        self._seed = seed
        self._tests = suite.proof.tests
        self._on_the_proxy = [test for test in self._tests if test.runs_outside]
        self._proven_seeds = seeds_for(self._tests, exam.seed)
        # A test that only runs inside shows its inputs, and keeps the seed that it was proven on.
        fresh = [test for test in self._tests if test.passes_outside]
        self._seeds = self._proven_seeds | seeds_for(fresh, seed)
        self._outside: dict[str, RunResult] = {}
        self._inside: dict[str, RunResult] = {}
        # Each test that was run again, with its seed; and those that then failed.
        self._repeats: list[tuple[VerifiedTest, str]] = []
        self._failed_a_repeat: set[str] = set()
        # The failures that may be the fault of this file's own draws.
        self._maybe_unfair: set[str] = set()
        self._calls: dict[str, list[PlainCall]] = {}
        # Why the answer cannot be imported, if it cannot.
        self._obstacle: Failure | None = None

    def run_outside(self) -> None:
        if not self._hosts.session.is_out_of_time:  # The answer is about to be imported again.
            self._hosts.session.renew_time()
        run = self._proxy_run(self._hosts)
        self._obstacle = self._hosts.outside.relay.begin()
        run.records_calls = self._seed != self._exam.seed
        self._outside = run.run_all(self._on_the_proxy, self._seeds)
        if self._seed != self._exam.seed and not self._obstacle:
            for id, found in self._outside.items():
                self._note_calls(id, found)
            self._note_unproven_failures(run)
            self._confirm(run)

    def _note_calls(self, id: str, found: RunResult) -> None:
        if found.result.use and not found.failure:
            self._calls.setdefault(id, []).extend(found.result.use.calls)

    def check_call_order(self) -> None:
        """Fail the tests that the answer won by counting calls. This ends its present process."""
        passed = {id: own for id, own in self._calls.items() if not self._outside[id].failure}
        order = Random(self._seed)
        for id in tests_won_by_counting(self._exam, self._hosts.session, passed, order):
            trick = TestResult(Failure("assertion"), use=ProxyUse(is_trick=True))
            self._outside[id] = RunResult(trick)

    def _note_unproven_failures(self, run: SuiteRun) -> None:
        """A failure on a new draw is fair if the answer also fails the draw that was proven."""
        for test in self._tests:
            if test.passes_outside and test.uses_random and self._outside[test.id].failure:
                was_stopped = self._outside[test.id].stop
                if was_stopped or not run.run(test, self._proven_seeds[test.id]).failure:
                    self._maybe_unfair.add(test.id)

    def _proxy_run(self, hosts: SubmissionProcesses) -> SuiteRun:
        uses_reference = any(test.uses_reference for test in self._tests)
        reference = self._exam.expected.solutions[0].code if uses_reference else ""
        hosts.outside.use(self._suite.files, Relay(hosts.session), self._suite.is_plain)
        order = self._suite.order(self._suite.proof.precedents, reference)
        return SuiteRun(hosts.outside, order, PROXY_SLACK)

    def _confirm(self, run: SuiteRun) -> None:
        judged = {test.id: test for test in self._tests if test.passes_outside}
        passed = {id: test.bits for id, test in judged.items() if not self._outside[id].failure}

        def ask_again(id: str, number: int) -> bool:
            test = judged[id]
            seed = seeds_for([test], f"{self._seed} {number}")[id]
            run.host.renew_time()
            require_time_left(self._hosts.session, self._exam.limits)
            self._repeats.append((test, seed))
            found = run.run(test, seed)
            self._note_calls(id, found)
            if found.failure:
                self._outside[id] = found
                self._failed_a_repeat.add(id)
                self._maybe_unfair.add(id)
            return not found.failure

        confirm(passed, len(passed) == len(judged), ask_again, Random(self._seed))

    def excuse_unfair_failures(self) -> None:
        """Where the solution also fails on this file's own draws, use the draw that it passes."""
        if not self._maybe_unfair:
            return
        self._hosts.close()
        unfair = self._maybe_unfair & self._failed_by_the_solution()
        if not unfair:
            return
        self._hosts.session.renew_time()
        again = self._proxy_run(self._hosts).run_all(self._on_the_proxy, self._proven_seeds)
        for id in unfair:
            self._outside[id] = again[id]
            self._seeds[id] = self._proven_seeds[id]
            self._failed_a_repeat.discard(id)

    def _failed_by_the_solution(self) -> set[str]:
        factory = self._exam.factory
        setup = factory.solution_setup(self._exam.expected.solutions[0].code)
        with closing(factory.processes(setup, abort_if_slow=self._hosts.abort_if_slow)) as hosts:
            run = self._proxy_run(hosts)
            first_seeds = seeds_for(self._on_the_proxy, self._seed)
            results = run.run_all(self._on_the_proxy, first_seeds)
            failed = {id for id, found in results.items() if found.failure}
            for test, seed in self._repeats if self._failed_a_repeat else ():
                run.host.renew_time()
                if run.run(test, seed).failure:
                    failed.add(test.id)
        return failed

    def run_inside(self) -> None:
        """Get the second opinion, if it could change anything. Every test runs, as in one run."""
        tests = [test for test in self._tests if test.passes_inside and not self._is_final(test)]
        if self._obstacle or not any(map(self._needs_second_opinion, tests)):
            return
        proof = self._suite.proof
        run = self._hosts.plain_pytest(
            self._suite, proof.precedents_inside, proof.needs_data_inside
        )
        self._inside = run.run_all(tests, self._seeds)
        if not self._failed_a_repeat & self._inside.keys():
            return
        for test, seed in self._repeats:  # The failure may come from what earlier runs left.
            if test.id in self._inside and not self._inside[test.id].failure:
                run.host.renew_time()
                found = run.run(test, seed)
                if test.id in self._failed_a_repeat:
                    self._inside[test.id] = found

    def _is_final(self, test: VerifiedTest) -> bool:
        """Whether the test failed on the proxy in a way that another run could not excuse."""
        found = self._outside.get(test.id)
        if not found or not found.failure or not test.passes_outside:
            return False
        if test.id in self._failed_a_repeat and not test.uses_random:
            return True
        if not found.stop:
            return found.failure.cause in _FINAL_CAUSES
        passed_a_limit = found.failure.cause in LIMITS_PASSED and found.stop.calls < _MANY_CALLS
        return found.failure.cause == "skipped" or (passed_a_limit and self._suite.is_plain)

    def _needs_second_opinion(self, test: VerifiedTest) -> bool:
        if not test.passes_outside or not self._suite.is_plain:
            return True
        result = self._outside[test.id].result
        use = result.use
        if use is None or use.doubts or use.objects > (test.objects or 0):
            return True
        # A hidden test is never put beside the student's code only to hear the same again.
        return not result.passed and not self._suite.hidden

    @property
    def shows_a_trick(self) -> bool:
        """Whether a test that plain pytest passes was won by a trick that the proxy saw."""
        return any(
            _is_trick(self._outside.get(id)) and not found.failure
            for id, found in self._inside.items()
        )

    def outcomes(self, is_trusted: bool) -> tuple[list[TestOutcome], list[Dispute]]:
        """Judge each test. An answer that is not `is_trusted` passes none that only runs inside."""
        outcomes = []
        disputes = []
        for test in self._tests:
            graded = self._suite.graded_tests[test.id]
            found = self._verdict(test, is_trusted)
            result = _without_claims(found) if graded.hidden else found.result
            outcomes.append(TestOutcome.of(graded, result))
            if self._is_disputed(test):
                disputes.append(
                    Dispute(
                        graded.name, graded.hidden, found.result, ran_inside=test.id in self._inside
                    )
                )
        return outcomes, disputes

    def _verdict(self, test: VerifiedTest, is_trusted: bool) -> RunResult:
        """Return the run that counts. A test fails if either run fails it."""
        inside = self._inside.get(test.id)
        if not test.passes_outside:
            if inside and (inside.failure or is_trusted):
                return inside
            return RunResult(TestResult(self._obstacle or Failure("skipped")))
        outside = self._outside[test.id]
        if not inside or not inside.failure:
            return outside
        says_less = inside.failure.cause == "skipped" or outside.result.cause in _CLEARER_CAUSES
        return outside if outside.failure and says_less else inside

    def _is_disputed(self, test: VerifiedTest) -> bool:
        """Whether the proxy failed the test for no known reason, and plain pytest did not."""
        if not test.passes_outside or self._obstacle:
            return False
        outside = self._outside[test.id]
        if not outside.failure or _is_trick(outside) or self._is_final(test):
            return False
        if not test.passes_inside:
            return _is_unusual(outside, test)
        return test.id in self._inside and not self._inside[test.id].failure


def _without_claims(found: RunResult) -> TestResult:
    """Keep of a hidden test's failure only a limit that the grader itself saw passed."""
    if found.stop and found.stop.failure.cause in LIMITS_PASSED:
        return found.result
    return TestResult(Failure("assertion") if found.failure else None)


def _is_trick(found: RunResult | None) -> bool:
    return bool(found and found.failure and found.result.use and found.result.use.is_trick)


def _is_unusual(found: RunResult, test: VerifiedTest) -> bool:
    """Whether the answer asked more of the proxy than the solution, which shows it adequate."""
    use = found.result.use
    if use is None or test.objects is None:
        return False
    # A test that got as far as a false assertion had no trouble with further objects.
    is_an_error = bool(found.failure and re.match(r"\w+Error\b", found.failure.detail))
    has_more_objects = use.objects > test.objects and is_an_error
    return has_more_objects or bool(use.new_doubts(test.doubts))
