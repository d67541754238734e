"""Find what a level's right solutions, and its known mistakes, return on each case."""

from functools import cached_property
from weakref import WeakKeyDictionary

import msgspec

from grader.author import Case, Chart, Drawing, chart_outputs
from grader.course.case_request_cache import CaseSteps
from grader.course.folders import FROZEN_FILE, missing_file_error, read_code
from grader.course.frozen_outputs import (
    FrozenLevel,
    mismatched_release_error,
    read_frozen,
)
from grader.course.load_declarations import Declaration
from grader.course.process_setup import ProcessFactory
from grader.course.reference_runner import ReferenceRunner
from grader.course.solution_variants import Solution, apply_mistake, require_comparable
from grader.runtime.protocol import Step
from grader.values import Value


def are_identical(first: list[list[Value]], second: list[list[Value]]) -> bool:
    """Compare two runs' values exactly. They are encoded first, so that NaN equals itself."""
    return msgspec.msgpack.encode(first) == msgspec.msgpack.encode(second)


class ExpectedOutputs:
    """Runs a level's solutions when an output is first wanted, or reads a release's frozen ones.

    `cases` are the public cases, and the hidden cases under the level's own seed.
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
        self._drawn_case_outputs = WeakKeyDictionary[Case, dict[Solution, list[Value]]]()
        self._drawings: dict[tuple[Chart, Solution], list[Drawing]] = {}

    def is_drawn_for_one_submission(self, case: Case) -> bool:
        """Say whether a case will not come again, so that nothing about it is worth storing."""
        return case.hidden and case not in self._own_cases

    @cached_property
    def solutions(self) -> list[Solution]:
        """The right answers. A submission must agree with one of them throughout."""
        paths = self._level.solution_files
        if not paths:
            return [solution for solution in self.frozen.solutions if not solution.mistake]

        # A notebook of written answers has no code, and only a release's solutions may have none.
        solutions = [Solution(code=read_code(path) or "\n") for path in paths]
        for path, solution in zip(paths, solutions, strict=True):
            for case in self._cases:
                for value in self.outputs(solution, case):
                    require_comparable(value, str(path), case)
        return solutions

    @cached_property
    def wrong_solutions(self) -> list[Solution]:
        """Each right solution with each known mistake made in it."""
        first = self.solutions[0]
        if not first.code:
            return [solution for solution in self.frozen.solutions if solution.mistake]

        wrong: list[Solution] = []
        for solution in self.solutions:
            for mistake in self._declaration.mistakes:
                wrong += apply_mistake(mistake, solution.code, must_fit=solution is first)
        return wrong

    @cached_property
    def frozen(self) -> FrozenLevel:
        """What a release has in place of the solutions' code."""
        path = self._level.folder / FROZEN_FILE
        if not path.exists():  # Then this is no release, and the author has left out the solution.
            raise missing_file_error(self._level.reference_folder / "solution.py")
        return read_frozen(path, self._declaration.data.fingerprint)

    def outputs(self, solution: Solution, case: Case) -> list[Value]:
        """Return a solution's value for each of the case's outputs."""
        if self.is_drawn_for_one_submission(case):
            return self._outputs_of_drawn_case(solution, case)

        if case.name not in solution.outputs:
            if not solution.code:
                raise mismatched_release_error(self._level.folder)
            setup = self._factory.solution_setup(solution.code)
            solution.outputs[case.name] = self._runner.run(setup, self._steps.step(case))
        return solution.outputs[case.name]

    def _outputs_of_drawn_case(self, solution: Solution, case: Case) -> list[Value]:
        """Return the outputs on a case drawn for one submission. They are not cached on disk."""
        known = self._drawn_case_outputs.setdefault(case, {})
        if solution not in known:
            # Only the first solution has been tested for state.
            is_stateless = solution is self.solutions[0] and not self.keeps_state
            setup = self._factory.solution_setup(solution.code)
            session = self._runner.load(setup, may_reuse_import=is_stateless)
            known[solution] = session.ask(self._steps.step(case))
        return known[solution]

    def first_outputs(self, case: Case) -> list[Value]:
        """Return the first solution's outputs on the case."""
        return self.outputs(self.solutions[0], case)

    @cached_property
    def keeps_state(self) -> bool:
        """Whether running one case changes what the first solution returns on another.

        Expected values come from a new import for each case. If the solution keeps state, a
        student's values must come from a new import too.
        """
        solution = self.solutions[0]
        if not solution.code:
            return self.frozen.keeps_state
        cases = [case for case in self._cases if case.code]
        if not cases:
            return False

        forward_and_back = [*cases, *reversed(cases)]
        setup = self._factory.solution_setup(solution.code)
        steps = [self._steps.step(case) for case in forward_and_back]
        with_one_import = self._runner.run_in_order(setup, steps)
        with_new_imports = [self.outputs(solution, case) for case in forward_and_back]
        return not are_identical(with_one_import, with_new_imports)

    def run_first_solution(self, steps: list[Step]) -> list[list[Value]]:
        """Run the steps in order on one import of the first solution, with nothing cached."""
        setup = self._factory.solution_setup(self.solutions[0].code)
        return self._runner.run_in_order_uncached(setup, steps)

    def require_comparable_outputs(self, case: Case) -> None:
        """Raise unless every right solution gives outputs on the case that can be compared."""
        for solution in self.solutions:
            for value in self.outputs(solution, case):
                require_comparable(value, str(self._level.reference_folder), case)

    def drawings(self, chart: Chart, solution: Solution) -> list[Drawing]:
        """Return a solution's part of a chart: the backdrop, if there is one, then the drawing."""
        if (chart, solution) not in self._drawings:
            with self._declaration.reporting_errors(self._level.folder / "level.py"):
                self._drawings[chart, solution] = self._draw(chart, solution)
        return self._drawings[chart, solution]

    def _draw(self, chart: Chart, solution: Solution) -> list[Drawing]:
        case = self._declaration.case_for_chart(chart)
        outputs = chart_outputs(zip(case.outputs, self.outputs(solution, case), strict=True))
        return [draw(case.inputs, outputs) for draw in (chart.backdrop, chart.draw) if draw]
