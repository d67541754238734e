"""Run a suite's tests in one host, starting the host again after a test that had to be stopped."""

import math
import os
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import islice
from typing import Protocol

from msgspec import Struct

from grader.remote.host_messages import Collect, Collected, Report, RunTest, TestResult
from grader.remote.hosts import Stop, TestHost
from grader.values import Failure

# The causes of a failure which mean that a limit was passed.
LIMIT_CAUSES = ("timeout", "asleep", "memory")
# After this many tests have passed a limit, more of them would cost as much and show nothing new.
_MAX_STOPS_PER_FUNCTION = 4
_MAX_STOPS = 16
_TOKEN_BYTES = 16


class TestToRun(Protocol):
    """What a run needs to know about a test."""

    id: str
    # The test's index among the parametrized tests of its function, or -1 if that is not known.
    position: int
    # In seconds, or 0 if the test has no timeout.
    timeout: float
    # Whether plain pytest can run the test, beside the student's code.
    passes_inside: bool


class RunResult(Struct):
    """A test's result. If the test ended in a `stop`, no process was left to give details."""

    result: TestResult
    stop: Stop | None = None
    printed: str = ""

    @property
    def failure(self) -> Failure | None:
        """Why the test failed, or None if it passed."""
        return self.result.failure


def without_parameters(test_id: str) -> str:
    """Return a test's id without its parameters."""
    return test_id.partition("[")[0]


class SuiteRun:
    """One run of a suite's tests on one answer.

    `collect_request` is the request that loads the test files. A test's own timeout is multiplied
    by `timeout_factor`.
    """

    def __init__(self, host: TestHost, collect_request: Collect, timeout_factor: float = 1) -> None:
        self.host = host
        self.collect_request = collect_request
        self._timeout_factor = timeout_factor
        # This is None until the host's present process has loaded the test files.
        self._collected: Collected | None = None
        self._stop_while_collecting: Stop | None = None
        self._ids: set[str] = set()
        self._ids_by_function: dict[str, list[str]] = {}
        # How many tests of each function have passed a limit.
        self._stops_by_function = Counter[str]()
        # For a right answer: the allowed operations that have been learned.
        self.allowed_operations: set[str] = set()
        # Whether each result is to list the test's calls: see `ProxyUse.calls`.
        self.records_calls = False
        # The ids of the tests whose failed check is to be read, and whose output is to be sent.
        self.reads_check_of: Container[str] = ()
        self.sends_output_of: Container[str] = ()

    def collect(self) -> Collected:
        """Load the test files, unless they are loaded already, and return what pytest found."""
        if self._collected is None:
            self._collected = self._load_test_files()
            self.allowed_operations.update(self._collected.allowed_operations)
            self._ids = {test.id for test in self._collected.tests}
            self._ids_by_function = {}
            for test in self._collected.tests:
                self._ids_by_function.setdefault(without_parameters(test.id), []).append(test.id)
        return self._collected

    def _load_test_files(self) -> Collected:
        report = self.host.ask(self.collect_request)
        if isinstance(report, Collected):
            return report
        stop = self._stop_host(report)
        self._stop_while_collecting = stop
        return Collected(tests=[], errors={"": TestResult(failure=stop.failure)})

    def find_id(self, test: TestToRun) -> str | None:
        """Return the test's id in this run, or None if it was not collected.

        The id may differ from `test.id`, because parameters may have other names in this run.
        """
        self.collect()
        if test.id in self._ids:
            return test.id
        ids = self._ids_by_function.get(without_parameters(test.id), [])
        if 0 <= test.position < len(ids):
            return ids[test.position]
        return None

    def run_all(self, tests: Sequence[TestToRun], seeds: Mapping[str, str]) -> dict[str, RunResult]:
        """Run the tests in order, as one pytest run would. `seeds` and the results are by id."""
        results = {}
        for index, test in enumerate(tests):
            next_id = self._first_runnable_id(islice(tests, index + 1, None))
            results[test.id] = self.run(test, seeds[test.id], next_id)
        return results

    def _first_runnable_id(self, tests: Iterable[TestToRun]) -> str | None:
        for test in tests:
            if self._is_given_up(test):
                continue
            test_id = self.find_id(test)
            if test_id:
                return test_id
        return None

    def run(self, test: TestToRun, seed: str, next_id: str | None = None) -> RunResult:
        """Run one test. `next_id` is the id, in this run, of the test that will run next."""
        if self._is_given_up(test):
            return RunResult(TestResult(failure=Failure("skipped")), Stop(Failure("skipped")))
        test_id = self.find_id(test)
        if test_id is None:
            return RunResult(self._result_if_not_collected(test), self._stop_while_collecting)

        request = RunTest(
            id=test_id,
            seed=seed,
            next_id=next_id,
            records_calls=self.records_calls,
            token=os.urandom(_TOKEN_BYTES),
            reads_check=test.id in self.reads_check_of,
            sends_output=test.id in self.sends_output_of,
            is_only_run=not test.passes_inside,
        )
        self.host.take_printed()  # That was printed while the test files loaded.
        run_result = self._ask(test, request)
        run_result.printed = self.host.take_printed()
        return run_result

    def _ask(self, test: TestToRun, request: RunTest) -> RunResult:
        seconds = test.timeout * self._timeout_factor
        report = self.host.ask(request, seconds or math.inf)
        if not isinstance(report, TestResult):
            return self._stop_test(test, report)
        if report.token != request.token:
            return self._stop_test(test, Stop(Failure("garbled")))

        if report.cause == "exit":  # pytest may have been left in the middle of its work.
            self._collected = None
            self.host.close()
        else:
            self.allowed_operations.update(report.allowed_operations)
        return RunResult(report)

    def _stop_test(self, test: TestToRun, report: Report | Stop) -> RunResult:
        """End the host's process after a test that gave no valid result, and fail that test."""
        self._collected = None
        stop = self._stop_host(report)
        if stop.failure.cause == "slow":
            detail = f"{test.timeout:g}" if test.timeout else ""
            stop.failure = Failure("timeout", detail)
        if stop.failure.cause in LIMIT_CAUSES:
            self._stops_by_function[without_parameters(test.id)] += 1
        return RunResult(TestResult(failure=stop.failure), stop)

    def _stop_host(self, report: Report | Stop) -> Stop:
        """End the host's process after a report of the wrong kind, and return the reason."""
        self.host.close()
        if isinstance(report, Stop):
            return report
        return Stop(Failure("garbled"))

    def _is_given_up(self, test: TestToRun) -> bool:
        """Return whether too many tests have passed a limit for this one to be run."""
        if self._stops_by_function[without_parameters(test.id)] >= _MAX_STOPS_PER_FUNCTION:
            return True
        return self._stops_by_function.total() >= _MAX_STOPS

    def _result_if_not_collected(self, test: TestToRun) -> TestResult:
        """Return the error that kept the test's file from loading, or else a skip."""
        errors = self.collect().errors
        file = test.id.partition("::")[0]
        error = errors.get(file) or errors.get("")
        if error and error.failure:
            return error
        return TestResult(failure=Failure("skipped"))
