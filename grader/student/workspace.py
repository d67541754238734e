"""The folder that a student works in. Nothing here grades, or imports NumPy."""

from __future__ import annotations

import json
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from grader.course.folders import Level
from grader.errors import GraderError
from grader.files import digest, user_folder, write_atomic
from grader.i18n import phrase
from grader.submission.outline import Outline

FORMAT = 1
_STATE_FILE = ".grader/workspace.json"


class Workspace:
    """`state` holds the course and language that it was started with, and the hints seen."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.state: dict[str, Any] = {"format": FORMAT}
        with suppress(FileNotFoundError, ValueError, TypeError):  # Losing it loses no work.
            self.state |= json.loads((root / _STATE_FILE).read_bytes())
        if self.state["format"] != FORMAT:
            raise GraderError(
                phrase("{path} was made by a newer grader. Upgrade this one.", path=root)
            )

    @classmethod
    def around(cls, folder: Path) -> Workspace | None:
        roots = (root for root in (folder, *folder.parents) if (root / _STATE_FILE).is_file())
        return next(map(cls, roots), None)

    @classmethod
    def here(cls) -> Workspace:
        if workspace := cls.around(Path.cwd()):
            return workspace
        raise GraderError(
            phrase("This is not a workspace. Go to yours, or make one with `grader start`.")
        )

    def save(self) -> None:
        write_atomic(self.root / _STATE_FILE, json.dumps(self.state, indent=1).encode())

    @property
    def course(self) -> Path | None:
        """A course is code that runs unconfined, so someone else's workspace may not choose it."""
        path = self.state.get("course")
        if path and not (_trust_mark(str(path)).exists() and Path(path).is_dir()):
            raise GraderError(
                phrase(
                    "This workspace's course was at {path}. Say where it is on this "
                    "machine: `grader start --course DIR`.",
                    path=path,
                )
            )
        return Path(path) if path else None

    def adopt(self, course: Path) -> None:
        self.state["course"] = str(course)
        write_atomic(_trust_mark(str(course)), b"")

    def file(self, level: Level) -> Path:
        """The level's .py file, or a notebook of the same name while that file is untouched."""
        script, notebook = (self.root / f"{level.name}{suffix}" for suffix in (".py", ".ipynb"))
        if not notebook.exists():
            return script if script.exists() or level.suffix == ".py" else notebook
        from grader.submission.reading import read_submission

        text = read_submission(script).main.text if script.exists() else ""
        return notebook if Outline(text).is_untouched(level.stub) else script

    def may_replace(self, level: Level) -> bool:
        """Whether writing over the level's file would lose nothing, not even a comment."""
        file, stubs = self.root / (level.name + level.suffix), level.folder.glob("stub*")
        lines = file.read_bytes().splitlines() if file.exists() else None
        return lines is None or any(lines == stub.read_bytes().splitlines() for stub in stubs)

    def add(self, name: str, content: bytes) -> bool:
        """Write a file unless it is there. Says whether it was written."""
        if absent := not (self.root / name).exists():
            write_atomic(self.root / name, content)
        return absent

    def reset(self, level: Level) -> Path | None:
        """Put the stub back. Returns where the file that it replaces has been kept."""
        file = self.root / (level.name + level.suffix)
        stub = level.text(f"stub{level.suffix}").encode()
        kept = None if self.may_replace(level) else self.back_up(file.name, file.read_bytes())
        write_atomic(file, stub)
        return kept

    def put_away(self, level: Level, suffix: str) -> Path | None:
        """Move the level's script or notebook, whichever lacks this `suffix`, to the backups."""
        other = self.root / (level.name + (".ipynb" if suffix == ".py" else ".py"))
        if not other.exists():
            return None
        kept = self.back_up(other.name, other.read_bytes())
        other.unlink()
        return kept

    def back_up(self, name: str, content: bytes) -> Path:
        names = (f"backups/{Path(name).stem}.{number}{Path(name).suffix}" for number in count(1))
        return self.root / next(name for name in names if self.add(name, content))

    def more_hints(self, level: Level) -> list[str]:
        """The hints seen so far, and one more."""
        seen = self.state.setdefault("hints", {})
        seen[level.name] = min(seen.get(level.name, 0) + 1, len(level.hints))
        self.save()
        return level.hints[: seen[level.name]]


def _trust_mark(course: str) -> Path:
    return user_folder() / "courses" / digest(course)
