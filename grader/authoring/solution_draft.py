"""Read an author's solution: the files that students write, their stubs, and its imports."""

import ast
import re
from pathlib import Path, PurePosixPath

from grader.authoring.authors_files import read_text_file, statements_of
from grader.authoring.guess_answers import mark_bodies, mark_program
from grader.authoring.importers.docstrings import doctests_in
from grader.authoring.importers.educoder import with_relative_paths
from grader.authoring.importers.own_tests import split_off_tests
from grader.authoring.level_sources import LevelSources
from grader.authoring.solution_markers import (
    SolutionAndStub,
    convert_markers,
    has_markers,
    mark_whole,
    naming_place,
    require_valid_markers,
    require_valid_python,
    without_blocks,
)
from grader.authoring.support_files import imported_modules
from grader.course.folders import Level, read_code
from grader.errors import GraderError
from grader.i18n import phrase
from grader.submission.helper_modules import is_a_library
from grader.submission.imports import imports_of
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source, module_name_of


class ScriptSolution:
    """A solution in Python files. `importers` are its tests and its runner.

    `files` are the level's own, by their paths, the main one first. `helpers` are the modules that
    it imports and that students are given. `used_levels` are those of `earlier` that it imports.
    """

    def __init__(self, sources: LevelSources, importers: list[Path], earlier: list[Level]) -> None:
        main = sources.solution
        self.root = sources.root or main.parent
        self._importers_code = [read_text_file(path) for path in importers]
        written = [main, *sources.other_files]
        imported = self._imported_by(written)
        imported_by_tests = self._imported_by(importers)

        self.used_levels: list[Level] = []
        # The author's own answers to those levels, which must not be copied.
        self.earlier_answers: list[Path] = []
        for name in dict.fromkeys([*imported, *imported_by_tests]):
            if self.root / name in written:
                continue
            level = _level_answered_by(self.root, name, earlier)
            if level:
                self.earlier_answers.append(self.root / name)
            if level and level not in self.used_levels:
                self.used_levels.append(level)

        self._use_levels_imported_by_name([*written, *importers], earlier)

        self.helpers: list[str] = []
        for name in imported:
            path = self.root / name
            if path in written or path in self.earlier_answers:
                continue
            if has_markers(read_text_file(path)) or self._is_tested_alone(name, written):
                written.append(path)
            else:
                self.helpers.append(name)

        self.answers_are_guessed = not all(has_markers(read_text_file(path)) for path in written)
        tested = set(re.findall(r"\w+", " ".join([*self._importers_code, *sources.graded_names])))
        codes = {path: read_text_file(path) for path in written}
        # The code of a test file, if the solution's one file has its own tests and no others.
        self.own_tests = ""
        if len(written) == 1 and not importers and not sources.inputs:
            codes[main], self.own_tests = split_off_tests(codes[main], free_module_name(main.stem))
        self.files = {
            self._name_of(path): _marked(path, codes[path], tested, sources) for path in written
        }
        is_in_package = bool(sources.root) and "/" in self._name_of(main)
        self.has_several_files = len(written) > 1 or is_in_package
        if self.has_several_files:
            self._add_given_parts_of_packages(imported_by_tests)
        elif sources.starter:
            self._use_starter(main, read_text_file(sources.starter))
        self.module = self._module_name(sources)

    def _use_levels_imported_by_name(self, paths: list[Path], earlier: list[Level]) -> None:
        """Use each earlier level whose module is imported, and is not among the author's files."""
        wanted = set()
        for path in paths:
            for one in imports_of(Source("", read_text_file(path))):
                wanted.update([one.module, ".".join(one.name_parts)])
        own_stem = paths[0].stem
        own_definitions = Outline(read_text_file(paths[0])).definitions.keys()
        for level in reversed(earlier):
            elsewhere = [name for name in level.own_paths if not (self.root / name).exists()]
            modules = wanted.intersection(map(module_name_of, elsewhere)) - {own_stem, "submission"}
            defines_it = own_definitions & level.stub.definitions.keys()
            if modules and not defines_it and level not in self.used_levels:
                self.used_levels.append(level)
                wanted -= modules

    def _imported_by(self, paths: list[Path]) -> list[str]:
        names = [name for path in paths for name in imported_modules(path, self.root)]
        return list(dict.fromkeys(names))

    def _name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    @property
    def paths(self) -> list[Path]:
        """Where the author has the level's own files."""
        return [self.root / name for name in self.files]

    def _is_tested_alone(self, name: str, written: list[Path]) -> bool:
        """Say whether a test checks a module's functions, and uses none of the marked files'."""
        own = set(Outline(read_text_file(self.root / name)).definitions)
        others: set[str] = set()
        for path in written:
            others.update(Outline(read_text_file(path)).definitions)
        for code in self._importers_code:
            for node in ast.walk(ast.Module(statements_of(code), [])):
                if isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
                    words = set(re.findall(r"\w+", ast.unparse(ast.Module(node.body, []))))
                    uses_a_fixture = "self." in re.sub(r"self\.assert", "", ast.unparse(node))
                    if words & own and not words & others and not uses_a_fixture:
                        return True
        return False

    def _add_given_parts_of_packages(self, imported_by_tests: list[str]) -> None:
        """Make a package whole, with the files that students need not change."""
        packages = {name.partition("/")[0] for name in self.files if "/" in name}
        names = [*self.helpers, *imported_by_tests]
        for name in self.files:
            names += [f"{parent}/__init__.py" for parent in PurePosixPath(name).parents[:-1]]
        for name in names:  # The list grows during the loop.
            path = self.root / name
            if name.partition("/")[0] in packages and name not in self.files and path.is_file():
                text = with_relative_paths(read_text_file(path))
                self.files[name] = SolutionAndStub(text, text)
                names += imported_modules(path, self.root)
        self.helpers = [name for name in self.helpers if name not in self.files]

    def _use_starter(self, main: Path, starter: str) -> None:
        """Give students the author's own starter, unless it is a whole answer already."""
        code = read_text_file(main)
        if not has_markers(code) and not _is_whole_answer(starter):
            self.answers_are_guessed = False
            solution = mark_whole(code) + "\n"
            self.files[self._name_of(main)] = SolutionAndStub(solution, mark_whole(starter) + "\n")

    def _module_name(self, sources: LevelSources) -> str:
        """Return the name by which the tests or the runner import the main file."""
        path, main = next(iter(self.files.items()))
        if self.has_several_files:
            return module_name_of(path)
        stem = (sources.starter or sources.solution).stem
        imports = [one for code in self._importers_code for one in imports_of(Source("", code))]
        for one in imports:
            if stem in one.name_parts:
                return ".".join(one.name_parts[: one.name_parts.index(stem) + 1])

        # The author may keep the solution under another name than the tests import.
        defined = Outline(main.solution).definitions
        all_code = "".join(self._importers_code)
        for one in imports:
            is_used = any(f"{one.bound_name}.{name}" in all_code for name in defined)
            if (one.name in defined or is_used) and not one.module.startswith("."):
                return one.module
        if sources.runner:
            raise GraderError(
                phrase(
                    "{path} does not import {name}. Without a runner, give only --inputs.",
                    path=sources.runner,
                    name=stem,
                )
            )
        return free_module_name(stem)


