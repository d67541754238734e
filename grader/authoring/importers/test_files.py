"""Turn one of an author's test files into a level's test files or test cells."""

import ast
import re
from pathlib import Path
from typing import NamedTuple

from grader.authoring.authors_files import read_text_file, statements_of
from grader.authoring.importers.docstrings import add_doctest
from grader.authoring.importers.educoder import with_relative_paths
from grader.authoring.importers.found_tests import FoundTests
from grader.authoring.importers.gradescope import split_gradescope_tests, uses_gradescope
from grader.authoring.importers.ok_tests import add_test_file, read_test_file
from grader.authoring.importers.other_formats import require_known_framework, require_known_suffix
from grader.authoring.importers.target_tests import TargetTests
from grader.authoring.solution_markers import require_valid_python
from grader.errors import GraderError
from grader.i18n import phrase
from grader.remote.cell_tests.file_format import TestCell

_DOCTEST_SUFFIXES = (".txt", ".rst", ".doctest", ".md")


class LevelFile(NamedTuple):
    """A Python file for a level's public or hidden folder."""

    name: str
    code: str
    hidden: bool


class Solution(NamedTuple):
    """What a test file's importer must know of the solution."""

    # Its modules' names, or None if it is a notebook.
    modules: list[str] | None
    # The functions and classes that it defines.
    defined: set[str]


def is_doctest_file(path: Path) -> bool:
    """Say whether a file is text with examples in it."""
    return path.suffix in _DOCTEST_SUFFIXES and ">>> " in read_text_file(path)


def read_tests(
    path: Path, tests: FoundTests, target_tests: TargetTests, solution: Solution, *, hidden: bool
) -> list[LevelFile]:
    """Return the files that a test file becomes, and add the cells that it becomes to `tests`."""
    code = with_relative_paths(read_text_file(path))
    if is_doctest_file(path):
        add_doctest(tests, path.stem, _without_own_imports(code, solution), hidden=hidden)
        return []
    require_known_suffix(path)
    require_known_framework(path, code)
    require_valid_python(code, path)

    ok_file = read_test_file(code)
    if ok_file:
        is_otter = "OK_FORMAT" in code
        first_new = len(tests.public)
        add_test_file(tests, path.stem, ok_file, is_otter=is_otter, modules=solution.modules)
        if hidden:
            tests.hidden += tests.public[first_new:]
            del tests.public[first_new:]
        return []

    code = with_plain_imports(code, path.parent)
    name = "test_" + re.sub("^tests?_|_tests?$", "", path.stem) + ".py"
    if uses_gradescope(code):
        parts = split_gradescope_tests(code)
        public_name = name.replace("test_", "test_visible_", 1) if hidden else name
        files = [
            LevelFile(public_name, parts.public, hidden),
            LevelFile(name, parts.hidden, hidden=True),
        ]
        return [file for file in files if file.code]
    if _has_target_tests(code):
        module = path.stem
        target_tests.add_uncalled(tests, module, solution.defined, hidden=hidden)
        return [LevelFile(f"{module}.py", code, hidden)]
    if _has_pytest_tests(code):
        return [LevelFile(name, code, hidden)]
    if re.search(r"(?m)^\s*assert\b", code):
        script = _without_own_imports(code, solution).replace('__name__ == "__main__"', "True")
        script = script.replace("__name__ == '__main__'", "True")
        tests.add(TestCell(path.stem, script, tests.next_number(), isolated=True), hidden=hidden)
        return []
    raise GraderError(
        phrase(
            "{path} has no test in a format that can be imported. If it prints what is graded, "
            "give it as --runner.",
            path=path,
        )
    )


def _has_target_tests(code: str) -> bool:
    """Say whether a file's tests take the student's function, and none is a plain pytest test."""
    functions = [node for node in statements_of(code) if isinstance(node, ast.FunctionDef)]
    if any(one.name.startswith("test") and not one.args.args for one in functions):
        return False
    return any(map(_takes_a_target, functions))


def _takes_a_target(function: ast.FunctionDef) -> bool:
    parameters = function.args.args
    if not parameters or function.decorator_list:
        return False
    return function.name.endswith("_test") or parameters[0].arg.startswith("target")


def _has_pytest_tests(code: str) -> bool:
    return bool(re.search(r"(?m)^\s*((async )?def test|class \w*Test|class \w+\(.*Test)", code))


def _without_own_imports(code: str, solution: Solution) -> str:
    """Remove the imports of the solution's names, which a test cell has already."""
    for module in solution.modules or []:
        line = rf"(?m)^([ \t]*>>> )?from {re.escape(module)} import (?!.* as )[\w*, ]+$\n?"
        code = re.sub(line, "", code)
    return code


def with_plain_imports(code: str, folder: Path) -> str:
    """Return a test's code, importing the modules beside it by their own names.

    A level's tests are in no package, so `from .helper` and `from tests.helper` would fail.
    """
    package = rf"(?:\.|{re.escape(folder.name)}\.)" if folder.name in ("test", "tests") else r"\."
    code = re.sub(rf"(?m)^([ \t]*from ){package}(?=\w)", r"\1", code)
    return re.sub(r"(?m)^([ \t]*)from \. import ", r"\1import ", code)
