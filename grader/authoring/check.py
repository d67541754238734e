"""Verify a level: what should pass passes, what should fail fails, and no case is too weak."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, wait
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.api import Grader
from grader.author import Case
from grader.authoring import cheating_answers
from grader.authoring.mutants import mutants
from grader.authoring.solution_markers import require_valid_file
from grader.course import PRACTICE_SEED
from grader.course.folders import Level, read_code
from grader.course.level_submissions import solution_sources, stub_submission
from grader.course.load_declarations import Declaration
from grader.course.package_loader import CoursePackage
from grader.course.prepared_level import PreparedLevel
from grader.diagnosis.stub_edits import first_edit_outside_regions
from grader.errors import GraderError, Ungradable
from grader.grading.outcomes import AnyOutcome, TestOutcome
from grader.grading.result import Finding, Result
from grader.grading.run_submission import run_submission
from grader.i18n import Phrase, joined, phrase, verbatim
from grader.jobs.worker import GraderConfig, Job, grade_job
from grader.logs import get_logger
from grader.render.html import PageRenderer
from grader.submission.reading import Submission
from grader.submission.regions_and_definitions import Outline

logger = get_logger(__name__)

# Many mutants never end, so a mutant's CPU limit is the level's limit divided by this.
_MUTANT_TIME_DIVISOR = 5
# No more mutants of a level are started after this time.
_MUTANT_SECONDS = 40


class Remark(NamedTuple):
    """A problem in a level: an error that the author must fix, or else advice."""

    location: Path | str
    problem: Phrase
    is_error: bool

    @property
    def text(self) -> str:
        """The location, if there is one, and then the problem."""
        return f"{self.location}: {self.problem}".removeprefix(": ")


def _error(location: Path | str, problem: Phrase) -> Remark:
    return Remark(location=location, problem=problem, is_error=True)


def _advice(location: Path | str, problem: Phrase) -> Remark:
    return Remark(location=location, problem=problem, is_error=False)


def require_working(grader: Grader, levels: list[Level], pool: Executor) -> None:
    """Raise GraderError if a level fails the quick checks. Call it before handing a course out."""
    for level in levels:
        grader.prepare(level).require_reference()
        for remark in LevelCheck(grader, pool, level, seeds=1).remarks(thorough=False):
            if remark.is_error:
                raise GraderError(verbatim(remark.text))


class LevelCheck:
    """The checks of one level. Each solution is graded under `seeds` different seeds."""

    def __init__(self, grader: Grader, pool: Executor, level: Level, seeds: int) -> None:
        self._pool = pool
        self._grader = grader
        self._level = level
        # The names of the cases and tests that the untouched stub passes, once that is checked.
        self.passed_by_stub: list[str] = []
        self._seeds = range(PRACTICE_SEED, PRACTICE_SEED + seeds)
        self._solution_path = next(
            iter(level.solution_files), level.reference_folder / "solution.py"
        )

    def remarks(self, *, thorough: bool = True) -> Iterator[Remark]:
        """Run the checks in stages, and yield what they find.

        Stop after the first stage that finds the level broken, because later stages would only
        report the same problem again.
        """
        stages = [self._check_files, self._check_solutions, self._check_cases, self._check_stub]
        if thorough:
            stages += [
                self._check_random_inputs,
                self._check_mistakes,
                self._check_cheating_answers,
                self._check_mutants,
            ]

        try:
            for stage in stages:
                distinct = {remark.text: remark for remark in stage()}.values()
                yield from distinct
                if any(remark.is_error for remark in distinct):
                    return
        except GraderError as error:
            yield _error("", error.reason)

    def _check_files(self) -> Iterator[Remark]:
        """Check that the stubs agree with the solution, and that there are a title and hints."""
        level = self._level
        for path, solution_path in self._stubs_and_solutions().items():
            solution = Outline(read_code(solution_path))
            stub = Outline(read_code(path))
            require_valid_file(solution_path, needs_markers=self._needs_markers(path))
            require_valid_file(path, needs_markers=self._needs_markers(path))
            differing_line = first_edit_outside_regions(solution, stub)
            if differing_line:
                yield _error(
                    f"{path}:{differing_line}",
                    phrase("outside the markers, this differs from solution.py. Make them agree."),
                )

        if not level.title:
            yield _error(
                f"{level.folder / 'task.md'}:1",
                phrase("begin this file with a title, such as `# A title`."),
            )
        if not level.hints:
            yield _advice(
                level.folder / "hints.md",
                phrase(
                    "there are no hints. Write one paragraph for each hint. Begin with the hint "
                    "that gives away the least."
                ),
            )

    def _stubs_and_solutions(self) -> dict[Path, Path]:
        """Return the path of each stub's solution, by the stub's own path."""
        level = self._level
        if level.stub_files:
            solutions = level.reference_folder / "solution"
            return {level.folder / "stub" / name: solutions / name for name in level.stub_files}
        translated_stubs = level.folder.glob(f"stub.*{level.suffix}")
        return dict.fromkeys([self._stub_path, *translated_stubs], self._solution_path)

    def _needs_markers(self, stub_path: Path) -> bool:
        """Say whether a stub must have a region. Written answers, and given files, need none."""
        is_main = stub_path == self._stub_path or not self._level.stub_files
        return is_main and not self._level.has_questions

    def _check_solutions(self) -> Iterator[Remark]:
        """Check that each solution passes under each seed, and that its report can be made."""
        prepared = self._prepared
        yield from self._check_skipped_tests()
        yield from self._check_tests_with_one_run()
        yield from self._check_case_code_is_hidden()
        yield from self._check_use_of_reference()

        paths = self._level.solution_files
        for path, solution in zip(paths, prepared.expected.solutions, strict=True):
            seeds = self._seeds if self._depends_on_seed else self._seeds[:1]
            results = self._grade_all(self._job(solution.code, seed) for seed in seeds)
            for seed, result in zip(seeds, results, strict=True):
                if result.lead and (prepared.cases or prepared.suites):
                    yield _failing_solution(path, seed, result.lead)
                    return
            # Drawing a chart raises an error if the chart is broken.
            for chart in prepared.declaration.charts:
                prepared.expected.drawings(chart, solution)

        # Rendering the last result raises an error if the course's templates are broken.
        PageRenderer(self._level.course.root).report([result])

    @property
    def _depends_on_seed(self) -> bool:
        """Whether another seed could give the solution other inputs."""
        prepared = self._prepared
        return bool(prepared.cases) or prepared.has_random_tests

    def _check_use_of_reference(self) -> Iterator[Remark]:
        """Report tests that use `reference`, if that would import the student's other files."""
        tests = [test for suite in self._prepared.suites for test in suite.reference_run.tests]
        names = ", ".join(test.title for test in tests if test.uses_reference)
        if names and self._prepared.declaration.other_modules:
            problem = phrase(
                "{names} use `reference`, which a level of several files does not have.",
                names=names,
            )
            yield _error(self._level.folder, problem)

    def _check_skipped_tests(self) -> Iterator[Remark]:
        for suite in self._prepared.suites:
            for test_id in suite.reference_run.skipped:
                yield _advice(
                    test_id, phrase("the solution skips this test, so it is not part of the level")
                )

    def _check_tests_with_one_run(self) -> Iterator[Remark]:
        """Report the tests that run only inside, or only outside, the student's process."""
        tests = [test for suite in self._prepared.suites for test in suite.reference_run.tests]
        inside_only = ", ".join(test.title for test in tests if not test.passes_on_proxy)
        outside_only = ", ".join(test.title for test in tests if not test.passes_inside)

        if inside_only:
            problem = phrase(
                "these tests run only in the same process as the student's code, which could "
                "cheat on them: {names}",
                names=inside_only,
            )
            yield _advice(self._level.folder, problem)
        if outside_only:
            problem = phrase(
                "these tests use the solution or hidden data, so plain pytest cannot run them "
                "again to confirm the result: {names}",
                names=outside_only,
            )
            yield _advice(self._level.folder, problem)

    def _check_case_code_is_hidden(self) -> Iterator[Remark]:
        """Report case code that should be hidden, but has to run in the student's process."""
        prepared = self._prepared
        for case in prepared.cases:
            if not case.has_code_to_hide:
                continue
            if prepared.case_code_runner.reference_proxy_use(case) is None:
                problem = phrase(
                    "the code of {name} gives a different value when it runs apart from the "
                    "student's code. So it runs in the student's process, where the student's "
                    "code can read it. Do not compare values in it, or write it as a test.",
                    name=repr(case.name),
                )
                yield _advice(self._level.folder / "level.py", problem)

    def _check_cases(self) -> Iterator[Remark]:
        """Check that the cases are repeatable, and that hidden cases back up the public ones."""
        with closing(CoursePackage(self._level.course.root)) as package:
            reloaded = Declaration(self._level, self._grader.data, package)
            reloaded_cases = reloaded.public_cases + reloaded.hidden_cases(PRACTICE_SEED)

        steps = [case.default_step for case in self._prepared.cases]
        reloaded_steps = [case.default_step for case in reloaded_cases]
        if steps != reloaded_steps:
            yield _error(
                self._level.folder / "level.py",
                phrase(
                    "the cases change from run to run. Take random values only from the `random` "
                    "in hidden.py."
                ),
            )

        hidden = [case for case in reloaded_cases if case.hidden]
        unbacked = {case.name for case in reloaded.public_cases if not _is_backed_up(case, hidden)}
        if unbacked:
            problem = phrase(
                "some outputs of {names} are not checked by any hidden case, so typed-in answers "
                "would pass.",
                names=str(sorted(unbacked)),
            )
            yield _advice(self._level.reference_folder / "hidden.py", problem)

    def _check_stub(self) -> Iterator[Remark]:
        """Report the cases that the untouched stub passes. Passing all of them is an error."""
        outcomes = self._outcomes(stub_submission(self._level))
        outcomes = [outcome for outcome in outcomes if outcome.points]
        passed = [outcome.name for outcome in outcomes if outcome.right]
        self.passed_by_stub = passed
        if passed:
            problem = phrase(
                "the unchanged stub passes {names}. Change those cases or the stub.",
                names=str(passed),
            )
            passes_all = len(passed) == len(outcomes) and not self._level.has_questions
            yield Remark(location=self._stub_path, problem=problem, is_error=passes_all)

    def _check_random_inputs(self) -> Iterator[Remark]:
        """Check that at least one hidden case or test has random inputs."""
        prepared = self._prepared
        is_random = [
            case not in prepared.hidden_cases.fixed_cases for case in prepared.cases if case.hidden
        ]
        for suite in prepared.suites:
            if suite.hidden:
                # Random inputs cannot help a test that runs only inside. It has its own remark.
                is_random += [
                    test.uses_random for test in suite.reference_run.tests if test.passes_on_proxy
                ]

        if is_random and not any(is_random):
            problem = phrase(
                "every hidden case and test has fixed inputs. A student can learn them by "
                "evaluating many times. Take some inputs from `random`."
            )
            yield _advice(self._level.reference_folder, problem)

    def _check_mistakes(self) -> Iterator[Remark]:
        """Check that each declared mistake fails, and is reported under its own id."""
        wrong_solutions = self._prepared.expected.wrong_solutions
        results = self._grade_all(self._job(solution.code) for solution in wrong_solutions)
        for solution, result in zip(wrong_solutions, results, strict=True):
            mistake = solution.mistake
            assert mistake
            if result.lead is None:
                problem = phrase(
                    "{id} passes every case. Add a case that it gets wrong.", id=mistake.id
                )
                yield _error(mistake.location, problem)
            elif result.lead.id != mistake.id:
                problem = phrase(
                    "{id} is reported as {other}. Fix its edit, or add a public case "
                    "that tells them apart.",
                    id=mistake.id,
                    other=result.lead.id,
                )
                yield _error(mistake.location, problem)

    def _check_cheating_answers(self) -> Iterator[Remark]:
        """Report the tests and the case code that a cheating answer passes."""
        prepared = self._prepared
        if prepared.process_factory.has_only_cell_tests:
            return  # The tests run before any code that is added at the end.
        if prepared.suites or any(case.has_code_to_hide for case in prepared.cases):
            solution = prepared.expected.solutions[0].code
            yield from self._check_emptied_arguments(solution)
            yield from self._check_equal_to_everything(solution)

    def _check_emptied_arguments(self, solution: str) -> Iterator[Remark]:
        harmless = self._passed_by(cheating_answers.emptying_arguments(solution, in_place=False))
        emptied = self._passed_by(cheating_answers.emptying_arguments(solution, in_place=True))
        names = ", ".join(name for name in emptied if name not in harmless)
        if names:
            problem = phrase(
                "an answer that empties its argument passes {names}. Work out the "
                "expected value before the call, or pass a copy.",
                names=names,
            )
            yield _advice(self._level.folder, problem)

    def _check_equal_to_everything(self, solution: str) -> Iterator[Remark]:
        passed = []
        for equals_data in (False, True):
            answer = cheating_answers.equal_to_everything(solution, equals_data=equals_data)
            passed += self._passed_by(answer)

        names = ", ".join(dict.fromkeys(passed))
        if names:
            problem = phrase(
                "an answer that does nothing, and whose objects equal everything, "
                "passes {names}. Check the type of what it returns, and compare its "
                "attributes with plain values.",
                names=names,
            )
            yield _advice(self._level.folder, problem)

    def _check_mutants(self) -> Iterator[Remark]:
        """Report each small change to the solution that no case notices."""
        if not self._prepared.cases and not self._prepared.suites:
            return
        limits = self._prepared.limits
        short_limits = replace(
            limits,
            cpu_seconds=limits.cpu_seconds / _MUTANT_TIME_DIVISOR,
            cell_seconds=limits.cell_seconds / _MUTANT_TIME_DIVISOR,
        )
        all_mutants = list(mutants(self._prepared.expected.solutions[0].code))
        jobs = [
            self._job(mutant.code)._replace(limits=short_limits, explained=False)
            for mutant in all_mutants
        ]

        futures = [self._pool.submit(_mutant_passes, job) for job in jobs]
        wait(futures, _MUTANT_SECONDS)
        untried_count = sum(future.cancel() for future in futures)
        if untried_count:
            problem = phrase(
                "the solution is slow, so {count} of the {total} small changes to it were not "
                "tried.",
                count=untried_count,
                total=len(futures),
            )
            yield _advice(self._solution_path, problem)

        for mutant, future in zip(all_mutants, futures, strict=True):
            if not future.cancelled() and future.result():
                problem = phrase(
                    "the solution still passes with `{new}` instead of `{old}`. If that change is "
                    "a mistake, add a case that finds it.",
                    new=mutant.new,
                    old=mutant.old,
                )
                yield _advice(f"{self._solution_path}:{mutant.line}", problem)

    @property
    def _prepared(self) -> PreparedLevel:
        return self._grader.prepare(self._level)

    @property
    def _stub_path(self) -> Path:
        if self._level.stub_files:
            return self._level.folder / "stub" / self._level.main_path
        return self._level.folder / f"stub{self._level.suffix}"

    def _as_submission(self, code: str) -> Submission:
        """Return the solution's files, with `code` in place of its main file."""
        return Submission(solution_sources(self._level, code))

    def _job(self, code: str, seed: int = PRACTICE_SEED) -> Job:
        return Job(
            config=GraderConfig.from_grader(self._grader),
            level=self._level.name,
            submission=self._as_submission(code),
            seed=seed,
            with_line_search=False,
        )

    def _grade_all(self, jobs: Iterable[Job]) -> Iterable[Result]:
        """Grade the jobs. One alone is graded here, where the level's libraries are loaded."""
        all_jobs = list(jobs)
        if len(all_jobs) != 1:
            return self._pool.map(grade_job, all_jobs)
        prepared = self._grader.prepare(self._level, all_jobs[0].seed)
        submission = all_jobs[0].submission
        return [self._grader.grade_submission(prepared, submission, with_line_search=False)]

    def _outcomes(self, submission: Submission) -> list[AnyOutcome]:
        """Run an answer, and return the outcome of each case and test.

        This does not use `grade`, which gives an untouched stub no points whatever it returns.
        """
        return run_submission(self._prepared, submission, from_stub=True).all_outcomes

    def _passed_by(self, code: str) -> list[str]:
        """Return the names of the tests, and of the cases with judging code, that `code` passes."""
        return [
            outcome.name
            for outcome in self._outcomes(self._as_submission(code))
            if outcome.right and (isinstance(outcome, TestOutcome) or outcome.case.has_code_to_hide)
        ]


def _is_backed_up(case: Case, hidden_cases: list[Case]) -> bool:
    """Return whether each output of a public case is also checked by a hidden case."""
    return all(case.backing_cases(output, hidden_cases) for output in case.outputs)


def _failing_solution(path: Path, seed: int, finding: Finding) -> Remark:
    """Return the remark for a solution that failed with this finding."""
    explanation = phrase(
        "this solution fails when it is graded as a submission, with seed {seed}. It must follow "
        "the level's rules and give the same values on every run.",
        seed=seed,
    )
    location = f"{path}:{finding.line}" if finding.line else path
    return _error(location, joined([explanation, finding.phrase]))


def _mutant_passes(job: Job) -> bool:
    try:
        return grade_job(job).passed
    except Ungradable:
        logger.debug("A mutant of %s cannot be graded, so it counts as failing", job.level)
        return False
