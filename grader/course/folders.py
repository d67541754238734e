"""Read a course's folders and texts. Nothing here runs a level's code or imports NumPy."""

from __future__ import annotations

import ast
import re
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from grader.course.empty_headings import without_empty_headings
from grader.course.requirements import REQUIREMENTS_FILE, Libraries, read_libraries
from grader.digests import digest_of_files
from grader.errors import GraderError, UnreadableFile
from grader.files import files_in, natural_sort_key
from grader.i18n import LANGUAGES, Text, joined, phrase, translated_file
from grader.submission.level_detection import Stubs
from grader.submission.level_names import level_named
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source, module_name_of

# The files in a level's folders that have a meaning to the grader. Any other file is a helper or
# data for the level's tests.
RESERVED_FILES = re.compile(
    r"(level|hidden|mistakes|runner|__init__)\.py|(stub|solution)([._].*)?\.(py|ipynb)"
    r"|(task|hints)(\.\w+)?\.md|frozen\.msgpack|(stub|solution)/.*\.py|before_each_cell\.py"
)

# In a released level's folder: what stands in for the solution.
FROZEN_FILE = "frozen.msgpack"
# In a level's reference folder: code that runs before each cell of a notebook, to seed it.
BEFORE_EACH_CELL_FILE = "before_each_cell.py"


def missing_file_error(path: Path) -> GraderError:
    """Return the error for a file that every level must have."""
    return GraderError(phrase("{path} is missing. Every level needs one.", path=path))


def read_text(path: Path) -> str:
    """Read one of a course's text files, which must be UTF-8."""
    try:
        return path.read_text("utf-8-sig")
    except FileNotFoundError:
        raise missing_file_error(path) from None
    except UnicodeError:
        raise GraderError(phrase("{path} is not UTF-8. Save it as UTF-8.", path=path)) from None


def read_code(path: Path) -> str:
    """Return a script's text, or a notebook's code."""
    return read_code_source(path).text


def read_code_source(path: Path) -> Source:
    """Return the source of one of a course's scripts or notebooks."""
    if path.suffix != ".ipynb":
        return Source(path.name, read_text(path))
    from grader.submission.notebooks import source_from_notebook

    try:
        return source_from_notebook(path.name, read_text(path))
    except UnreadableFile as error:
        raise GraderError(phrase("{path}: {reason}", path=path, reason=error.reason)) from None


def find_test_files(folder: Path) -> list[Path]:
    """Return the test files that are directly in the folder, sorted.

    Beside a notebook or test cells, a file that they import is a helper, whatever its name.
    """
    paths = sorted({*folder.glob("test_*.py"), *folder.glob("*_test.py")})
    importers = [*folder.glob("test_cells*.py"), *folder.glob("stub.ipynb")] if paths else []
    imports = re.findall(r"(?:import|from) (\w+)", "".join(map(read_text, importers)))
    return [path for path in paths if path.stem not in imports]


