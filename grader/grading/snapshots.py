"""When to read a script's variables: at its end or, failing that, when they were made."""

from typing import Any

from grader.author import Case
from grader.grading.case_runner import CaseRunner
from grader.grading.known_mistakes import resembles_a_mistake
from grader.grading.outcomes import Outcome
from grader.runtime.protocol import AT_THE_END

_MAX_MOMENTS = 8


def at(moments: dict[str, int], case: Case, otherwise: int | None = AT_THE_END) -> dict[str, Any]:
    """The change to a case's step that reads its outputs at these moments."""
    if case.kind != "script" or not moments:
        return {}
    return {"moments": [moments.get(output, otherwise) for output in case.outputs]}


def choose_moments(examiner: CaseRunner, cases: list[Case]) -> dict[str, int]:
    """For each output that ends wrong, an earlier moment at which it is right in all `cases`.

    One moment serves for every case, so a script gains nothing by going through guesses.
    """
    exam = examiner.exam
    session = examiner.session
    last = _tracks(examiner, cases, {})
    wrong = {output for output, tracks in last.items() if not _is_right(tracks)}
    if ran_out := session.is_out_of_time:  # Perhaps in what the script went on to do afterwards.
        examiner.start_afresh()
    right, telling = {}, dict[str, int]()
    for moment in range(1, _MAX_MOMENTS + 1):
        if not wrong or session.is_out_of_time:
            break
        earlier = _tracks(examiner, cases, dict.fromkeys(wrong, moment))
        for output in sorted(wrong):
            outcomes = earlier[output][0]
            if _is_right(earlier[output]):
                right[output] = moment
            elif resembles_a_mistake(exam, outcomes) > resembles_a_mistake(exam, last[output][0]):
                telling.setdefault(output, moment)
            if output in right or outcomes[0].cause == "skipped":
                wrong.remove(output)
    if ran_out and not right:
        session.expire_time()
    return right if ran_out else telling | right


def _tracks(
    examiner: CaseRunner, cases: list[Case], moments: dict[str, int]
) -> dict[str, list[list[Outcome]]]:
    """For each output, its outcomes against each right solution."""
    tracks: dict[str, list[list[Outcome]]] = {}
    for case in cases:
        judged = examiner.ask(case, **at(moments, case, otherwise=None))
        for solution, outcomes in enumerate(judged):
            for outcome in outcomes:
                tracks.setdefault(outcome.output, [[] for _ in judged])[solution].append(outcome)
    return tracks


def _is_right(tracks: list[list[Outcome]]) -> bool:
    return any(all(outcome.right for outcome in track) for track in tracks)
