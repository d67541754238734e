"""Read a course's folders and texts. Nothing here runs a level's code or imports NumPy."""

from __future__ import annotations

import re
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from grader.course.requirements import REQUIREMENTS_FILE, Libraries, read_libraries
from grader.digests import digest_of_files
from grader.errors import GraderError, UnreadableFile
from grader.files import files_in, natural_sort_key
from grader.i18n import LANGUAGES, Text, joined, phrase, translated_file
from grader.submission.level_detection import Stubs
from grader.submission.level_names import level_named
from grader.submission.regions_and_definitions import Outline

if TYPE_CHECKING:
    from grader.submission.source import Source

# The files in a level's folders that have a meaning to the grader. Any other file is a helper or
# data for the level's tests.
RESERVED_FILES = re.compile(
    r"(level|hidden|mistakes|runner|__init__)\.py|(stub|solution)([._].*)?\.(py|ipynb)"
    r"|(task|hints)(\.\w+)?\.md|frozen\.msgpack"
)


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
    if path.suffix != ".ipynb":
        return read_text(path)
    from grader.submission.notebooks import source_from_notebook

    try:
        return source_from_notebook(path.name, read_text(path)).text
    except UnreadableFile as error:
        raise GraderError(phrase("{path}: {reason}", path=path, reason=error.reason)) from None


def find_test_files(folder: Path) -> list[Path]:
    """Return the test files that are directly in the folder, sorted."""
    return sorted({*folder.glob("test_*.py"), *folder.glob("*_test.py")})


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
        """The paths of the right solutions, sorted. A release has none."""
        return sorted(
            [
                *self.reference_folder.glob("solution*.py"),
                *self.reference_folder.glob("solution*.ipynb"),
            ]
        )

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
        from grader.submission.source import Source

        def find_helper(name: str) -> Source | None:
            path = self.folder / name
            if not path.is_file() or RESERVED_FILES.fullmatch(name):
                return None
            return Source(name, read_text(path))

        importer = Source("", f"{self.stub.text}\n{self.runner_code}")
        _importer, *helpers = gather_submission(importer, find_helper).sources
        return helpers

    def stub_code(self, language: str) -> str:
        """Return the code of the stub in this language."""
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
        name = (
            typed_name
            if typed_name in self.level_names
            else level_named(typed_name, self.level_names)
        )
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
        sentences.append(phrase("`grader list` shows the levels."))
        raise GraderError(joined(sentences))


def bundled_folder(folder: str) -> Path:
    """Return a folder that is installed inside the package, or is beside it in a checkout."""
    spec = find_spec(f"grader.{folder}")
    if spec is None or spec.origin is None:
        raise GraderError(phrase("The bundled course is not installed. Give --course a folder."))
    return Path(spec.origin).resolve().parent
