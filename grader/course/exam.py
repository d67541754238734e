"""A level made ready for grading: its cases under one seed, and what the reference returns."""

from functools import cached_property

import msgspec

from grader.author import Case, Chart, Drawing, Inputs, Limits, chart_outputs
from grader.course.declaration import Declaration
from grader.course.folders import read_text
from grader.course.reference import ReferenceRunner, engine_fingerprint
from grader.course.solutions import FROZEN_FILE, Solution, require_usable, thaw, variants
from grader.errors import GraderError
from grader.files import digest, files_in, fingerprint_of
from grader.i18n import phrase_of
from grader.sandbox.protocol import Setup, Step
from grader.submission.source import Source
from grader.values import Value


class Exam:
    """`limits` are a submission's. The reference always runs under the level's own."""

    def __init__(
        self, declaration: Declaration, seed: int, limits: Limits, runner: ReferenceRunner
    ) -> None:
        self.declaration = declaration
        self.level = declaration.level
        self.limits = limits
        self.cases = declaration.public + declaration.hidden(seed)
        self._runner = runner
        self._posed: dict[tuple[Case, int], tuple[Inputs, Step]] = {}
        self._drawn: dict[tuple[Chart, Solution], list[Drawing]] = {}
        # A case's own files are emptied after it, so that no other case can read them.
        placeholders = {name: b"" for case in self.cases for name in case.files}
        self.files = placeholders | declaration.data.files
        self.functions = sorted({name for case in self.cases if case.code for name in case.names})

    def posed(self, case: Case, form: int = 0) -> tuple[Inputs, Step]:
        """A case's inputs in one of the level's forms, and the message that asks it."""
        if (case, form) not in self._posed:
            inputs = case.inputs_in(self.declaration.forms[form])
            self._posed[case, form] = inputs, case.step(inputs)
        return self._posed[case, form]

    def step(self, case: Case, form: int = 0) -> Step:
        return self.posed(case, form)[1]

    @cached_property
    def solutions(self) -> list[Solution]:
        """The right answers. A submission must agree with one of them throughout."""
        paths = sorted(self.level.reference.glob("solution*.py"))
        if not paths:
            return [solution for solution in self._thawed if not solution.mistake]
        solutions = [Solution(read_text(path)) for path in paths]
        for path, solution in zip(paths, solutions, strict=True):
            for case in self.cases:
                for value in self.outputs(solution, case):
                    require_usable(value, str(path), case)
        return solutions

    @cached_property
    def wrong_solutions(self) -> list[Solution]:
        if not self.solutions[0].code:
            return [solution for solution in self._thawed if solution.mistake]
        return [
            wrong
            for solution in self.solutions
            for mistake in self.declaration.mistakes
            for wrong in variants(mistake, solution.code, solution is self.solutions[0])
        ]

    @cached_property
    def _thawed(self) -> list[Solution]:
        if not (path := self.level.folder / FROZEN_FILE).exists():
            raise GraderError("course.file-missing", path=self.level.reference / "solution.py")
        return list(thaw(path, self.declaration.data.fingerprint))

    def require_reference(self) -> None:
        """For grades that count: raises if the reference is broken, or left out of a release."""
        if not self.solutions[0].code:
            raise GraderError("course.only-a-release", path=self.level.course.root)

    def outputs(self, solution: Solution, case: Case) -> list[Value]:
        if case.name not in solution.outputs:
            if not solution.code:
                raise GraderError("course.stale-release", path=self.level.folder)
            sources = [Source("solution.py", solution.code)]
            setup = Setup(sources, self.files, self.declaration.limits, [], self.functions)
            solution.outputs[case.name] = self._runner.run(setup, self.step(case))
        return solution.outputs[case.name]

    def drawings(self, chart: Chart, solution: Solution) -> list[Drawing]:
        """A solution's side of a chart: its backdrop, if it has one, and then its drawing."""
        if (chart, solution) not in self._drawn:
            with self.declaration.blaming(self.level.folder / "level.py"):
                case = self.declaration.case_of(chart)
                values = zip(case.outputs, self.outputs(solution, case), strict=True)
                outputs, draws = chart_outputs(values), filter(None, [chart.backdrop, chart.draw])
                self._drawn[chart, solution] = [draw(case.inputs, outputs) for draw in draws]
        return self._drawn[chart, solution]

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever a result on this level might."""
        declared, level = self.declaration, self.level
        steps = [self.step(c, form) for c in self.cases for form in range(len(declared.forms))]
        cases = [(phrase_of(c.name), list(c.outputs), c.points, c.rtol, c.atol) for c in self.cases]
        mistakes = [(m.id, phrase_of(m.explanation), m.variants, m.near) for m in declared.mistakes]
        own = [path for path in files_in(level.folder) if path.suffix != ".md"]
        shared = [*level.folder.parent.glob("*.py"), *level.folder.parent.glob("*/stub.py")]
        return digest(
            engine_fingerprint(),
            declared.data.fingerprint,
            msgspec.msgpack.encode(steps),
            repr([level.name, phrase_of(level.title), cases, self.limits, mistakes]),
            fingerprint_of([*own, *shared, *level.reference.glob("solution*.py")]),
        )
