"""Grade a suite of tests: through the proxy, and then under plain pytest where that could differ.

The proxy cannot be fooled, but does not behave exactly like the real module. Plain pytest is exact,
but runs beside the student's code, which can forge its verdict. `_verdict` and `_is_disputed` put
the two together. In a test's fields, "inside" means under plain pytest.
"""

import re
from collections.abc import Callable
from contextlib import closing
from random import Random

from msgspec.structs import replace

from grader.course.prepared_level import PreparedLevel
from grader.course.suite_processes import SubmissionProcesses
from grader.course.suite_verification import PROXY_TIMEOUT_FACTOR
from grader.course.suites import Suite, VerifiedTest, seeds_by_test
from grader.grading.call_order_check import tests_passed_by_counting
from grader.grading.lucky_pass_check import confirm_passes, require_time_left
from grader.grading.outcomes import Dispute, TestOutcome
from grader.remote.host_messages import PlainCall, ProxyUse, TestResult, is_missed_change
from grader.remote.relay import Relay
from grader.remote.suite_run import LIMIT_CAUSES, RunResult, SuiteRun, without_parameters
from grader.values import Failure

# With this many calls in one test, the proxy costs time that the student's code did not use.
_MANY_CALLS = 1000
# The proxy's verdict is final for these causes: plain pytest knows nothing of the level's rules.
_FINAL_CAUSES = ("forbidden", "syntax")
# The proxy can tell these causes from a test's own error, which plain pytest cannot.
_CLEARER_CAUSES = ("missing", "signature")