def free_module_name(stem: str) -> str:
    """Return a name for the student's module that hides no library from the tests."""
    name = re.sub(r"\W", "_", stem)
    return "submission" if is_a_library(name) else name


def _is_whole_answer(starter: str) -> bool:
    """Say whether a starter's functions are mostly written already."""
    nodes = ast.walk(ast.Module(statements_of(starter), []))
    last_statements = [node.body[-1] for node in nodes if isinstance(node, ast.FunctionDef)]
    blank = [node for node in last_statements if isinstance(node, ast.Pass | ast.Expr)]
    return 2 * len(blank) < len(last_statements)


def _marked(
    path: Path,
    code: str,
    tested_names: set[str],
    sources: LevelSources,
) -> SolutionAndStub:
    """Return a file's solution and stub.

    With no markers, students write each function's body, or the whole of a program.
    """
    with naming_place(path):
        code = with_relative_paths(without_blocks(code, "HIDDEN TESTS"))
        is_unmarked = not has_markers(code) and not Outline(code).markers
    is_program = sources.inputs and not sources.runner and not sources.tests
    if is_unmarked and is_program and path == sources.solution:
        require_valid_python(code, path)
        code = mark_program(code)
    elif is_unmarked:
        require_valid_python(code, path)
        if not sources.graded_names:
            with_doctests = {name.rpartition(".")[2] for name in doctests_in(code, "")}
            tested_names = tested_names | with_doctests
        code = mark_bodies(code, tested_names=tested_names)
    converted = convert_markers(code)
    require_valid_markers(Source(path.name, converted.solution), path)
    return converted


def _level_answered_by(root: Path, name: str, levels: list[Level]) -> Level | None:
    """Return the level that a module is the author's answer to, if there is one."""
    code = read_text_file(root / name)
    for level in levels:
        if not level.solution_files:
            continue
        if name in level.stub_files:
            solution = read_code(level.reference_folder / "solution" / name)
        else:
            solution = read_code(level.solution_files[0])
        definitions = set(Outline(code).definitions)
        if name in level.own_paths and definitions == set(Outline(solution).definitions):
            return level
        if definitions and is_same_code(code, solution):
            raise GraderError(
                phrase(
                    "{path} is the answer to {level}. To let students import their own, write "
                    'MODULE = "{module}" in that level\'s level.py.',
                    path=root / name,
                    level=level.name,
                    module=module_name_of(name),
                )
            )
    return None


def is_same_code(first: str, second: str) -> bool:
    """Say whether two files differ only in comments, layout and Educoder's paths."""
    trees = [statements_of(with_relative_paths(code)) for code in (first, second)]
    dumps = [list(map(ast.dump, statements)) for statements in trees]
    return bool(dumps[0]) and dumps[0] == dumps[1]
