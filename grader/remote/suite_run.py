"""Run a suite's tests in one host, starting it again after a test that had to be stopped."""

import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Protocol

from msgspec import Struct

from grader.remote.hosts import Stop, TestHost
from grader.remote.messages import Collect, Collected, RunTest, TestResult
from grader.values import Failure

# After so many tests have passed a limit, more of them would cost as much to show nothing new.
_MOST_STOPS_IN_A_FUNCTION, _MOST_STOPS = 4, 16
LIMITS_PASSED = ("timeout", "asleep", "memory")


class WantedTest(Protocol):
    """A test to run. `position` counts among its function's parameters; -1 if it is not known."""

    id: str
    position: int
    timeout: float


class RunResult(Struct):
    """How a test went. If it ended in a `stop`, no process is left to say more."""

    result: TestResult
    stop: Stop | None = None

    @property
    def failure(self) -> Failure | None:
        return self.result.failure


def function_of(test_id: str) -> str:
    """The test's id without its parameters."""
    return test_id.partition("[")[0]


class SuiteRun:
    """A test's own timeout is multiplied by `slack`."""

    def __init__(self, host: TestHost, order: Collect, slack: float = 1) -> None:
        self.host = host
        self._order = order
        self._slack = slack
        self._collected: Collected | None = None
        self._load_stop: Stop | None = None
        self._ids: set[str] = set()
        self._by_function: dict[str, list[str]] = {}
        self._stops = Counter[str]()
        self.precedents: set[str] = set()
        self.records_calls = False

    def collect(self) -> Collected:
        if self._collected is None:
            self._collected = self._load()
            self.precedents.update(self._collected.precedents)
            self._ids = {test.id for test in self._collected.tests}
            self._by_function = {}
            for test in self._collected.tests:
                self._by_function.setdefault(function_of(test.id), []).append(test.id)
        return self._collected

    def _load(self) -> Collected:
        report = self.host.ask(self._order)
        if isinstance(report, Collected):
            return report
        self._load_stop = self._stop_for(report)
        return Collected([], {"": TestResult(self._load_stop.failure)})

    def locate(self, test: WantedTest) -> str | None:
        """Find the test's id in this run, where its parameters may have other names."""
        self.collect()
        if test.id in self._ids:
            return test.id
        same_function = self._by_function.get(function_of(test.id), [])
        return same_function[test.position] if 0 <= test.position < len(same_function) else None

    def run_all(
        self, tests: Sequence[WantedTest], seeds: Mapping[str, str]
    ) -> dict[str, RunResult]:
        """Run the tests in order, as one pytest run would. `seeds` and the results are by id."""
        results = {}
        for number, test in enumerate(tests):
            later = (one for one in islice(tests, number + 1, None) if not self._is_given_up(one))
            following = next(filter(None, map(self.locate, later)), None)
            results[test.id] = self.run(test, seeds[test.id], following)
        return results

    def run(self, test: WantedTest, seed: str, following: str | None = None) -> RunResult:
        if self._is_given_up(test):
            return RunResult(TestResult(Failure("skipped")), Stop(Failure("skipped")))
        own_id = self.locate(test)
        if own_id is None:
            return RunResult(self._why_absent(test), self._load_stop)
        seconds = test.timeout * self._slack or math.inf
        order = RunTest(own_id, seed, following, self.records_calls, token=os.urandom(16))
        report = self.host.ask(order, seconds)
        if isinstance(report, TestResult) and report.token != order.token:
            report = Stop(Failure("garbled"))
        if isinstance(report, TestResult) and report.cause != "exit":
            self.precedents.update(report.precedents)
            return RunResult(report)
        self._collected = None
        if isinstance(report, TestResult):  # pytest may have been left in the middle of its work.
            self.host.close()
            return RunResult(report)
        stop = self._stop_for(report)
        if stop.failure.cause == "slow":
            stop.failure = Failure("timeout", f"{test.timeout:g}" if test.timeout else "")
        self._stops[function_of(test.id)] += stop.failure.cause in LIMITS_PASSED
        return RunResult(TestResult(stop.failure), stop)

    def _stop_for(self, report: object) -> Stop:
        self.host.close()
        return report if isinstance(report, Stop) else Stop(Failure("garbled"))

    def _is_given_up(self, test: WantedTest) -> bool:
        in_its_function = self._stops[function_of(test.id)]
        return in_its_function >= _MOST_STOPS_IN_A_FUNCTION or self._stops.total() >= _MOST_STOPS

    def _why_absent(self, test: WantedTest) -> TestResult:
        """A test that was never reached fails for whatever kept its file from loading."""
        errors = self.collect().errors
        error = errors.get(test.id.partition("::")[0]) or errors.get("")
        return error if error and error.failure else TestResult(Failure("skipped"))
