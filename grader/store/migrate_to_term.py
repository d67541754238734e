"""Bring an older store, which held one assignment, to the tables of a term.

Each student keeps the key that the server knew them by, so serve.sqlite needs no change.
"""

from collections import Counter, defaultdict
from typing import Any

from msgspec import convert, json

from grader.digests import digest
from grader.gradebook import dates
from grader.gradebook.people import Person, match_people
from grader.gradebook.records import (
    DEFAULT_ASSIGNMENT_NAME,
    SERVER_ORIGIN,
    Assignment,
    Attempt,
    Policy,
    Settings,
    Submitter,
    Summary,
)
from grader.store.apply_adjustments import EarlierAnchor, apply_adjustments, read_folder_adjustments
from grader.store.enrolment import match_work
from grader.store.migrate_early_versions import to_version_4
from grader.store.tables import Store
from grader.submission.reading import Submission

_OLD_TABLES = (
    "settings",
    "senders",
    "attempts",
    "withdrawals",
    "code",
    "holdings",
    "anchors",
    "results",
)


def migrate(store: Store, version: int) -> None:
    """Upgrade a store of this version. The new tables exist, and a transaction is open."""
    execute = store.connection.execute
    to_version_4(execute, version)
    old = json.decode(store.connection.fetch_value("SELECT record FROM settings"))
    assignment = _convert_settings(store, old)
    roster = convert(old.get("roster", []), list[Person])
    for person in roster:
        store.students.add(person, "enrolled")

    attempts = []
    for number, record in execute("SELECT * FROM attempts").fetchall():
        attempt = json.decode(record, type=Attempt)
        attempt.number = number
        attempt.assignment = assignment.id
        if attempt.late and not attempt.time:
            attempt.first_seen = dates.now()
        attempts.append(attempt)
    submitters = _convert_submitters(store, assignment, attempts)
    _convert_files(store, attempts)
    for attempt in attempts:
        if not attempt.is_from_server:
            store.attempts.add(attempt)
    match_work(store, assignment.id)
    _convert_server_attempts(store, attempts, submitters)
    _keep_user_keys(store)

    execute("UPDATE attempt SET withdrawn = 1 WHERE number IN withdrawals")
    execute("INSERT INTO holding SELECT * FROM holdings")
    _convert_results(store, assignment, attempts, old.get("levels", {}))
    _record_passes(store, assignment)
    _convert_adjustments(store, assignment)
    for table in _OLD_TABLES:
        execute(f"DROP TABLE {table}")


def _convert_settings(store: Store, old: dict[str, Any]) -> Assignment:
    store.save_settings(
        Settings(
            seed=old["seed"],
            options_to_repeat=old.get("graded_with", []),
            batch_is_unfinished=not old.get("finished_with"),
        )
    )
    policy = convert(old.get("policy", {}), Policy)
    policy.in_order = old.get("in_order", False)
    if not policy.due:
        # Extensions were read on the server's clock. A deadline has its own UTC offset instead.
        policy.zone = dates.local_zone()
    levels = old.get("levels", {})
    assignment = Assignment(
        id=0,
        name=DEFAULT_ASSIGNMENT_NAME,
        policy=policy,
        levels=list(levels),
        levels_were_named=bool(old.get("asked")),
        level_versions={level: store.results.level_version(one) for level, one in levels.items()},
    )
    store.save_assignment(assignment)
    return assignment


def _convert_submitters(
    store: Store, assignment: Assignment, attempts: list[Attempt]
) -> dict[str, Submitter]:
    """Store those whom a download named, and return all of them by key."""
    in_downloads = {attempt.submitter_key for attempt in attempts if not attempt.is_from_server}
    submitters = {}
    for key, origin, record in store.connection.execute("SELECT * FROM senders").fetchall():
        submitters[key] = json.decode(record, type=Submitter)
        submitters[key].assignment = assignment.id
        if origin != SERVER_ORIGIN or key in in_downloads:
            store.students.save_submitter(submitters[key], origin)
    return submitters


