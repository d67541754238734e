"""Find a level's test suites, each with the tests that its solutions pass."""

from functools import partial
from pathlib import Path

import msgspec

from grader.course.expected_outputs import ExpectedOutputs
from grader.course.folders import read_code
from grader.course.load_declarations import Declaration
from grader.course.process_setup import ProcessFactory
from grader.course.reference_runner import ReferenceRunner
from grader.course.suite_processes import SubmissionProcesses
from grader.course.suite_verification import VERIFICATION_LIMITS, verify_suite
from grader.course.suites import ReferenceRun, Suite
from grader.errors import GraderError, NeedsInside, SolutionFailsTests
from grader.i18n import phrase

_decoder = msgspec.msgpack.Decoder(ReferenceRun)


def verified_suites(
    declaration: Declaration,
    seed: int,
    factory: ProcessFactory,
    expected: ExpectedOutputs,
    runner: ReferenceRunner,
    *,
    has_cases: bool,
) -> list[Suite]:
    """Return the public suite and then the hidden one, leaving out one that has no tests."""
    if not declaration.test_files:
        return []

    level = declaration.level
    suites = [factory.public_suite, factory.hidden_suite]
    if level.solution_files:
        solutions = {path: read_code(path) for path in level.solution_files}
        errors = []
        for suite in [one for one in suites if one.test_files]:
            try:
                suite.reference_run = _cached_reference_run(suite, solutions, seed, factory, runner)
            except SolutionFailsTests as error:
                errors.append(error)
        if errors:  # The other suite has been run too, so that an import can list every test.
            errors[0].tests = [test for error in errors for test in error.tests]
            raise errors[0]
    else:
        factory.public_suite.reference_run = expected.frozen.reference_run

    tests = [*factory.public_suite.reference_run.tests, *factory.hidden_suite.reference_run.tests]
    inside_only = [test.title for test in tests if not test.passes_on_proxy]
    if inside_only and not declaration.allows_inside:
        raise _needs_inside_error(level.folder / "level.py", inside_only)
    has_points = any(test.points for test in tests) or has_cases or declaration.questions
    if level.solution_files and not has_points:
        raise GraderError(
            phrase(
                "{path}: the level has no case, and no test with points that its solution passes.",
                path=level.folder,
            )
        )
    return [suite for suite in suites if suite.reference_run.tests]


def _needs_inside_error(path: Path, test_titles: list[str]) -> NeedsInside:
    names = ", ".join(test_titles)
    reason = phrase(
        "{path}: the solution passes {names} only when pytest runs in the same process as the "
        "solution. There, a student's code could cheat the test. To allow this, add `INSIDE = "
        "True` to this file, as `grader new --inside` does. The author's reference says which "
        "tests need this, under Tests.",
        path=path,
        names=names,
    )
    return NeedsInside(reason, names)


def _cached_reference_run(
    suite: Suite,
    solutions: dict[Path, str],
    seed: int,
    factory: ProcessFactory,
    runner: ReferenceRunner,
) -> ReferenceRun:
    """Verify the suite on the solutions, unless the result is in the cache on disk."""

    def processes_for(code: str) -> SubmissionProcesses:
        return factory.processes(factory.solution_setup(code), test_limits=VERIFICATION_LIMITS)

    key_parts = [
        [factory.solution_setup(code) for code in solutions.values()],
        [suite.fingerprint, suite.collect_request(None), factory.confinement],
        str(seed) if suite.mentions_random else "",
    ]
    run = partial(verify_suite, suite, solutions, seed, processes_for)
    return runner.cached(_decoder, key_parts, run, is_worth_keeping=lambda _run: True)
