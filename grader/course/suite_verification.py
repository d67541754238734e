"""Run a suite on the solutions, inside and on the proxy, to learn how each test can be judged."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from grader.course.guessable_tests import choose_tests_to_draw_twice, measure_guessable_tests
from grader.course.suite_processes import SubmissionProcesses
from grader.course.suites import ReferenceRun, Suite, VerifiedTest, seeds_by_test
from grader.errors import GraderError, SolutionFailsTests
from grader.files import MB
from grader.i18n import _, phrase
from grader.remote.host_messages import Collected, CollectedTest, TestResult
from grader.remote.relay import Relay
from grader.remote.suite_run import RunResult, SuiteRun, without_parameters
from grader.runtime.protocol import Limits
from grader.sandbox.session import Session

_MAX_TEST_SECONDS = 120
# The limits for the tests' own code, before we know what it needs. One test may take
# `statement_seconds`.
VERIFICATION_LIMITS = Limits(
    cpu_seconds=600, memory_mb=8192, disk_mb=320, statement_seconds=_MAX_TEST_SECONDS
)
# The tests may need this many times more when they grade than when they were verified.
_TIME_MARGIN = 3
_MEMORY_MARGIN = 2
# A test that passes only inside is not run on the proxy if it takes longer than this to fail there.
_QUICK_SECONDS = 0.25
# On the proxy a test's timeout is this many times longer, to allow for the proxy's own work.
PROXY_TIMEOUT_FACTOR = 2
_MAX_NAMES_SHOWN = 8

_ResultsById = dict[str, RunResult]


def verify_suite(
    suite: Suite,
    solutions: dict[Path, str],
    seed: int,
    processes_for: Callable[[str], SubmissionProcesses],
) -> ReferenceRun:
    """Run the suite on each solution's code, and return what holds for all of them.

    Raise unless each solution passes every test that the first solution does not skip.
    """
    reference_code = next(iter(solutions.values()))
    combined: ReferenceRun | None = None
    for path, code in solutions.items():
        with closing(processes_for(code)) as processes:
            verifier = _SolutionVerifier(suite, path, reference_code, seed, processes)
            reference_run = verifier.verify(combined)
        combined = _merge(combined, reference_run) if combined else reference_run
    assert combined
    return combined


class _SolutionVerifier:
    """Runs a suite on one solution. `reference_code` is what the `reference` fixture holds."""

    def __init__(
        self,
        suite: Suite,
        solution_path: Path,
        reference_code: str,
        seed: int,
        processes: SubmissionProcesses,
    ) -> None:
        self._suite = suite
        self._solution_path = solution_path
        self._reference_code = reference_code
        self._seed = seed
        self._processes = processes
        self._reference_run = ReferenceRun()

    def verify(self, earlier: ReferenceRun | None) -> ReferenceRun:
        """Run the tests under plain pytest and then on the proxy, and return what that shows.

        `earlier` is what the solutions before this one have shown. It lists the tests to run.
        """
        has_data = bool(self._suite.held_back_data)
        run = self._processes.start_plain_pytest(self._suite, None, with_held_back_data=has_data)
        collected = run.collect()
        self._require_loaded(collected)
        self._reference_run.compiled = collected.bytecode
        tests = [replace(test) for test in earlier.tests] if earlier else _new_tests(collected)

        with_data = self._run_inside(run, tests)
        without_data = with_data
        if has_data:
            run = self._processes.start_plain_pytest(self._suite, None, with_held_back_data=False)
            without_data = self._run_inside(run, tests)
        self._require_passes([test for test in tests if not test.uses_reference], with_data)

        for test in tests:
            test.passes_inside = not test.uses_reference and not without_data[test.id].failure

        # Only the test process has the reference, so the proxy decides the tests that use it.
        on_proxy = self._run_on_proxy(tests)
        self._require_passes([test for test in tests if test.uses_reference], on_proxy)

        for test in tests:
            deciding = on_proxy if test.uses_reference else with_data
            if deciding[test.id].failure:  # Any failure but a skip has raised already.
                self._reference_run.skipped.append(test.id)
            else:
                self._record_pass(test, on_proxy[test.id])
        return self._reference_run

    def _record_pass(self, test: VerifiedTest, on_proxy: RunResult) -> None:
        """Record a test that the solution passes, and whether it does so on the proxy."""
        test.passes_on_proxy = not on_proxy.failure
        if not test.passes_on_proxy and not test.passes_inside:
            # The test has passed only inside, with the held-back data.
            test.passes_inside = True
            self._reference_run.needs_data_inside = True
        self._reference_run.tests.append(test)

    def _run_inside(self, run: SuiteRun, tests: list[VerifiedTest]) -> _ResultsById:
        """Run the tests under plain pytest, and record what they use."""
        with_timeouts = [replace(test, timeout=test.timeout or _MAX_TEST_SECONDS) for test in tests]
        results = run.run_all(with_timeouts, seeds_by_test(tests, self._seed))
        for test in tests:
            if results[test.id].result.used_reference:
                test.uses_reference = True

        operations = {*self._reference_run.allowed_operations_inside, *run.allowed_operations}
        self._reference_run.allowed_operations_inside = sorted(operations)
        self._record_resources(run.host.session)
        run.host.close()
        return results

    def _run_on_proxy(self, tests: list[VerifiedTest]) -> _ResultsById:
        """Run the tests on the proxy, and record what they use."""
        seeds = seeds_by_test(tests, self._seed)
        run = self._start_proxy_run()
        results = self._try_each_on_proxy(run, tests, seeds)

        # A submission runs only the kept tests, and all within one time limit. If the first run
        # differed from that, run the tests again as a submission will.
        kept = [test for test in tests if test.runs_on_proxy]
        session = self._processes.session
        took_too_long = session.seconds_before_renewal > session.setup.limits.cpu_seconds
        if len(kept) < len(tests) or took_too_long:
            run = self._start_proxy_run()
            results.update(run.run_all(kept, seeds))

        for test in kept:
            use = results[test.id].result.proxy_use
            test.doubts = use.doubts if use else []
            test.object_count = use.object_count if use else None
            if use and not self._suite.hidden and not test.uses_random:
                test.literal_calls = use.literal_calls
        self._record_resources(run.host.session)
        if self._suite.hidden:
            measure_guessable_tests(run, kept, results, self._seed)
            choose_tests_to_draw_twice(run, kept, results, self._seed)
        self._reference_run.allowed_operations = sorted(run.allowed_operations)
        return results

    def _try_each_on_proxy(
        self, run: SuiteRun, tests: list[VerifiedTest], seeds: dict[str, str]
    ) -> _ResultsById:
        """Run each test, and clear `runs_on_proxy` if it fails slowly or looks like a trick."""
        session = self._processes.session
        results = {}
        for position, test in enumerate(tests):
            seconds_before = session.seconds_used
            following_id = _first_collected_id(run, tests[position + 1 :])
            run.host.renew_time()
            run_result = run.run(test, seeds[test.id], following_id)
            results[test.id] = run_result

            is_slow = run_result.stop or session.seconds_used - seconds_before > _QUICK_SECONDS
            use = run_result.result.proxy_use
            looks_like_trick = use is None or use.is_trick
            is_left_out = run_result.failure and (is_slow or looks_like_trick)
            test.runs_on_proxy = not is_left_out
        return results

    def _start_proxy_run(self) -> SuiteRun:
        """Restart the solution's processes, and return a new run of the suite on the proxy."""
        processes = self._processes
        processes.close()
        processes.session.renew_time()
        processes.proxy_host.load_files(self._suite.files, Relay(processes.session))
        request = self._suite.collect_request(None, self._reference_code)
        return SuiteRun(processes.proxy_host, request, PROXY_TIMEOUT_FACTOR)

    def _record_resources(self, session: Session) -> None:
        """Allow the tests at least the time and memory that this session used, with a margin."""
        seconds = math.floor(_TIME_MARGIN * session.seconds_used)
        megabytes = _MEMORY_MARGIN * session.peak_bytes // MB
        reference_run = self._reference_run
        reference_run.extra_seconds = max(reference_run.extra_seconds, seconds)
        reference_run.extra_megabytes = max(reference_run.extra_megabytes, megabytes)

    def _require_loaded(self, collected: Collected) -> None:
        """Raise if a test file could not be loaded, unless the file asked to be skipped."""
        for file, error in collected.errors.items():
            if error.cause != "skipped":
                raise GraderError(
                    phrase(
                        "{path}: the tests cannot be loaded, which is the course's fault: "
                        "{problem}",
                        path=self._location_in_course(error.location or file),
                        problem=_describe_failure(error),
                    )
                )

    def _require_passes(self, tests: list[VerifiedTest], results: _ResultsById) -> None:
        """Raise unless each test has passed or was skipped, and has usable points."""
        failed = [test for test in tests if results[test.id].result.cause not in (None, "skipped")]
        if failed:
            error = self._failed_tests_error(failed, results[failed[0].id].result)
            error.tests = []
            for test in tests:
                reason = _describe_failure(results[test.id].result) if test in failed else ""
                error.tests.append((test.title, test.points, self._suite.hidden, reason))
            raise error
        for test in tests:
            if not test.points >= 0:  # Unlike `< 0`, this refuses NaN too.
                raise GraderError(
                    phrase(
                        "{path}: the test {name} must have 0 points or more.",
                        path=self._location_in_course(test.id),
                        name=repr(test.title),
                    )
                )

    def _failed_tests_error(
        self, failed: list[VerifiedTest], first_result: TestResult
    ) -> SolutionFailsTests:
        path = self._location_in_course(first_result.location or failed[0].id)
        names = ", ".join(test.title for test in failed[:_MAX_NAMES_SHOWN])
        if failed[0].uses_reference:
            return SolutionFailsTests(
                phrase(
                    "{path}: {solution} does not pass {name}: {problem}\n"
                    "A test that uses `reference` runs only through the proxy. If the test passes "
                    "under pytest, it may need something that the proxy does not carry. Then write "
                    "it without `reference`. If its data is large, smaller data may be enough.",
                    path=path,
                    name=names,
                    solution=self._solution_name,
                    problem=_describe_failure(first_result),
                )
            )
        return SolutionFailsTests(
            phrase(
                "{path}: {solution} does not pass {name}, which is the course's fault: {problem}\n"
                "If the test passes under pytest, it may need something that the sandbox blocks, "
                "such as the network. Or it may be a hidden test that needs a public test to run "
                "first.",
                path=path,
                name=names,
                solution=self._solution_name,
                problem=_describe_failure(first_result),
            )
        )

    @property
    def _solution_name(self) -> str:
        """The solution's file, or its folder if it has several."""
        has_several_files = self._processes.session.setup.level_files
        return "solution/" if has_several_files else self._solution_path.name

    def _location_in_course(self, location: str) -> str:
        """Turn `file:line`, or a test's id, into the file's full path with the line if known."""
        file, _colon, line = location.partition(":")
        path = self._suite.path_of(file)
        return f"{path}:{line}" if line.isdecimal() else str(path)


