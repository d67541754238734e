"""Work out which of an author's files are a level's solution, tests and inputs."""

import ast
import re
from pathlib import Path
from typing import NamedTuple

from grader.authoring.authors_files import read_text_file, statements_of
from grader.authoring.importers.ok_tests import read_test_file
from grader.authoring.importers.other_formats import (
    format_of,
    require_known_suffix,
    unknown_format_error,
)
from grader.authoring.importers.settings_files import required_files, settings_in_file
from grader.authoring.solution_markers import has_markers
from grader.authoring.support_files import imported_modules
from grader.errors import GraderError
from grader.files import files_in, natural_sort_key
from grader.i18n import phrase
from grader.submission.imports import imports_of
from grader.submission.source import Source

_TEST_FILE = re.compile(r"(tests?_\w*|\w*_tests?|tests?)\.py")
_SIGNS_OF_TEST_CODE = re.compile(r"(?m)^\s*(async )?def (test|\w+_test\()|^assert ")
_NOT_A_SOLUTION = re.compile(r"(setup|conftest|run_tests|run_autograder|__main__)\.py")
_HELPER_FILE = re.compile(r"(\w+_)?(helpers?|utils?|checks?|fixtures|common)")
_HIDDEN_TEST = re.compile(r"(?i)hidden|secret|private")
_SOLUTION_FOLDERS = ("solution", "solutions", "reference", "src", "")
_TASK_FILES = (
    ".docs/instructions.md", "instructions.md", "task.md", "problem_statement/problem*.md",
    "statement/problem*.md", "problem_statement/problem*.tex", "statement/problem*.tex",
)  # fmt: skip
# A notebook in a folder is a level if its JSON has one of these.
_SIGNS_OF_TESTS = re.compile(
    r'"(grade|task)": *true|BEGIN QUESTION|\.(check|grade)\(\\?["\']|_test\(|\.test_\w+\(|"assert '
)


class LevelSources(NamedTuple):
    """The files that an author brings for a new level."""

    # The main file of the solution.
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
    # Whether a person marks each function that students write.
    by_hand: bool = False
    # The folder that the solution's imports start from, if that is not its main file's.
    root: Path | None = None
    # The solution's other files that students write.
    other_files: tuple[Path, ...] = ()
    # The file that the author gives to students in place of the solution, if there is one.
    starter: Path | None = None
    # The folder that the author named, if they did not name a file.
    folder: Path | None = None
    # The names of the tests that count, if the author's settings list them.
    graded_names: tuple[str, ...] = ()

    @property
    def task_file(self) -> Path | None:
        """The file in the author's folder that has the task, if there is one."""
        if not self.folder:
            return None
        found = [path for pattern in _TASK_FILES for path in sorted(self.folder.glob(pattern))]
        return next(iter(found), None)


def find_levels(given: LevelSources) -> list[LevelSources]:
    """Return the sources of each level that the author's options mean.

    Only a folder of notebooks gives more than one.
    """
    for path in [given.solution, *given.tests, *given.inputs, *given.hidden, given.runner]:
        if path and not path.exists():
            raise GraderError(
                phrase("There is no file {path}. Check its name and folder.", path=path)
            )
    given = given._replace(
        solution=given.solution.resolve(),
        tests=_test_files_among(given.tests),
        hidden=[one for path in given.hidden for one in _test_files_among([path]) or [path]],
    )
    if not given.solution.is_dir():
        require_known_suffix(given.solution)
        return [given]

    folder = given.solution
    given = given._replace(folder=folder)
    notebooks = [
        path for path in folder.glob("*.ipynb") if _SIGNS_OF_TESTS.search(read_text_file(path))
    ]
    if notebooks and not given.tests and not given.runner:
        notebooks.sort(key=lambda path: natural_sort_key(path.name))
        return [given._replace(solution=path) for path in notebooks]
    if (folder / ".meta/config.json").exists():
        return [_exercism_exercise(given, folder)]
    if any(folder.glob("*.ok")):
        return [_okpy_assignment(given, folder)]
    if not given.inputs and any(folder.rglob("*.in")) and not _test_files_among([folder]):
        return [given._replace(solution=_only_program(folder), inputs=[folder])]
    return [_python_folder(given, folder)]


