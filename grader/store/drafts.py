"""What a student of a served class has typed, and the hints that they have seen."""

import re
from datetime import datetime

from grader.course.folders import Level
from grader.digests import digest
from grader.gradebook import dates
from grader.gradebook.records import Assignment
from grader.store.draft_text import join_files, stub_editor_text
from grader.store.draft_versions import DraftVersions
from grader.store.server_database import ServerDatabase
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source

# A save that adds this many characters is a paste. The page saves every few seconds, and nobody
# types so much in that time.
_MIN_PASTE_SIZE = 120
# An answer counts as pasted if one save added this share of it.
_PASTED_SHARE = 0.7


class DraftStore:
    """One student's drafts, in the server's database. It implements `Drafts`."""

    def __init__(self, database: ServerDatabase, user: str, levels: list[Level]) -> None:
        self._database = database
        self._user = user
        self._levels = levels
        self._exam_levels: list[str] = []
        self.versions = DraftVersions(database, user)

    def within(self, assignment: Assignment) -> "DraftStore":
        """Return the drafts for an assignment. In a timed exam, they import no other work."""
        drafts = DraftStore(self._database, self._user, self._levels)
        if assignment.policy.minutes:
            drafts._exam_levels = assignment.levels
        return drafts

    def read(self, level: Level) -> str | None:
        """Return the draft of a level, if there is one."""
        query = "SELECT text FROM drafts WHERE who = ? AND level = ?"
        text: str | None = self._database.fetch_value(query, self._user, level.name)
        return text

    def write(self, level: Level, text: str) -> None:
        """Save the draft of a level, and record the size of the largest paste into it."""
        self.versions.add(level.name, text, stub_editor_text(level), "typed")
        before = self.read(level) or _stub_code(level)
        added = _characters_added(before, text, level)
        if added >= _MIN_PASTE_SIZE:
            query = (
                "INSERT INTO leaps VALUES (?,?,?) ON CONFLICT (who, level)"
                " DO UPDATE SET size = max(size, ?)"
            )
            self._database.execute(query, self._user, level.name, added, added)
        self._database.execute("REPLACE INTO drafts VALUES (?,?,?)", self._user, level.name, text)
        has_own_code = _characters_added(_stub_code(level), text, level) != 0
        if level.has_questions:  # A written answer is a comment, and not code.
            has_own_code = has_own_code or _has_own_line(text, level)
        self._database.execute(
            "INSERT INTO draft_state (who, level, saved_at, saved) VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT (who, level) DO UPDATE SET saved_at = ?3, saved = ?4 WHERE saved != ?4",
            self._user,
            level.name,
            dates.now().isoformat(),
            _short_hash(text) if has_own_code else "",
        )

    def saved_at(self, level: Level) -> datetime | None:
        """Return when a draft last changed, if that is known."""
        query = "SELECT saved_at FROM draft_state WHERE who = ? AND level = ?"
        saved_at = self._database.fetch_value(query, self._user, level.name)
        return datetime.fromisoformat(saved_at) if saved_at else None

    def record_evaluation(self, level: Level, text: str) -> None:
        """Record that a text was evaluated. It may be saved as the draft before or after this."""
        self._database.execute(
            "INSERT INTO draft_state (who, level, saved, evaluated) VALUES (?1, ?2, '', ?3)"
            " ON CONFLICT (who, level) DO UPDATE SET evaluated = ?3",
            self._user,
            level.name,
            _short_hash(text),
        )

    def forget_evaluation(self, level: str, text: str) -> None:
        """Record that the evaluation of a text was stopped, so that the text does not count."""
        self._database.execute(
            "UPDATE draft_state SET evaluated = '' WHERE who = ? AND level = ? AND evaluated = ?",
            self._user,
            level,
            _short_hash(text),
        )

    def unevaluated(self) -> dict[str, datetime | None]:
        """Return the levels whose draft has not been evaluated, as `unevaluated_drafts` does."""
        rows = self._database.execute(
            "SELECT level, saved_at FROM draft_state"
            " WHERE who = ? AND saved NOT IN ('', evaluated)",
            self._user,
        )
        return {level: saved_at and datetime.fromisoformat(saved_at) for level, saved_at in rows}

    def was_pasted(self, level: Level, text: str) -> bool:
        """Return whether one save added most of the student's own code in this text."""
        query = "SELECT size FROM leaps WHERE who = ? AND level = ?"
        largest_paste: int | None = self._database.fetch_value(query, self._user, level.name)
        if largest_paste is None:
            return False
        return largest_paste >= _PASTED_SHARE * _characters_added("", text, level)

    def module(self, level: Level, path: str) -> Source | None:
        """Return the draft of another level as a module, as `level2.py` is in a workspace."""
        for other in self._levels:
            if path == f"{other.name}.py" and not other.stub_files and not level.stub_files:
                text = self.read(other)
                if text and self._may_import(level, other):
                    return Source(path, text)
        return None

    def _may_import(self, level: Level, other: Level) -> bool:
        """Say whether an answer may import another. In an exam, the author must have meant it."""
        if level.name not in self._exam_levels or other.name in self._exam_levels:
            return True
        given = "\n".join([level.stub.text, level.task, *(one.text for one in level.helpers)])
        is_asked_for = re.search(rf"\b(from|import) {re.escape(other.name)}\b", given)
        return bool(is_asked_for) or other.name in [one.name for one in level.used_levels]

    def hints_seen(self, level: Level) -> int:
        """Return how many of a level's hints the student has seen."""
        query = "SELECT seen FROM hints WHERE who = ? AND level = ?"
        return self._database.fetch_value(query, self._user, level.name) or 0

    def reveal_hint(self, level: Level) -> None:
        """Count one more hint as seen, if the level has another."""
        seen = min(self.hints_seen(level) + 1, len(level.hints))
        self._database.execute("REPLACE INTO hints VALUES (?,?,?)", self._user, level.name, seen)


def _short_hash(text: str) -> str:
    return digest(text)[:16]


def _stub_code(level: Level) -> str:
    return join_files(level.stub_files) if level.stub_files else level.stub.text


def _has_own_line(text: str, level: Level) -> bool:
    """Say whether a draft has words, in code or a comment, on a line that no stub has."""
    given = {""}
    for stub in level.stub_sources():
        for part in [stub.text, *stub.prose.values()]:
            given.update(line.strip("# \t") for line in part.split("\n"))
    lines = [line for line in text.split("\n") if not line.startswith("# %%")]
    return any(line.strip("# \t") not in given for line in lines)


def _characters_added(before: str, after: str, level: Level) -> int:
    """Return by how many characters the student's own code has grown."""
    stub_lines = set(level.stub.compact_lines)
    for stub in level.stub_files.values():
        stub_lines.update(Outline(stub).compact_lines)
    return _own_code_size(after, stub_lines) - _own_code_size(before, stub_lines)


def _own_code_size(text: str, stub_lines: set[str]) -> int:
    """Count the characters that are not white space, in a comment or in a line of the stub."""
    size = 0
    for line in text.split("\n"):
        code = "".join(line.partition("#")[0].split())
        if code not in stub_lines:
            size += len(code)
    return size
