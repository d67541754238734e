"""Bring a store of version 1, 2 or 3 to version 4. Records are handled as plain JSON."""

import sqlite3
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import json, msgpack

from grader.submission.normalized_hash import normalized_hash
from grader.submission.reading import Submission

Execute = Callable[..., sqlite3.Cursor]

_TABLES_SINCE_VERSION_2 = [
    "senders (key TEXT PRIMARY KEY, origin TEXT, record BLOB)",
    "attempts (number INTEGER PRIMARY KEY, record BLOB)",
    "withdrawals (attempt INTEGER PRIMARY KEY)",
    "code (digest TEXT PRIMARY KEY, submission BLOB)",
    "holdings (origin TEXT, attempt INTEGER, PRIMARY KEY (origin, attempt))",
    "anchors (adjustment TEXT PRIMARY KEY, attempt INTEGER, sender TEXT)",
]


def to_version_4(sql: Execute, version: int) -> None:
    """Upgrade the store within the caller's transaction."""
    if version == 1:
        _from_version_1(sql)
    if version == 2:
        _from_version_2(sql)
    if version <= 3:
        _from_version_3(sql)


def _from_version_1(sql: Execute) -> None:
    """Version 1 kept only each download's last answers."""
    for table in _TABLES_SINCE_VERSION_2:
        sql(f"CREATE TABLE {table}")
    settings = json.decode(sql("SELECT record FROM settings").fetchone()[0])
    due = settings["due"] and datetime.fromisoformat(settings["due"]).astimezone()
    settings["policy"] = {"late_penalty": settings["late_penalty"], "due": due}
    sql("UPDATE settings SET record = ?", [json.encode(settings)])

    keys_with_answers = {key for (key,) in sql("SELECT student FROM answers")}
    for key, origin, record in sql("SELECT * FROM students").fetchall():
        sql("INSERT INTO senders VALUES (?,?,?)", [key, origin, record])
        student = json.decode(record)
        if student["left_out"] and (student["unread"] or key not in keys_with_answers):
            file, problem = next(iter(student["left_out"].items()))
            unread = {"level": "", "file": file, "how": "aside", "problem": problem}
            _add_attempt(sql, unread, key, origin)

    for key, _level, origin, record, files_hash, stored in sql(
        "SELECT * FROM answers ORDER BY rowid"
    ).fetchall():
        submission = json.decode(stored, type=Submission)
        attempt = json.decode(record)
        attempt["code"] = files_hash
        attempt["gist"] = normalized_hash(submission)
        attempt["problem"] = submission.unreadable_reason
        _add_attempt(sql, attempt, key, origin)
        sql("INSERT OR IGNORE INTO code VALUES (?,?)", [files_hash, stored])
    sql("DROP TABLE students")
    sql("DROP TABLE answers")


def _add_attempt(sql: Execute, attempt: dict[str, Any], submitter_key: str, origin: str) -> None:
    record = json.encode(attempt | {"sender": submitter_key, "migrated": True, "origin": origin})
    number = sql("INSERT INTO attempts (record) VALUES (?)", [record]).lastrowid
    sql("INSERT INTO holdings VALUES (?,?)", [origin, number])


def _from_version_2(sql: Execute) -> None:
    """Version 2's normalized hash also left out the lines of a string that look like comments."""
    normalized_hashes: dict[str, str] = {}
    for files_hash, stored in sql("SELECT * FROM code"):
        normalized_hashes[files_hash] = normalized_hash(json.decode(stored, type=Submission))
    for number, record in sql("SELECT * FROM attempts").fetchall():
        attempt = json.decode(record)
        if attempt.get("code") in normalized_hashes:
            attempt["gist"] = normalized_hashes[attempt["code"]]
            sql("UPDATE attempts SET record = ? WHERE number = ?", [json.encode(attempt), number])


def _from_version_3(sql: Execute) -> None:
    """Versions 1 to 3 had a short key in each stored phrase, in place of its English."""
    english = json.decode(Path(__file__).with_name("phrase_keys.json").read_bytes())
    for key, record in sql("SELECT key, record FROM senders").fetchall():
        sql("UPDATE senders SET record = ? WHERE key = ?", [_reword_json(record, english), key])
    _reword_results(sql, english)

    new_hashes = _reword_submissions(sql, english)
    for number, record in sql("SELECT * FROM attempts").fetchall():
        attempt = _with_english(json.decode(record), english)
        if attempt.get("code") in new_hashes:
            attempt["code"] = new_hashes[attempt["code"]]
        sql("UPDATE attempts SET record = ? WHERE number = ?", [json.encode(attempt), number])


def _reword_results(sql: Execute, english: dict[str, str]) -> None:
    """Reword each summary and result, and give a summary of a fault its `grader_fault` field."""
    for (fingerprint,) in sql("SELECT fingerprint FROM results").fetchall():
        query = "SELECT summary, result FROM results WHERE fingerprint = ?"
        stored_summary, result = sql(query, [fingerprint]).fetchone()

        summary = json.decode(stored_summary)
        match summary.get("problem"):
            case ["concern.grader-fault", {"cause": cause}, *_]:
                summary["grader_fault"] = cause
        stored_summary = json.encode(_with_english(summary, english))
        if result:
            result = msgpack.encode(_with_english(msgpack.decode(result), english))

        query = "UPDATE results SET summary = ?, result = ? WHERE fingerprint = ?"
        sql(query, [stored_summary, result, fingerprint])


def _reword_submissions(sql: Execute, english: dict[str, str]) -> dict[str, str]:
    """Reword each unreadable submission, and return the new hash for each old one.

    The hash of an unreadable submission covers the reason, and so changes with it.
    """
    new_hashes = {}
    for old_hash, stored in sql("SELECT * FROM code").fetchall():
        submission = json.decode(_reword_json(stored, english), type=Submission)
        if submission.unreadable_reason:
            new_hashes[old_hash] = submission.fingerprint
            sql("DELETE FROM code WHERE digest = ?", [old_hash])
            sql("REPLACE INTO code VALUES (?,?)", [submission.fingerprint, json.encode(submission)])
    return new_hashes


def _reword_json(stored: bytes, english: dict[str, str]) -> bytes:
    return json.encode(_with_english(json.decode(stored), english))


def _with_english(record: Any, english: dict[str, str]) -> Any:
    """Copy a decoded record, with the key of each phrase in it replaced by its English text."""
    match record:
        case [str(key), dict(fields), None]:
            return [english.get(key, key), _with_english(fields, english), None]
        case list():
            return [_with_english(item, english) for item in record]
        case dict():
            return {name: _with_english(value, english) for name, value in record.items()}
    return record
