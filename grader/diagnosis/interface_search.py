"""Search for another way of calling a student's function, in which it gives right values."""

import ast
from collections.abc import Iterator
from itertools import islice, permutations
from typing import NamedTuple

from msgspec.structs import replace

from grader.author import Case
from grader.diagnosis.context import DiagnosisContext
from grader.grading.case_runner import compare_with_solutions
from grader.submission.regions_and_definitions import Outline, normalize_name
from grader.values import Failure, Items, Value

# The position of an output that is all that the function returns, and not one of several results.
WHOLE_VALUE = -1
MAX_RESULTS = 9
_MAX_REORDERED_ARGUMENTS = 6
_MAX_ARGUMENT_ORDERS = 120


class Interface(NamedTuple):
    """A way of calling `function` that gives right values in every case, hidden ones too.

    `argument_order` is empty for the case's own order. `positions` has, for each output that is
    right, its index among the `result_count` values that are returned.
    """

    function: str
    argument_order: tuple[int, ...]
    form: int
    positions: dict[str, int]
    result_count: int


class _Match(NamedTuple):
    """The result at `position` equals one solution's value of `output`."""

    solution_index: int
    output: str
    position: int


def call_arguments(case: Case) -> list[str]:
    """Return the code of each argument, if the case is one plain call."""
    match ast.parse(case.code).body:
        case [ast.Expr(ast.Call(ast.Name(), arguments, []))]:
            return list(map(ast.unparse, arguments))
    return []


def find_interface(context: DiagnosisContext, function: str) -> Interface | None:
    """Call a function with each argument order and each form, and return the first that fits."""
    for order in _argument_orders(context.outline, function, call_arguments(context.case)):
        for form in range(len(context.prepared.declaration.forms)):
            if context.case_runner.is_exhausted(context.case):
                return None
            interface = _try_interface(context, function, order, form)
            if interface:
                return interface
    return None


def _argument_orders(
    outline: Outline, function: str, arguments: list[str]
) -> Iterator[tuple[int, ...]]:
    """Yield the orders in which to pass the arguments. The first is empty, for the case's own."""
    yield ()
    parameters = list(map(normalize_name, outline.parameters(function)))
    if not 2 <= len(arguments) <= min(_MAX_REORDERED_ARGUMENTS, len(parameters)):
        return
    names = list(map(normalize_name, arguments))
    other_orders = islice(permutations(range(len(names))), 1, None)
    plausible = (order for order in other_orders if _keeps_names_paired(order, names, parameters))
    yield from islice(plausible, _MAX_ARGUMENT_ORDERS)


def _keeps_names_paired(
    order: tuple[int, ...], arguments: list[str], parameters: list[str]
) -> bool:
    """Return whether each parameter that is named like an argument gets that argument."""
    for parameter, index in zip(parameters, order, strict=False):
        if parameter in arguments and arguments[index] != parameter:
            return False
    return True


def _try_interface(
    context: DiagnosisContext, function: str, order: tuple[int, ...], form: int
) -> Interface | None:
    """Call a function in one way on every case, and see where the right values come back."""
    outputs = list(context.case.outputs)
    cases = [case for case in context.all_cases if list(case.outputs) == outputs]
    matches_by_case = []
    matches: set[_Match] = set()
    result_count = 0
    for case in cases:
        if order and len(call_arguments(case)) != len(order):
            return None
        step = context.prepared.steps.step(case, form)
        step = replace(
            step, substitute_function=function, argument_order=list(order), output_count=1
        )
        (returned,) = context.case_runner.session.ask(step)
        if not case.hidden:  # The student is shown this number, so a hidden case must not set it.
            result_count = len(_separate_results(returned))

        matches_by_case.append(_find_matches(context, case, returned))
        matches = set.intersection(*matches_by_case)
        if not matches:
            return None

    positions = _best_positions(matches, outputs)
    if WHOLE_VALUE in positions.values():
        result_count = 1
    # With as many results as are expected and one of them wrong, the interface is not the problem.
    if isinstance(returned, Failure) or len(positions) < min(result_count, len(outputs)):
        return None
    return Interface(
        function=function,
        argument_order=order,
        form=form,
        positions=positions,
        result_count=result_count,
    )


def _separate_results(returned: Value) -> list[Value]:
    """Return the items of a value that holds several results. One item alone is not several."""
    if isinstance(returned, Items) and returned.ordered and len(returned.items) > 1:
        return returned.items
    return []


def _find_matches(context: DiagnosisContext, case: Case, returned: Value) -> set[_Match]:
    """Compare the returned value, and each result in it, with every expected output of a case."""
    candidates = [(WHOLE_VALUE, returned), *enumerate(_separate_results(returned)[:MAX_RESULTS])]
    matches: set[_Match] = set()
    for position, value in candidates:
        by_solution = compare_with_solutions(context.prepared, case, [value] * len(case.outputs))
        for index, outcomes in enumerate(by_solution):
            matches.update(
                _Match(solution_index=index, output=outcome.output, position=position)
                for outcome in outcomes
                if outcome.right
            )
    return matches


def _best_positions(matches: set[_Match], outputs: list[str]) -> dict[str, int]:
    """Return each output's position, for the solution that has the most outputs matched."""
    positions: dict[tuple[int, str], list[int]] = {}
    for match in sorted(matches):
        positions.setdefault((match.solution_index, match.output), []).append(match.position)

    by_solution = []
    for solution_index in sorted({match.solution_index for match in matches}):
        certain = {}
        for output in outputs:
            found = positions.get((solution_index, output), [])
            # An output that is at several positions was repeated, which is another mistake.
            if len(found) == 1 or WHOLE_VALUE in found:
                certain[output] = found[0]
        by_solution.append(certain)
    return max(by_solution, key=len)
