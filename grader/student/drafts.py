"""Keep drafts: what a student has typed so far, as the text that the browser's editor holds."""

from pathlib import Path
from typing import Protocol

from grader.course.folders import Level
from grader.errors import UnreadableFile
from grader.files import write_atomic
from grader.student.workspace import Workspace
from grader.submission import notebook_as_text
from grader.submission.reading import (
    Submission,
    check_size_limit,
    gather_submission,
    read_source,
    read_submission,
)
from grader.submission.source import Source
from grader.text_decoding import decode_text

# How many of a draft's earlier copies a student can go back to.
COPIES_SHOWN = 10


class Drafts(Protocol):
    """The place where one student's drafts are kept: a workspace, or the server's database."""

    def read(self, level: Level) -> str | None:
        """Return the level's draft, or None if there is none."""

    def write(self, level: Level, text: str) -> None:
        """Replace the level's draft."""

    def module(self, path: str) -> Source | None:
        """Return the student's own module at this relative path, for a draft that imports it."""

    def keep_copy(self, level: Level, text: str) -> None:
        """Keep a copy of this text, so that the student can go back to it."""

    def copies(self, level: Level) -> list[str]:
        """Return the kept copies, newest first."""

    def hints_seen(self, level: Level) -> int:
        """Return how many of the level's hints the student has seen."""

    def reveal_hint(self, level: Level) -> None:
        """Count one more hint as seen, if there is one left."""


def editor_text(name: str, raw: bytes) -> str:
    """Return the text that the editor shows for a script or a notebook with this file name."""
    check_size_limit(name, raw)
    if name.lower().endswith(".ipynb"):
        return notebook_as_text.notebook_to_text(decode_text(raw))
    return read_source(name, raw).text


def stub_editor_text(level: Level) -> str:
    """Return the text that the editor shows for the level's stub."""
    text = level.read_file(f"stub{level.suffix}")
    return text if level.suffix == ".py" else notebook_as_text.notebook_to_text(text)


def as_submission(level: Level, text: str, drafts: Drafts) -> Submission:
    """Return the editor's text as a submission, with the student's modules that it imports."""
    if isinstance(drafts, FileDrafts):
        saved = drafts.submission_shown_as(level, text)
        if saved:
            return saved

    suffix = ".py"
    if notebook_as_text.is_text_form(text):
        suffix = ".ipynb"
        text = notebook_as_text.text_to_notebook(text)
    source = read_source(level.name + suffix, text.encode(errors="replace"))
    return gather_submission(source, drafts.module)


class FileDrafts:
    """The drafts in a workspace, which are the student's own files."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def read(self, level: Level) -> str | None:
        """Return the text of the level's file, or None if there is no file."""
        file = Workspace(self._root).level_file(level)
        if not file.exists():
            return None
        return editor_text(file.name, file.read_bytes())

    def submission_shown_as(self, level: Level, text: str) -> Submission | None:
        """Return the level's file as the commands read it, if the editor shows it as this text.

        A notebook's text form drops some white space, and so would give another fingerprint.
        """
        try:
            if self.read(level) != text:
                return None
        except UnreadableFile:
            return None
        file = Workspace(self._root).level_file(level)
        return read_submission(file, exclude=level.course.reference_folder)

    def write(self, level: Level, text: str) -> None:
        """Write the level's script or notebook, and move the other one to the backups.

        Only one of the two stays, so that every command uses the same file.
        """
        if notebook_as_text.is_text_form(text):
            path = self._root / f"{level.name}.ipynb"
            previous = decode_text(path.read_bytes()) if path.exists() else ""
            text = notebook_as_text.text_to_notebook(text, previous)
        else:
            path = self._root / f"{level.name}.py"
        write_atomic(path, text.encode())
        Workspace(self._root).back_up_other_format(level, path.suffix)

    def keep_copy(self, level: Level, text: str) -> None:
        """Write this text to a new file in backups/."""
        Workspace(self._root).back_up(f"{level.name}.py", text.encode())

    def copies(self, level: Level) -> list[str]:
        """Return the level's most recent backups, newest first."""
        backups = self._root.glob(f"backups/{level.name}.*.py")
        newest_first = sorted(backups, key=lambda path: -path.stat().st_mtime)
        return [decode_text(path.read_bytes()) for path in newest_first[:COPIES_SHOWN]]

    def module(self, path: str) -> Source | None:
        """Return the workspace's file at this path, unless a link or `..` leads to it."""
        file = self._root / path
        if file.is_file() and file.resolve() == file:
            return read_source(path, file.read_bytes())
        return None

    def hints_seen(self, level: Level) -> int:
        """Return how many of the level's hints the student has seen."""
        counts = Workspace(self._root).state.get("hints", {})
        return int(counts.get(level.name, 0))

    def reveal_hint(self, level: Level) -> None:
        """Count one more hint as seen, if there is one left."""
        Workspace(self._root).reveal_hint(level)
