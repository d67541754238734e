"""A level made ready for grading: its cases under one seed, and what the reference returns."""

import re
from functools import cached_property

import msgspec

from grader.author import Case, Chart, Drawing, Inputs, Limits, chart_outputs
from grader.course.declaration import Declaration
from grader.course.engine import engine_fingerprint
from grader.course.folders import read_code, read_text
from grader.course.proctoring import Proctoring
from grader.course.reference import ReferenceRunner
from grader.course.solutions import FROZEN_FILE, Solution, Thawed, require_usable, thaw, variants
from grader.course.suites import Suite
from grader.errors import GraderError
from grader.files import digest, files_in, fingerprint_of
from grader.i18n import phrase_of
from grader.sandbox.protocol import Setup, Step
from grader.sandbox.session import Session
from grader.submission.source import Source
from grader.values import Value


class Exam:
    """`limits` are a submission's. The reference always runs under the level's own."""

    def __init__(
        self,
        declaration: Declaration,
        seed: int,
        limits: Limits,
        runner: ReferenceRunner,
        data: dict[str, bytes],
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
        self.files = placeholders | data
        self.functions = sorted({name for case in self.cases if case.code for name in case.names})
        self.outside = Proctoring(declaration, seed, data, runner, self._setup_of)
        self._precedents: dict[Case, list[str] | None] = {}

    def setup(self, sources: list[Source], limits: Limits) -> Setup:
        """For a file and its own modules, beside which the level's helpers are put."""
        declared, own = self.declaration, {source.file for source in sources}
        sources = [*sources, *(helper for helper in self.level.helpers if helper.file not in own)]
        module = declared.modules[0] if any(case.runner for case in self.cases) else ""
        names = self.functions + (declared.mentioned if declared.tests or module else [])
        return Setup(sources, self.files, limits, declared.forbidden, names, True, module)

    @cached_property
    def passed_libraries(self) -> str:
        """Those whose objects the cases and tests may pass in, whatever the answer imports."""
        text = "".join(map(read_text, self.declaration.tests))
        kinds = {type(value).__module__ for case in self.cases for value in case.inputs.values()}
        return " ".join(["", *kinds, *re.findall("pandas|torch", text)])

    def _setup_of(self, code: str) -> Setup:
        setup = self.setup([Source("solution.py", code)], self.declaration.limits)
        return msgspec.structs.replace(setup, forbidden=[])

    @cached_property
    def suites(self) -> list[Suite]:
        """The public tests and then the hidden, where there are any."""
        if not self.declaration.tests:
            return []
        if paths := self.level.solution_files:
            self.outside.prove({path: read_code(path) for path in paths})
        else:
            self.outside.public.proof = self._thawed.tests
        proven = [suite for suite in (self.outside.public, self.outside.hidden) if suite.cases]
        if not proven and not self.cases:
            raise GraderError("course.no-tests", path=self.level.folder)
        return proven

    @property
    def marked(self) -> list[Case]:
        """Its cases and its tests, in a result's order."""
        tests = [case for suite in self.suites for case in suite.cases.values()]
        return sorted([*self.cases, *tests], key=lambda case: case.hidden)

    def put(self, case: Case, step: Step, session: Session) -> list[Value]:
        """Have a submission answer a case, whose own code runs outside if it can."""
        precedents = self.precedents(case)
        return (
            session.ask(step) if precedents is None else self.outside.put(step, precedents, session)
        )

    def precedents(self, case: Case) -> list[str] | None:
        if not case.has_code_to_hide or not self.solutions[0].code:
            return None
        if case not in self._precedents:
            outputs = {right.code: self.outputs(right, case) for right in self.solutions}
            self._precedents[case] = self.outside.precedents(self.step(case), outputs)
        return self._precedents[case]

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
        paths = self.level.solution_files
        if not paths:
            return [solution for solution in self._thawed.solutions if not solution.mistake]
        solutions = [Solution(read_code(path)) for path in paths]
        for path, solution in zip(paths, solutions, strict=True):
            for case in self.cases:
                for value in self.outputs(solution, case):
                    require_usable(value, str(path), case)
        return solutions

    @cached_property
    def wrong_solutions(self) -> list[Solution]:
        if not self.solutions[0].code:
            return [solution for solution in self._thawed.solutions if solution.mistake]
        return [
            wrong
            for solution in self.solutions
            for mistake in self.declaration.mistakes
            for wrong in variants(mistake, solution.code, solution is self.solutions[0])
        ]

    @cached_property
    def _thawed(self) -> Thawed:
        if not (path := self.level.folder / FROZEN_FILE).exists():
            raise GraderError("course.file-missing", path=self.level.reference / "solution.py")
        return thaw(path, self.declaration.data.fingerprint)

    def require_reference(self) -> None:
        """For grades that count: raises if the reference is broken, or left out of a release."""
        if not self.solutions[0].code:
            raise GraderError("course.only-a-release", path=self.level.course.root)
        _ = self.suites

    def outputs(self, solution: Solution, case: Case) -> list[Value]:
        if case.name not in solution.outputs:
            if not solution.code:
                raise GraderError("course.stale-release", path=self.level.folder)
            setup = self._setup_of(solution.code)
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
        shared = [*level.folder.parent.glob("*.py"), *level.folder.parent.glob("*/stub.*")]
        return digest(
            engine_fingerprint(),
            declared.data.fingerprint,
            level.course.libraries.versions,
            repr(declared.tests and [self.outside.public.room, self.outside.hidden.task("", True)]),
            msgspec.msgpack.encode(steps),
            repr([level.name, phrase_of(level.title), cases, self.limits, mistakes]),
            fingerprint_of([*own, *shared, *level.solution_files]),
        )
