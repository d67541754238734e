"""Start a course, and add a level to it. A level is added whole and working, or not at all."""

import re
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from grader.api import Grader
from grader.authoring.authors_files import read_text_file
from grader.authoring.check import LevelCheck
from grader.authoring.importers.found_tests import Row, solution_fails
from grader.authoring.importers.input_files import is_as_expected
from grader.authoring.level_draft import LevelDraft, parts_with_answers
from grader.authoring.level_sources import LevelSources
from grader.authoring.record_solution import record_solution, seconds_on_inputs
from grader.authoring.solution_draft import is_same_code
from grader.course.folders import Course, Level
from grader.course.prepared_level import PreparedLevel
from grader.errors import GraderError, NeedsInside, SolutionFailsTests
from grader.files import write_atomic
from grader.i18n import Wording, _, phrase
from grader.values import Printout

# As many seeds as `grader check` tries by default.
_SEEDS = 20
_MAX_FILES_NAMED = 12


@dataclass
class ImportReport:
    """What became of one level's sources. With a `problem`, the level was not made."""

    name: str
    rows: list[Row] = field(default_factory=list)
    notes: list[Wording] = field(default_factory=list)
    problem: Wording = ""
    unfinished_files: list[Path] = field(default_factory=list)


def start_course(root: Path) -> None:
    """Create the folders of a course, if they do not exist."""
    for name in ("levels", "reference", "data"):
        (root / name).mkdir(parents=True, exist_ok=True)


def level_name(
    root: Path, typed: str | None, sources: LevelSources, *, is_one_of_many: bool
) -> str:
    """Return the name for a new level. Each of a folder's notebooks is named after its file."""
    name = typed
    if is_one_of_many:
        stem = re.sub(r"\W+", "_", sources.solution.stem).strip("_")
        name = f"{typed}_{stem}" if typed else stem
        if not name.isidentifier() or (not typed and (root / "levels" / name).exists()):
            name = None

    number = 1
    while (root / "levels" / f"level{number}").exists():
        number += 1
    name = name or f"level{number}"
    if not name.isidentifier() or name.startswith("_"):
        raise GraderError(
            phrase("A level's name is a letter, then letters, digits or underscores.")
        )
    if (root / "levels" / name).exists() or (root / "reference" / name).exists():
        raise _overwrite_error(root / "levels" / name)
    return name


def _overwrite_error(path: Path) -> GraderError:
    return GraderError(phrase("{path} would be overwritten. Choose another name.", path=path))


def add_level(root: Path, sources: LevelSources, name: str, pool: Executor) -> ImportReport:
    """Write a new level into the course and check it. Take it out again if it is not right."""
    earlier = Course(root).levels if (root / "levels").is_dir() else []
    report = ImportReport(name)
    new_files = _NewFiles(root)
    try:
        with ExitStack() as graders:
            draft = LevelDraft(sources, name, earlier, recording=None)
            _require_no_earlier_copy(draft, earlier)
            new_files.replace_with(draft.files)
            grader = graders.enter_context(Grader(root))
            if draft.tests.public or draft.tests.hidden or draft.inputs:
                level = grader.course.level(name)
                recording = None
                if draft.tests.public or draft.tests.hidden:
                    recording = record_solution(grader, level, draft.tests)
                seconds = seconds_on_inputs(grader, level) if draft.inputs else 0
                draft = LevelDraft(sources, name, earlier, recording, seconds_on_inputs=seconds)
                new_files.replace_with(draft.files)
                earlier_grader = grader
                grader = graders.enter_context(Grader(root))
                grader.take_over_from(earlier_grader)
            _Review(grader, draft, report, pool).run()
    except BaseException:
        new_files.remove()
        raise
    if report.problem:
        new_files.remove()
    return report


