"""A level made ready for grading: its cases under one seed, and what the reference returns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from grader.author import Case, Mistake
from grader.course import missing, read_text
from grader.declaration import Declaration
from grader.errors import GraderError
from grader.files import digest
from grader.i18n import Text, _, language, local
from grader.markers import Outline
from grader.protocol import Job, Step
from grader.source import Source
from grader.trusted import ReferenceRunner, engine_fingerprint
from grader.values import Failure, Figure, Opaque, Value, first_of

FROZEN_FILE = "frozen.msgpack"
FROZEN_FORMAT = 1


@dataclass(eq=False)
class Solution:
    """A right or a wrong solution. In a released course it has outputs and no code."""

    code: str = ""
    mistake: Mistake | None = None
    # The function that a mistake is made in; None for the top level.
    function: str | None = None
    outputs: dict[str, list[Value]] = field(default_factory=dict)


class FrozenSolution(msgspec.Struct, omit_defaults=True):
    outputs: dict[str, list[Value]]
    id: str = ""
    explanation: str = ""
    translations: dict[str, str] = {}
    near: str = ""
    function: str | None = None


class Frozen(msgspec.Struct):
    """What `grader release` keeps of the reference: outputs on the public cases."""

    format: int
    data: str
    solutions: list[FrozenSolution]


class Exam:
    def __init__(self, declaration: Declaration, seed: int, runner: ReferenceRunner) -> None:
        self.declaration = declaration
        self.level = declaration.level
        self.cases = declaration.public + declaration.hidden(seed)
        self._runner = runner
        self._steps: dict[tuple[Case, int], Step] = {}
        # A case's own files exist from the start, since a confined child may be unable to add one.
        placeholders = {name: b"" for case in self.cases for name in case.files}
        self.files = placeholders | declaration.data.files

    @cached_property
    def title(self) -> str:
        return self.level.title

    def step(self, case: Case, form: int = 0) -> Step:
        if (case, form) not in self._steps:
            self._steps[case, form] = case.step(self.declaration.forms[form])
        return self._steps[case, form]

    @cached_property
    def solutions(self) -> list[Solution]:
        """The right answers. A submission must agree with one of them throughout."""
        paths = sorted(self.level.reference.glob("solution*.py"))
        if not paths:
            return [solution for solution in self._thawed if not solution.mistake]
        solutions = [Solution(read_text(path)) for path in paths]
        for path, solution in zip(paths, solutions, strict=True):
            for case in self.cases:
                for value in self.outputs(solution, case):
                    _require_usable(value, str(path), case)
        return solutions

    @cached_property
    def wrong_solutions(self) -> list[Solution]:
        if not self.solutions[0].code:
            return [solution for solution in self._thawed if solution.mistake]
        return [
            wrong
            for solution in self.solutions
            for mistake in self.declaration.mistakes
            for wrong in _variants(mistake, solution.code, solution is self.solutions[0])
        ]

    def require_reference(self) -> None:
        """For grades that count: raises if the reference is broken, or left out of a release."""
        if not self.solutions[0].code:
            raise GraderError(
                _(
                    "{path} is a release: it has no hidden cases, so typed-in answers would"
                    " pass. Give --course the full course.",
                    path=self.level.course.root,
                )
            )

    def outputs(self, solution: Solution, case: Case) -> list[Value]:
        if case.name not in solution.outputs:
            if not solution.code:
                raise self._stale()
            job = Job([Source("solution.py", solution.code)], self.files, self.declaration.limits)
            solution.outputs[case.name] = self._runner.run(job, self.step(case))
        return solution.outputs[case.name]

    @cached_property
    def data_fingerprint(self) -> str:
        files = self.declaration.data.files
        # Git may have changed the line ends on the way to a student's machine.
        return digest(*files, *(content.replace(b"\r\n", b"\n") for content in files.values()))

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever a result on this level might."""
        forms = range(len(self.declaration.forms))
        steps = [self.step(case, form) for case in self.cases for form in forms]
        settings = [(c.name, local(c.name), c.points, c.rtol, c.atol) for c in self.cases]
        declared = self.declaration
        rules = [declared.limits, declared.forbidden, declared.enforce_markers]
        mistakes = [(m.id, local(m.explanation), m.variants, m.near) for m in declared.mistakes]
        paths = [*self.level.reference.glob("solution*.py"), *self.level.folder.glob(FROZEN_FILE)]
        return digest(
            engine_fingerprint(),
            language.get(),
            self.level.name,
            self.data_fingerprint,
            self.level.stub.text,
            msgspec.msgpack.encode(steps),
            repr([settings, rules, mistakes, [list(case.outputs) for case in self.cases]]),
            *(path.read_bytes() for path in sorted(paths)),
        )

    @cached_property
    def _thawed(self) -> list[Solution]:
        path = self.level.folder / FROZEN_FILE
        if not path.exists():
            raise missing(self.level.reference / "solution.py")
        try:
            frozen = msgspec.msgpack.decode(path.read_bytes(), type=Frozen)
        except msgspec.DecodeError:
            raise self._stale() from None
        if frozen.format != FROZEN_FORMAT or frozen.data != self.data_fingerprint:
            raise self._stale()
        solutions = []
        for kept in frozen.solutions:
            mistake = Mistake(kept.id, Text(kept.explanation, **kept.translations), near=kept.near)
            solutions.append(
                Solution("", mistake if kept.id else None, kept.function, kept.outputs)
            )
        return solutions

    def _stale(self) -> GraderError:
        return GraderError(
            _(
                "{path} was released with other data, other cases or a newer grader."
                " Get a fresh copy of the course, and leave out --data.",
                path=self.level.folder,
            )
        )


def _variants(mistake: Mistake, right: str, must_fit: bool) -> Iterator[Solution]:
    """The mistake made in one right solution. Its edits need not fit any but the first."""
    outline = Outline(right)
    for edits in mistake.variants:
        code = right
        for old, new in edits.items():
            if code.count(old) != 1 and must_fit:
                raise GraderError(
                    _(
                        "{path}: the mistake {id} edits {old}, which is in solution.py"
                        " {count} times. Quote text that is there once.",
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


def _require_usable(value: Value, path: str, case: Case) -> None:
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
        _(
            "{path}: the reference fails on the case {name} ({problem}). Mend it or the case.",
            path=path,
            name=repr(case.name),
            problem=problem,
        )
    )
