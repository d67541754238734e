"""A level made ready for grading: its cases under one seed, and what the reference returns."""

import re
from functools import cached_property, partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from grader.author import Case, Chart, Drawing, Inputs, Limits, chart_outputs
from grader.course import PRACTICE_SEED
from grader.course.data_files import DataFiles
from grader.course.declaration import Declaration
from grader.course.engine_fingerprint import engine_fingerprint
from grader.course.folders import read_code, read_text
from grader.course.hidden_cases import HiddenCases, Reference
from grader.course.hidden_draws import HiddenDraws
from grader.course.reference_runner import ReferenceRunner, repeatable
from grader.course.solutions import FROZEN_FILE, Solution, Thawed, require_usable, thaw, variants
from grader.course.submission_processes import SubmissionProcesses, with_room_for_tests
from grader.course.suite_verification import VERIFICATION_LIMITS, verify_suite
from grader.course.suites import ReferenceRun, Suite
from grader.errors import GraderError, NeedsInside
from grader.files import digest, files_in, fingerprint_of
from grader.i18n import phrase, verbatim
from grader.remote.host_reuse import ProxyHostCache
from grader.remote.hosts import ProxyHost, Stop
from grader.remote.messages import CaseCodeResult, ProxyUse
from grader.remote.relay import Relay
from grader.runtime.protocol import Setup, Step
from grader.sandbox.launcher import preloads
from grader.sandbox.session import Session
from grader.submission.source import Source
from grader.values import Failure, Value

_proofs = msgspec.msgpack.Decoder(ReferenceRun)
_snippet_results = msgspec.msgpack.Decoder(CaseCodeResult)


class Reply(NamedTuple):
    """An answer's values on a case. Unless `is_exact`, the proxy may have changed them."""

    values: list[Value]
    is_exact: bool


def _are_identical(first: list[list[Value]], second: list[list[Value]]) -> bool:
    """Compare two runs' values exactly. They are encoded first, so that NaN equals itself."""
    return msgspec.msgpack.encode(first) == msgspec.msgpack.encode(second)


