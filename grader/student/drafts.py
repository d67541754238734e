"""Keep drafts: what a student has typed so far, as the text that the browser's editor holds."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from grader.course.folders import Level
from grader.course.level_submissions import gather_for_level, is_untouched
from grader.errors import UnreadableFile
from grader.files import write_atomic
from grader.store.draft_text import join_files, split_files, stub_editor_text
from grader.store.draft_versions import DraftVersions
from grader.student.answers import own_file_reader, read_answer
from grader.student.workspace import Workspace
from grader.submission import notebook_as_text
from grader.submission.reading import Submission, check_size_limit, read_source
from grader.submission.source import Source
from grader.text_decoding import decode_text

# Finds the files of a student's last attempt at a level.
LastAttempt = Callable[[Level], Submission | None]


class Drafts(Protocol):
    """The place where one student's drafts are kept: a workspace, or the server's database."""

    # Every text that is read or written is among these.
    versions: DraftVersions

    def read(self, level: Level) -> str | None:
        """Return the level's draft, or None if there is none."""

    def write(self, level: Level, text: str) -> None:
        """Replace the level's draft."""

    def module(self, level: Level, path: str) -> Source | None:
        """Return the student's own module at this relative path, for a draft that imports it."""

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


def graded_editor_text(level: Level, sources: list[Source]) -> str:
    """Return the text that the editor shows for the files of an attempt, the main file first."""
    main, *others = sources
    if not level.stub_files:
        return notebook_as_text.source_to_text(main)
    files = {level.main_path: main.text}
    files.update({one.file: one.text for one in others if one.file in level.stub_files})
    return join_files(level.stub_files | files)


def as_submission(
    level: Level, text: str, drafts: Drafts, last_attempt: LastAttempt = lambda _level: None
) -> Submission:
    """Return the editor's text as a submission, with the student's modules that it imports.

    The answer to a level that it uses is that level's draft, or else its `last_attempt`. On a
    server, a draft that is the untouched stub is no answer. In a workspace the files decide.
    """
    if isinstance(drafts, FileDrafts):
        saved = drafts.submission_shown_as(level, text)
        if saved:
            return saved

    files = split_files(level, text) if level.stub_files else {}

    def read_file(path: str) -> Source | None:
        if path in files:
            return read_source(path, files[path].encode(errors="replace"))
        if path in level.used_paths and not isinstance(drafts, FileDrafts):
            return None  # `read_earlier` has passed over its draft.
        return drafts.module(level, path)

    def read_earlier(earlier: Level) -> Submission | None:
        draft = drafts.read(earlier)
        if draft is not None:
            answer = as_submission(earlier, draft, drafts, last_attempt)
            if isinstance(drafts, FileDrafts) or not is_untouched(earlier, answer):
                return answer
        attempt = last_attempt(earlier)
        return attempt and _without_earlier_answers(earlier, attempt)

    main = None if level.stub_files else _source_of_one_file(level, text)
    return gather_for_level(level, main, read_file, read_earlier)


def _without_earlier_answers(level: Level, attempt: Submission) -> Submission:
    """Return an attempt without its copies of the answers that it used. They may be out of date."""
    others = [one for one in attempt.sources[1:] if one.import_path not in level.used_paths]
    return Submission([attempt.main, *others], attempt.unreadable_reason)


def _source_of_one_file(level: Level, text: str) -> Source:
    suffix = ".py"
    if notebook_as_text.is_text_form(text):
        suffix = ".ipynb"
        text = notebook_as_text.text_to_notebook(text)
    return read_source(level.name + suffix, text.encode(errors="replace"))


class FileDrafts:
    """The drafts in a workspace, which are the student's own files."""

    def __init__(self, root: Path, versions: DraftVersions) -> None:
        self._root = root
        self.versions = versions
        # What each level's file held when it was last read or written, by the level's name.
        self._seen: dict[str, str | None] = {}
        self._lock = threading.RLock()

    def read(self, level: Level) -> str | None:
        """Return the text of the level's file, or None if there is no file.

        A text that another editor has saved becomes a version.
        """
        with self._lock:
            text = self._read_file(level)
            if text is not None and text != self._seen.get(level.name):
                self.versions.add(level.name, text, stub_editor_text(level), "kept")
            self._seen[level.name] = text
            return text

    def _read_file(self, level: Level) -> str | None:
        file = Workspace(self._root).level_file(level)
        if not file.exists():
            return None
        if not level.stub_files:
            return editor_text(file.name, file.read_bytes())

        files = dict(level.stub_files)
        for path in files:
            if (file / path).exists():
                files[path] = editor_text(path, (file / path).read_bytes())
        return join_files(files)

    def submission_shown_as(self, level: Level, text: str) -> Submission | None:
        """Return the level's file as the commands read it, if the editor shows it as this text.

        A notebook's text form drops some white space, and so would give another fingerprint.
        """
        try:
            if self.read(level) != text:
                return None
        except UnreadableFile:
            return None
        return read_answer(Workspace(self._root), level)

    def write(self, level: Level, text: str) -> None:
        """Replace the level's file. Both its old text and the new one become versions."""
        with self._lock:
            self.read(level)
            self.versions.add(level.name, text, stub_editor_text(level), "typed")
            self._write_file(level, text)
            self._seen[level.name] = self._read_file(level)

    def _write_file(self, level: Level, text: str) -> None:
        """Write the level's script or notebook, and move the other one to the backups.

        Only one of the two stays, so that every command uses the same file.
        """
        if level.stub_files:
            self._write_files(level, split_files(level, text))
            return
        if notebook_as_text.is_text_form(text):
            path = self._root / f"{level.name}.ipynb"
            previous = decode_text(path.read_bytes()) if path.exists() else ""
            text = notebook_as_text.text_to_notebook(text, previous)
        else:
            path = self._root / f"{level.name}.py"
        write_atomic(path, text.encode())
        Workspace(self._root).back_up_other_format(level, path.suffix)

    def _write_files(self, level: Level, files: dict[str, str]) -> None:
        """Write those of the level's own files that have changed, and no other path."""
        for path in level.stub_files:
            file = Workspace(self._root).level_folder(level) / path
            if not file.exists() or editor_text(path, file.read_bytes()) != files[path]:
                write_atomic(file, files[path].encode())

    def module(self, level: Level, path: str) -> Source | None:
        """Return the file at this path from the level's, unless a link or `..` leads to it."""
        return own_file_reader(Workspace(self._root), level)(path)

    def hints_seen(self, level: Level) -> int:
        """Return how many of the level's hints the student has seen."""
        counts = Workspace(self._root).state.get("hints", {})
        return int(counts.get(level.name, 0))

    def reveal_hint(self, level: Level) -> None:
        """Count one more hint as seen, if there is one left."""
        Workspace(self._root).reveal_hint(level)
