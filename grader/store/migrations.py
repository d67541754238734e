"""Bring the store of an older release up to date."""

import sqlite3
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import convert, json, msgpack

from grader.errors import GraderError
from grader.files import digest
from grader.gradebook import adjustments
from grader.gradebook.records import Attempt, Policy, Settings, Submitter
from grader.submission.normalized_hash import normalized_hash
from grader.submission.reading import Submission


def from_version_1(sql: Callable[..., sqlite3.Cursor], folder: Path) -> None:
    """Upgrade version 1, which kept only each download's last answers.

    This runs within the caller's transaction. Results, and the list of files written, are kept.
    """
    old = json.decode(sql("SELECT record FROM settings").fetchone()[0])
    due = old["due"] and datetime.fromisoformat(old["due"]).astimezone()
    settings = convert(old, Settings)
    settings.policy = Policy(late_penalty=old["late_penalty"], due=due)
    sql("DELETE FROM settings")
    sql("INSERT INTO settings VALUES (?)", [json.encode(settings)])

    def append(attempt: Attempt) -> None:
        number = sql("INSERT INTO attempts (record) VALUES (?)", [json.encode(attempt)]).lastrowid
        sql("INSERT INTO holdings VALUES (?,?)", [attempt.origin, number])

    answered = {row[0] for row in sql("SELECT student FROM answers")}
    for key, origin, record in sql("SELECT * FROM students").fetchall():
        sender, unread = json.decode(record, type=Submitter), json.decode(record)["unread"]
        sql("INSERT INTO senders VALUES (?,?,?)", [key, origin, json.encode(sender)])
        if sender.left_out and (unread or key not in answered):
            file, problem = next(iter(sender.left_out.items()))
            append(Attempt(key, "", file, "aside", problem=problem, migrated=True, origin=origin))
    for key, _level, origin, record, code, stored in sql("SELECT * FROM answers ORDER BY rowid"):
        submission = json.decode(stored, type=Submission)
        facts = {
            "code": code,
            "gist": normalized_hash(submission),
            "problem": submission.unreadable,
        }
        known = {"sender": key, "migrated": True, "origin": origin}
        append(convert(json.decode(record) | facts | known, Attempt))
        sql("INSERT OR IGNORE INTO code VALUES (?,?)", [code, stored])
    sql("DROP TABLE students")
    sql("DROP TABLE answers")
    _anchor_adjustments(sql, folder / adjustments.FILE, settings)


def from_version_2(sql: Callable[..., sqlite3.Cursor]) -> None:
    """Compute each gist again from the stored code, so that it can be compared with new ones.

    Version 2 also left out the lines of a string that look like comments.
    """
    gists: dict[str, str] = {}
    for code, stored in sql("SELECT * FROM code"):
        gists[code] = normalized_hash(json.decode(stored, type=Submission))
    for number, record in sql("SELECT * FROM attempts").fetchall():
        attempt = json.decode(record, type=Attempt)
        if attempt.code in gists:
            attempt.gist = gists[attempt.code]
            sql("UPDATE attempts SET record = ? WHERE number = ?", [json.encode(attempt), number])


def from_version_3(sql: Callable[..., sqlite3.Cursor]) -> None:
    """Put the English text in each stored phrase, where versions 1 to 3 had a short key."""
    english = json.decode(Path(__file__).with_name("phrase_keys.json").read_bytes())

    def reworded(stored: bytes) -> bytes:
        return json.encode(_with_english(json.decode(stored), english))

    for key, record in sql("SELECT key, record FROM senders").fetchall():
        sql("UPDATE senders SET record = ? WHERE key = ?", [reworded(record), key])

    for (key,) in sql("SELECT fingerprint FROM results").fetchall():
        query = "SELECT summary, result FROM results WHERE fingerprint = ?"
        stored_summary, result = sql(query, [key]).fetchone()
        summary = json.decode(stored_summary)
        match summary.get("problem"):
            case ["concern.grader-fault", {"cause": cause}, *_]:
                summary["grader_fault"] = cause
        stored_summary = json.encode(_with_english(summary, english))
        if result:
            result = msgpack.encode(_with_english(msgpack.decode(result), english))
        query = "UPDATE results SET summary = ?, result = ? WHERE fingerprint = ?"
        sql(query, [stored_summary, result, key])

    # The digest of an unreadable submission covers the reason, and so changes with it.
    new_digests = {}
    for digest_before, stored in sql("SELECT * FROM code").fetchall():
        submission = json.decode(reworded(stored), type=Submission)
        if submission.unreadable:
            new_digests[digest_before] = submission.fingerprint
            sql("DELETE FROM code WHERE digest = ?", [digest_before])
            sql("REPLACE INTO code VALUES (?,?)", [submission.fingerprint, json.encode(submission)])

    for number, record in sql("SELECT * FROM attempts").fetchall():
        attempt = json.decode(reworded(record), type=Attempt)
        attempt.code = new_digests.get(attempt.code, attempt.code)
        sql("UPDATE attempts SET record = ? WHERE number = ?", [json.encode(attempt), number])


def _with_english(record: Any, english: dict[str, str]) -> Any:
    """Copy a decoded record, with the key of each phrase in it replaced."""
    match record:
        case [str(key), dict(fields), None]:
            return [english.get(key, key), _with_english(fields, english), None]
        case list():
            return [_with_english(item, english) for item in record]
        case dict():
            return {name: _with_english(value, english) for name, value in record.items()}
    return record


def _anchor_adjustments(sql: Callable[..., sqlite3.Cursor], path: Path, settings: Settings) -> None:
    """They were made on the attempts that were there. One not yet applied is left to the batch."""
    if not path.exists() or settings.finished_with != digest(path.read_bytes()):
        return
    try:
        lines = adjustments.read_adjustments(path, list(settings.levels))
    except GraderError:
        return
    for line in lines:
        sql("REPLACE INTO anchors SELECT ?, count(*), '' FROM attempts", [line.key])
