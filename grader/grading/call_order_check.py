"""Catch an answer that passes a hidden test by counting its calls, and not by reading its input.

The calls inside one test always come in the same order: for instance, one that must return True
and then one that must return False. So the calls whose results are easy to guess are made again,
shuffled, in a new process.
"""

from collections.abc import Mapping
from random import Random

from grader.compare import Tolerance, find_difference
from grader.course.prepared_level import PreparedLevel
from grader.grading.lucky_pass_check import require_time_left
from grader.remote.guess_difficulty import ENOUGH_BITS, bits_in_value
from grader.remote.host_messages import PlainCall
from grader.runtime.protocol import Step
from grader.sandbox.session import Session
from grader.values import Value

_MAX_CALLS = 100
# A right answer may choose among several right results. Once this many bits of its results equal
# the solution's, it evidently makes no such choice.
_BITS_THAT_SHOW_NO_CHOICE = ENOUGH_BITS / 2


def tests_passed_by_counting(
    prepared: PreparedLevel,
    session: Session,
    calls_by_test: Mapping[str, list[PlainCall]],
    random: Random,
) -> set[str]:
    """Return the ids of the tests that call a function whose results depend on the call order.

    `calls_by_test` has the calls of each test that the answer passed, by the test's id.
    """
    all_calls: list[tuple[str, PlainCall]] = []
    for test_id, test_calls in calls_by_test.items():
        all_calls += [(test_id, call) for call in test_calls]
    sample = random.sample(all_calls, min(len(all_calls), _MAX_CALLS))
    if not sample:
        return set()

    calls = [call for _test_id, call in sample]
    changed = _functions_whose_results_change(prepared, session, calls)
    if not changed:
        return set()

    caught = changed & _functions_steady_in_solution(prepared, calls)
    return {test_id for test_id, call in sample if call.function in caught}


def _functions_whose_results_change(
    prepared: PreparedLevel, session: Session, calls: list[PlainCall]
) -> set[str]:
    """Make the calls in a new process, and return the functions that give another result."""
    session.close()
    changed: set[str] = set()
    for call in calls:
        if call.function in changed:
            continue
        session.renew_time()
        require_time_left(session, prepared.limits)
        value = session.ask(_step_for(call))[0]
        if _differs_from_first_result(value, call):
            changed.add(call.function)
    return changed


def _functions_steady_in_solution(prepared: PreparedLevel, calls: list[PlainCall]) -> set[str]:
    """Return the functions whose solution, in this order, gives what the answer first did."""
    bits = {call.function: 0.0 for call in calls}
    unsteady = set()
    replies = prepared.expected.run_first_solution([_step_for(call) for call in calls])
    for call, (value,) in zip(calls, replies, strict=True):
        bits[call.function] += bits_in_value(value)
        if _differs_from_first_result(value, call):
            unsteady.add(call.function)
    return {name for name in bits if bits[name] >= _BITS_THAT_SHOW_NO_CHOICE} - unsteady


def _differs_from_first_result(value: Value, call: PlainCall) -> bool:
    return find_difference(value, call.result, Tolerance()) is not None


def _step_for(call: PlainCall) -> Step:
    return Step(
        kind="call",
        setup_code="",
        expressions=[f"{call.function}(*_args, **_kwargs)"],
        names=[call.function],
        output_count=1,
        inputs=call.inputs,
        files={},
        stdin="",
    )