def _require_no_earlier_copy(draft: LevelDraft, earlier: list[Level]) -> None:
    """Raise if another level gives this level's answer to students, as one of its helpers."""
    for level in earlier:
        for path in level.folder.glob("*.py"):
            code = read_text_file(path)
            if any(is_same_code(code, outline.text) for outline in draft.solutions.values()):
                raise GraderError(
                    phrase(
                        "{path} gives students this answer. Delete {level}, and make it again "
                        "after this level. It will then import each student's own answer.",
                        path=path,
                        level=level.name,
                    )
                )


class _NewFiles:
    """The files and folders that an import has added to a course."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._files: list[Path] = []
        self._folders: list[Path] = []

    def replace_with(self, files: dict[str, bytes]) -> None:
        """Write these files, by their paths in the course, in place of those written before."""
        contents = {self._root / name: content for name, content in files.items()}
        # A file that has not changed stays, since a running sandbox may have it open.
        unchanged = [path for path in self._files if path.read_bytes() == contents.get(path)]
        for path in set(self._files).difference(unchanged):
            path.unlink()
        for path, content in contents.items():
            if path.exists() and path.read_bytes() != content:
                raise _overwrite_error(path)

        new_files = [path for path in contents if not path.exists()]
        self._files = unchanged + new_files
        parents = {
            parent for path in [*new_files, self._root / "data/_"] for parent in path.parents
        }
        self._folders += [one for one in parents if not one.exists()]
        start_course(self._root)
        for path in new_files:
            write_atomic(path, contents[path])

    def remove(self) -> None:
        """Leave the course as it was."""
        for path in self._files:
            path.unlink(missing_ok=True)
        for folder in sorted(self._folders, reverse=True):
            with suppress(OSError):  # Someone else has put a file there.
                folder.rmdir()
        self._files = []
        self._folders = []


class _Review:
    """Fills in the report of a level that has been written."""

    def __init__(
        self, grader: Grader, draft: LevelDraft, report: ImportReport, pool: Executor
    ) -> None:
        self._grader = grader
        self._root = grader.course.root
        self._draft = draft
        self._report = report
        self._pool = pool

    def run(self) -> None:
        draft = self._draft
        report = self._report
        report.notes = [*draft.notes, *self._notes_on_files()]
        report.unfinished_files = [self._root / name for name in draft.unfinished_files]
        tests = draft.tests
        cells = [(cell, False) for cell in tests.public] + [(cell, True) for cell in tests.hidden]
        report.rows = [
            Row(one.name, one.points, hidden) for one, hidden in cells if not one.helpers
        ]

        if not draft.unfinished_files and not any(row.points for row in tests.left_out):
            self._check(self._grader.course.level(report.name))
        numbers = {cell.name: cell.number for cell, _hidden in cells}
        report.rows.sort(key=lambda row: numbers.get(row.name, 0))
        report.rows += [Row(one.name, one.points, is_question=True) for one in tests.questions]
        report.rows += tests.left_out

        lost = [row.name for row in report.rows if row.problem and row.points]
        if lost and not report.problem:
            report.problem = phrase(
                "These have points, but could not be imported: {names}.", names=", ".join(lost)
            )
        if report.problem and tests.recording and tests.recording.missing_packages:
            packages = ", ".join(dict.fromkeys(tests.recording.missing_packages))
            report.notes.append(
                phrase("These packages are not installed: {names}.", names=packages)
            )
        if not draft.has_task:
            report.unfinished_files.append(self._root / "levels" / report.name / "task.md")

    def _notes_on_files(self) -> Iterator[Wording]:
        """Say which files students write and which they are given, since that is a guess."""
        draft = self._draft
        public = f"levels/{self._report.name}/"
        given = []
        for path in draft.files:
            name = path.removeprefix(public)
            is_ours = re.fullmatch(r"(stub|level|task|runner)\.\w+|stub/.*|test_\w+\.py", name)
            if path.startswith("data/") or (name != path and not is_ours):
                given.append(name.removeprefix("data/"))
        if len(draft.solutions) > 1:
            yield phrase("Students write: {names}.", names=", ".join(draft.solutions))
        if draft.answers_are_guessed:
            parts = []
            for file, outline in draft.solutions.items():
                parts += parts_with_answers(outline, _("other lines of {file}", file=file))
            yield phrase(
                "There were no markers, so these are left blank for students: {names}. Read the "
                "stub, and add markers if that is not right.",
                names=", ".join(parts),
            )
        if given:
            shown = given[:_MAX_FILES_NAMED]
            if len(given) > _MAX_FILES_NAMED:
                shown.append("…")
            yield phrase("Students are given: {names}.", names=", ".join(shown))
        if draft.declarations.uses:
            names = ", ".join(draft.declarations.uses)
            yield phrase("It imports each student's own answer to {names}.", names=names)

    def _check(self, level: Level) -> None:
        grader = self._grader
        report = self._report
        try:
            prepared = grader.prepare(level)
            report.rows = list(self._case_rows(prepared))
            self._add_test_rows(prepared)
        except GraderError as error:
            report.problem = error.reason
        if report.problem or any(row.problem and row.points for row in report.rows):
            return

        check = LevelCheck(grader, self._pool, level, _SEEDS if prepared.has_random_tests else 1)
        errors = [remark for remark in check.remarks(thorough=False) if remark.is_error]
        if errors:
            report.problem = errors[0].text
        note = phrase("the blank stub passes it")
        for index, row in enumerate(report.rows):
            if row.name in check.passed_by_stub:
                report.rows[index] = row._replace(note=note)

    def _case_rows(self, prepared: PreparedLevel) -> Iterator[Row]:
        """Yield a row for each input. The solution must print what the author's file has."""
        for case in prepared.cases:
            row = Row(case.name, case.points, case.hidden)
            path = self._draft.inputs[case.name].expected_file
            printed = prepared.expected.first_outputs(case)[0]
            if (
                path
                and isinstance(printed, Printout)
                and not case.writes
                and not case.has_other_answers
            ):
                tolerance = max(case.rtol, case.atol)
                texts = [printed.text, read_text_file(path)]
                got, wanted = map(str.lower, texts) if case.any_case else texts
                if not is_as_expected(got, wanted, tolerance):
                    problem = phrase("the solution does not print {file}", file=path.name)
                    row = row._replace(problem=problem)
            yield row

    def _add_test_rows(self, prepared: PreparedLevel) -> None:
        """Run the tests on the solution, and add a row for each."""
        report = self._report
        failed_rows = []
        try:
            prepared.require_reference()
        except NeedsInside as error:
            report.problem = phrase(
                "The solution passes {names} only when pytest runs in the same process as the "
                "answer. There, a student's code could cheat on the test. To allow that, run this "
                "command again with `--inside`. The manual says which tests need it, under "
                "“Tests that run only inside”.",
                names=error.test_names,
            )
        except SolutionFailsTests as error:
            for name, points, hidden, reason in error.tests:
                failed_rows.append(
                    Row(name, points, hidden, problem=reason and solution_fails(reason))
                )
            report.problem = error.reason

        factory = prepared.process_factory
        for suite in (factory.public_suite, factory.hidden_suite):
            for test in suite.reference_run.tests:
                row = Row(suite.graded_tests[test.id].name, test.points, suite.hidden)
                if not test.passes_on_proxy and prepared.declaration.allows_inside:
                    row = row._replace(
                        note=phrase("it runs only in the same process as the student's code")
                    )
                elif not test.passes_on_proxy:
                    row = row._replace(problem=phrase("it needs --inside"))
                report.rows.append(row)
            for test_id in suite.reference_run.skipped:
                problem = phrase("the solution skips it")
                report.rows.append(
                    Row(test_id.rpartition("::")[2], 0, suite.hidden, problem=problem)
                )
        report.rows += failed_rows
