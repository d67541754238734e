"""A course's folders and texts. Nothing here runs a level's code or imports NumPy."""

from __future__ import annotations

import re
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from grader.course.requirements import REQUIREMENTS, Libraries, read_libraries
from grader.errors import GraderError, UnreadableFile
from grader.files import files_in, fingerprint_of, natural_order
from grader.i18n import LANGUAGES, Text, joined, phrase, translated_file
from grader.submission.level_detection import Stubs, level_named
from grader.submission.outline import Outline

if TYPE_CHECKING:
    from grader.submission.source import Source

# In a level's folders, those that are the grader's business, and no helper or data of its tests.
OWN_FILES = re.compile(
    r"(level|hidden|mistakes|runner|__init__)\.py|(stub|solution)([._].*)?\.(py|ipynb)"
    r"|(task|hints)(\.\w+)?\.md|frozen\.msgpack"
)


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except FileNotFoundError:
        raise GraderError(phrase("{path} is missing. Every level needs one.", path=path)) from None
    except UnicodeError:
        raise GraderError(phrase("{path} is not UTF-8. Save it as UTF-8.", path=path)) from None


def read_code(path: Path) -> str:
    """A script's text, or a notebook's code."""
    if path.suffix != ".ipynb":
        return read_text(path)
    from grader.submission.notebooks import from_notebook

    try:
        return from_notebook(path.name, read_text(path)).text
    except UnreadableFile as problem:
        raise GraderError(phrase("{path}: {reason}", path=path, reason=problem.reason)) from None


def test_files(folder: Path) -> list[Path]:
    return sorted({*folder.glob("test_*.py"), *folder.glob("*_test.py")})


class Level:
    def __init__(self, course: Course, name: str) -> None:
        self.course = course
        self.name = name
        self.folder = course.root / "levels" / name
        self.reference = course.reference / name

    @cached_property
    def suffix(self) -> str:
        """That of its stub, and of the file that a student works in."""
        return ".ipynb" if (self.folder / "stub.ipynb").exists() else ".py"

    @property
    def solution_files(self) -> list[Path]:
        return sorted(
            [*self.reference.glob("solution*.py"), *self.reference.glob("solution*.ipynb")]
        )

    def text(self, file_name: str, language: str | None = None) -> str:
        """One of the level's files, in the current language unless given another."""
        return read_text(translated_file(self.folder / file_name, language))

    @cached_property
    def title(self) -> Text:
        tasks = {code: self.text("task.md", code).lstrip() for code in LANGUAGES}
        titles = {code: task.partition("\n")[0].strip("# ") for code, task in tasks.items()}
        return Text(titles.pop("en"), **titles)

    @property
    def hints(self) -> list[str]:
        """The paragraphs of hints.md, gentlest first."""
        text = self.text("hints.md") if (self.folder / "hints.md").exists() else ""
        return [hint.strip() for hint in re.split(r"\n\s*\n", text) if hint.strip()]

    @cached_property
    def stub(self) -> Outline:
        return Outline(self.stub_code("en"))

    @cached_property
    def runner(self) -> str:
        return read_text(path) if (path := self.folder / "runner.py").exists() else ""

    @cached_property
    def helpers(self) -> list[Source]:
        """The modules in its folder that its stub or its runner imports."""
        from grader.submission.reading import gather
        from grader.submission.source import Source

        def helper(name: str) -> Source | None:
            is_one = (self.folder / name).is_file() and not OWN_FILES.fullmatch(name)
            return Source(name, read_text(self.folder / name)) if is_one else None

        return gather(Source("", f"{self.stub.text}\n{self.runner}"), helper).sources[1:]

    def stub_code(self, language: str) -> str:
        return read_code(translated_file(self.folder / f"stub{self.suffix}", language))


class Course:
    """A folder with `levels/`, `reference/` and `data/`. The bundled one, unless given another."""

    def __init__(self, root: Path | str | None = None) -> None:
        self.root = Path(root).resolve() if root else bundled("levels").parent
        self.reference = self.root / "reference"
        if not (self.root / "levels").is_dir():
            raise GraderError(
                phrase("{path} has no levels/ folder. Give --course a course's folder.", path=root)
            )
        folders = [path.name for path in (self.root / "levels").iterdir() if path.is_dir()]
        names = [name for name in folders if not name.startswith(("_", "."))]
        self.names = sorted(names, key=natural_order)
        self.levels = [Level(self, name) for name in self.names]

    @cached_property
    def stubs(self) -> Stubs:
        return {level.name: level.stub for level in self.levels}

    @cached_property
    def fingerprint(self) -> str:
        files = [*files_in(self.root / "levels"), *files_in(self.reference)]
        return fingerprint_of([*files, *self.root.glob(REQUIREMENTS)])

    @cached_property
    def libraries(self) -> Libraries:
        """Raises if this machine lacks one."""
        return read_libraries(self.root / REQUIREMENTS)

    def find(self, typed: str) -> Level | None:
        name = typed if typed in self.names else level_named(typed, self.names)
        return self.levels[self.names.index(name)] if name else None

    def level(self, typed: str) -> Level:
        if level := self.find(typed):
            return level
        from difflib import get_close_matches

        sentences = [phrase("There is no level {name}.", name=repr(typed))]
        for name in get_close_matches(typed.lower(), self.names, n=1):
            sentences.append(phrase("Did you mean {name}?", name=name))
        sentences.append(phrase("`grader list` shows the levels."))
        raise GraderError(joined(sentences))


def bundled(folder: str) -> Path:
    """One of the folders that are installed inside the package, or beside it in a checkout."""
    spec = find_spec(f"grader.{folder}")
    if spec is None or spec.origin is None:
        raise GraderError(phrase("The bundled course is not installed. Give --course a folder."))
    return Path(spec.origin).resolve().parent
