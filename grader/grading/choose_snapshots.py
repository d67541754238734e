"""Choose when to read a script's variables: at its end or, if they are wrong then, earlier.

Snapshot number n of a variable is its value after the script has changed it n times.
"""

from grader.author import Case
from grader.grading.case_runner import CaseRunner, Snapshots
from grader.grading.known_mistakes import resembles_a_mistake
from grader.grading.outcomes import Outcome, all_right
from grader.runtime.protocol import AT_THE_END

_MAX_SNAPSHOTS = 8


def snapshots_for_case(
    snapshots: dict[str, int], case: Case, default: int | None = AT_THE_END
) -> Snapshots | None:
    """Return when to read each of a case's outputs, or None if it is to be run as usual.

    `default` is for an output that is not in `snapshots`. With None, that output is never read.
    """
    if case.kind != "script" or not snapshots:
        return None
    return [snapshots.get(output, default) for output in case.outputs]


def choose_snapshots(case_runner: CaseRunner, cases: list[Case]) -> dict[str, int]:
    """Return, for each output that ends wrong, a snapshot at which it is right in all `cases`.

    Failing that, a snapshot that shows a known mistake is chosen. One snapshot serves for every
    case, so a script gains nothing by going through guesses.
    """
    prepared = case_runner.prepared
    session = case_runner.session
    at_the_end = _outcomes_by_output(case_runner, cases, snapshots={})
    unsettled = {output for output in at_the_end if not _matches_a_solution(at_the_end[output])}
    # The time may have run out in what the script did after it had set its outputs.
    ran_out_of_time = session.is_out_of_time
    if ran_out_of_time:
        case_runner.restart()

    right_at: dict[str, int] = {}
    known_mistake_at: dict[str, int] = {}
    for snapshot in range(1, _MAX_SNAPSHOTS + 1):
        if not unsettled or session.is_out_of_time:
            break
        earlier = _outcomes_by_output(case_runner, cases, dict.fromkeys(unsettled, snapshot))
        for output in sorted(unsettled):
            if _matches_a_solution(earlier[output]):
                right_at[output] = snapshot
                unsettled.remove(output)
                continue

            outcomes = earlier[output][0]
            shows_a_mistake = resembles_a_mistake(prepared, outcomes)
            end_shows_a_mistake = resembles_a_mistake(prepared, at_the_end[output][0])
            if shows_a_mistake and not end_shows_a_mistake:
                known_mistake_at.setdefault(output, snapshot)
            if outcomes[0].cause == "skipped":
                unsettled.remove(output)

    if not ran_out_of_time:
        return known_mistake_at | right_at
    if not right_at:
        session.expire_time()
    return right_at


def _outcomes_by_output(
    case_runner: CaseRunner, cases: list[Case], snapshots: dict[str, int]
) -> dict[str, list[list[Outcome]]]:
    """Run the cases, and return each output's outcomes against each right solution."""
    by_output: dict[str, list[list[Outcome]]] = {}
    for case in cases:
        by_solution = case_runner.run(
            case, snapshots=snapshots_for_case(snapshots, case, default=None)
        )
        for solution_index, outcomes in enumerate(by_solution):
            for outcome in outcomes:
                if outcome.output not in by_output:
                    by_output[outcome.output] = [[] for _ in by_solution]
                by_output[outcome.output][solution_index].append(outcome)
    return by_output


def _matches_a_solution(by_solution: list[list[Outcome]]) -> bool:
    return any(map(all_right, by_solution))