class SuiteGrading:
    """The grading of one submission on one suite. `seed` is for the `random` fixture.

    The steps are `run_through_proxy`, `excuse_unfair_failures`, `check_call_order`,
    `run_plain_pytest` and `judge`, in that order. Results and seeds are kept by test id.
    """

    def __init__(
        self, prepared: PreparedLevel, suite: Suite, processes: SubmissionProcesses, seed: int
    ) -> None:
        self._prepared = prepared
        self._suite = suite
        self._processes = processes
        self._seed = seed
        self._tests = suite.reference_run.tests
        self._proxy_tests = [test for test in self._tests if test.runs_on_proxy]

        self._verified_seeds = seeds_by_test(self._tests, prepared.seed)
        # A test that only plain pytest can judge shows its inputs to the student's code. So it
        # keeps the seed that it was verified on.
        self._judged_by_proxy = [test for test in self._tests if test.passes_on_proxy]
        self._seeds = self._verified_seeds | seeds_by_test(self._judged_by_proxy, seed)

        self._proxy_results: dict[str, RunResult] = {}
        self._plain_results: dict[str, RunResult] = {}
        # Each test that was run again, with its seed; and those that then failed.
        self._repeats: list[tuple[VerifiedTest, str]] = []
        self._failed_a_repeat: set[str] = set()
        # The tests that may have failed only because of this submission's own random inputs.
        self._maybe_unfair: set[str] = set()
        self._calls_by_test: dict[str, list[PlainCall]] = {}
        # Why the answer cannot be imported, if it cannot.
        self._import_failure: Failure | None = None

    def run_through_proxy(self) -> None:
        """Run the tests through the proxy. With a seed of its own, also confirm the passes."""
        session = self._processes.session
        if not session.is_out_of_time:  # The answer is about to be imported again.
            session.renew_time()
        suite_run = self._new_proxy_run(self._processes)
        self._import_failure = self._processes.proxy_host.relay.begin_test()

        has_own_seed = self._seed != self._prepared.seed
        suite_run.records_calls = has_own_seed
        # Plain pytest runs each other public test that fails, and its failure is the one shown.
        suite_run.reads_check_of = self._public_ids(lambda test: not test.passes_inside)
        self._proxy_results = suite_run.run_all(self._proxy_tests, self._seeds)
        if has_own_seed and not self._import_failure:
            for test_id, run_result in self._proxy_results.items():
                self._record_calls(test_id, run_result)
            self._find_maybe_unfair_failures(suite_run)
            self._confirm_passes(suite_run)

    def _public_ids(self, is_wanted: Callable[[VerifiedTest], bool]) -> set[str]:
        if self._suite.hidden:
            return set()
        return {test.id for test in self._tests if is_wanted(test)}

    def _new_proxy_run(self, processes: SubmissionProcesses) -> SuiteRun:
        reference_code = ""
        if any(test.uses_reference for test in self._tests):
            reference_code = self._prepared.expected.solutions[0].code
        processes.proxy_host.load_files(
            self._suite.files, Relay(processes.session), is_plain=self._suite.is_plain
        )
        request = self._suite.collect_request(
            self._suite.reference_run.allowed_operations, reference_code
        )
        return SuiteRun(processes.proxy_host, request, PROXY_TIMEOUT_FACTOR)

    def _record_calls(self, test_id: str, run_result: RunResult) -> None:
        """Keep the calls that a passed test made, for `check_call_order`."""
        use = run_result.result.proxy_use
        if use and not run_result.failure:
            self._calls_by_test.setdefault(test_id, []).extend(use.calls)

    def _find_maybe_unfair_failures(self, suite_run: SuiteRun) -> None:
        """Note each failure on new random inputs, unless the verified inputs fail as well."""
        for test in self._judged_by_proxy:
            if not test.uses_random:
                continue
            run_result = self._proxy_results[test.id]
            if not run_result.failure:
                continue
            if run_result.stop or not suite_run.run(test, self._verified_seeds[test.id]).failure:
                self._maybe_unfair.add(test.id)

    def _confirm_passes(self, suite_run: SuiteRun) -> None:
        """Repeat, with new seeds, the passed tests that may have been passed by luck."""
        tests = {test.id: test for test in self._judged_by_proxy}

        def ask_again(test_id: str, round_number: int) -> bool:
            test = tests[test_id]
            seed = seeds_by_test([test], f"{self._seed} {round_number}")[test_id]
            suite_run.host.renew_time()
            require_time_left(self._processes.session, self._prepared.limits)
            self._repeats.append((test, seed))
            run_result = suite_run.run(test, seed)
            self._record_calls(test_id, run_result)
            if run_result.failure:
                self._proxy_results[test_id] = run_result
                self._failed_a_repeat.add(test_id)
                self._maybe_unfair.add(test_id)
            return not run_result.failure

        for test in tests.values():
            if test.needs_second_draw and not self._proxy_results[test.id].failure:
                ask_again(test.id, 0)

        passed = {
            test_id: test.bits_to_guess
            for test_id, test in tests.items()
            if not self._proxy_results[test_id].failure
        }
        # An answer may be honest in one test function, and guess at the random inputs of another.
        groups = {
            test.id: without_parameters(test.id) for test in tests.values() if test.uses_random
        }
        all_passed = len(passed) == len(tests)
        confirm_passes(passed, ask_again, Random(self._seed), all_passed=all_passed, groups=groups)

    def excuse_unfair_failures(self) -> None:
        """Where the solution also fails on this submission's inputs, use the verified inputs."""
        if not self._maybe_unfair:
            return
        self._processes.close()
        unfair = self._maybe_unfair & self._tests_that_solution_fails()
        if not unfair:
            return

        self._processes.session.renew_time()
        suite_run = self._new_proxy_run(self._processes)
        results = suite_run.run_all(self._proxy_tests, self._verified_seeds)
        for test_id in unfair:
            self._proxy_results[test_id] = results[test_id]
            self._seeds[test_id] = self._verified_seeds[test_id]
            self._failed_a_repeat.discard(test_id)

    def _tests_that_solution_fails(self) -> set[str]:
        """Run the solution with the seeds that the answer had, and return the ids that fail."""
        factory = self._prepared.process_factory
        setup = factory.solution_setup(self._prepared.expected.solutions[0].code)
        processes = factory.processes(setup, abort_if_slow=self._processes.abort_if_slow)
        with closing(processes):
            suite_run = self._new_proxy_run(processes)
            first_seeds = seeds_by_test(self._proxy_tests, self._seed)
            results = suite_run.run_all(self._proxy_tests, first_seeds)
            failed = {test_id for test_id, run_result in results.items() if run_result.failure}

            if self._failed_a_repeat:
                for test, seed in self._repeats:
                    suite_run.host.renew_time()
                    if suite_run.run(test, seed).failure:
                        failed.add(test.id)
        return failed

    def check_call_order(self) -> None:
        """Fail the tests that the answer passed by counting calls. This ends its process."""
        calls_of_passed_tests = {
            test_id: calls
            for test_id, calls in self._calls_by_test.items()
            if not self._proxy_results[test_id].failure
        }
        caught = tests_passed_by_counting(
            self._prepared, self._processes.session, calls_of_passed_tests, Random(self._seed)
        )
        for test_id in caught:
            trick = TestResult(Failure("assertion"), proxy_use=ProxyUse(is_trick=True))
            self._proxy_results[test_id] = RunResult(trick)

    def run_plain_pytest(self) -> None:
        """Get plain pytest's second opinion, if that could change any verdict.

        The tests that need no second opinion run too, as they would in one pytest run.
        """
        tests = [test for test in self._tests if test.passes_inside and not self._is_final(test)]
        if self._import_failure or not any(map(self._needs_second_opinion, tests)):
            return

        reference_run = self._suite.reference_run
        suite_run = self._processes.start_plain_pytest(
            self._suite,
            reference_run.allowed_operations_inside,
            with_held_back_data=reference_run.needs_data_inside,
        )
        suite_run.reads_check_of = self._public_ids(lambda test: True)
        suite_run.sends_output_of = self._public_ids(lambda test: not test.passes_on_proxy)
        self._plain_results = suite_run.run_all(tests, self._seeds)
        if self._failed_a_repeat & self._plain_results.keys():
            self._replay_repeats(suite_run)

    def _replay_repeats(self, suite_run: SuiteRun) -> None:
        """Run every repeat under plain pytest, as a failure may come from what others left."""
        for test, seed in self._repeats:
            if test.id in self._plain_results and not self._plain_results[test.id].failure:
                suite_run.host.renew_time()
                run_result = suite_run.run(test, seed)
                if test.id in self._failed_a_repeat:
                    self._plain_results[test.id] = run_result

    def _is_final(self, test: VerifiedTest) -> bool:
        """Return whether the test failed through the proxy in a way that no other run excuses."""
        run_result = self._proxy_results.get(test.id)
        if not run_result or not run_result.failure or not test.passes_on_proxy:
            return False
        if test.id in self._failed_a_repeat and not test.uses_random:
            return True

        cause = run_result.failure.cause
        if not run_result.stop:
            return cause in _FINAL_CAUSES
        if cause == "skipped":
            return True
        exceeded_a_limit = cause in LIMIT_CAUSES and run_result.stop.calls < _MANY_CALLS
        return exceeded_a_limit and self._suite.is_plain

    def _needs_second_opinion(self, test: VerifiedTest) -> bool:
        if not test.passes_on_proxy or not self._suite.is_plain:
            return True
        result = self._proxy_results[test.id].result
        use = result.proxy_use
        if use is None or use.doubts or use.object_count > (test.object_count or 0):
            return True
        # A hidden test is never put beside the student's code only to get the same verdict again.
        return not result.passed and not self._suite.hidden

    @property
    def shows_a_trick(self) -> bool:
        """Whether the proxy saw a trick in a test that plain pytest passes."""
        return any(
            _is_trick(self._proxy_results.get(test_id)) and not plain.failure
            for test_id, plain in self._plain_results.items()
        )

    def judge(self, *, is_trusted: bool) -> tuple[list[TestOutcome], list[Dispute]]:
        """Return each test's outcome, and the disputes.

        Unless it `is_trusted`, the answer passes no test that only plain pytest can judge.
        """
        outcomes = []
        disputes = []
        for test in self._tests:
            graded = self._suite.graded_tests[test.id]
            verdict = self._verdict(test, is_trusted=is_trusted)
            result = _redact_hidden_result(verdict) if graded.hidden else verdict.result
            outcome = TestOutcome.of(graded, replace(result, share=self._share(test)))
            if not graded.hidden:
                outcome = replace(outcome, id=test.id, printed=self._printed(test))
            outcomes.append(outcome)

            if self._is_disputed(test):
                dispute = Dispute(
                    name=graded.name,
                    hidden=graded.hidden,
                    proxy_result=verdict.result,
                    ran_plain_pytest=test.id in self._plain_results,
                )
                disputes.append(dispute)
        return outcomes, disputes

    def _verdict(self, test: VerifiedTest, *, is_trusted: bool) -> RunResult:
        """Return the run that counts. A test fails if either run fails it."""
        plain = self._plain_results.get(test.id)
        if not test.passes_on_proxy:
            if plain and (plain.failure or is_trusted):
                return plain
            return RunResult(TestResult(self._import_failure or Failure("skipped")))

        proxy = self._proxy_results[test.id]
        if not plain or not plain.failure:
            return proxy
        proxy_is_clearer = plain.failure.cause == "skipped" or proxy.result.cause in _CLEARER_CAUSES
        if proxy.failure and proxy_is_clearer:
            return proxy
        return plain

    def _printed(self, test: VerifiedTest) -> str:
        """Return what was printed in one of a test's runs."""
        results = self._proxy_results if test.passes_on_proxy else self._plain_results
        return results[test.id].printed if test.id in results else ""

    def _share(self, test: VerifiedTest) -> float:
        """Return the part of its points that a failed test earns: the least of its runs'."""
        runs = [self._plain_results.get(test.id)]
        if test.passes_on_proxy:
            runs.append(self._proxy_results[test.id])
        return min((run.result.share for run in runs if run and run.failure), default=0)

    def _is_disputed(self, test: VerifiedTest) -> bool:
        """Return whether the proxy may have caused a verdict that plain pytest does not confirm."""
        if not test.passes_on_proxy or self._import_failure:
            return False
        proxy = self._proxy_results[test.id]
        if not proxy.failure:
            return any(map(is_missed_change, {*_doubts_of(proxy)} - {*test.doubts}))
        if _is_trick(proxy) or self._is_final(test):
            return False
        if not test.passes_inside:
            if proxy.failure.cause == "missing":
                return False
            missed_a_change = not {"diverged", "unchecked"}.isdisjoint(_doubts_of(proxy))
            return missed_a_change or _uses_proxy_beyond_solution(proxy, test)
        return test.id in self._plain_results and not self._plain_results[test.id].failure


def _redact_hidden_result(run_result: RunResult) -> TestResult:
    """Drop the details of a hidden test's failure, unless the grader saw it exceed a limit."""
    if run_result.stop and run_result.stop.failure.cause in LIMIT_CAUSES:
        return run_result.result
    if run_result.failure:
        return TestResult(Failure("assertion"))
    return TestResult()


def _is_trick(run_result: RunResult | None) -> bool:
    if not run_result or not run_result.failure:
        return False
    use = run_result.result.proxy_use
    return use is not None and use.is_trick


def _doubts_of(run_result: RunResult) -> list[str]:
    use = run_result.result.proxy_use
    return use.doubts if use else []


def _uses_proxy_beyond_solution(run_result: RunResult, test: VerifiedTest) -> bool:
    """Return whether the answer needed more of the proxy than the solution has shown to work."""
    use = run_result.result.proxy_use
    if use is None or test.object_count is None:
        return False
    # A test that got as far as a false assertion had no trouble with further objects.
    raised_an_error = run_result.failure and re.match(r"\w+Error\b", run_result.failure.detail)
    if use.object_count > test.object_count and raised_an_error:
        return True
    return bool(use.new_doubts(test.doubts))
