"""The folder that a student works in.

Every command loads this module, so it does not grade, and does not import NumPy or `logging`.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from grader.course.folders import Level
from grader.digests import digest
from grader.errors import GraderError
from grader.files import user_folder, write_atomic
from grader.i18n import phrase
from grader.submission.regions_and_definitions import Outline

_STATE_FORMAT = 1
_STORE_FOLDER = ".grader"
_STATE_FILE = f"{_STORE_FOLDER}/workspace.json"


class Workspace:
    """A student's folder. `state` holds its course and language, and the hints seen."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.store_folder = root / _STORE_FOLDER
        self.state = _read_state(root / _STATE_FILE)
        if self.state["format"] != _STATE_FORMAT:
            raise GraderError(
                phrase(
                    "{path} was made by a newer version of the grader. Upgrade your grader.",
                    path=root,
                )
            )

    @classmethod
    def containing(cls, folder: Path) -> Workspace | None:
        """Return the nearest workspace that is or contains `folder`, or None."""
        for root in (folder, *folder.parents):
            if (root / _STATE_FILE).is_file():
                return cls(root)
        return None

    @classmethod
    def current(cls) -> Workspace:
        """Return the workspace that contains the current folder, or raise GraderError."""
        workspace = cls.containing(Path.cwd())
        if not workspace:
            raise GraderError(
                phrase(
                    "This folder is not a workspace. Go to your workspace, or make one with "
                    "`grader start`."
                )
            )
        return workspace

    def save(self) -> None:
        """Write `state` to the workspace's state file."""
        write_atomic(self.root / _STATE_FILE, json.dumps(self.state, indent=1).encode())

    @property
    def course_folder(self) -> Path | None:
        """The folder of the workspace's course, or None for the bundled course.

        A course is code that runs outside the sandbox, and a workspace may come from someone else.
        So this raises GraderError unless the user has chosen that course on this machine.
        """
        path = self.state.get("course")
        if not path:
            return None
        if not _trust_file(str(path)).exists() or not Path(path).is_dir():
            raise GraderError(
                phrase(
                    "This workspace's course was at {path}. Run `grader start --course DIR`, where "
                    "DIR is the course's folder on this computer.",
                    path=path,
                )
            )
        return Path(path)

    def set_course(self, course: Path) -> None:
        """Make this the workspace's course, and record that the user trusts it."""
        self.state["course"] = str(course)
        write_atomic(_trust_file(str(course)), b"")

    def level_folder(self, level: Level) -> Path:
        """Return the folder that a level's paths start from. A level of several files has one."""
        return self.root / level.name if level.stub_files else self.root

    def level_file(self, level: Level) -> Path:
        """Return the level's .py file, or its notebook if the .py file is missing or untouched.

        For a level of several files, return their folder.
        """
        if level.stub_files:
            return self.level_folder(level)
        script = self.root / f"{level.name}.py"
        notebook = self.root / f"{level.name}.ipynb"
        if not notebook.exists():
            return script if script.exists() or level.suffix == ".py" else notebook

        from grader.submission.reading import read_submission

        code = read_submission(script).main.text if script.exists() else ""
        return notebook if Outline(code).is_untouched(level.stub) else script

    def may_replace(self, level: Level) -> bool:
        """Return whether overwriting the level's file would lose nothing, not even a comment."""
        if level.stub_files:
            return not self._edited_files(level)
        file = self.root / (level.name + level.suffix)
        if not file.exists():
            return True
        lines = file.read_bytes().splitlines()
        return any(lines == stub.read_bytes().splitlines() for stub in level.folder.glob("stub*"))

    def _edited_files(self, level: Level) -> dict[str, bytes]:
        """Return those of a level's several files that differ from their stubs, by their paths."""
        edited = {}
        for path, stub in level.stub_files.items():
            file = self.level_folder(level) / path
            if file.exists() and file.read_bytes().splitlines() != stub.encode().splitlines():
                edited[path] = file.read_bytes()
        return edited

    def write_if_missing(self, name: str, content: bytes) -> None:
        """Write a file unless it exists."""
        path = self.root / name
        if not path.exists():
            write_atomic(path, content)

    def reset(self, level: Level) -> Path | None:
        """Put the level's stub back. Return the backup of the replaced file, if it needed one."""
        if level.stub_files:
            return self._reset_files(level)
        file = self.root / (level.name + level.suffix)
        stub = level.read_file(f"stub{level.suffix}").encode()
        backup = None
        if not self.may_replace(level):
            backup = self.back_up(file.name, file.read_bytes())
        write_atomic(file, stub)
        return backup

    def _reset_files(self, level: Level) -> Path | None:
        """Put back the stubs of several files. Return a folder such as backups/shapes.2, if any."""
        edited = self._edited_files(level)
        backup = self._new_backup_path(level.name, "")
        for path, content in edited.items():
            write_atomic(backup / path, content)
        for path, stub in level.stub_files.items():
            write_atomic(self.level_folder(level) / path, stub.encode())
        return backup if edited else None

    def back_up_other_format(self, level: Level, kept_suffix: str) -> Path | None:
        """Move the level's script or notebook, whichever lacks `kept_suffix`, to the backups.

        Return the backup's path, or None if there is no such file.
        """
        other_suffix = ".ipynb" if kept_suffix == ".py" else ".py"
        other = self.root / (level.name + other_suffix)
        if level.stub_files or not other.exists():
            return None
        backup = self.back_up(other.name, other.read_bytes())
        other.unlink()
        return backup

    def back_up(self, name: str, content: bytes) -> Path:
        """Write `content` to a new numbered file, such as backups/level1.2.py, and return it."""
        original = Path(name)
        backup = self._new_backup_path(original.stem, original.suffix)
        write_atomic(backup, content)
        return backup

    def _new_backup_path(self, stem: str, suffix: str) -> Path:
        number = 1
        while True:
            path = self.root / "backups" / f"{stem}.{number}{suffix}"
            if not path.exists():
                return path
            number += 1

    def reveal_hint(self, level: Level) -> list[str]:
        """Count one more hint as seen, and return all of the hints seen so far."""
        # The state is read again, because the page or another command may have shown a hint.
        self.state = _read_state(self.root / _STATE_FILE)
        counts = self.state.setdefault("hints", {})
        count = min(counts.get(level.name, 0) + 1, len(level.hints))
        counts[level.name] = count
        self.save()
        return level.hints[:count]


def _read_state(path: Path) -> dict[str, Any]:
    """Return the saved state, or a fresh one. Losing the state loses none of the student's work."""
    state: dict[str, Any] = {"format": _STATE_FORMAT}
    try:
        state.update(json.loads(path.read_bytes()))
    except FileNotFoundError:
        pass  # A new workspace has no state file yet.
    except (OSError, ValueError, TypeError) as error:
        from grader.logs import get_logger

        get_logger(__name__).warning("Ignoring the damaged file %s: %s", path, error)
    state.pop("scores", None)  # Releases before 0.4 kept the scores here.
    return state


def _trust_file(course: str) -> Path:
    """Return the file, outside any workspace, that exists if the user trusts this course."""
    return user_folder() / "courses" / digest(course)
