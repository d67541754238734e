"""Catch an answer that passes a hidden test by counting its calls, and not by reading its input.

The calls inside one test always come in the same order: yes, then no, for instance. So those with
easy results are made again, shuffled, in a new process.
"""

from collections.abc import Mapping
from random import Random

from grader.course.prepared_level import PreparedLevel
from grader.grading.compare import Tolerance, difference
from grader.grading.confirm_passes import require_time_left
from grader.remote.guess_difficulty import ENOUGH_BITS, size_in_bits
from grader.remote.messages import PlainCall
from grader.runtime.protocol import Step
from grader.sandbox.session import Session
from grader.values import Value

_MOST_CALLS = 100
# A right answer may choose among right results. With this much that is just as the solution has
# it, the answer evidently does not.
_BITS_THAT_SHOW_NO_CHOICE = ENOUGH_BITS / 2


def tests_won_by_counting(
    exam: PreparedLevel, session: Session, calls: Mapping[str, list[PlainCall]], order: Random
) -> set[str]:
    """`calls` has those of each test that the answer passed, by the test's id."""
    turns = [(test, call) for test, own in calls.items() for call in own]
    turns = order.sample(turns, min(len(turns), _MOST_CALLS))
    if not turns:
        return set()
    session.close()
    changed = set[str]()
    for _test, call in turns:
        if call.function not in changed:
            session.renew_time()
            require_time_left(session, exam.limits)
            if _differs(session.ask(_step(call))[0], call):
                changed.add(call.function)
    if not changed:
        return set()
    caught = changed & _steady_functions(exam, [call for _test, call in turns])
    return {test for test, call in turns if call.function in caught}


def _steady_functions(exam: PreparedLevel, calls: list[PlainCall]) -> set[str]:
    """The functions for which the solution, in this order, gives what the answer first did."""
    bits = dict.fromkeys((call.function for call in calls), 0.0)
    unsteady = set()
    for call, (value,) in zip(
        calls, exam.expected.ask_solution(list(map(_step, calls))), strict=True
    ):
        bits[call.function] += size_in_bits(value)
        if _differs(value, call):
            unsteady.add(call.function)
    return {name for name in bits if bits[name] >= _BITS_THAT_SHOW_NO_CHOICE} - unsteady


def _differs(value: Value, call: PlainCall) -> bool:
    return difference(value, call.result, Tolerance()) is not None


def _step(call: PlainCall) -> Step:
    return Step(
        kind="call",
        setup="",
        expressions=[f"{call.function}(*_args, **_kwargs)"],
        names=[call.function],
        outputs=1,
        inputs=call.inputs,
        files={},
        stdin="",
    )
