"""Prove a level: what should pass does, what should fail does, and weak cases come to light."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.api import Grader
from grader.authoring import cheating_answers
from grader.authoring.mutants import mutants
from grader.authoring.new_level import require_sound
from grader.course import PRACTICE_SEED
from grader.course.declaration import Declaration
from grader.course.folders import Level, read_code
from grader.course.package_loader import CoursePackage
from grader.course.prepared_level import PreparedLevel
from grader.diagnosis.line_finder import edit_outside
from grader.errors import GraderError, Ungradable
from grader.grading.outcomes import AnyOutcome, TestOutcome
from grader.grading.result import Result
from grader.grading.run_submission import run_submission
from grader.i18n import Phrase, joined, phrase, verbatim
from grader.jobs.worker import GraderConfig, Job, grade_job
from grader.render.html import Pages
from grader.submission.outline import Outline
from grader.submission.reading import Submission
from grader.submission.source import Source


class Remark(NamedTuple):
    """A `broken` level must be mended. The other remarks are advice."""

    place: Path | str
    problem: Phrase
    broken: bool = True

    @property
    def text(self) -> str:
        return f"{self.place}: {self.problem}".removeprefix(": ")


class LevelCheck:
    def __init__(self, grader: Grader, pool: Executor, level: Level, seeds: int) -> None:
        self._pool = pool
        self._grader = grader
        self._level = level
        self._seeds = seeds
        self._solution = next(iter(level.solution_files), level.reference / "solution.py")

    def remarks(self, thorough: bool = True) -> Iterator[Remark]:
        """Stops after the first stage that finds the level broken: the next would only echo it."""
        try:
            further = (
                [self._draws, self._mistakes, self._tricks, self._strength] if thorough else []
            )
            for stage in (self._files, self._solutions, self._cases, self._stub, *further):
                found = {remark.text: remark for remark in stage()}.values()
                yield from found
                if any(remark.broken for remark in found):
                    return
        except GraderError as error:
            yield Remark("", error.reason)

    @property
    def _exam(self) -> PreparedLevel:
        return self._grader.exam(self._level)

    def _job(self, code: str, seed: int = PRACTICE_SEED) -> Job:
        submission = Submission([Source("answer.py", code)])
        return Job(GraderConfig.of(self._grader), self._level.name, submission, seed)

    def _graded(self, jobs: Iterable[Job]) -> Iterator[Result]:
        return self._pool.map(grade_job, jobs)

    def _files(self) -> Iterator[Remark]:
        level, solution = self._level, Outline(read_code(self._solution))
        require_sound(solution, self._solution)
        for path in {
            level.folder / f"stub{level.suffix}",
            *level.folder.glob(f"stub.*{level.suffix}"),
        }:
            stub = Outline(read_code(path))
            require_sound(stub, path)
            if line := edit_outside(solution, stub):
                yield Remark(
                    f"{path}:{line}",
                    phrase("outside the markers, this differs from solution.py. Make them agree."),
                )
        if not level.title:
            yield Remark(f"{level.folder / 'task.md'}:1", phrase("begin it with `# A title`."))
        if not level.hints:
            yield Remark(
                level.folder / "hints.md",
                phrase("there are no hints. Write a paragraph for each, gentlest first."),
                broken=False,
            )

    def _solutions(self) -> Iterator[Remark]:
        exam = self._exam
        for id in (id for suite in exam.suites for id in suite.proof.skipped):
            yield Remark(
                id,
                phrase("the solution skips this test, so it is no part of the level"),
                broken=False,
            )
        yield from self._tests_with_one_run()
        for case in exam.cases:
            if case.has_code_to_hide and exam.case_code.reference_use(case) is None:
                problem = phrase(
                    "the code of {name} gives another value on a stand-in, so it runs "
                    "beside the student's, which can read it. Compare nothing in it, or "
                    "write it as a test.",
                    name=repr(case.name),
                )
                yield Remark(self._level.folder / "level.py", problem, broken=False)
        for path, solution in zip(self._level.solution_files, exam.expected.solutions, strict=True):
            seeds = range(PRACTICE_SEED, PRACTICE_SEED + self._seeds)
            results = self._graded(self._job(solution.code, seed) for seed in seeds)
            for seed, result in zip(seeds, results, strict=True):
                if lead := result.lead:
                    problem = joined(
                        [
                            phrase(
                                "graded as a submission under seed {seed}, it fails. It must keep "
                                "the level's rules and give the same values on every run.",
                                seed=seed,
                            ),
                            lead.phrase,
                        ]
                    )
                    yield Remark(f"{path}:{lead.line}" if lead.line else path, problem)
                    return
            for chart in exam.declaration.charts:
                exam.expected.drawings(chart, solution)
        Pages(self._level.course.root).report([result])

    def _tests_with_one_run(self) -> Iterator[Remark]:
        tests = [test for suite in self._exam.suites for test in suite.proof.tests]
        inside = ", ".join(test.title for test in tests if not test.passes_outside)
        outside = ", ".join(test.title for test in tests if not test.passes_inside)
        place = self._level.folder
        if inside:
            yield Remark(
                place,
                phrase(
                    "these tests run only beside the student's code, which could fool "
                    "them: {names}",
                    names=inside,
                ),
                broken=False,
            )
        if outside:
            yield Remark(
                place,
                phrase(
                    "these tests use the solution or held-back data, so plain pytest "
                    "gives no second opinion on them: {names}",
                    names=outside,
                ),
                broken=False,
            )

    def _cases(self) -> Iterator[Remark]:
        with closing(CoursePackage(self._level.course.root)) as package:
            again = Declaration(self._level, self._grader.data, package)
            repeated = again.public + again.hidden(PRACTICE_SEED)
        if [c.own_step for c in self._exam.cases] != [c.own_step for c in repeated]:
            yield Remark(
                self._level.folder / "level.py",
                phrase("the cases change from run to run. Draw only from hidden.py's `random`."),
            )
        hidden = [case for case in repeated if case.hidden]
        exposed = {c.name for c in again.public for out in c.outputs if not c.backers(out, hidden)}
        if exposed:
            yield Remark(
                self._level.reference / "hidden.py",
                phrase(
                    "no hidden case backs up {names}, so typed-in answers would pass.",
                    names=str(sorted(exposed)),
                ),
                broken=False,
            )

    def _draws(self) -> Iterator[Remark]:
        exam = self._exam
        cases = [case for case in exam.cases if case.hidden]
        tests = [test for suite in exam.suites if suite.hidden for test in suite.proof.tests]
        are_drawn = [case not in exam.hidden.fixed for case in cases]
        # Drawing cannot help a test that runs only inside, which has a remark of its own.
        are_drawn += [test.uses_random for test in tests if test.passes_outside]
        if are_drawn and not any(are_drawn):
            yield Remark(
                self._level.reference,
                phrase(
                    "every hidden case and test has fixed inputs, which a student can "
                    "learn by evaluating many times. Draw some from `random`."
                ),
                broken=False,
            )

    def _outcomes(self, code: str) -> list[AnyOutcome]:
        """Not through grade(), which gives an untouched stub nothing whatever it returns."""
        return run_submission(
            self._exam, Submission([Source("answer.py", code)]), from_stub=True
        ).all_outcomes

    def _passed_by(self, code: str) -> list[str]:
        """The tests that an answer passes, and the cases whose own code judges its values."""
        return [
            outcome.name
            for outcome in self._outcomes(code)
            if outcome.right and (isinstance(outcome, TestOutcome) or outcome.case.has_code_to_hide)
        ]

    def _tricks(self) -> Iterator[Remark]:
        exam = self._exam
        if not exam.suites and not any(case.has_code_to_hide for case in exam.cases):
            return
        solution = exam.expected.solutions[0].code
        harmless = self._passed_by(cheating_answers.emptying(solution, in_place=False))
        emptied = self._passed_by(cheating_answers.emptying(solution, in_place=True))
        if names := ", ".join(name for name in emptied if name not in harmless):
            yield Remark(
                self._level.folder,
                phrase(
                    "an answer that empties its argument passes {names}. Work out the "
                    "expected value before the call, or pass a copy.",
                    names=names,
                ),
                broken=False,
            )
        equal = [
            name
            for equals_data in (False, True)
            for name in self._passed_by(cheating_answers.equal_to_everything(solution, equals_data))
        ]
        if names := ", ".join(dict.fromkeys(equal)):
            yield Remark(
                self._level.folder,
                phrase(
                    "an answer that does nothing, and whose objects equal everything, "
                    "passes {names}. Check the type of what it returns, and compare its "
                    "attributes with plain values.",
                    names=names,
                ),
                broken=False,
            )

    def _stub(self) -> Iterator[Remark]:
        outcomes = self._outcomes(self._level.stub.text)
        if right := [outcome.name for outcome in outcomes if outcome.right]:
            problem = phrase(
                "untouched, it passes {names}. Change those cases or the stub.", names=str(right)
            )
            yield Remark(
                self._level.folder / f"stub{self._level.suffix}",
                problem,
                len(right) == len(outcomes),
            )

    def _mistakes(self) -> Iterator[Remark]:
        wrongs = self._exam.expected.wrong_solutions
        results = self._graded(self._job(wrong.code) for wrong in wrongs)
        for wrong, result in zip(wrongs, results, strict=True):
            assert wrong.mistake
            id = wrong.mistake.id
            if result.lead is None:
                problem = phrase("{id} passes every case. Add a case that it gets wrong.", id=id)
            elif result.lead.id != id:
                problem = phrase(
                    "{id} is reported as {other}. Mend its edit, or add a public case "
                    "that tells them apart.",
                    id=id,
                    other=result.lead.id,
                )
            else:
                continue
            yield Remark(wrong.mistake.place, problem)

    def _strength(self) -> Iterator[Remark]:
        usual, changed = self._exam.limits, list(mutants(self._exam.expected.solutions[0].code))
        brief = replace(usual, cpu_seconds=usual.cpu_seconds / 5)  # Many mutants never end.
        jobs = [self._job(one.code)._replace(limits=brief, explained=False) for one in changed]
        for mutant in compress(changed, self._pool.map(_passes, jobs)):
            yield Remark(
                f"{self._solution}:{mutant.line}",
                phrase(
                    "with `{new}` for `{old}` it still passes. If that is wrong, add a case.",
                    new=mutant.new,
                    old=mutant.old,
                ),
                broken=False,
            )


def _passes(job: Job) -> bool:
    try:
        return grade_job(job).passed
    except Ungradable:
        return False


def require_working(grader: Grader, levels: list[Level], pool: Executor) -> None:
    """The quick part of a check, before a course is handed out."""
    for level in levels:
        grader.exam(level).require_reference()
        for remark in LevelCheck(grader, pool, level, seeds=1).remarks(thorough=False):
            if remark.broken:
                raise GraderError(verbatim(remark.text))
