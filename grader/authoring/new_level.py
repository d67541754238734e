"""Start a course, and add a level to it from a working solution."""

import ast
import re
import shutil
from itertools import count
from pathlib import Path
from typing import NamedTuple

from grader.api import Grader
from grader.authoring.solution_markers import in_our_markers, with_bodies_marked
from grader.authoring.support_files import data_of, helpers_of
from grader.course.folders import test_files
from grader.errors import GraderError, NeedsInside
from grader.files import decode_text, files_in, possible_decodings, write_atomic
from grader.i18n import _, phrase, verbatim
from grader.submission.notebook_as_text import notebook_of
from grader.submission.notebooks import from_notebook
from grader.submission.outline import Outline
from grader.submission.reading import read_submission
from grader.submission.source import Source


def start_course(root: Path) -> None:
    for name in ("levels", "reference", "data"):
        (root / name).mkdir(parents=True, exist_ok=True)


class LevelSources(NamedTuple):
    """What an author brings. `hidden` has test files and inputs alike."""

    solution: Path
    tests: list[Path]
    runner: Path | None
    inputs: list[Path]
    hidden: list[Path]
    writes: list[str]
    # Whether tests that only plain pytest can run are allowed.
    inside: bool = False


def add_level(root: Path, makings: LevelSources, name: str | None) -> list[Path]:
    """Returns the files that are left for the author to fill in."""
    free = (f"level{n}" for n in count(1) if not (root / "levels" / f"level{n}").exists())
    name = name or next(free)
    if not name.isidentifier() or name.startswith("_"):
        raise GraderError(
            phrase("A level's name is a letter, then letters, digits or underscores.")
        )
    public, private = root / "levels" / name, root / "reference" / name
    if public.exists() or private.exists():
        raise GraderError(phrase("{path} would be overwritten. Choose another name.", path=public))
    draft = _Draft(makings, public, private, root / "data")
    files = {path: text.encode() for path, text in draft.texts.items()} | draft.copies
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise GraderError(
                phrase("{path} would be overwritten. Choose another name.", path=path)
            )
    start_course(root)
    for path, content in files.items():
        write_atomic(path, content)
    return draft.to_fill


def refuse_if_it_needs_inside(root: Path, name: str) -> None:
    """Take a new level away again if it needs `--inside`. Its other faults are left to `check`."""
    try:
        with Grader(root) as grader:
            level = grader.course.level(name)
            if test_files(level.folder) or test_files(level.reference):
                _ = grader.exam(level).suites
    except NeedsInside as error:
        shutil.rmtree(root / "levels" / name)
        shutil.rmtree(root / "reference" / name)
        raise GraderError(
            phrase(
                "The level was not made. The solution passes {names} only when "
                "pytest runs beside its code, where a student's code could fool the "
                "test. To allow that, run this command again with `--inside`. The "
                "author's guide says what needs it, under Tests.",
                names=error.test_names,
            )
        ) from None
    except GraderError:
        return