def _first_collected_id(run: SuiteRun, tests: list[VerifiedTest]) -> str | None:
    """Return the id in this run of the first of the tests that the run has collected."""
    for test in tests:
        test_id = run.find_id(test)
        if test_id:
            return test_id
    return None


def _describe_failure(result: TestResult) -> str:
    failure = result.failure
    assert failure
    if failure.cause in ("assertion", "exception") and failure.detail:
        return failure.detail
    if failure.cause == "timeout":
        return f"Timeout {failure.detail}".strip()
    if failure.cause in ("blocked", "library-blocked"):
        where = "".join(f" ({frame.file}:{frame.line})" for frame in failure.frames[-1:])
        return (
            f"{failure.detail}{where}"
            + _(". ")
            + _("The sandbox allows no other process, no network, and no file outside the folder.")
        )
    return f"{failure.cause} {failure.detail}".strip()


def _new_tests(collected: Collected) -> list[VerifiedTest]:
    """Make a record of each collected test, with the shortest title that no other test has."""
    name_counts = Counter(map(_short_name, collected.tests))
    positions = Counter[str]()
    titles_taken = set[str]()
    tests = []
    for test in collected.tests:
        title = _short_name(test)
        if name_counts[title] > 1:
            title = test.id.partition("::")[2]  # This adds the test's class.
        if title in titles_taken:
            title = test.id  # This adds the test's file too.
        titles_taken.add(title)

        function = without_parameters(test.id)
        tests.append(
            VerifiedTest(
                id=test.id,
                title=title,
                points=test.points,
                uses_reference=test.uses_reference,
                uses_random=test.uses_random,
                position=positions[function],
                timeout=test.timeout,
            )
        )
        positions[function] += 1
    return tests


