"""What a level's right solutions, and its known mistakes, return on each case."""

from functools import cached_property
from weakref import WeakKeyDictionary

import msgspec

from grader.author import Case, Chart, Drawing, chart_outputs
from grader.course.case_steps import CaseSteps
from grader.course.declaration import Declaration
from grader.course.folders import read_code
from grader.course.process_factory import ProcessFactory
from grader.course.reference_runner import ReferenceRunner
from grader.course.solutions import FROZEN_FILE, Solution, Thawed, require_usable, thaw, variants
from grader.errors import GraderError
from grader.i18n import phrase
from grader.runtime.protocol import Step
from grader.values import Value


def are_identical(first: list[list[Value]], second: list[list[Value]]) -> bool:
    """Compare two runs' values exactly. They are encoded first, so that NaN equals itself."""
    return msgspec.msgpack.encode(first) == msgspec.msgpack.encode(second)


class ExpectedOutputs:
    """Runs a level's solutions when an output is first wanted, or reads a release's frozen ones.

    `cases` are the public ones and the hidden ones of the level's own seed.
    """

    def __init__(
        self,
        declaration: Declaration,
        cases: list[Case],
        steps: CaseSteps,
        factory: ProcessFactory,
        runner: ReferenceRunner,
    ) -> None:
        self._declaration = declaration
        self._level = declaration.level
        self._cases = cases
        self._own_cases = set(cases)
        self._steps = steps
        self._factory = factory
        self._runner = runner
        # The keys are weak, so that a case drawn for one submission is forgotten with it.
        self._outputs_of_draws = WeakKeyDictionary[Case, dict[Solution, list[Value]]]()
        self._drawn: dict[tuple[Chart, Solution], list[Drawing]] = {}

    def is_drawn_for_one_submission(self, case: Case) -> bool:
        """Say whether a case will not come again, so that nothing about it is worth storing."""
        return case.hidden and case not in self._own_cases

    @cached_property
    def solutions(self) -> list[Solution]:
        """The right answers. A submission must agree with one of them throughout."""
        paths = self._level.solution_files
        if not paths:
            return [solution for solution in self.frozen.solutions if not solution.mistake]
        solutions = [Solution(read_code(path)) for path in paths]
        for path, solution in zip(paths, solutions, strict=True):
            for case in self._cases:
                for value in self.outputs(solution, case):
                    require_usable(value, str(path), case)
        return solutions

    @cached_property
    def wrong_solutions(self) -> list[Solution]:
        if not self.solutions[0].code:
            return [solution for solution in self.frozen.solutions if solution.mistake]
        return [
            wrong
            for solution in self.solutions
            for mistake in self._declaration.mistakes
            for wrong in variants(mistake, solution.code, solution is self.solutions[0])
        ]

    @cached_property
    def frozen(self) -> Thawed:
        if not (path := self._level.folder / FROZEN_FILE).exists():
            raise GraderError(
                phrase(
                    "{path} is missing. Every level needs one.",
                    path=self._level.reference / "solution.py",
                )
            )
        return thaw(path, self._declaration.data.fingerprint)

    def outputs(self, solution: Solution, case: Case) -> list[Value]:
        if self.is_drawn_for_one_submission(case):
            return self._outputs_of_a_draw(solution, case)
        if case.name not in solution.outputs:
            if not solution.code:
                raise GraderError(
                    phrase(
                        "{path} was released with other data, other cases or a newer grader. "
                        "Get a fresh copy of the course, and leave out --data.",
                        path=self._level.folder,
                    )
                )
            setup = self._factory.solution_setup(solution.code)
            solution.outputs[case.name] = self._runner.run(setup, self._steps.step(case))
        return solution.outputs[case.name]

    def _outputs_of_a_draw(self, solution: Solution, case: Case) -> list[Value]:
        """These are for one file alone, so they are not cached on disk."""
        known = self._outputs_of_draws.setdefault(case, {})
        if solution not in known:
            is_stateless = solution is self.solutions[0] and not self.keeps_state
            session = self._runner.load(
                self._factory.solution_setup(solution.code), keeps_state=is_stateless
            )
            known[solution] = session.ask(self._steps.step(case))
        return known[solution]

    def first_outputs(self, case: Case) -> list[Value]:
        return self.outputs(self.solutions[0], case)

    @cached_property
    def keeps_state(self) -> bool:
        """Whether one case changes what the solution gives on another.

        Expected values come from a new import for each case. So then a student's values must too.
        """
        solution = self.solutions[0]
        if not solution.code:
            return self.frozen.keeps_state
        cases = [case for case in self._cases if case.code]
        turns = [*cases, *reversed(cases)]
        if not turns:
            return False
        in_turn = self._runner.run_in_turn(
            self._factory.solution_setup(solution.code), [*map(self._steps.step, turns)]
        )
        alone = [self.outputs(solution, case) for case in turns]
        return not are_identical(in_turn, alone)

    def ask_solution(self, steps: list[Step]) -> list[list[Value]]:
        """Ask these of one import of the first solution, with nothing cached."""
        return self._runner.ask_in_turn(self._factory.solution_setup(self.solutions[0].code), steps)

    def require_usable(self, case: Case) -> None:
        for solution in self.solutions:
            for value in self.outputs(solution, case):
                require_usable(value, str(self._level.reference), case)

    def drawings(self, chart: Chart, solution: Solution) -> list[Drawing]:
        """A solution's side of a chart: its backdrop, if it has one, and then its drawing."""
        if (chart, solution) not in self._drawn:
            with self._declaration.blaming(self._level.folder / "level.py"):
                case = self._declaration.case_of(chart)
                values = zip(case.outputs, self.outputs(solution, case), strict=True)
                outputs, draws = chart_outputs(values), filter(None, [chart.backdrop, chart.draw])
                self._drawn[chart, solution] = [draw(case.inputs, outputs) for draw in draws]
        return self._drawn[chart, solution]
