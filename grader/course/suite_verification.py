"""Run a suite on a level's solutions, both ways, to learn how each test can be judged."""

import math
import random
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from grader.course.submission_processes import SubmissionProcesses
from grader.course.suites import ReferenceRun, Suite, VerifiedTest, seeds_for
from grader.errors import GraderError
from grader.files import MB
from grader.i18n import phrase
from grader.remote import guess_difficulty
from grader.remote.messages import Collected, CollectedTest, TestResult
from grader.remote.relay import Relay
from grader.remote.suite_run import RunResult, SuiteRun, function_of
from grader.runtime.protocol import Limits
from grader.sandbox.session import Session

TEST_SECONDS = 120
# For the tests' own code, before we know what it needs. One test may take `statement_seconds`.
VERIFICATION_LIMITS = Limits(
    cpu_seconds=600, memory_mb=8192, disk_mb=320, statement_seconds=TEST_SECONDS
)
# A machine may be this much slower when it grades than when it proved.
_TIME_MARGIN, _MEMORY_MARGIN = 3, 2
# A test that passes only inside is not tried on the proxy if that takes longer.
_QUICK_SECONDS = 0.25
# The proxy's own work must not make a test's timeout pass.
PROXY_SLACK = 2

Results = dict[str, RunResult]


def verify_suite(
    suite: Suite,
    solutions: dict[Path, str],
    seed: int,
    hosts_for: Callable[[str], SubmissionProcesses],
) -> ReferenceRun:
    """Raise unless each solution passes every test that the first does not skip."""
    reference = next(iter(solutions.values()))
    proof: ReferenceRun | None = None
    for path, code in solutions.items():
        with closing(hosts_for(code)) as hosts:
            own = _Prover(suite, path, reference, seed, hosts).prove(proof)
        proof = _merged(proof, own) if proof else own
    assert proof
    return proof


