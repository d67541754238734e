"""Work out a new level's files from the solution, tests and inputs that an author brings."""

import re
from pathlib import Path
from typing import NamedTuple

from grader.authoring.solution_markers import (
    convert_markers,
    mark_bodies,
    require_valid_markers,
    require_valid_python,
)
from grader.authoring.starter_cases import example_cases
from grader.authoring.support_files import data_files_named_in, helper_modules
from grader.errors import GraderError
from grader.files import files_in
from grader.i18n import _, phrase, verbatim
from grader.submission.notebook_json import build_notebook
from grader.submission.notebooks import source_from_notebook
from grader.submission.reading import read_submission
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source
from grader.text_decoding import decode_text, possible_decodings

# Files with these suffixes hold a program's expected output, not its input.
_OUTPUT_SUFFIXES = (".out", ".ans")


class LevelSources(NamedTuple):
    """The files that an author brings for a new level."""

    solution: Path
    tests: list[Path]
    runner: Path | None
    inputs: list[Path]
    # Both hidden test files and hidden inputs.
    hidden: list[Path]
    # The names of the files that the program writes.
    writes: list[str]
    # Whether tests that only plain pytest can run are allowed.
    inside: bool = False


class LevelDraft:
    """A new level's files, held in memory before any of them is written."""

    def __init__(
        self, sources: LevelSources, public_folder: Path, private_folder: Path, data_folder: Path
    ) -> None:
        self._sources = sources
        self._public_folder = public_folder
        self._private_folder = private_folder
        self._data_folder = data_folder
        self._solution_path = sources.solution.resolve()
        # The name by which the tests or the runner import the solution.
        self._module_name = re.sub(r"\W", "_", self._solution_path.stem)
        self._texts = {public_folder / "task.md": _empty_task(self._solution_path.stem)}
        self._copied_files: dict[Path, bytes] = {}
        # For each folder, the code that makes each of its cases, such as `call(...)`.
        self._cases: dict[Path, list[str]] = {public_folder: [], private_folder: []}
        # The files that the author must still fill in.
        self.unfinished_files = [public_folder / "task.md"]

        solution = self._add_solution()
        self._copy(public_folder, helper_modules(self._solution_path, self._solution_path))
        self._copy(data_folder, data_files_named_in(solution.text, self._solution_path.parent))
        self._add_tests()
        if sources.runner:
            self._add_runner(sources.runner)
        self._add_inputs()
        self._add_declarations(solution)

    def files(self) -> dict[Path, bytes]:
        """Return the content of each file to write."""
        generated = {path: text.encode() for path, text in self._texts.items()}
        return generated | self._copied_files

    def _copy(self, folder: Path, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            self._copied_files[folder / name] = content

    def _add_solution(self) -> Outline:
        """Add the solution and its stub, and return the solution's outline."""
        path = self._sources.solution
        source = _read_source(path)
        if source.cell_start_lines:
            return self._add_notebook(path)

        solution, stub = convert_markers(source.text)
        if not Outline(solution).markers:
            require_valid_python(solution, path)
            solution, stub = convert_markers(mark_bodies(solution))
        outline = Outline(solution)
        require_valid_markers(Source("", outline.text), path)

        self._texts[self._public_folder / "stub.py"] = stub
        self._texts[self._private_folder / "solution.py"] = solution
        return outline

    def _add_notebook(self, path: Path) -> Outline:
        """Add a notebook's solution, tests, stub and task, and return the solution's outline."""
        from grader.authoring.notebook_import import import_notebook, tests_and_cases

        try:
            notebook = import_notebook(decode_text(path.read_bytes()))
            solution = build_notebook(notebook.solution_cells)
            self._texts[self._private_folder / "solution.ipynb"] = solution
            outline = Outline(source_from_notebook(path.name, solution).text)
            require_valid_markers(Source("", outline.text), path)

            for folder, hidden in ((self._public_folder, False), (self._private_folder, True)):
                cells = [cell for cell in notebook.test_cells if cell.hidden == hidden]
                tests, cases = tests_and_cases(cells, outline.text)
                self._cases[folder] = cases
                if tests:
                    self._texts[folder / "test_notebook.py"] = tests
        except SyntaxError as error:
            message = f"{path}: SyntaxError: {error.msg}: {error.text}"
            raise GraderError(verbatim(message.strip())) from None

        self._texts[self._public_folder / "stub.ipynb"] = build_notebook(notebook.stub_cells)
        task = "\n\n".join(notebook.task_paragraphs).strip()
        if task:
            if not task.startswith("#"):
                task = f"# {path.stem}\n\n{task}"
            self._texts[self._public_folder / "task.md"] = f"{task}\n"
            self.unfinished_files = []
        return outline

    def _add_tests(self) -> None:
        for path in self._sources.tests:
            self._add_test_file(path, self._public_folder)
        for path in self._sources.hidden:
            if path.suffix == ".py":
                self._add_test_file(path, self._private_folder)

    def _add_test_file(self, path: Path, folder: Path) -> None:
        """Add a test file under a name that pytest collects, with its helpers and data."""
        code = _read_source(path).text
        helpers = helper_modules(path.resolve(), self._solution_path)
        stem = re.sub("^tests?_|_tests?$", "", path.stem)
        self._texts[folder / f"test_{stem}.py"] = code

        helper_code = "".join(content.decode(errors="replace") for content in helpers.values())
        self._copy(folder, helpers)
        self._copy(folder, data_files_named_in(code + helper_code, path.parent))

    def _add_runner(self, path: Path) -> None:
        """Add the program that imports and runs the solution, with its helpers and data."""
        code = _read_source(path).text
        self._texts[self._public_folder / "runner.py"] = code

        module_name = _imported_name(code, self._solution_path.stem)
        if module_name is None:
            raise GraderError(
                phrase(
                    "{path} does not import {name}. Without a runner, give only --inputs.",
                    path=path,
                    name=self._solution_path.stem,
                )
            )
        self._module_name = module_name

        self._copy(self._public_folder, helper_modules(path.resolve(), self._solution_path))
        self._copy(self._data_folder, data_files_named_in(code, path.parent))

    def _add_inputs(self) -> None:
        """Add a `program` case for each input file."""
        sources = self._sources
        public_inputs = _read_inputs(sources.inputs)
        if not public_inputs and (sources.runner or sources.writes):
            public_inputs = [""]  # The program is still run once, with no input.
        self._add_program_cases(self._public_folder, public_inputs)

        hidden_paths = [path for path in sources.hidden if path.suffix != ".py"]
        self._add_program_cases(self._private_folder, _read_inputs(hidden_paths))

    def _add_program_cases(self, folder: Path, inputs: list[str]) -> None:
        cases_so_far = sum(len(cases) for cases in self._cases.values())
        for number, stdin in enumerate(inputs, cases_so_far + 1):
            arguments = f'"input {number}", stdin={stdin!r}'
            if self._sources.writes:
                arguments += f", writes={self._sources.writes!r}"
            self._cases[folder].append(f"program({arguments})")

    def _add_declarations(self, solution: Outline) -> None:
        """Add level.py and hidden.py. With no tests or cases, they get examples to fill in."""
        level_file = self._public_folder / "level.py"
        hidden_file = self._private_folder / "hidden.py"
        public_cases = self._cases[self._public_folder]
        hidden_cases = self._cases[self._private_folder]

        has_tests = any(path.name.startswith("test_") for path in self._texts)
        if not (has_tests or public_cases or hidden_cases):
            public_cases = example_cases(solution, "an example")
            hidden_cases = example_cases(solution, "other inputs")
            self.unfinished_files = [level_file, hidden_file, *self.unfinished_files]

        settings = []
        if has_tests or self._sources.runner:
            settings.append(f'MODULE = "{self._module_name}"\n')
        if self._sources.inside:
            settings.append("INSIDE = True\n")

        if public_cases or settings:
            self._texts[level_file] = _declaration_code(public_cases, "data", settings)
        if hidden_cases:
            self._texts[hidden_file] = _declaration_code(hidden_cases, "data, random", settings=[])


def _declaration_code(cases: list[str], parameters: str, settings: list[str]) -> str:
    """Return the code of a level.py or hidden.py, whose function `cases` has these parameters."""
    if not cases:
        return "\n".join(settings)
    case_kinds = sorted({case.partition("(")[0] for case in cases})
    imports = f"from grader.author import {', '.join(case_kinds)}\n"
    body = "".join(f"    yield {case}\n" for case in cases)
    function = f"\ndef cases({parameters}):\n{body}"
    return "\n".join([imports, *settings, function])


def _imported_name(code: str, module: str) -> str | None:
    """Return the full name under which `code` imports this module, or None if it does not."""
    escaped = re.escape(module)
    from_import = re.search(rf"from ([\w.]*\b{escaped}) import", code)
    if from_import:
        return from_import[1]

    # Either `import package.module` or `from package import module`.
    module_import = re.search(rf"(?m)(?:from ([\w.]+) )?import[^\n]*?([\w.]*\b{escaped})\b", code)
    if not module_import:
        return None
    return ".".join(part for part in module_import.groups() if part)


def _read_source(path: Path) -> Source:
    submission = read_submission(path)
    if submission.unreadable_reason:
        raise GraderError(
            phrase("{path}: {reason}", path=path, reason=submission.unreadable_reason)
        )
    return submission.main


def _read_inputs(paths: list[Path]) -> list[str]:
    """Return the text of each input file. A path may also be a folder of such files."""
    files = []
    for path in paths:
        if path.is_dir():
            files += files_in(path)
        else:
            files.append(path)
    return [_read_input(file) for file in files if file.suffix not in _OUTPUT_SUFFIXES]


def _read_input(path: Path) -> str:
    decodings = possible_decodings(path.read_bytes())
    if not decodings:
        reason = phrase("It is not a text file. Hand in the .py or .ipynb file itself.")
        raise GraderError(phrase("{path}: {reason}", path=path, reason=reason))
    return decodings[0]


def _empty_task(title: str) -> str:
    """Return a task.md that has only headings."""
    sections = [_("The task"), _("Background"), _("Requirements"), _("How it is tested")]
    return f"# {title}\n" + "".join(f"\n## {section}\n" for section in sections)