class Level:
    """One level's files. Students may see `folder`, but not `reference_folder`."""

    def __init__(self, course: Course, name: str) -> None:
        self.course = course
        self.name = name
        self.folder = course.root / "levels" / name
        self.reference_folder = course.reference_folder / name

    @cached_property
    def suffix(self) -> str:
        """The file extension of the stub, and so of the file that a student works in."""
        return ".ipynb" if (self.folder / "stub.ipynb").exists() else ".py"

    @property
    def solution_files(self) -> list[Path]:
        """The path of each right solution's main file, sorted. A release has none."""
        if self.stub_files:
            main = self.reference_folder / "solution" / self.main_path
            return [main] if main.exists() else []
        return sorted(
            [
                *self.reference_folder.glob("solution*.py"),
                *self.reference_folder.glob("solution*.ipynb"),
            ]
        )

    def require_solution(self) -> Path:
        """Return the main file of the first solution, or raise if there is none."""
        if not self.solution_files:
            raise missing_file_error(self.reference_folder / "solution.py")
        return self.solution_files[0]

    @cached_property
    def stub_files(self) -> dict[str, str]:
        """The text of each file in `stub/` by its path there, the main file first.

        It is empty for a level of one file.
        """
        folder = self.folder / "stub"
        if not folder.is_dir() or any(self.folder.glob("stub.*")):
            return {}
        texts = {}
        for path in files_in(folder):
            if path.suffix == ".py":
                texts[path.relative_to(folder).as_posix()] = read_text(path)

        module = self._setting("MODULE", "")

        def rank(name: str) -> tuple[bool, bool]:
            return module_name_of(name) != module, not Outline(texts[name]).regions

        return {name: texts[name] for name in sorted(texts, key=rank)}

    @cached_property
    def main_path(self) -> str:
        """The path by which other code imports the level's main file."""
        module: str = self._setting("MODULE", self.name)
        return next(iter(self.stub_files), module.replace(".", "/") + ".py")

    @property
    def own_paths(self) -> list[str]:
        """The paths by which other code imports the level's files, the main file first."""
        return list(self.stub_files) or [self.main_path]

    @cached_property
    def used_levels(self) -> list[Level]:
        """The levels whose answers this one imports, directly or through each other."""
        levels = [self]
        # The list grows during the loop.
        for level in levels:
            for name in level._setting("USES", []):
                used = self.course.level(name)
                if used not in levels:
                    levels.append(used)
        return levels[1:]

    @property
    def used_paths(self) -> list[str]:
        """The paths by which this level imports the answers to the levels that it uses."""
        return [path for earlier in self.used_levels for path in earlier.own_paths]

    @property
    def has_questions(self) -> bool:
        """Whether `level.py` declares questions that a person marks."""
        return "QUESTIONS" in self._assignments

    @cached_property
    def _assignments(self) -> dict[str, ast.expr]:
        """The expression that `level.py` gives each name. The file is read, and not run."""
        path = self.folder / "level.py"
        text = read_text(path) if path.exists() else ""
        if not re.search("MODULE|USES|QUESTIONS", text):
            return {}
        try:
            statements = ast.parse(text).body
        except SyntaxError:
            return {}  # Running the file reports this, with its line.

        assignments = {}
        for statement in statements:
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    if value:
                        assignments[name] = value
        return assignments

    def _setting(self, name: str, default: Any) -> Any:
        """Return a setting that is written as a literal of the default's type, or the default."""
        try:
            value = ast.literal_eval(self._assignments[name])
        except (KeyError, ValueError):
            return default
        return value if isinstance(value, type(default)) else default

    def stub_sources(self) -> list[Source]:
        """Return every file that students are given to write in, in every language."""
        from grader.submission.reading import read_source

        sources = [Source(path, text) for path, text in self.stub_files.items()]
        for path in self.folder.glob(f"stub*{self.suffix}"):
            sources.append(read_source(path.name, path.read_bytes()))
        return sources + self.helpers

    def read_file(self, file_name: str, language: str | None = None) -> str:
        """Read one of the level's files, in the current language unless another is given."""
        return read_text(translated_file(self.folder / file_name, language))

    @cached_property
    def title(self) -> Text:
        """The first line of task.md, in each language."""
        titles = {}
        for language in LANGUAGES:
            first_line = self.read_file("task.md", language).lstrip().partition("\n")[0]
            titles[language] = first_line.strip("# ")
        english = titles.pop("en")
        return Text(english, **titles)

    @property
    def task(self) -> str:
        """The task as students read it, in the current language."""
        return without_empty_headings(self.read_file("task.md"))

    @property
    def hints(self) -> list[str]:
        """The paragraphs of hints.md, gentlest first."""
        if not (self.folder / "hints.md").exists():
            return []
        paragraphs = re.split(r"\n\s*\n", self.read_file("hints.md"))
        return [paragraph.strip() for paragraph in paragraphs if paragraph.strip()]

    @cached_property
    def stub(self) -> Outline:
        """The outline of the English stub."""
        return Outline(self.stub_code("en"))

    @cached_property
    def runner_code(self) -> str:
        """The code of `runner.py`, which imports the student's file. Empty if there is none."""
        path = self.folder / "runner.py"
        return read_text(path) if path.exists() else ""

    @cached_property
    def helpers(self) -> list[Source]:
        """The modules in the level's folder that its stub or its runner imports."""
        from grader.submission.reading import gather_submission

        def find_helper(name: str) -> Source | None:
            path = self.folder / name
            if not path.is_file() or RESERVED_FILES.fullmatch(name):
                return None
            return Source(name, read_text(path))

        texts = [self.stub.text, *list(self.stub_files.values())[1:], self.runner_code]
        importer = Source("", "\n".join(texts))
        _importer, *helpers = gather_submission(importer, find_helper).sources
        return helpers

    def stub_code(self, language: str) -> str:
        """Return the code of the stub's main file in this language."""
        if self.stub_files:
            return self.stub_files[self.main_path]
        return read_code(translated_file(self.folder / f"stub{self.suffix}", language))