class _Draft:
    """A level's files, before any is written."""

    def __init__(self, makings: LevelSources, public: Path, private: Path, data: Path) -> None:
        self._makings, self._public, self._private = makings, public, private
        self._solution = makings.solution.resolve()
        self._module = re.sub(r"\W", "_", self._solution.stem)
        self.texts = {public / "task.md": _task(self._solution.stem)}
        self.copies: dict[Path, bytes] = {}
        self.to_fill = [public / "task.md"]
        self._cases: dict[Path, list[str]] = {public: [], private: []}
        outline = self._take_solution()
        self._copy(public, helpers_of(self._solution, self._solution))
        self._copy(data, data_of(self._solution.parent, outline.text))
        for folder, paths in ((public, makings.tests), (private, makings.hidden)):
            for path in (path for path in paths if path.suffix == ".py" or folder == public):
                self._take_tests(path, folder)
        self._take_runner(data)
        self._take_inputs()
        self._declare(outline)

    def _copy(self, folder: Path, files: dict[str, bytes]) -> None:
        self.copies |= {folder / name: content for name, content in files.items()}

    def _take_solution(self) -> Outline:
        path, source = self._makings.solution, _read(self._makings.solution)
        if source.cells:
            return self._take_notebook(path)
        solution, stub = in_our_markers(source.text)
        if not Outline(solution).markers:
            _require_python(solution, path)
            solution, stub = in_our_markers(with_bodies_marked(solution))
        require_sound(outline := Outline(solution), path)
        self.texts |= {self._public / "stub.py": stub, self._private / "solution.py": solution}
        return outline

    def _take_notebook(self, path: Path) -> Outline:
        from grader.authoring.notebook_import import read_lesson, tests_and_cases

        try:
            lesson = read_lesson(decode_text(path.read_bytes()))
            solution = self.texts[self._private / "solution.ipynb"] = notebook_of(lesson.solution)
            require_sound(outline := Outline(from_notebook(path.name, solution).text), path)
            for folder, hidden in ((self._public, False), (self._private, True)):
                questions = [one for one in lesson.questions if one.hidden == hidden]
                tests, self._cases[folder] = tests_and_cases(questions, outline.text)
                self.texts |= {folder / "test_notebook.py": tests} if tests else {}
        except SyntaxError as error:
            raise GraderError(
                verbatim(f"{path}: SyntaxError: {error.msg}: {error.text}".strip())
            ) from None
        self.texts[self._public / "stub.ipynb"] = notebook_of(lesson.stub)
        if task := "\n\n".join(lesson.prose).strip():
            titled = task if task.startswith("#") else f"# {path.stem}\n\n{task}"
            self.texts[self._public / "task.md"], self.to_fill = f"{titled}\n", []
        return outline

    def _take_tests(self, path: Path, folder: Path) -> None:
        text, helpers = _read(path).text, helpers_of(path.resolve(), self._solution)
        stem = re.sub("^tests?_|_tests?$", "", path.stem)
        self.texts[folder / f"test_{stem}.py"] = text
        code = text + "".join(content.decode(errors="replace") for content in helpers.values())
        self._copy(folder, helpers | data_of(path.parent, code))

    def _take_runner(self, data: Path) -> None:
        if not (path := self._makings.runner):
            return
        text = self.texts[self._public / "runner.py"] = _read(path).text
        stem = re.escape(self._solution.stem)
        found = re.search(rf"(?m)(?:from ([\w.]+) )?import[^\n]*?([\w.]*\b{stem})\b", text)
        direct = re.search(rf"from ([\w.]*\b{stem}) import", text)
        if not direct and not found:
            raise GraderError(
                phrase(
                    "{path} does not import {name}. Without a runner, give only --inputs.",
                    path=path,
                    name=self._solution.stem,
                )
            )
        self._module = (
            direct[1] if direct else ".".join(filter(None, found.groups() if found else ()))
        )
        self._copy(self._public, helpers_of(path.resolve(), self._solution))
        self._copy(data, data_of(path.parent, text))

    def _take_inputs(self) -> None:
        makings = self._makings
        writes = f", writes={makings.writes!r}" * bool(makings.writes)
        hidden = [path for path in makings.hidden if path.suffix != ".py"]
        for folder, paths in ((self._public, makings.inputs), (self._private, hidden)):
            files = [
                file for path in paths for file in (files_in(path) if path.is_dir() else [path])
            ]
            typed = [_typed(file) for file in files if file.suffix not in (".out", ".ans")]
            if not typed and folder == self._public and (makings.runner or makings.writes):
                typed = [""]
            for number, text in enumerate(typed, 1 + sum(map(len, self._cases.values()))):
                self._cases[folder].append(f'program("input {number}", stdin={text!r}{writes})')

    def _declare(self, outline: Outline) -> None:
        has_tests = any(path.name.startswith("test_") for path in self.texts)
        is_bare = not has_tests and not any(self._cases.values())
        files = {
            self._public / "level.py": ("data", "an example"),
            self._private / "hidden.py": ("data, random", "other inputs"),
        }
        for path, (parameters, title) in files.items():
            cases = _examples(outline, title) if is_bare else self._cases[path.parent]
            kinds = ", ".join(sorted({case.partition("(")[0] for case in cases}))
            parts = [f"from grader.author import {kinds}\n"] * bool(cases)
            if path.parent == self._public and (has_tests or self._makings.runner):
                parts.append(f'MODULE = "{self._module}"\n')
            if path.parent == self._public and self._makings.inside:
                parts.append("INSIDE = True\n")
            body = "".join(f"    yield {case}\n" for case in cases)
            parts += [f"\ndef cases({parameters}):\n{body}"] * bool(cases)
            self.texts |= {path: "\n".join(parts)} if parts else {}
        self.to_fill[:0] = files if is_bare else ()