def _test_files_among(paths: list[Path]) -> list[Path]:
    """Return the files, with each folder's test files in its place."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path.resolve())
            continue
        files += filter(_is_test_file, files_in(path.resolve()))
    return files


def _is_test_file(path: Path) -> bool:
    """Say whether a file that is found in a folder has tests, and is not only their helper."""
    if path.suffix != ".py" or _NOT_A_SOLUTION.fullmatch(path.name):
        return False
    code = read_text_file(path)
    if read_test_file(code):
        return True
    return bool(_TEST_FILE.fullmatch(path.name) and _SIGNS_OF_TEST_CODE.search(code))


def _exercism_exercise(given: LevelSources, folder: Path) -> LevelSources:
    config = folder / ".meta/config.json"
    files = settings_in_file(config).get("files")
    if not isinstance(files, dict):
        files = {}
    solution = required_files(files, "exemplar" if files.get("exemplar") else "example", config)[0]
    starter = required_files(files, "solution", config)[0]
    tests = [folder / name for name in required_files(files, "test", config)]
    tests = given.tests or list(filter(_is_test_file, tests))
    return given._replace(solution=folder / solution, tests=tests, starter=folder / starter)


def _okpy_assignment(given: LevelSources, folder: Path) -> LevelSources:
    config = min(folder.glob("*.ok"))
    settings = settings_in_file(config)
    main, *others = [folder / name for name in required_files(settings, "src", config)]
    for path in [main, *others]:
        require_known_suffix(path)
    tests = given.tests or _test_files_among(list(folder.glob("tests")))
    listed = [key.partition(":")[2] for key in settings.get("tests", ()) if ":" in key]
    has_only_listed = len(listed) == len(settings.get("tests", ()))
    graded_names = settings.get("default_tests") or (listed if has_only_listed else [])
    return given._replace(
        solution=main,
        other_files=tuple(others),
        root=folder,
        tests=tests,
        graded_names=tuple(graded_names),
    )


def _only_program(folder: Path) -> Path:
    """Return the solution in a folder of inputs: an accepted one, or else the only Python file."""
    accepted = sorted(folder.glob("submissions/accepted/*.py"))
    programs = accepted or [path for path in files_in(folder) if path.suffix == ".py"]
    programs = [path for path in programs if statements_of(read_text_file(path))]
    if len(programs) == 1 or (accepted and programs):
        return programs[-1]
    raise _no_solution_error(folder, programs)


def _no_solution_error(folder: Path, candidates: list[Path]) -> GraderError:
    others = [path for path in sorted(folder.iterdir()) if format_of(path) and path.suffix != ".md"]
    if others and not candidates:
        return unknown_format_error(others[0], format_of(others[0]) or "")
    return GraderError(
        phrase(
            "It is not clear which file in {path} is the solution. Give that file as --from, with "
            "--tests, --runner or --inputs.",
            path=folder,
        )
    )


def _python_folder(given: LevelSources, folder: Path) -> LevelSources:
    """Find the files that students write: those with markers, or else those that tests import."""
    is_package = (folder / "__init__.py").exists()
    tests = given.tests
    hidden = given.hidden
    if not tests and not given.runner:
        beside = [path for path in folder.parent.glob("tests") if is_package]
        found = _test_files_among([folder]) or _test_files_among(beside)
        secret = [
            path
            for path in found
            if _HIDDEN_TEST.search(str(path.relative_to(folder.parent)).removeprefix(folder.name))
        ]
        tests = [path for path in found if path not in secret]
        hidden = [*hidden, *secret]

    importers = [path for path in [*tests, *hidden, given.runner] if path and path.suffix == ".py"]
    roots = [folder.parent] if is_package else [folder / name for name in _SOLUTION_FOLDERS]
    root = next((one for one in roots if _imported_files(importers, one)), roots[-1])
    code_files = [
        path
        for path in files_in(folder if is_package else root)
        if path.suffix == ".py"
        and path not in importers
        and not _NOT_A_SOLUTION.fullmatch(path.name)
    ]

    written = [path for path in code_files if has_markers(read_text_file(path))]
    if not written:
        reached = [path for path in _imported_files(importers, root) if path in code_files]
        written = [path for path in reached if _may_be_an_answer(path, importers)] or reached
        written = _named_by_test_files(written, importers) or written
    if not written and len(code_files) == 1:
        written = code_files
    if not written:
        raise _no_solution_error(folder, code_files)

    # A file that imports the others comes first.
    written.sort(key=lambda path: -len(set(_imported_files([path], root)) & set(written)))
    main, *others = written
    return given._replace(
        solution=main, other_files=tuple(others), root=root, tests=tests, hidden=hidden
    )


def _named_by_test_files(modules: list[Path], tests: list[Path]) -> list[Path]:
    """Return the module that each test file is named after, or none if any test file has no match.

    `test_element_effects.py` is named after `elements.py`.
    """
    chosen = set()
    for test in tests:
        stem = re.sub("^tests?_|_tests?$", "", test.stem)
        named = [path for path in modules if path.stem == stem]
        first_word = stem.partition("_")[0]
        named = named or [path for path in modules if path.stem.removesuffix("s") == first_word]
        if not named:
            return []
        chosen.update(named)
    return [path for path in modules if path in chosen]


def _may_be_an_answer(path: Path, tests: list[Path]) -> bool:
    """Say whether a module has functions, and is no helper of the tests."""
    code = read_text_file(path)
    has_functions = any(
        isinstance(node, ast.FunctionDef | ast.ClassDef) for node in statements_of(code)
    )
    packages = {one.package for one in imports_of(Source("", code))}
    uses_test_tools = bool(packages & {"pytest", "unittest", "hypothesis"})
    is_beside_a_test = any(test.parent == path.parent for test in tests)
    is_in_tests_folder = is_beside_a_test and path.parent.name in ("test", "tests")
    is_named_helper = any(map(_HELPER_FILE.fullmatch, (path.stem, path.parent.name)))
    return has_functions and not (uses_test_tools or is_in_tests_folder or is_named_helper)


def _imported_files(importers: list[Path], root: Path) -> list[Path]:
    """Return the files under `root` that these files import, directly or through each other."""
    names: dict[str, None] = {}
    for path in importers:
        names.update(dict.fromkeys(imported_modules(path, root)))
    return [root / name for name in names]
