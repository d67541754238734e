"""A level made ready for grading under one seed."""

from functools import cached_property

import msgspec

from grader.author import Limits
from grader.course import PRACTICE_SEED
from grader.course.case_code import CaseCodeRunner
from grader.course.case_steps import CaseSteps
from grader.course.data_files import DataFiles
from grader.course.declaration import Declaration
from grader.course.engine_fingerprint import engine_fingerprint
from grader.course.expected_outputs import ExpectedOutputs
from grader.course.hidden_cases import HiddenCases
from grader.course.hidden_draws import HiddenDraws
from grader.course.level_suites import verified_suites
from grader.course.process_factory import ProcessFactory
from grader.course.reference_runner import ReferenceRunner
from grader.course.suites import GradedTest, Suite
from grader.errors import GraderError
from grader.files import digest, files_in, fingerprint_of
from grader.i18n import phrase, verbatim
from grader.remote.host_reuse import ProxyHostCache


class PreparedLevel:
    """A level's cases under one seed, with the parts that run them and know their outputs.

    `limits` are a submission's. The reference always runs under the level's own.
    """

    def __init__(
        self,
        declaration: Declaration,
        seed: int,
        limits: Limits,
        runner: ReferenceRunner,
        data: DataFiles,
        proxy_hosts: ProxyHostCache,
    ) -> None:
        self.declaration = declaration
        self.level = declaration.level
        self.limits = limits
        self.seed = seed
        self.is_secret = seed != PRACTICE_SEED
        self._runner = runner

        draws = HiddenDraws(declaration, seed, self.is_secret)
        # The hidden ones are those of the seed itself. Under a secret seed, a file gets its own.
        self.cases = declaration.public + draws.first
        self.steps = CaseSteps(declaration.forms)
        self.factory = ProcessFactory(declaration, self.cases, data, proxy_hosts)
        self.expected = ExpectedOutputs(declaration, self.cases, self.steps, self.factory, runner)
        self.case_code = CaseCodeRunner(self.steps, self.factory, self.expected, runner)
        self.hidden = HiddenCases(draws, seed, self.expected)

    @cached_property
    def suites(self) -> list[Suite]:
        """The public tests and then the hidden, where there are any."""
        return verified_suites(
            self.declaration,
            self.seed,
            self.factory,
            self.expected,
            self._runner,
            has_cases=bool(self.cases),
        )

    @property
    def tests(self) -> list[GradedTest]:
        """The tests that carry points, the public ones first."""
        return [test for suite in self.suites for test in suite.graded_tests.values()]

    def output_names(self) -> list[str]:
        """Return the name of each output and each test, in the order that a result has them."""
        named = [
            (case.hidden, case.name + case.suffix(output))
            for case in self.cases
            for output in case.outputs
        ]
        named += [(test.hidden, test.name) for test in self.tests]
        return [name for _hidden, name in sorted(named, key=lambda pair: pair[0])]

    def require_reference(self) -> None:
        """For grades that count: raises if the reference is broken, or left out of a release."""
        if not self.expected.solutions[0].code:
            raise GraderError(
                phrase(
                    "{path} is a release: it has no hidden cases, so typed-in answers "
                    "would pass. Give --course the full course.",
                    path=self.level.course.root,
                )
            )
        _ = self.suites, self.expected.keeps_state

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever a result on this level might."""
        declared, level = self.declaration, self.level
        steps = [
            self.steps.step(c, form) for c in self.cases for form in range(len(declared.forms))
        ]
        cases = [(verbatim(c.name), list(c.outputs), c.points, c.rtol, c.atol) for c in self.cases]
        mistakes = [(m.id, verbatim(m.explanation), m.variants, m.near) for m in declared.mistakes]
        own = [path for path in files_in(level.folder) if path.suffix != ".md"]
        shared = [*level.folder.parent.glob("*.py"), *level.folder.parent.glob("*/stub.*")]
        generators = [*level.reference.glob("hidden.py"), *level.reference.parent.glob("*.py")]
        return digest(
            engine_fingerprint(),
            declared.data.fingerprint,
            level.course.libraries.versions,
            str(self.seed),
            self.factory.hidden_suite.fingerprint if declared.tests else "",
            msgspec.msgpack.encode(steps),
            repr([level.name, verbatim(level.title), cases, self.limits, mistakes]),
            fingerprint_of([*own, *shared, *generators, *level.solution_files]),
        )