def _short_name(test: CollectedTest) -> str:
    """Return the test's function and parameters, without its file or class."""
    function, bracket, parameters = test.id.partition("[")
    return function.rpartition("::")[2] + bracket + parameters


def _merge(first: ReferenceRun, other: ReferenceRun) -> ReferenceRun:
    """Return what holds for both solutions, changing the tests of `first` in place.

    A test that only the other solution skips is judged as it is for the first.
    """
    other_tests = {test.id: test for test in other.tests}
    for test in first.tests:
        other_test = other_tests.get(test.id, test)
        both_pass_inside = test.passes_inside and other_test.passes_inside
        test.passes_on_proxy = test.passes_on_proxy and other_test.passes_on_proxy
        test.passes_inside = both_pass_inside or not test.passes_on_proxy
        test.runs_on_proxy = test.runs_on_proxy and other_test.runs_on_proxy
        test.doubts = sorted({*test.doubts, *other_test.doubts})
        test.object_count = max(test.object_count or 0, other_test.object_count or 0)
        test.bits_to_guess = max(test.bits_to_guess, other_test.bits_to_guess)
        test.needs_second_draw = test.needs_second_draw and other_test.needs_second_draw

    return replace(
        first,
        allowed_operations=sorted({*first.allowed_operations, *other.allowed_operations}),
        allowed_operations_inside=sorted(
            {*first.allowed_operations_inside, *other.allowed_operations_inside}
        ),
        needs_data_inside=first.needs_data_inside or other.needs_data_inside,
        extra_seconds=max(first.extra_seconds, other.extra_seconds),
        extra_megabytes=max(first.extra_megabytes, other.extra_megabytes),
    )