class _Prover:
    def __init__(
        self, suite: Suite, solution: Path, reference: str, seed: int, hosts: SubmissionProcesses
    ) -> None:
        self._suite = suite
        self._solution = solution
        self._reference = reference
        self._seed = seed
        self._hosts = hosts
        self._proof = ReferenceRun()

    def prove(self, earlier: ReferenceRun | None) -> ReferenceRun:
        """`earlier` is what the solutions before this one have shown, and has the tests to run."""
        proof = self._proof
        has_data = bool(self._suite.held_back_data)
        run = self._hosts.plain_pytest(self._suite, None, with_held_back_data=has_data)
        collected = self._require_loaded(run.collect())
        proof.compiled = collected.compiled
        tests = [replace(test) for test in earlier.tests] if earlier else _described(collected)
        with_data = self._run_inside(run, tests)
        without_data = with_data
        if has_data:
            run = self._hosts.plain_pytest(self._suite, None, with_held_back_data=False)
            without_data = self._run_inside(run, tests)
        self._require_passes([test for test in tests if not test.uses_reference], with_data)
        outside = self._run_outside(tests)
        self._require_passes([test for test in tests if test.uses_reference], outside)
        for test in tests:
            deciding = outside if test.uses_reference else with_data
            if deciding[test.id].failure:
                proof.skipped.append(test.id)
                continue
            test.passes_outside = test.id in outside and not outside[test.id].failure
            test.passes_inside = not test.uses_reference and not without_data[test.id].failure
            if not test.passes_outside and not test.passes_inside:
                test.passes_inside = proof.needs_data_inside = True
            proof.tests.append(test)
        return proof

    def _run_inside(self, run: SuiteRun, tests: list[VerifiedTest]) -> Results:
        bounded = [replace(test, timeout=test.timeout or TEST_SECONDS) for test in tests]
        results = run.run_all(bounded, seeds_for(tests, self._seed))
        for test in tests:
            test.uses_reference |= results[test.id].result.used_reference
        self._proof.precedents_inside = sorted({*self._proof.precedents_inside, *run.precedents})
        self._make_room(run.host.session)
        run.host.close()
        return results

    def _run_outside(self, tests: list[VerifiedTest]) -> Results:
        """Leave out the tests that fail slowly or look like tricks, and run the rest as one."""
        seeds = seeds_for(tests, self._seed)
        run = self._proxy_run()
        session = self._hosts.session
        results = {}
        for number, test in enumerate(tests):
            before = session.seconds_used
            following = next(filter(None, map(run.locate, tests[number + 1 :])), None)
            run.host.renew_time()
            found = results[test.id] = run.run(test, seeds[test.id], following)
            is_slow = found.stop or session.seconds_used - before > _QUICK_SECONDS
            is_suspect = found.result.use is None or found.result.use.is_trick
            test.runs_outside = not (found.failure and (is_slow or is_suspect))
        kept = [test for test in tests if test.runs_outside]
        if (
            len(kept) < len(tests)
            or session.seconds_before_renewal > self._hosts.session.setup.limits.cpu_seconds
        ):
            run = self._proxy_run()
            results |= run.run_all(kept, seeds)
        for test in kept:
            use = results[test.id].result.use
            test.doubts = use.doubts if use else []
            test.objects = use.objects if use else None
        self._make_room(run.host.session)
        if self._suite.hidden:
            self._measure_guessing(run, kept, results)
        self._proof.precedents = sorted(run.precedents)
        return results

    def _proxy_run(self) -> SuiteRun:
        hosts = self._hosts
        hosts.close()
        hosts.session.renew_time()
        hosts.outside.use(self._suite.files, Relay(hosts.session))
        return SuiteRun(hosts.outside, self._suite.order(None, self._reference), PROXY_SLACK)

    def _measure_guessing(self, run: SuiteRun, tests: list[VerifiedTest], results: Results) -> None:
        """Set the `bits` of the tests that are easy to guess, and that can be run again."""
        samples: dict[str, list[RunResult]] = {}
        for test in tests:
            use = results[test.id].result.use
            is_easy = use and use.returned and use.bits < guess_difficulty.ENOUGH_BITS
            if is_easy and not results[test.id].failure:
                samples[test.id] = [results[test.id]]
        easy = [test for test in tests if test.id in samples]
        turns = [
            (test, f"{self._seed} {turn}")
            for test in easy
            for turn in range(guess_difficulty.FULL_SAMPLE // 2 if test.uses_random else 2)
        ]
        random.Random(0).shuffle(turns)
        for test, seed in turns:
            run.host.renew_time()
            samples[test.id].append(run.run(test, seeds_for([test], seed)[test.id]))
        for test in easy:
            uses = [found.result.use for found in samples[test.id] if not found.failure]
            passed = [use for use in uses if use]
            size = min(use.bits for use in passed)
            if not test.uses_random:
                test.bits = (
                    size if len(passed) == len(samples[test.id]) else guess_difficulty.ENOUGH_BITS
                )
            elif 2 * len(passed) > len(samples[test.id]):
                test.bits = guess_difficulty.bits_of_each([use.returned for use in passed], size)

    def _make_room(self, session: Session) -> None:
        proof = self._proof
        seconds = math.floor(_TIME_MARGIN * session.seconds_used)
        megabytes = _MEMORY_MARGIN * session.peak_bytes // MB
        proof.extra_seconds = max(proof.extra_seconds, seconds)
        proof.extra_megabytes = max(proof.extra_megabytes, megabytes)

    def _require_loaded(self, collected: Collected) -> Collected:
        for file, error in collected.errors.items():
            if error.cause != "skipped":
                place = self._place(error.place or file)
                raise GraderError(
                    phrase(
                        "{path}: the tests cannot be loaded, which is the course's fault: "
                        "{problem}",
                        path=place,
                        problem=_problem(error),
                    )
                )
        return collected

    def _require_passes(self, tests: list[VerifiedTest], results: Results) -> None:
        failed = [test for test in tests if results[test.id].result.cause not in (None, "skipped")]
        for test in failed[:1]:
            result = results[test.id].result
            raise GraderError(
                phrase(
                    "{path}: {solution} does not pass {name}, which is the course's "
                    "fault: {problem}\nIf it passes under pytest, it may need what the "
                    "sandbox stops, such as the network; or, if it is hidden, what a "
                    "public test leaves behind.",
                    path=self._place(result.place or test.id),
                    name=", ".join(one.title for one in failed[:8]),
                    solution=self._solution.name,
                    problem=_problem(result),
                )
            )
        for test in tests:
            if not test.points > 0:
                raise GraderError(
                    phrase(
                        "{path}: the case {name} needs a name of its own and points above 0.",
                        path=self._place(test.id),
                        name=repr(test.title),
                    )
                )

    def _place(self, place: str) -> str:
        file, _colon, line = place.partition(":")
        path = self._suite.path_of(file)
        return f"{path}:{line}" if line.isdecimal() else str(path)


def _problem(result: TestResult) -> str:
    failure = result.failure
    assert failure
    if failure.cause in ("assertion", "exception") and failure.detail:
        return failure.detail
    if failure.cause == "timeout":
        return f"Timeout {failure.detail}".strip()
    return f"{failure.cause} {failure.detail}".strip()


def _described(collected: Collected) -> list[VerifiedTest]:
    """Give each test the shortest title that is its own."""
    names = Counter(map(_name, collected.tests))
    positions = Counter[str]()
    titles = set[str]()
    tests = []
    for test in collected.tests:
        title = _name(test) if names[_name(test)] == 1 else test.id.partition("::")[2]
        title = test.id if title in titles else title
        titles.add(title)
        tests.append(
            VerifiedTest(
                id=test.id,
                title=title,
                points=test.points,
                uses_reference=test.uses_reference,
                uses_random=test.uses_random,
                position=positions[function_of(test.id)],
                timeout=test.timeout,
            )
        )
        positions[function_of(test.id)] += 1
    return tests


def _name(test: CollectedTest) -> str:
    function, bracket, parameters = test.id.partition("[")
    return function.rpartition("::")[2] + bracket + parameters


def _merged(first: ReferenceRun, other: ReferenceRun) -> ReferenceRun:
    """What holds for both solutions. A test that only the other skips is judged as by the first."""
    others = {test.id: test for test in other.tests}
    for test in first.tests:
        twin = others.get(test.id, test)
        test.passes_outside &= twin.passes_outside
        test.passes_inside = (test.passes_inside and twin.passes_inside) or not test.passes_outside
        test.runs_outside &= twin.runs_outside
        test.doubts = sorted({*test.doubts, *twin.doubts})
        test.objects = max(test.objects or 0, twin.objects or 0)
        test.bits = max(test.bits, twin.bits)
    return replace(
        first,
        precedents=sorted({*first.precedents, *other.precedents}),
        precedents_inside=sorted({*first.precedents_inside, *other.precedents_inside}),
        needs_data_inside=first.needs_data_inside or other.needs_data_inside,
        extra_seconds=max(first.extra_seconds, other.extra_seconds),
        extra_megabytes=max(first.extra_megabytes, other.extra_megabytes),
    )
