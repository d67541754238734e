"""Bring the store of an older release up to date. Each step runs in the caller's transaction."""

import sqlite3
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import convert, json, msgpack

from grader.digests import digest
from grader.errors import GraderError
from grader.gradebook import adjustments
from grader.gradebook.records import Attempt, Policy, Settings, Submitter
from grader.logs import get_logger
from grader.submission.normalized_hash import normalized_hash
from grader.submission.reading import Submission

logger = get_logger(__name__)

# A connection's `execute` method.
Execute = Callable[..., sqlite3.Cursor]


def from_version_1(sql: Execute, folder: Path) -> None:
    """Upgrade version 1, which kept only each download's last answers.

    The results, and the list of files written, are kept.
    """
    settings = _convert_settings(sql)
    _convert_students(sql)
    _convert_answers(sql)
    sql("DROP TABLE students")
    sql("DROP TABLE answers")
    _anchor_adjustments(sql, folder / adjustments.ADJUSTMENTS_FILE, settings)


def _convert_settings(sql: Execute) -> Settings:
    """Move version 1's deadline and penalty into a policy, and return the new settings."""
    old = json.decode(sql("SELECT record FROM settings").fetchone()[0])
    due = old["due"]
    if due:
        due = datetime.fromisoformat(due).astimezone()

    settings = convert(old, Settings)
    settings.policy = Policy(late_penalty=old["late_penalty"], due=due)
    sql("DELETE FROM settings")
    sql("INSERT INTO settings VALUES (?)", [json.encode(settings)])
    return settings


def _convert_students(sql: Execute) -> None:
    """Make each student a submitter, with an attempt for a left-out file that may be an answer."""
    keys_with_answers = {key for (key,) in sql("SELECT student FROM answers")}
    for key, origin, record in sql("SELECT * FROM students").fetchall():
        submitter = json.decode(record, type=Submitter)
        has_unread_file = json.decode(record)["unread"]
        sql("INSERT INTO senders VALUES (?,?,?)", [key, origin, json.encode(submitter)])

        if submitter.left_out and (has_unread_file or key not in keys_with_answers):
            file, problem = next(iter(submitter.left_out.items()))
            attempt = Attempt(
                submitter_key=key,
                level="",
                file=file,
                how="aside",
                problem=problem,
                migrated=True,
                origin=origin,
            )
            _add_attempt(sql, attempt)


def _convert_answers(sql: Execute) -> None:
    """Make each of version 1's answers an attempt, and store its files."""
    rows = sql("SELECT * FROM answers ORDER BY rowid")
    for key, _level, origin, record, files_hash, stored_submission in rows:
        submission = json.decode(stored_submission, type=Submission)
        # The keys are the stored names of an attempt's fields.
        new_fields = {
            "code": files_hash,
            "gist": normalized_hash(submission),
            "problem": submission.unreadable_reason,
            "sender": key,
            "migrated": True,
            "origin": origin,
        }
        _add_attempt(sql, convert(json.decode(record) | new_fields, Attempt))
        sql("INSERT OR IGNORE INTO code VALUES (?,?)", [files_hash, stored_submission])


def _add_attempt(sql: Execute, attempt: Attempt) -> None:
    """Add an attempt, and record that its download holds it."""
    number = sql("INSERT INTO attempts (record) VALUES (?)", [json.encode(attempt)]).lastrowid
    sql("INSERT INTO holdings VALUES (?,?)", [attempt.origin, number])


def _anchor_adjustments(sql: Execute, path: Path, settings: Settings) -> None:
    """Record that the adjustments were made on the attempts that are in the store.

    Adjustments that no batch has applied yet are left for the next batch to anchor.
    """
    if not path.exists() or settings.applied_adjustments_digest != digest(path.read_bytes()):
        return
    try:
        applied = adjustments.read_adjustments(path, list(settings.levels))
    except GraderError as error:
        logger.warning("The adjustments were not anchored when the store was upgraded: %s", error)
        return
    for adjustment in applied:
        sql("REPLACE INTO anchors SELECT ?, count(*), '' FROM attempts", [adjustment.key])


def from_version_2(sql: Execute) -> None:
    """Compute each normalized hash again from the stored code, so that it matches new ones.

    Version 2's hash also left out the lines of a string that look like comments.
    """
    normalized_hashes: dict[str, str] = {}
    for files_hash, stored in sql("SELECT * FROM code"):
        normalized_hashes[files_hash] = normalized_hash(json.decode(stored, type=Submission))

    for number, record in sql("SELECT * FROM attempts").fetchall():
        attempt = json.decode(record, type=Attempt)
        if attempt.code in normalized_hashes:
            attempt.normalized_hash = normalized_hashes[attempt.code]
            _replace_attempt(sql, number, attempt)


def _replace_attempt(sql: Execute, number: int, attempt: Attempt) -> None:
    sql("UPDATE attempts SET record = ? WHERE number = ?", [json.encode(attempt), number])


def from_version_3(sql: Execute) -> None:
    """Put the English text in each stored phrase, where versions 1 to 3 had a short key."""
    english = json.decode(Path(__file__).with_name("phrase_keys.json").read_bytes())

    for key, record in sql("SELECT key, record FROM senders").fetchall():
        sql("UPDATE senders SET record = ? WHERE key = ?", [_reword_json(record, english), key])

    _reword_results(sql, english)
    new_hashes = _reword_submissions(sql, english)

    for number, record in sql("SELECT * FROM attempts").fetchall():
        attempt = json.decode(_reword_json(record, english), type=Attempt)
        attempt.code = new_hashes.get(attempt.code, attempt.code)
        _replace_attempt(sql, number, attempt)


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