def _convert_files(store: Store, attempts: list[Attempt]) -> None:
    for attempt in attempts:
        query = "SELECT submission FROM code WHERE digest = ?"
        stored = store.connection.fetch_value(query, attempt.files_hash)
        if stored:
            submission = json.decode(stored, type=Submission)
            store.attempts.add_files(attempt.level, submission, files_hash=attempt.files_hash)


def _convert_server_attempts(
    store: Store, attempts: list[Attempt], submitters: dict[str, Submitter]
) -> None:
    """Give each attempt on the server to its student. One who has left the roster is dropped."""
    keys = list(dict.fromkeys(one.submitter_key for one in attempts if one.is_from_server))
    students = store.students.everyone()
    people = [submitters[key].person for key in keys]
    matches = match_people(people, [student.person for student in students])
    owners = {}
    for key, person, match in zip(keys, people, matches, strict=True):
        if len(match.owners) == 1:
            owners[key] = students[match.owners[0]].id
        else:
            owners[key] = store.students.add(person, "dropped").id

    for attempt in attempts:
        if attempt.is_from_server:
            student = owners[attempt.submitter_key]
            attempt.submitter_key = ""
            store.attempts.add(attempt, student=student)


def _keep_user_keys(store: Store) -> None:
    """Give students their old keys. Those on the roster come first, as they did at sign-in."""
    students = store.students.everyone()
    keys = {
        student.id: f"{student.person.lms}:{student.person.id.casefold()}" for student in students
    }
    for enrolment in ("enrolled", "unlisted", "dropped"):
        group = [student for student in students if student.enrolment == enrolment]
        uses = Counter(keys[student.id] for student in group)
        for student in group:
            if uses[keys[student.id]] == 1:
                query = "UPDATE OR IGNORE student SET key = ? WHERE id = ?"
                store.connection.execute(query, [keys[student.id], student.id])


def _convert_results(
    store: Store, assignment: Assignment, attempts: list[Attempt], fingerprints: dict[str, str]
) -> None:
    graded = {(one.level, one.files_hash) for one in attempts if one.level in fingerprints}
    for level, files_hash in sorted(graded):
        query = "SELECT summary, result FROM results WHERE fingerprint = ?"
        row = store.connection.execute(query, [digest(fingerprints[level], files_hash)]).fetchone()
        if row:
            summary = json.decode(row[0], type=Summary)
            store.results.save(assignment.level_versions[level], files_hash, summary, row[1])


def _record_passes(store: Store, assignment: Assignment) -> None:
    """Record the levels that were passed on the server, so that the next ones stay open."""
    for level, version in assignment.level_versions.items():
        store.connection.execute(
            "INSERT OR IGNORE INTO passed SELECT student, level FROM attempt"
            " JOIN result USING (file) JOIN summary ON summary.id = result.summary"
            " WHERE student IS NOT NULL AND level = ? AND level_version = ?"
            " AND json_extract(CAST(summary.record AS TEXT), '$.status') = 'passed'",
            [level, version],
        )


def _convert_adjustments(store: Store, assignment: Assignment) -> None:
    """Make overrides of adjustments.csv. Raise for a mistake in it, so that no anchor is lost."""
    lines = read_folder_adjustments(store)
    # Ids that differ only in their leading zeros give the same key, and so share one anchor.
    people_by_key = defaultdict(set)
    for line in lines:
        people_by_key[line.key].add(line.student)

    owners = store.students.owners()[assignment.id]
    anchors = {}
    for key, attempt, submitter_key in store.connection.execute("SELECT * FROM anchors").fetchall():
        students = owners.get(submitter_key, []) if len(people_by_key[key]) == 1 else []
        anchors[key] = EarlierAnchor(last_seen_attempt=attempt, students=students)
    apply_adjustments(
        store, lines, count_draft=lambda _student, _level: None, earlier_anchors=anchors
    )
