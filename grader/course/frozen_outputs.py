"""Write and read `frozen.msgpack`, which holds a released level's outputs in place of its code."""

from pathlib import Path
from typing import NamedTuple

from msgspec import DecodeError, Struct, field, msgpack

from grader.author import Mistake
from grader.course.solution_variants import Solution
from grader.course.suites import ReferenceRun
from grader.errors import GraderError
from grader.i18n import Text, phrase
from grader.values import Failure, Value

_FROZEN_FORMAT = 1


class FrozenLevel(NamedTuple):
    """What a release knows of a level's solutions, right and wrong."""

    solutions: list[Solution]
    reference_run: ReferenceRun
    keeps_state: bool
    # The points of all the level's cases and tests, the hidden ones too. 0 if that is not known.
    automatic_points: float


class _StoredSolution(Struct, omit_defaults=True):
    """A solution in the file. The fields after `outputs` describe its mistake, if it has one."""

    outputs: dict[str, list[Value]]
    mistake_id: str = field(default="", name="id")
    explanation: str = ""
    translations: dict[str, str] = {}
    near: str = ""
    function: str | None = None


class _StoredLevel(Struct):
    """The whole of the file."""

    format: int
    data_fingerprint: str = field(name="data")
    solutions: list[_StoredSolution]
    reference_run: ReferenceRun = field(default_factory=ReferenceRun, name="tests")
    keeps_state: bool = False
    automatic_points: float = 0


def freeze(
    outputs_by_solution: dict[Solution, dict[str, list[Value]]],
    reference_run: ReferenceRun,
    data_fingerprint: str,
    *,
    keeps_state: bool,
    automatic_points: float,
) -> bytes:
    """Encode each solution's outputs, by the case's name, with nothing that reveals its code."""
    solutions = [_to_stored(solution, outputs) for solution, outputs in outputs_by_solution.items()]
    stored = _StoredLevel(
        format=_FROZEN_FORMAT,
        data_fingerprint=data_fingerprint,
        solutions=solutions,
        reference_run=reference_run,
        keeps_state=keeps_state,
        automatic_points=automatic_points,
    )
    return msgpack.encode(stored)


def _to_stored(solution: Solution, outputs: dict[str, list[Value]]) -> _StoredSolution:
    stored = _StoredSolution(outputs={}, function=solution.function)
    for case_name, values in outputs.items():
        stored.outputs[case_name] = [_without_details(value) for value in values]

    mistake = solution.mistake
    if mistake:
        stored.mistake_id = mistake.id
        stored.near = mistake.near
        stored.explanation = str(mistake.explanation)
        stored.translations = getattr(mistake.explanation, "translations", {})
    return stored


def _without_details(value: Value) -> Value:
    """Remove a failure's message and traceback, which could reveal the solution's code."""
    if isinstance(value, Failure):
        return Failure(cause=value.cause)
    return value


def read_frozen(path: Path, data_fingerprint: str) -> FrozenLevel:
    """Read what `freeze` wrote. Raise if it has another format, or was made with other data."""
    try:
        stored = msgpack.decode(path.read_bytes(), type=_StoredLevel)
    except DecodeError:
        raise mismatched_release_error(path.parent) from None
    if stored.format != _FROZEN_FORMAT or stored.data_fingerprint != data_fingerprint:
        raise mismatched_release_error(path.parent)

    return FrozenLevel(
        solutions=[_from_stored(solution) for solution in stored.solutions],
        reference_run=stored.reference_run,
        keeps_state=stored.keeps_state,
        automatic_points=stored.automatic_points,
    )


def _from_stored(stored: _StoredSolution) -> Solution:
    mistake = None
    if stored.mistake_id:
        explanation = Text(stored.explanation, **stored.translations)
        mistake = Mistake(stored.mistake_id, explanation, near=stored.near)
    return Solution(code="", mistake=mistake, function=stored.function, outputs=stored.outputs)


def mismatched_release_error(level_folder: Path) -> GraderError:
    """Return the error for frozen outputs that do not fit the level, its data or this grader."""
    return GraderError(
        phrase(
            "{path} was released with other data, other cases or a newer grader. "
            "Get a fresh copy of the course, and leave out --data.",
            path=level_folder,
        )
    )