class Course:
    """A folder with `levels/`, `reference/` and `data/`. The default is the bundled course."""

    def __init__(self, root: Path | str | None = None) -> None:
        self.root = Path(root).resolve() if root else bundled_folder("levels").parent
        self.reference_folder = self.root / "reference"
        if not (self.root / "levels").is_dir():
            raise GraderError(
                phrase("{path} has no levels/ folder. Give --course a course's folder.", path=root)
            )

        folders = [path.name for path in (self.root / "levels").iterdir() if path.is_dir()]
        names = [name for name in folders if not name.startswith(("_", "."))]
        self.level_names = sorted(names, key=natural_sort_key)
        self.levels = [Level(self, name) for name in self.level_names]

    @cached_property
    def stubs(self) -> Stubs:
        """The outline of each level's stub, by the level's name."""
        return {level.name: level.stub for level in self.levels}

    @cached_property
    def notebook_stubs(self) -> dict[str, Source]:
        """The stub of each level that is a notebook, by the level's name."""
        notebooks = [level for level in self.levels if level.suffix == ".ipynb"]
        return {level.name: read_code_source(level.folder / "stub.ipynb") for level in notebooks}

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the levels, the reference and the requirements, but not of the data."""
        files = [*files_in(self.root / "levels"), *files_in(self.reference_folder)]
        return digest_of_files([*files, *self.root.glob(REQUIREMENTS_FILE)])

    @cached_property
    def libraries(self) -> Libraries:
        """The packages that the course requires. Raises if this machine lacks one."""
        return read_libraries(self.root / REQUIREMENTS_FILE)

    def find_level(self, typed_name: str) -> Level | None:
        """Return the level that a user means by this name or number, or None."""
        name: str | None = typed_name
        if name not in self.level_names:
            name = level_named(typed_name, self.level_names)
        if not name:
            return None
        return self.levels[self.level_names.index(name)]

    def level(self, typed_name: str) -> Level:
        """Return the level that a user means, or raise an error that suggests a close name."""
        level = self.find_level(typed_name)
        if level:
            return level

        from difflib import get_close_matches

        sentences = [phrase("There is no level {name}.", name=repr(typed_name))]
        for name in get_close_matches(typed_name.lower(), self.level_names, n=1):
            sentences.append(phrase("Did you mean {name}?", name=name))
        if self.root == bundled_folder("levels").parent:
            sentences.append(phrase("`grader list` shows the levels."))
        else:
            sentences.append(phrase("The levels are: {names}.", names=", ".join(self.level_names)))
        raise GraderError(joined(sentences))


def bundled_folder(folder: str) -> Path:
    """Return a folder that is installed inside the package, or is beside it in a checkout."""
    spec = find_spec(f"grader.{folder}")
    if spec is None or spec.origin is None:
        raise GraderError(phrase("The bundled course is not installed. Give --course a folder."))
    return Path(spec.origin).resolve().parent
