"""Prove a level: what should pass does, what should fail does, and weak cases come to light."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.api import PRACTICE_SEED, Grader
from grader.attempt import attempt
from grader.authoring.mutate import mutants
from grader.authoring.scaffold import require_sound
from grader.course import Level, read_text
from grader.declaration import Declaration
from grader.diagnosis.code import edit_outside
from grader.errors import GraderError
from grader.exam import Exam
from grader.i18n import _
from grader.markers import Outline
from grader.render.html import Pages
from grader.result import Result
from grader.source import Source
from grader.submission import Submission


class Remark(NamedTuple):
    """A `broken` level must be mended. The other remarks are advice."""

    text: str
    broken: bool = True


class LevelCheck:
    def __init__(self, grader: Grader, level: Level, seeds: int) -> None:
        self._grader = grader
        self._level = level
        self._seeds = seeds
        self._solution = level.reference / "solution.py"

    def remarks(self, thorough: bool = True) -> Iterator[Remark]:
        """Stops after the first stage that finds the level broken: the next would only echo it."""
        try:
            further = [self._mistakes, self._strength] if thorough else []
            for stage in (self._files, self._solutions, self._stub, *further):
                found = list(dict.fromkeys(stage()))
                yield from found
                if any(remark.broken for remark in found):
                    return
        except GraderError as error:
            yield Remark(str(error))
        finally:
            self._grader.seed = PRACTICE_SEED

    @property
    def _exam(self) -> Exam:
        return self._grader.exam(self._level)

    def _grade(self, code: str) -> Result:
        return self._grader.grade_submission(self._level, Submission([Source("answer.py", code)]))

    def _files(self) -> Iterator[Remark]:
        level, solution = self._level, Outline(read_text(self._solution))
        require_sound(solution, self._solution)
        for path in {level.folder / "stub.py", *level.folder.glob("stub.*.py")}:
            stub = Outline(read_text(path))
            require_sound(stub, path)
            if line := edit_outside(solution, stub):
                problem = _("outside the markers, this differs from solution.py. Make them agree.")
                yield Remark(f"{path}:{line}: {problem}")
        if not level.title:
            yield Remark(f"{level.folder / 'task.md'}:1: " + _("begin it with `# A title`."))
        if not level.hints:
            advice = _("there are no hints. Write a paragraph for each, gentlest first.")
            yield Remark(f"{level.folder / 'hints.md'}: {advice}", broken=False)

    def _solutions(self) -> Iterator[Remark]:
        paths, hidden = (
            sorted(self._level.reference.glob("solution*.py")),
            self._level.reference / "hidden.py",
        )
        for seed in [*range(PRACTICE_SEED + 1, PRACTICE_SEED + self._seeds), PRACTICE_SEED]:
            self._grader.seed = seed
            for path, solution in zip(paths, self._exam.solutions, strict=True):
                result = self._grade(solution.code)
                if not result.passed:
                    yield Remark(_unrepeatable(path, seed, result))
                    return
        Pages(self._level.course).report([(self._exam, result)])
        cases = [case for case in self._exam.cases if case.hidden]
        again = Declaration(self._level, self._grader.data)
        repeated = again.public + again.hidden(PRACTICE_SEED)
        if [case.step() for case in self._exam.cases] != [case.step() for case in repeated]:
            problem = _("the cases change from run to run. Draw only from hidden.py's `random`.")
            yield Remark(f"{self._level.folder / 'level.py'}: {problem}")
        covered = {(case.subject, output) for case in cases for output in case.outputs}
        public = self._exam.declaration.public
        exposed = {c.name for c in public for out in c.outputs if (c.subject, out) not in covered}
        if exposed:
            advice = _(
                "no hidden case backs up {names}, so typed-in answers would pass.",
                names=sorted(exposed),
            )
            yield Remark(f"{hidden}: {advice}", broken=False)

    def _stub(self) -> Iterator[Remark]:
        # Not through grade(), which gives an untouched stub nothing whatever it returns.
        stub = Submission([Source("answer.py", self._level.stub.text)])
        checks = attempt(self._exam, stub, self._grader.sandbox, from_stub=True).checks
        if right := [check.case.name for check in checks if check.right]:
            problem = _(
                "untouched, it passes {names}. Change those cases or the stub.", names=right
            )
            yield Remark(f"{self._level.folder / 'stub.py'}: {problem}", len(right) == len(checks))

    def _mistakes(self) -> Iterator[Remark]:
        for wrong in self._exam.wrong_solutions:
            assert wrong.mistake
            result, id = self._grade(wrong.code), wrong.mistake.id
            if result.lead is None:
                problem = _("{id} passes every case. Add a case that it gets wrong.", id=id)
            elif result.lead.id != id:
                problem = _(
                    "{id} is reported as {other}. Mend its edit, or add a public case that tells"
                    " them apart.",
                    id=id,
                    other=result.lead.id,
                )
            else:
                continue
            yield Remark(f"{wrong.mistake.place}: {problem}")

    def _strength(self) -> Iterator[Remark]:
        declared = self._exam.declaration
        usual = declared.limits
        # Many mutants never end.
        declared.limits = replace(usual, cpu_seconds=usual.cpu_seconds / 5)
        try:
            survivors = [
                m for m in mutants(self._exam.solutions[0].code) if self._grade(m.code).passed
            ]
        finally:
            declared.limits = usual
        for mutant in survivors:
            advice = _(
                "with `{new}` for `{old}` it still passes. If that is wrong, add a case.",
                new=mutant.new,
                old=mutant.old,
            )
            yield Remark(f"{self._solution}:{mutant.line}: {advice}", broken=False)


def require_working(grader: Grader, levels: list[Level]) -> None:
    """The quick part of a check, before a course is handed out."""
    for level in levels:
        grader.exam(level).require_reference()
        for remark in LevelCheck(grader, level, seeds=1).remarks(thorough=False):
            if remark.broken:
                raise GraderError(remark.text)


def _unrepeatable(path: Path, seed: int, result: Result) -> str:
    lead = result.lead
    place = f"{path}:{lead.line}" if lead and lead.line else str(path)
    problem = _(
        "graded as a submission under seed {seed}, it fails. It must keep the level's rules and"
        " give the same values on every run.",
        seed=seed,
    )
    return f"{place}: {problem} {lead.message if lead else ''}"