def _read(path: Path) -> Source:
    if (submission := read_submission(path)).unreadable:
        raise GraderError(phrase("{path}: {reason}", path=path, reason=submission.unreadable))
    return submission.main


def _typed(path: Path) -> str:
    if not (texts := possible_decodings(path.read_bytes())):
        raise GraderError(
            phrase(
                "{path}: {reason}",
                path=path,
                reason=phrase("It is not a text file. Hand in the .py or .ipynb file itself."),
            )
        )
    return texts[0]


def _require_python(text: str, path: Path) -> None:
    try:
        ast.parse(text)
    except SyntaxError as error:
        raise GraderError(verbatim(f"{path}:{error.lineno}: SyntaxError: {error.msg}")) from None


def require_sound(outline: Outline, path: Path) -> None:
    """An author's file, unlike a student's, must parse and have its markers in pairs."""
    _require_python(outline.text, path)
    if not outline.markers:
        raise GraderError(
            phrase(
                "{path} has no markers. Put `# *** begin ***` and `# *** end ***` "
                "round what students are to write.",
                path=path,
            )
        )
    paired = {line for region in outline.regions for line in region}
    if lone := next((line for line in outline.markers if line not in paired), None):
        raise GraderError(
            phrase(
                "{path}:{line}: this marker has no partner. Regions cannot nest.",
                path=path,
                line=lone,
            )
        )


def _examples(outline: Outline, title: str) -> list[str]:
    """A case for each function and method that has a region, with `...` for each input."""
    cases = []
    for node in ast.parse(outline.text).body:
        if isinstance(node, ast.FunctionDef) and outline.regions_of(node.name):
            cases.append(_call(node.name, title, [(node.name, _parameters(node))]))
        elif isinstance(node, ast.ClassDef) and outline.regions_of(node.name):
            methods = {
                m.name: _parameters(m)[1:] for m in node.body if isinstance(m, ast.FunctionDef)
            }
            built = node.name, methods.get("__init__", [])
            public = [method for method in methods.items() if not method[0].startswith("_")]
            cases += [_call(method[0], title, [built, method]) for method in public]
    if outline.regions_of(None) or not cases:
        reads = "input(" in outline.text or "stdin" in outline.text
        cases.append(f'program("{title}", stdin=...)' if reads else f'script("{title}", [...])')
    return cases


def _parameters(function: ast.FunctionDef) -> list[str]:
    names = [parameter.arg for parameter in function.args.posonlyargs + function.args.args]
    return names[: len(names) - len(function.args.defaults)]


def _call(name: str, title: str, chain: list[tuple[str, list[str]]]) -> str:
    code = ".".join(f"{callee}({', '.join(parameters)})" for callee, parameters in chain)
    every = dict.fromkeys(parameter for _callee, parameters in chain for parameter in parameters)
    inputs = ", ".join(f'"{parameter}": ...' for parameter in every)
    return f'call("{name}, {title}", "{code}", {{{inputs}}})'


def _task(title: str) -> str:
    sections = [_("The task"), _("Background"), _("Requirements"), _("How it is tested")]
    return f"# {title}\n" + "".join(f"\n## {section}\n" for section in sections)
