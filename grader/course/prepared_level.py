"""Make a level ready for grading under one seed."""

from functools import cached_property
from pathlib import Path

import msgspec

from grader.author import Limits
from grader.course import PRACTICE_SEED
from grader.course.case_code_runner import CaseCodeRunner
from grader.course.case_request_cache import CaseSteps
from grader.course.data_files import DataFiles
from grader.course.engine_fingerprint import engine_fingerprint
from grader.course.expected_outputs import ExpectedOutputs
from grader.course.folders import BEFORE_EACH_CELL_FILE
from grader.course.further_inputs import FurtherInputs
from grader.course.hidden_cases import HiddenCases
from grader.course.hidden_draws import HiddenDraws
from grader.course.level_suites import verified_suites
from grader.course.load_declarations import Declaration
from grader.course.process_setup import ProcessFactory
from grader.course.reference_runner import ReferenceRunner
from grader.course.suites import GradedTest, Suite
from grader.digests import digest, digest_of_files
from grader.errors import GraderError
from grader.files import files_in
from grader.i18n import phrase, verbatim
from grader.remote.host_reuse import ProxyHostCache


class PreparedLevel:
    """A level's cases under one seed, with the parts that run them and know their outputs.

    `limits` apply to a submission. The reference always runs under the level's own limits.
    With `public_only`, it has no hidden case or test, so no result can depend on one.
    """

    def __init__(
        self,
        declaration: Declaration,
        seed: int,
        limits: Limits,
        runner: ReferenceRunner,
        data: DataFiles,
        proxy_hosts: ProxyHostCache,
        *,
        public_only: bool = False,
    ) -> None:
        self.declaration = declaration
        self.level = declaration.level
        self.limits = limits
        self.seed = seed
        self.is_secret = seed != PRACTICE_SEED
        self._runner = runner
        self.public_only = public_only

        draws = HiddenDraws(declaration, seed, is_secret=self.is_secret)
        # These hidden cases come from the seed itself. If it is secret, a submission gets others.
        self.cases = declaration.public_cases + ([] if public_only else draws.first)
        self.steps = CaseSteps(declaration.forms)
        self.process_factory = ProcessFactory(declaration, self.cases, data, proxy_hosts)
        self.expected = ExpectedOutputs(
            declaration, self.cases, self.steps, self.process_factory, runner
        )
        self.case_code_runner = CaseCodeRunner(
            self.steps, self.process_factory, self.expected, runner
        )
        self.hidden_cases = HiddenCases(draws, seed, self.expected)
        self.further_inputs = FurtherInputs(
            declaration.public_cases, self.steps, self.expected, self.process_factory, runner
        )

    @cached_property
    def suites(self) -> list[Suite]:
        """The public suite and then the hidden suite, without one that has no tests."""
        suites = verified_suites(
            self.declaration,
            self.seed,
            self.process_factory,
            self.expected,
            self._runner,
            has_cases=bool(self.cases) or self.public_only,
        )
        return [suite for suite in suites if not (suite.hidden and self.public_only)]

    @property
    def tests(self) -> list[GradedTest]:
        """The tests that carry points, the public ones first."""
        tests: list[GradedTest] = []
        for suite in self.suites:
            tests += suite.graded_tests.values()
        return tests

    @property
    def automatic_points(self) -> float:
        """The points of all the cases and tests."""
        return sum(case.points for case in self.cases) + sum(test.points for test in self.tests)

    @property
    def question_weights(self) -> list[float]:
        """What each question weighs beside the cases and tests that are here.

        A release lacks the hidden ones, but its questions keep their share of the score.
        """
        points = [question.points for question in self.declaration.questions]
        if not points or self.expected.solutions[0].code:
            return points
        in_full_course = self.expected.frozen.automatic_points
        if not in_full_course or not self.automatic_points:
            return points
        return [one * self.automatic_points / in_full_course for one in points]

    @property
    def has_random_tests(self) -> bool:
        """Whether a test draws its inputs from the `random` fixture."""
        return any(test.uses_random for suite in self.suites for test in suite.reference_run.tests)

    def output_names(self) -> list[str]:
        """Return the name of each output and each test, in the order that a result has them."""
        entries = []
        for case in self.cases:
            entries += [
                (case.hidden, case.name + case.output_suffix(output)) for output in case.outputs
            ]
        entries += [(test.hidden, test.name) for test in self.tests]

        public = [name for is_hidden, name in entries if not is_hidden]
        hidden = [name for is_hidden, name in entries if is_hidden]
        return public + hidden  # The questions come after these.

    def require_reference(self) -> None:
        """Raise if the reference is broken, or the course is a release.

        Call this before giving grades that count.
        """
        if not self.expected.solutions[0].code:
            raise GraderError(
                phrase(
                    "{path} is a release: it has no hidden cases, so a student could pass by "
                    "typing in the expected results. Give --course the full course.",
                    path=self.level.course.root,
                )
            )
        # Working these out runs the reference, and raises if it is broken.
        _ = self.suites
        _ = self.expected.keeps_state

    @cached_property
    def fingerprint(self) -> str:
        """A digest that changes whenever a score on this level might. Prose is no part of it."""
        declaration = self.declaration
        steps = []
        for case in self.cases:
            steps += [self.steps.step(case, form) for form in range(len(declaration.forms))]
        settings = self._settings_text()

        return digest(
            engine_fingerprint(),
            declaration.data.fingerprint,
            self.level.course.libraries.versions,
            str(self.seed),
            self.process_factory.hidden_suite.fingerprint if declaration.test_files else "",
            msgspec.msgpack.encode(steps),
            settings,
            digest_of_files(self._files_that_affect_results()),
        )

    def _settings_text(self) -> str:
        """Return a text of all that is declared and is not in the steps, for the fingerprint."""
        cases = [
            (verbatim(case.name), list(case.outputs), case.points, case.rtol, case.atol)
            for case in self.cases
        ]
        mistakes = [
            (mistake.id, verbatim(mistake.explanation), mistake.variants, mistake.near)
            for mistake in self.declaration.mistakes
        ]
        return repr([self.level.name, cases, self.limits, mistakes])

    def _files_that_affect_results(self) -> list[Path]:
        level = self.level
        own = [path for path in files_in(level.folder) if path.suffix != ".md"]
        shared = level.folder.parent.glob("*.py")
        generators = [
            *level.reference_folder.glob("hidden.py"),
            *level.reference_folder.parent.glob("*.py"),
        ]
        solutions = []
        for one in [level, *level.used_levels]:
            solutions += [*one.solution_files, *files_in(one.reference_folder / "solution")]
        seeds = level.reference_folder.glob(BEFORE_EACH_CELL_FILE)
        return [*own, *shared, *generators, *solutions, *seeds]
