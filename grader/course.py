"""A course's folders and texts. Nothing here runs a level's code or imports NumPy."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from grader.errors import GraderError
from grader.i18n import _, local_file
from grader.markers import Outline


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts level2 before level10."""
    return [(len(p), p) if p.isdecimal() else (0, p) for p in re.split(r"(\d+)", name)]


def missing(path: Path) -> GraderError:
    return GraderError(_("{path} is missing. Every level needs one.", path=path))


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except FileNotFoundError:
        raise missing(path) from None
    except UnicodeError:
        raise GraderError(_("{path} is not UTF-8. Save it as UTF-8.", path=path)) from None


class Level:
    def __init__(self, course: Course, name: str) -> None:
        self.course = course
        self.name = name
        self.folder = course.root / "levels" / name
        self.reference = course.reference / name

    def text(self, file_name: str) -> str:
        """One of the level's files, in the current language."""
        return read_text(local_file(self.folder / file_name))

    @property
    def title(self) -> str:
        return self.text("task.md").lstrip().partition("\n")[0].strip("# ")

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
            raise GraderError(
                _("{path} has no levels/ folder. Give --course a course's folder.", path=root)
            )
        folders = [path for path in (self.root / "levels").iterdir() if path.is_dir()]
        names = [path.name for path in folders if not path.name.startswith(("_", "."))]
        self.levels = [Level(self, name) for name in sorted(names, key=natural_order)]

    def find(self, typed: str) -> Level | None:
        levels = {level.name: level for level in self.levels}
        return levels.get(typed) or levels.get(level_named(typed, levels) or "")

    def level(self, typed: str) -> Level:
        if level := self.find(typed):
            return level
        from difflib import get_close_matches

        names = [level.name for level in self.levels]
        close = get_close_matches(typed.lower(), names, n=1)
        advice = _("Did you mean {name}?", name=close[0]) + " " if close else ""
        raise GraderError(
            _("There is no level {name}.", name=repr(typed))
            + f" {advice}"
            + _("`grader list` shows the levels.")
        )


def bundled(folder: str) -> Path:
    """One of the folders that are installed inside the package, or beside it in a checkout."""
    spec = find_spec(f"grader.{folder}")
    if spec is None or spec.origin is None:
        raise GraderError(_("The bundled course is not installed. Give --course a folder."))
    return Path(spec.origin).resolve().parent


def level_named(typed: str, names: Collection[str]) -> str | None:
    """The name that someone means by `level3`, `Level3`, `3` or `第3关`."""
    spellings = [_plain(typed)]
    if numbered := re.fullmatch(r"(?:level|step|第)?0*(\d+)关?", spellings[0]):
        spellings += [f"level{numbered[1]}", f"step{numbered[1]}"]
    return next((name for spelt in spellings for name in names if _plain(name) == spelt), None)


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).lower())
