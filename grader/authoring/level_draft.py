"""Work out a new level's files from the solution, tests and inputs that an author brings."""

import ast
import math
import re
from pathlib import Path

from grader.authoring.authors_files import read_text_file, statements_of
from grader.authoring.declarations import Declarations
from grader.authoring.importers.docstrings import add_docstrings
from grader.authoring.importers.educoder import with_relative_paths, workspace_files
from grader.authoring.importers.found_tests import FoundTests
from grader.authoring.importers.input_files import ProgramInput, read_inputs, read_problem_options
from grader.authoring.importers.notebooks import AuthorsNotebook
from grader.authoring.importers.ok_tests import read_test_file
from grader.authoring.importers.target_tests import TargetTests
from grader.authoring.importers.test_files import (
    Solution,
    is_doctest_file,
    read_tests,
    with_plain_imports,
)
from grader.authoring.level_sources import LevelSources
from grader.authoring.solution_draft import ScriptSolution, free_module_name
from grader.authoring.solution_markers import require_valid_markers
from grader.authoring.starter_cases import example_cases
from grader.authoring.support_files import (
    data_files_named_in,
    imported_modules,
    modules_imported_by,
)
from grader.authoring.task_text import task_text, tex_as_markdown
from grader.course.folders import BEFORE_EACH_CELL_FILE, Level
from grader.i18n import Phrase, phrase
from grader.remote.cell_tests.file_format import write_cells
from grader.remote.cell_tests.record import Recording
from grader.submission.notebook_json import build_notebook
from grader.submission.notebooks import source_from_notebook
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source, module_name_of

_CELL_TESTS_FILE = "test_cells.py"
# It has the tests that were in the solution's own file.
_OWN_TESTS_FILE = "test_examples.py"
_HIDDEN_CELL_TESTS_FILE = "test_cells_hidden.py"
# An answer may take this many times as long as the solution, and print this many times as much.
_MARGIN = 4
_MIN_CELL_SECONDS = 10
# A notebook has time for this many cells that never end.
_ENDLESS_CELLS = 3
_USUAL_SECONDS = 10
_USUAL_OUTPUT_KB = 64


