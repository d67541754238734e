"""Decide whether a level checks a function so little that a repair of it may pass by chance."""

from grader.course.prepared_level import PreparedLevel
from grader.course.solution_variants import Solution
from grader.remote.guess_difficulty import bits_in_value
from grader.repair.messages import Change

# The search tries hundreds of changes, so one of them may well match fewer bits than this.
_MIN_BITS = 8
# The changes that only shift a result, and so can make up for a mistake elsewhere.
_KINDS_THAT_SHIFT = {
    "assigned-value", "condition", "divides", "loop-items", "multiplies", "neighbour-index",
    "off-by-one", "operator", "other-name", "range-end", "range-start", "sign",
}  # fmt: skip


def shifts_a_result(changes: list[Change]) -> bool:
    """Say whether a repair may only move a wrong result to the value that one test wants."""
    return any(change.kind in _KINDS_THAT_SHIFT for change in changes)


def may_be_chance(
    prepared: PreparedLevel, solution: Solution, function: str, changes: list[Change]
) -> bool:
    """Say whether only a few easily guessed public results show that a repair is right."""
    has_hidden_cases = any(case.hidden for case in prepared.cases)
    has_hidden_tests = any(test.hidden for test in prepared.tests)
    if has_hidden_cases or has_hidden_tests or not shifts_a_result(changes):
        return False
    inputs = prepared.further_inputs.of(function, solution)
    if not inputs:
        return False

    has_cases = any(case.function == function for case in prepared.cases)
    public_tests = prepared.process_factory.public_suite
    if not has_cases and function not in public_tests.sources.exactly_compared_functions:
        inputs = [one for one in inputs if one.is_public]
    return sum(bits_in_value(value) for one in inputs for value in one.expected) < _MIN_BITS
