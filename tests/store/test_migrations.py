"""A store whose phrases have keys, as versions 1 to 3 wrote them, is shown in words."""

import shutil
import sqlite3
from contextlib import closing
from contextvars import Context

import pytest
from msgspec import json, msgpack

from grader.errors import UnreadableFile
from grader.grading.result import Result
from grader.i18n import language
from grader.store.database import STORE_FILE, open_store
from grader.submission.reading import Submission, check_size_limit
from grader.submission.source import Source

from ..released.test_07fbab9 import STORED


@pytest.fixture
def old_folder(tmp_path):
    return shutil.copytree(STORED / "out", tmp_path / "out")


def insert(folder, table, *row):
    with closing(sqlite3.connect(folder / STORE_FILE)) as database, database:
        database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)


def stored_findings(folder):
    with closing(sqlite3.connect(folder / STORE_FILE)) as database:
        rows = database.execute("SELECT result FROM results WHERE length(result)").fetchall()
    return [finding for (row,) in rows for finding in msgpack.decode(row, type=Result).findings]


def in_chinese(finding):
    def translate():
        language.set("zh")
        return finding.message

    return Context().run(translate)


def test_findings_keep_their_ids_and_are_worded_in_both_languages(old_folder):
    ids = [finding.id for finding in stored_findings(old_folder)]
    with open_store(old_folder, create=False):
        findings = stored_findings(old_folder)
    assert [finding.id for finding in findings] == ids
    own = [finding for finding in findings if finding.phrase.translations is None]
    assert own
    for finding in own:
        assert " " in finding.message
        assert not in_chinese(finding).isascii()


def test_an_unreadable_file_is_recognised_when_it_is_handed_in_again(old_folder):
    reason = ["unreadable.too-large", {"size": "1"}, None]
    code = {"sources": [Source("a.py", "")], "unreadable": reason}
    attempt = {"sender": "001 ", "level": "level1", "file": "a.py", "how": "name"}
    insert(old_folder, "code", "old digest", json.encode(code))
    attempt |= {"code": "old digest", "problem": reason}
    insert(old_folder, "attempts", 1000, json.encode(attempt))

    with pytest.raises(UnreadableFile) as refusal:
        check_size_limit("a.py", bytes(2 << 20))
    again = Submission([Source("a.py", "")], refusal.value.reason)

    with open_store(old_folder, create=False) as store:
        migrated = store.attempts()[-1]
        assert (migrated.code, migrated.problem) == (again.fingerprint, again.unreadable_reason)
        assert json.decode(store.encoded_submission(migrated.code), type=Submission) == again


def test_a_fault_of_the_grader_is_still_known_for_one(old_folder):
    summary = {"problem": ["concern.grader-fault", {"cause": "no disk"}, None]}
    insert(old_folder, "results", "key", json.encode(summary), b"")
    with open_store(old_folder, create=False) as store:
        assert store.summary("key").grader_fault == "no disk"
        assert str(store.summary("key").problem) == "the grader failed (no disk); run it again"