class PreparedLevel:
    """`limits` are a submission's. The reference always runs under the level's own."""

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
        self._proxy_hosts = proxy_hosts
        self._confinement = proxy_hosts.sandbox.confinement
        draws = HiddenDraws(declaration, seed, self.is_secret)
        # The hidden ones are those of the seed itself. Under a secret seed, a file gets its own.
        self.cases = declaration.public + draws.first
        self._own_cases = set(self.cases)
        reference = Reference(self._first_outputs, self._require_usable)
        self.hidden = HiddenCases(draws, seed, reference)
        # What is known of a case that was drawn for one file goes when that case does.
        self._posed = WeakKeyDictionary[Case, dict[int, tuple[Inputs, Step]]]()
        self._snippet_proofs = WeakKeyDictionary[Case, CaseCodeResult | None]()
        self._outputs_of_draws = WeakKeyDictionary[Case, dict[Solution, list[Value]]]()
        self._drawn: dict[tuple[Chart, Solution], list[Drawing]] = {}
        self._setups: dict[str, Setup] = {}
        # A case's own files are emptied after it, so that no other case can read them.
        placeholders = {name: b"" for case in self.cases for name in case.files}
        self.files = placeholders | data.sent
        self.functions = sorted({name for case in self.cases if case.code for name in case.names})
        self._public_suite = Suite(declaration, hidden=False, data=data)
        self._hidden_suite = Suite(declaration, hidden=True, data=data)

    def setup(self, sources: list[Source], limits: Limits) -> Setup:
        """For a student's file and its own modules."""
        return msgspec.structs.replace(self._setup(sources, limits), is_fresh=self.keeps_state)

    def _setup(self, sources: list[Source], limits: Limits) -> Setup:
        """The level's helpers are put beside the sources."""
        declared, own = self.declaration, {source.file for source in sources}
        sources = [*sources, *(helper for helper in self.level.helpers if helper.file not in own)]
        module = declared.modules[0] if any(case.runner for case in self.cases) else ""
        return Setup(
            sources=sources,
            files=self.files,
            limits=limits,
            forbidden=declared.forbidden,
            functions=self.functions + (declared.mentioned if declared.tests or module else []),
            module=module,
            name=declared.modules[0] if declared.tests else "submission",
        )

    def _setup_of(self, code: str) -> Setup:
        if code not in self._setups:
            setup = self._setup([Source("solution.py", code)], self.declaration.limits)
            self._setups[code] = msgspec.structs.replace(setup, forbidden=[])
        return self._setups[code]

    @cached_property
    def _passed_libraries(self) -> str:
        """Those whose objects the cases and tests may pass in, whatever the answer imports."""
        text = "".join(map(read_text, self.declaration.tests))
        kinds = {type(value).__module__ for case in self.cases for value in case.inputs.values()}
        plots = ["matplotlib" for case in self.cases if case.kind == "plot"]
        return " ".join(["", *kinds, *plots, *re.findall("pandas|torch", text)])

    @cached_property
    def _test_libraries(self) -> tuple[str, ...]:
        """Those that the test process loads once, for all submissions."""
        data_types = preloads(self.level.stub.text + self._passed_libraries)
        names = [name for name in data_types if name in ("pandas", "torch")]
        if self.declaration.tests:
            suite = self._hidden_suite if self._hidden_suite.test_files else self._public_suite
            names += ["pytest", *suite.plugins, *suite.sources.slow_libraries()]
        return tuple(dict.fromkeys(names))

    def hosts(self, setup: Setup, test_limits: Limits | None = None) -> SubmissionProcesses:
        """Make ready the processes for one answer."""
        code = "".join(source.text for source in setup.sources) + self._passed_libraries
        libraries = preloads(code, self.level.course.libraries.modules)
        if self.declaration.tests:
            libraries = tuple(dict.fromkeys([*libraries, *self._test_libraries]))
        proofs = [self._public_suite.proof, self._hidden_suite.proof]
        limits = test_limits or with_room_for_tests(setup.limits, proofs)
        return SubmissionProcesses(
            self._proxy_hosts, self.level.name, setup, libraries, self._test_libraries, limits
        )

    def solution_hosts(self, code: str, test_limits: Limits | None = None) -> SubmissionProcesses:
        return self.hosts(self._setup_of(code), test_limits)

    @cached_property
    def suites(self) -> list[Suite]:
        """The public tests and then the hidden, where there are any."""
        if not self.declaration.tests:
            return []
        both = [self._public_suite, self._hidden_suite]
        if self.level.solution_files:
            for suite in filter(lambda suite: suite.test_files, both):
                suite.proof = self._prove(suite)
        else:
            self._public_suite.proof = self._thawed.tests
        tests = [test for suite in both for test in suite.proof.tests]
        inside_only = [test.title for test in tests if not test.passes_outside]
        if inside_only and not self.declaration.allows_inside:
            path = self.level.folder / "level.py"
            names = ", ".join(inside_only)
            raise NeedsInside(
                phrase(
                    "{path}: the solution passes {names} only when pytest runs beside "
                    "its code, where a student's code could fool the test. To allow "
                    "that, add `INSIDE = True` to this file, as `grader new --inside` "
                    "does. The author's guide says what needs it, under Tests.",
                    path=path,
                    names=names,
                ),
                names,
            )
        if not tests and not self.cases:
            raise GraderError(
                phrase(
                    "{path}: the level has no case, and no test that its solution passes.",
                    path=self.level.folder,
                )
            )
        return [suite for suite in both if suite.proof.tests]

    def _prove(self, suite: Suite) -> ReferenceRun:
        solutions = {path: read_code(path) for path in self.level.solution_files}
        hosts_for = partial(self.solution_hosts, test_limits=VERIFICATION_LIMITS)
        question = [
            list(map(self._setup_of, solutions.values())),
            [suite.fingerprint, suite.order(None), self._confinement],
            str(self.seed) if suite.mentions_random else "",
        ]
        run = partial(verify_suite, suite, solutions, self.seed, hosts_for)
        return self._runner.cached(_proofs, question, run, lambda _proof: True)

    @property
    def marked(self) -> list[Case]:
        """Its cases and its tests, in a result's order."""
        tests = [case for suite in self.suites for case in suite.cases.values()]
        return sorted([*self.cases, *tests], key=lambda case: case.hidden)

    def put(self, case: Case, step: Step, hosts: SubmissionProcesses) -> Reply:
        """Have a submission answer a case, whose own code runs on the proxy if it can."""
        usual = self.snippet_proof(case)
        if usual is None:
            return Reply(hosts.session.ask(step), is_exact=True)
        result = self._run_snippet(step, usual.precedents, hosts.outside, hosts.session)
        use = result.use
        is_unusual = use.objects > usual.use.objects or use.new_doubts(usual.use.doubts)
        return Reply(result.values, is_exact=use.is_trick or not is_unusual)

    def _run_snippet(
        self, step: Step, precedents: list[str] | None, host: ProxyHost, session: Session
    ) -> CaseCodeResult:
        kind = "runner" if step.kind == "program" else "test"
        opening = Step(kind, "", [], [], 1, b"", step.files, step.stdin)  # type: ignore[arg-type]
        host.use(self._public_suite.files, Relay(session, opening))
        report = host.ask(self._public_suite.snippet_order(step, precedents))
        if isinstance(report, CaseCodeResult) and len(report.values) == step.outputs:
            return report
        failure = report.failure if isinstance(report, Stop) else Failure("garbled")
        if failure.cause == "slow":
            failure = Failure("timeout")
        return CaseCodeResult([failure] * step.outputs, [], ProxyUse())

    def snippet_proof(self, case: Case) -> CaseCodeResult | None:
        """What a case's own code does to the right answers; None if it cannot use the proxy."""
        if not case.has_code_to_hide or not self.solutions[0].code:
            return None
        if case not in self._snippet_proofs:
            runs = [self._learn_snippet(solution, case) for solution in self.solutions]
            inside = [self.outputs(solution, case) for solution in self.solutions]
            agree = _are_identical([run.values for run in runs], inside)
            use = ProxyUse(
                doubts=[doubt for run in runs for doubt in run.use.doubts],
                objects=max(run.use.objects for run in runs),
            )
            precedents = [action for run in runs for action in run.precedents]
            self._snippet_proofs[case] = CaseCodeResult([], precedents, use) if agree else None
        return self._snippet_proofs[case]

    def _learn_snippet(self, solution: Solution, case: Case) -> CaseCodeResult:
        setup = self._setup_of(solution.code)
        step = self.step(case)

        def run() -> CaseCodeResult:
            libraries = tuple(name for name in self._test_libraries if name != "pytest")
            host = self._runner.proxy_host(libraries, VERIFICATION_LIMITS)
            host.warm()
            return self._run_snippet(step, None, host, self._runner.load(setup))

        if case not in self._own_cases:
            return run()
        question = [setup, step, self._public_suite.fingerprint, self._confinement]
        return self._runner.cached(_snippet_results, question, run, lambda r: repeatable(r.values))

    def posed(self, case: Case, form: int = 0) -> tuple[Inputs, Step]:
        """A case's inputs in one of the level's forms, and the message that asks it."""
        by_form = self._posed.setdefault(case, {})
        if form not in by_form:
            inputs = case.inputs_in(self.declaration.forms[form])
            by_form[form] = inputs, case.step(inputs)
        return by_form[form]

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
            raise GraderError(
                phrase(
                    "{path} is missing. Every level needs one.",
                    path=self.level.reference / "solution.py",
                )
            )
        return thaw(path, self.declaration.data.fingerprint)

    def require_reference(self) -> None:
        """For grades that count: raises if the reference is broken, or left out of a release."""
        if not self.solutions[0].code:
            raise GraderError(
                phrase(
                    "{path} is a release: it has no hidden cases, so typed-in answers "
                    "would pass. Give --course the full course.",
                    path=self.level.course.root,
                )
            )
        _ = self.suites, self.keeps_state

    def outputs(self, solution: Solution, case: Case) -> list[Value]:
        if case.hidden and case not in self._own_cases:
            return self._outputs_of_a_draw(solution, case)
        if case.name not in solution.outputs:
            if not solution.code:
                raise GraderError(
                    phrase(
                        "{path} was released with other data, other cases or a newer grader. "
                        "Get a fresh copy of the course, and leave out --data.",
                        path=self.level.folder,
                    )
                )
            setup = self._setup_of(solution.code)
            solution.outputs[case.name] = self._runner.run(setup, self.step(case))
        return solution.outputs[case.name]

    def _outputs_of_a_draw(self, solution: Solution, case: Case) -> list[Value]:
        """These are for one file alone, so they are not cached on disk."""
        known = self._outputs_of_draws.setdefault(case, {})
        if solution not in known:
            is_stateless = solution is self.solutions[0] and not self.keeps_state
            session = self._runner.load(self._setup_of(solution.code), keeps_state=is_stateless)
            known[solution] = session.ask(self.step(case))
        return known[solution]

    def _first_outputs(self, case: Case) -> list[Value]:
        return self.outputs(self.solutions[0], case)

    @cached_property
    def keeps_state(self) -> bool:
        """Whether one case changes what the solution gives on another.

        Expected values come from a new import for each case. So then a student's values must too.
        """
        solution = self.solutions[0]
        if not solution.code:
            return self._thawed.keeps_state
        cases = [case for case in self.cases if case.code]
        turns = [*cases, *reversed(cases)]
        if not turns:
            return False
        in_turn = self._runner.run_in_turn(self._setup_of(solution.code), [*map(self.step, turns)])
        alone = [self.outputs(solution, case) for case in turns]
        return not _are_identical(in_turn, alone)

    def ask_solution(self, steps: list[Step]) -> list[list[Value]]:
        """Ask these of one import of the first solution, with nothing cached."""
        return self._runner.ask_in_turn(self._setup_of(self.solutions[0].code), steps)

    def _require_usable(self, case: Case) -> None:
        for solution in self.solutions:
            for value in self.outputs(solution, case):
                require_usable(value, str(self.level.reference), case)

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
            self._hidden_suite.fingerprint if declared.tests else "",
            msgspec.msgpack.encode(steps),
            repr([level.name, verbatim(level.title), cases, self.limits, mistakes]),
            fingerprint_of([*own, *shared, *generators, *level.solution_files]),
        )
