"""A level's right and wrong solutions: from the reference's code, or frozen in a release."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import DecodeError, Struct, msgpack

from grader.author import Case, Mistake
from grader.course.suites import ReferenceRun
from grader.errors import GraderError
from grader.i18n import Text, _, phrase
from grader.submission.outline import Outline
from grader.values import Failure, Figure, Opaque, Value, first_of

FROZEN_FILE = "frozen.msgpack"
_FROZEN_FORMAT = 1


class Solution(Struct, eq=False):
    """In a released course it has outputs and no code."""

    code: str = ""
    mistake: Mistake | None = None
    # The function that a mistake is made in; None for the top level.
    function: str | None = None
    outputs: dict[str, list[Value]] = {}


def variants(mistake: Mistake, right: str, must_fit: bool) -> Iterator[Solution]:
    """The mistake made in one right solution. Its edits need not fit any but the first."""
    outline = Outline(right)
    for edits in mistake.variants:
        code = right
        for old, new in edits.items():
            if code.count(old) != 1 and must_fit:
                raise GraderError(
                    phrase(
                        "{path}: the mistake {id} edits {old}, which is in solution.py "
                        "{count} times. Quote text that is there once.",
                        path=mistake.place,
                        id=mistake.id,
                        old=repr(old),
                        count=code.count(old),
                    )
                )
            code = code.replace(old, new)
        if all(right.count(old) == 1 for old in edits):
            line = right[: right.index(next(iter(edits), ""))].count("\n") + 1
            yield Solution(code, mistake, outline.owner(line))


def require_usable(value: Value, path: str, case: Case) -> None:
    """Raise unless a right solution's output is something to compare with."""
    if isinstance(value, Failure):
        path += f":{value.frames[-1].line}" if value.frames else ""
        problem = f"{value.cause}: {value.detail}".removesuffix(": ")
        if value.cause == "count":
            problem = _("it returns {count} values, not those in `returns`", count=value.detail)
        elif value.cause == "missing":
            problem = _("`{name}` is neither in it nor among the case's inputs", name=value.detail)
    elif opaque := first_of(Opaque, value):
        problem = _("a {name} cannot be compared", name=opaque.type_name)
    elif value == Figure([]):
        problem = _("it draws no points, lines or bars, and nothing else can be compared")
    else:
        return
    raise GraderError(
        phrase(
            "{path}: the reference fails on the case {name} ({problem}). Mend it or the case.",
            path=path,
            name=repr(case.name),
            problem=problem,
        )
    )


class _FrozenSolution(Struct, omit_defaults=True):
    outputs: dict[str, list[Value]]
    id: str = ""
    explanation: str = ""
    translations: dict[str, str] = {}
    near: str = ""
    function: str | None = None


class _Frozen(Struct):
    format: int
    data: str
    solutions: list[_FrozenSolution]
    tests: ReferenceRun = msgspec.field(default_factory=ReferenceRun)
    keeps_state: bool = False


class Thawed(NamedTuple):
    solutions: list[Solution]
    tests: ReferenceRun
    keeps_state: bool


def freeze(
    solutions: dict[Solution, dict[str, list[Value]]],
    tests: ReferenceRun,
    data_fingerprint: str,
    keeps_state: bool,
) -> bytes:
    """Each solution's outputs, by the case's name, with nothing that would tell of its code."""
    frozen = []
    for solution, outputs in solutions.items():
        kept = _FrozenSolution({}, function=solution.function)
        for name, values in outputs.items():
            kept.outputs[name] = [Failure(v.cause) if isinstance(v, Failure) else v for v in values]
        if mistake := solution.mistake:
            kept.id, kept.near = mistake.id, mistake.near
            kept.explanation = str(mistake.explanation)
            kept.translations = getattr(mistake.explanation, "translations", {})
        frozen.append(kept)
    return msgpack.encode(_Frozen(_FROZEN_FORMAT, data_fingerprint, frozen, tests, keeps_state))


def thaw(path: Path, data_fingerprint: str) -> Thawed:
    try:
        frozen = msgpack.decode(path.read_bytes(), type=_Frozen)
    except DecodeError:
        raise GraderError(
            phrase(
                "{path} was released with other data, other cases or a newer grader. "
                "Get a fresh copy of the course, and leave out --data.",
                path=path.parent,
            )
        ) from None
    if frozen.format != _FROZEN_FORMAT or frozen.data != data_fingerprint:
        raise GraderError(
            phrase(
                "{path} was released with other data, other cases or a newer grader. "
                "Get a fresh copy of the course, and leave out --data.",
                path=path.parent,
            )
        )
    thawed = Thawed([], frozen.tests, frozen.keeps_state)
    for kept in frozen.solutions:
        mistake = Mistake(kept.id, Text(kept.explanation, **kept.translations), near=kept.near)
        solution = Solution("", mistake if kept.id else None, kept.function, kept.outputs)
        thawed.solutions.append(solution)
    return thawed
