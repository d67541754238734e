"""A course's folders and texts. Nothing here runs a level's code or imports NumPy."""

from __future__ import annotations

import re
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from grader.errors import GraderError
from grader.files import files_in, fingerprint_of, natural_order
from grader.i18n import LANGUAGES, Text, _, local_file
from grader.submission.outline import Outline
from grader.submission.placement import Stubs, level_named


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except FileNotFoundError:
        raise GraderError("course.file-missing", path=path) from None
    except UnicodeError:
        raise GraderError("course.not-utf8", path=path) from None


class Level:
    def __init__(self, course: Course, name: str) -> None:
        self.course = course
        self.name = name
        self.folder = course.root / "levels" / name
        self.reference = course.reference / name

    def text(self, file_name: str, language: str | None = None) -> str:
        """One of the level's files, in the current language unless given another."""
        return read_text(local_file(self.folder / file_name, language))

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
        return Outline(read_text(self.folder / "stub.py"))


class Course:
    """A folder with `levels/`, `reference/` and `data/`. The bundled one, unless given another."""

    def __init__(self, root: Path | str | None = None) -> None:
        self.root = Path(root).resolve() if root else bundled("levels").parent
        self.reference = self.root / "reference"
        if not (self.root / "levels").is_dir():
            raise GraderError("course.no-levels-folder", path=root)
        folders = [path.name for path in (self.root / "levels").iterdir() if path.is_dir()]
        names = [name for name in folders if not name.startswith(("_", "."))]
        self.names = sorted(names, key=natural_order)
        self.levels = [Level(self, name) for name in self.names]

    @cached_property
    def stubs(self) -> Stubs:
        return {level.name: level.stub for level in self.levels}

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of([*files_in(self.root / "levels"), *files_in(self.reference)])

    def find(self, typed: str) -> Level | None:
        name = typed if typed in self.names else level_named(typed, self.names)
        return self.levels[self.names.index(name)] if name else None

    def level(self, typed: str) -> Level:
        if level := self.find(typed):
            return level
        from difflib import get_close_matches

        close = get_close_matches(typed.lower(), self.names, n=1)
        advice = _("Did you mean {name}?", name=close[0]) + " " if close else ""
        problem = _("There is no level {name}.", name=repr(typed))
        raise GraderError(f"{problem} {advice}" + _("`grader list` shows the levels."))


def bundled(folder: str) -> Path:
    """One of the folders that are installed inside the package, or beside it in a checkout."""
    spec = find_spec(f"grader.{folder}")
    if spec is None or spec.origin is None:
        raise GraderError("course.not-installed")
    return Path(spec.origin).resolve().parent
