"""What a student has typed so far, as an editor holds it. In a workspace, that is their files."""

from pathlib import Path
from typing import Protocol

from grader.course.folders import Level
from grader.files import decode_text, write_atomic
from grader.student.workspace import Workspace
from grader.submission import notebook_as_text
from grader.submission.reading import Submission, gather, read_source, require_small
from grader.submission.source import Source

COPIES_SHOWN = 10


class Drafts(Protocol):
    def read(self, level: Level) -> str | None: ...
    def write(self, level: Level, text: str) -> None: ...
    def module(self, path: str) -> Source | None: ...
    def keep_copy(self, level: Level, text: str) -> None: ...
    def copies(self, level: Level) -> list[str]: ...
    def hints_seen(self, level: Level) -> int: ...
    def see_a_hint(self, level: Level) -> None: ...


def for_editor(name: str, raw: bytes) -> str:
    require_small(name, raw)
    if not name.lower().endswith(".ipynb"):
        return read_source(name, raw).text
    return notebook_as_text.as_text(decode_text(raw))


def stub_for_editor(level: Level) -> str:
    text = level.text(f"stub{level.suffix}")
    return text if level.suffix == ".py" else notebook_as_text.as_text(text)


def as_submission(level: Level, text: str, drafts: Drafts) -> Submission:
    suffix, text = (
        (".ipynb", notebook_as_text.as_notebook(text))
        if notebook_as_text.is_notebook(text)
        else (".py", text)
    )
    return gather(read_source(level.name + suffix, text.encode(errors="replace")), drafts.module)


class FileDrafts:
    def __init__(self, root: Path) -> None:
        self._root = root

    def read(self, level: Level) -> str | None:
        file = Workspace(self._root).file(level)
        return for_editor(file.name, file.read_bytes()) if file.exists() else None

    def write(self, level: Level, text: str) -> None:
        """Of a script and a notebook only one stays, so that every command takes the same."""
        script, notebook = (self._root / (level.name + suffix) for suffix in (".py", ".ipynb"))
        if notebook_as_text.is_notebook(text):
            before = decode_text(notebook.read_bytes()) if notebook.exists() else ""
            write_atomic(notebook, notebook_as_text.as_notebook(text, before).encode())
        else:
            write_atomic(script, text.encode())
        Workspace(self._root).put_away(
            level, ".ipynb" if notebook_as_text.is_notebook(text) else ".py"
        )

    def keep_copy(self, level: Level, text: str) -> None:
        Workspace(self._root).back_up(f"{level.name}.py", text.encode())

    def copies(self, level: Level) -> list[str]:
        kept = sorted(
            self._root.glob(f"backups/{level.name}.*.py"), key=lambda p: -p.stat().st_mtime
        )
        return [decode_text(path.read_bytes()) for path in kept[:COPIES_SHOWN]]

    def module(self, path: str) -> Source | None:
        file = self._root / path
        is_own = file.is_file() and file.resolve() == file
        return read_source(path, file.read_bytes()) if is_own else None

    def hints_seen(self, level: Level) -> int:
        return int(Workspace(self._root).state.get("hints", {}).get(level.name, 0))

    def see_a_hint(self, level: Level) -> None:
        Workspace(self._root).more_hints(level)