class LevelDraft:
    """A new level's files, held in memory before any of them is written.

    `earlier` are the course's other levels. Test cells are finished only with a `recording`.
    """

    def __init__(
        self,
        sources: LevelSources,
        name: str,
        earlier: list[Level],
        recording: Recording | None,
        *,
        seconds_on_inputs: float = 0,
    ) -> None:
        self._sources = sources
        self._earlier = earlier
        self._public = f"levels/{name}"
        self._private = f"reference/{name}"
        # The content of each file to write, by its path in the course.
        self.files: dict[str, bytes] = {}
        self.tests = FoundTests(recording)
        self.declarations = Declarations(inside=sources.inside)
        self.inputs: dict[str, ProgramInput] = {}
        self.unfinished_files: list[str] = []
        self.notes: list[Phrase] = []
        # The outline of each file that students write, by its name.
        self.solutions: dict[str, Outline] = {}
        # The author's files that must not be copied as helpers or as data.
        self._not_to_copy = [sources.solution]
        self._root = sources.root or sources.solution.parent
        self._task_paragraphs: list[str] = []
        self.has_task = False
        # Whether some file has no markers, so that the import has chosen what students write.
        self.answers_are_guessed = False

        self._test_paths = dict.fromkeys(sources.tests, False)
        for path in sources.hidden:
            if path.suffix == ".py" or (path.is_file() and is_doctest_file(path)):
                self._test_paths[path] = True
        self._test_paths.pop(sources.solution, None)  # Its doctests are found in any case.
        self._hidden_data = self._data_named_by_hidden_tests()

        if sources.solution.suffix == ".ipynb":
            self._add_notebook()
        else:
            self._add_script()
        self._add_cell_tests()
        if sources.runner:
            self._add_runner(sources.runner)
        self._add_inputs()
        if _MARGIN * seconds_on_inputs > _USUAL_SECONDS:
            self.declarations.limits["cpu_seconds"] = math.ceil(_MARGIN * seconds_on_inputs)
        self._add_declarations()
        self._add_task()

    def _write(self, path: str, text: str) -> None:
        self.files[path] = text.encode()

    def _folder(self, *, hidden: bool) -> str:
        return self._private if hidden else self._public

    def _data_named_by_hidden_tests(self) -> set[Path]:
        named: set[Path] = set()
        for path, is_hidden in self._test_paths.items():
            if is_hidden:
                named.update(data_files_named_in(read_text_file(path), path.parent).values())
        return named

    def _copy_data(self, code: str, source_folder: Path, target: str) -> None:
        """Copy the data that some code names. A pattern brings none that a hidden test names."""
        certain = data_files_named_in(code, source_folder, guesses=False)
        written = self.tests.recording.written_files if self.tests.recording else []
        for name, path in data_files_named_in(code, source_folder).items():
            is_secret = (
                path in self._hidden_data and name not in certain and target != self._private
            )
            is_there = any(f"{folder}/{name}" in self.files for folder in ("data", self._public))
            if not is_secret and not is_there and name not in written:
                self.files[f"{target}/{name}"] = path.read_bytes()
        for name, content in workspace_files(code, source_folder).items():
            self.files[f"data/{name}"] = content

    def _copy_support(
        self, code: str, source_folder: Path, *, hidden: bool, data_target: str
    ) -> None:
        """Copy the modules that some code imports, and the data that it or they name."""
        roots = dict.fromkeys([source_folder, self._root])
        for root in roots:
            without = [*self._not_to_copy, root / f"{self.declarations.module}.py"]
            source = Source("", with_plain_imports(code, source_folder))
            for name in modules_imported_by(source, root, without=without):
                text = read_text_file(root / name)
                code += "\n" + text
                if root != self._root:
                    text = with_plain_imports(text, root)
                if f"{self._public}/{name}" not in self.files:
                    self._write(f"{self._folder(hidden=hidden)}/{name}", with_relative_paths(text))
        for root in roots:
            self._copy_data(code, root, data_target)

    def _add_script(self) -> None:
        importers = [path for path in [*self._test_paths, self._sources.runner] if path]
        solution = ScriptSolution(self._sources, importers, self._earlier)
        self._not_to_copy += [*solution.paths, *solution.earlier_answers]
        self.declarations.module = solution.module
        self.declarations.uses = [level.name for level in solution.used_levels]

        for name, (code, stub) in solution.files.items():
            ending = f"/{name}" if solution.has_several_files else ".py"
            self._write(f"{self._public}/stub{ending}", stub)
            self._write(f"{self._private}/solution{ending}", code)
            if code != stub:
                self.solutions[name] = Outline(code)
        for name in solution.helpers:
            self._write(f"{self._public}/{name}", read_text_file(self._root / name))
        for path in [*solution.paths, *(self._root / name for name in solution.helpers)]:
            self._copy_data(read_text_file(path), self._root, "data")

        modules = [solution.module, *map(module_name_of, solution.files)]
        self._add_test_files(self._target_tests(""), modules)
        sources = self._sources
        if solution.own_tests:
            self._write(f"{self._public}/{_OWN_TESTS_FILE}", solution.own_tests)
        has_other_tests = any(not read_test_file(read_text_file(path)) for path in self._test_paths)
        if sources.solution in sources.tests or not (
            has_other_tests or sources.runner or sources.inputs
        ):
            for name, outline in self.solutions.items():
                add_docstrings(self.tests, outline.text, module_name_of(name), sources.graded_names)
        self.tests.require_found(sources.graded_names)
        self.answers_are_guessed = solution.answers_are_guessed
        self._task_paragraphs = [_module_docstring(next(iter(solution.files.values())).stub)]

    def _add_notebook(self) -> None:
        path = self._sources.solution
        notebook = AuthorsNotebook(path)
        target_tests = self._target_tests(notebook.code)
        draft = notebook.read(self.tests, target_tests, has_test_files=bool(self._test_paths))

        solution = build_notebook(draft.solution_cells)
        source = source_from_notebook(path.name, solution)
        require_valid_markers(source, path, needs_markers=not self.tests.questions)
        self.solutions[path.name] = Outline(source.text)
        self.declarations.module = free_module_name(path.stem)
        self._write(f"{self._private}/solution.ipynb", solution)
        self._write(f"{self._public}/stub.ipynb", draft.stub_json(notebook.attachments))
        if draft.code_before_each_cell:
            self._write(f"{self._private}/{BEFORE_EACH_CELL_FILE}", draft.code_before_each_cell)
        self._task_paragraphs = draft.task_paragraphs
        self.answers_are_guessed = draft.answers_are_guessed

        for cell in self.tests.hidden:
            self._hidden_data.update(data_files_named_in(cell.code, path.parent).values())
        self._hidden_data.update(path.parent / name for name in draft.private_files)
        self._copy_support(source.text, path.parent, hidden=False, data_target="data")
        self._copy_data(" ".join(map(repr, draft.public_files)), path.parent, "data")
        self._copy_data(" ".join(map(repr, draft.private_files)), path.parent, self._private)
        self._add_test_files(target_tests, modules=None)

    def _target_tests(self, notebook_code: str) -> TargetTests:
        """Return the test functions in the test files, and in a notebook's imports."""
        modules = {}
        for name in modules_imported_by(Source("", notebook_code), self._root):
            modules[module_name_of(name)] = read_text_file(self._root / name)
        for path in self._test_paths:
            for name in modules_imported_by(Source("", read_text_file(path)), path.parent):
                modules[module_name_of(name)] = read_text_file(path.parent / name)
            modules[path.stem] = read_text_file(path)
        return TargetTests(modules)

    def _add_test_files(self, target_tests: TargetTests, modules: list[str] | None) -> None:
        defined = {name for outline in self.solutions.values() for name in outline.definitions}
        for path, is_hidden in self._test_paths.items():
            if not is_hidden and self._has_an_answer(path):
                is_hidden = True
                self.notes.append(
                    phrase(
                        "{path} has or imports a solution, so its tests are hidden.", path=path.name
                    )
                )
            solution = Solution(modules, defined)
            for file in read_tests(path, self.tests, target_tests, solution, hidden=is_hidden):
                folder = self._folder(hidden=file.hidden)
                self._write(f"{folder}/{file.name}", file.code)
                code = file.code
                if (path.parent / "conftest.py").exists():
                    code += "\nimport conftest"
                self._copy_support(code, path.parent, hidden=file.hidden, data_target=folder)

    def _has_an_answer(self, test: Path) -> bool:
        """Say whether a test file or its helper has its own version of a student's function."""
        written = {name for one in self.solutions.values() for name in parts_with_answers(one, "")}
        without = [*self._not_to_copy, test.parent / f"{self.declarations.module}.py"]
        helpers = imported_modules(test, test.parent, without=without)
        private = [name for name in helpers if f"{self._public}/{name}" not in self.files]
        for path in [test, *(test.parent / name for name in private)]:
            definitions = re.findall(r"(?m)^\s*def (\w+)\((?!self\b)", read_text_file(path))
            if written.intersection(definitions) - {"main"}:
                return True
        return False

    def _add_cell_tests(self) -> None:
        if not self._test_paths and self.tests.weigh_equally_if_no_points():
            self.notes.append(phrase("No test had any points, so each now has 1."))
        for cells, name, is_hidden in (
            (self.tests.public, _CELL_TESTS_FILE, False),
            (self.tests.hidden, _HIDDEN_CELL_TESTS_FILE, True),
        ):
            if cells:
                folder = self._folder(hidden=is_hidden)
                self._write(f"{folder}/{name}", write_cells(cells))
                code = "\n".join(cell.code_with_examples() for cell in cells)
                self._copy_support(code, self._root, hidden=is_hidden, data_target=folder)

        recording = self.tests.recording
        if recording:
            seconds = max(_MIN_CELL_SECONDS, math.ceil(_MARGIN * recording.seconds))
            limits = self.declarations.limits
            limits["cpu_seconds"] = _ENDLESS_CELLS * seconds
            if seconds > _MIN_CELL_SECONDS:
                limits["cell_seconds"] = seconds
            if recording.memory_mb:
                limits["memory_mb"] = recording.memory_mb

    def _add_runner(self, path: Path) -> None:
        """Add the program that imports and runs the solution, with its helpers and data."""
        code = read_text_file(path)
        self._write(f"{self._public}/runner.py", with_relative_paths(code))
        self._copy_support(code, path.resolve().parent, hidden=False, data_target="data")

    def _add_inputs(self) -> None:
        """Add a `program` case for each input file."""
        sources = self._sources
        inputs = read_inputs(sources.inputs, hidden=False)
        runner_code = read_text_file(sources.runner) if sources.runner else ""
        needs_input = "input(" in runner_code or "stdin" in runner_code
        if not inputs and (sources.runner or sources.writes) and not needs_input:
            inputs = [ProgramInput("", hidden=False)]  # The program is still run once.
        inputs += read_inputs(
            [one for one in sources.hidden if one not in self._test_paths], hidden=True
        )
        if not inputs:
            return

        options = read_problem_options(sources.folder or self._root)
        if "has_other_answers" in options:
            self.notes.append(
                phrase(
                    "The problem's own validator is not run. If an answer's output differs from "
                    "the solution's, the answer waits for you to look at it. If only one output "
                    "is right, delete `has_other_answers` from level.py and hidden.py."
                )
            )
        if sources.writes:
            options["writes"] = sources.writes
        for number, one in enumerate(sorted(inputs, key=lambda one: one.hidden), 1):
            name = f"input {number}"
            self.inputs[name] = one
            if "/data/workspace" in one.text:
                self._copy_data(repr(one.text), self._root, "data")
            stdin = with_relative_paths(one.text)
            self.declarations.add_program(name, options | {"stdin": stdin}, hidden=one.hidden)

        sizes = [one.expected_file.stat().st_size for one in inputs if one.expected_file]
        output_kb = math.ceil(_MARGIN * max(sizes, default=0) / 1024)
        if output_kb > _USUAL_OUTPUT_KB:
            self.declarations.limits["output_kb"] = output_kb

    def _add_declarations(self) -> None:
        """Add level.py and hidden.py. With nothing to grade, they get examples to fill in."""
        declarations = self.declarations
        if self._sources.by_hand:
            for file, outline in self.solutions.items():
                for name in parts_with_answers(outline, file):
                    self.tests.add_question(name, 1)
        declarations.questions = self.tests.questions

        has_tests = bool(self._test_paths or self.tests.public or self.tests.hidden)
        has_tests = has_tests or f"{self._public}/{_OWN_TESTS_FILE}" in self.files
        if not (has_tests or self.inputs or self.tests.questions or self.tests.left_out):
            for outline in self.solutions.values():
                has_runner = bool(self._sources.runner)
                declarations.public_cases += example_cases(
                    outline, "an example", has_runner=has_runner
                )
                declarations.hidden_cases += example_cases(
                    outline, "other inputs", has_runner=has_runner
                )
            self.unfinished_files += [f"{self._public}/level.py", f"{self._private}/hidden.py"]

        self._write(f"{self._public}/level.py", declarations.level_code())
        if declarations.hidden_cases:
            self._write(f"{self._private}/hidden.py", declarations.hidden_code())

    def _add_task(self) -> None:
        sources = self._sources
        paragraphs = self._task_paragraphs
        path = sources.task_file
        if path and sources.solution.suffix != ".ipynb":
            text = read_text_file(path)
            paragraphs = [tex_as_markdown(text) if path.suffix == ".tex" else text]
        title = (sources.starter or sources.solution).stem
        self._write(f"{self._public}/task.md", task_text(title, paragraphs))
        self.has_task = any(paragraph.strip() for paragraph in paragraphs)


def _module_docstring(code: str) -> str:
    return ast.get_docstring(ast.Module(statements_of(code), [])) or ""


def parts_with_answers(outline: Outline, file: str) -> list[str]:
    """Return the name of each function or class that students write, or else the file's."""
    names = [outline.enclosing_definition(region.first) or file for region in outline.regions]
    return list(dict.fromkeys(names))
