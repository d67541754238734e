"""A store of each earlier format opens with the same grades, and an upgrade is all or nothing.

Each folder in old_classes/ was written by the commit that it is named for, and is never edited. It
is one class on the course of tests/released/07fbab9, with a roster, a group, late work, an
unlisted student, served attempts, a draft, a weight and adjustments.
"""

import csv
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from contextvars import Context
from pathlib import Path

import pytest
from msgspec import json, msgpack

from grader.digests import digest
from grader.errors import GraderError, UnreadableFile
from grader.gradebook.spreadsheets import as_csv, grades_table
from grader.grading.result import Result
from grader.i18n import language
from grader.store.database import STORE_FILE, open_store
from grader.store.load_grades import GradeLoader
from grader.submission.reading import Submission, check_size_limit
from grader.submission.source import Source

from ..released import test_07fbab9, test_36bd699
from ..server.serving import Served
from ..support import needs_sandbox, run, slow, wait_until

OLD_CLASSES = Path(__file__).with_name("old_classes")
FOLDERS = {
    1: test_36bd699.STORED / "results",
    2: test_07fbab9.STORED / "out",
    3: OLD_CLASSES / "249b0c6",
    4: OLD_CLASSES / "d69f03d",
    6: OLD_CLASSES / "5e8beba",
}
COURSE = test_07fbab9.STORED / "course"
# Upgrades a store, and is killed as a statement begins. With a cache of one page, SQLite has
# written the earlier changes to the disk by then.
KILLED_UPGRADE = """
import os, pathlib, signal, sqlite3, sys
from grader.store.database import STORE_FILE, store_on

def kill_at(statement):
    if statement.startswith(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)

folder = pathlib.Path(sys.argv[1])
database = sqlite3.connect(folder / STORE_FILE, isolation_level=None)
database.execute("PRAGMA cache_size = 1")
database.set_trace_callback(kill_at)
store_on(folder, database)
"""


def copy_of(version, folder):
    return shutil.copytree(FOLDERS[version], folder / "out")


@pytest.fixture
def old_folder(tmp_path):
    return copy_of(2, tmp_path)


def sql(folder, query, *parameters):
    with closing(sqlite3.connect(folder / STORE_FILE)) as database, database:
        return database.execute(query, parameters).fetchall()


def dump(folder):
    with closing(sqlite3.connect(folder / STORE_FILE)) as database:
        return list(database.iterdump()), database.execute("PRAGMA user_version").fetchall()


def gradebook(folder):
    with open_store(folder, create=False) as store:
        return GradeLoader(store, store.assignments()).gradebook()


def as_rows(text):
    """Return the rows of a table of grades, without the notes, whose words may change."""
    return [row | {"notes": ""} for row in csv.DictReader(text.lstrip("\ufeff").splitlines())]


def old_grades(version):
    return as_rows((FOLDERS[version] / "grades.csv").read_text("utf-8"))


def grades(folder):
    return as_rows(as_csv(grades_table(gradebook(folder))).decode())


def add_attempt(folder, **fields):
    attempt = {"sender": "001 学生甲", "level": "level1", "file": "a.py", "how": "name"} | fields
    sql(folder, "INSERT INTO attempts VALUES (1000, ?)", json.encode(attempt))


def in_chinese(finding):
    def translate():
        language.set("zh")
        return finding.message

    return Context().run(translate)


@pytest.mark.parametrize("version", [3, 4, 6])
def test_the_stored_results_give_the_same_grades(tmp_path, version):
    folder = copy_of(version, tmp_path)
    assert sql(folder, "PRAGMA user_version") == [(version,)]
    assert grades(folder) == old_grades(version)
    assert sql(folder, "PRAGMA freelist_count") == [(0,)]


@slow
@needs_sandbox
def test_a_served_class_keeps_its_codes_drafts_hints_and_grades(tmp_path):
    folder = copy_of(3, tmp_path)
    with Served(tmp_path, "--out", "out", "--course", COURSE, "--jobs", "1") as served:
        codes = served.codes
        assert "还没写完" in served.ask("/api/levels/2/draft", codes["006"]).json["code"]
        assert "<code>max</code>" in served.ask("/levels/level1", codes["006"]).text
        assert "Read by hand" in served.ask("/feedback", codes["002"]).text
        wait_until(lambda: "not been graded" not in test_07fbab9.gradebook(served))
        assert as_rows(test_07fbab9.gradebook(served)) == old_grades(3)
    for name in ("sign-in.csv", "teacher-code.txt", "adjustments.csv"):
        assert (folder / name).read_bytes() == (FOLDERS[3] / name).read_bytes()


def test_a_level_that_was_passed_on_the_server_is_remembered(tmp_path):
    with open_store(copy_of(3, tmp_path), create=False) as store:
        passed = {
            student.person.id: store.students.levels_ever_passed(student.id)
            for student in store.students.everyone()
        }
    assert (passed["001"], passed["002"], passed["006"]) == ({"level2"}, set(), {"level1"})


def test_an_adjustment_stays_with_the_work_that_it_was_made_on(tmp_path):
    folder = copy_of(4, tmp_path)
    # The line for 003 was first applied to the work that is now 004's.
    [(key,)] = sql(folder, "SELECT key FROM senders WHERE key LIKE '004%'")
    sql(folder, "UPDATE anchors SET sender = ? WHERE sender LIKE '003%'", key)
    totals = {row["student_id"]: row["total"] for row in grades(folder)}
    assert (totals["003"], totals["004"]) == ("180", "105")
    assert "stays with 004 Student D" in str(gradebook(folder).concerns[0])


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="this system has no SIGKILL")
@pytest.mark.parametrize(
    ("version", "statement"),
    [(1, "DROP TABLE answers"), (2, "INSERT INTO result"), (3, "DROP TABLE code"), (4, "COMMIT")],
)
def test_a_kill_during_the_upgrade_leaves_the_old_store_whole(tmp_path, version, statement):
    killed = copy_of(version, tmp_path / "killed")
    untouched = copy_of(version, tmp_path / "untouched")
    done = subprocess.run([sys.executable, "-c", KILLED_UPGRADE, killed, statement])
    assert done.returncode == -signal.SIGKILL
    assert (killed / f"{STORE_FILE}-wal").stat().st_size > 0

    assert dump(killed) == dump(untouched)
    assert grades(killed) == grades(untouched)


def test_a_mistake_in_the_adjustments_stops_the_upgrade_until_it_is_fixed(tmp_path):
    folder = copy_of(3, tmp_path)
    before = dump(folder)
    with (folder / "adjustments.csv").open("a") as file:
        file.write("005,,ten,,\n")
    done = run("export", folder, "--to", "blackboard")
    assert done.returncode == 2
    assert "line 5: 'ten' is not a number" in done.stderr
    assert dump(folder) == before

    shutil.copy(FOLDERS[3] / "adjustments.csv", folder)
    assert grades(folder) == old_grades(3)


def test_a_newer_store_is_refused_and_left_alone(old_folder):
    sql(old_folder, "PRAGMA user_version = 99")
    before = dump(old_folder)
    with pytest.raises(GraderError, match="newer grader"):
        gradebook(old_folder)
    assert dump(old_folder) == before


def test_findings_keep_their_ids_and_are_worded_in_both_languages(old_folder):
    ids = set()
    for (encoded,) in sql(old_folder, "SELECT result FROM results WHERE length(result)"):
        ids.update(finding.id for finding in msgpack.decode(encoded, type=Result).findings)

    findings = []
    with open_store(old_folder, create=False) as store:
        [assignment] = store.assignments()
        for student in store.students.everyone():
            for attempt in GradeLoader(store, [assignment]).records(student).attempts:
                result = store.results.result(assignment, attempt.level, attempt.files_hash)
                findings += result.findings
    assert {finding.id for finding in findings} == ids
    own = [finding for finding in findings if finding.phrase.translations is None]
    assert own
    for finding in own:
        assert " " in finding.message
        assert not in_chinese(finding).isascii()


def test_an_unreadable_file_is_recognised_when_it_is_handed_in_again(old_folder):
    reason = ["unreadable.too-large", {"size": "1"}, None]
    code = {"sources": [Source("a.py", "")], "unreadable": reason}
    sql(old_folder, "INSERT INTO code VALUES ('old digest', ?)", json.encode(code))
    add_attempt(old_folder, code="old digest", problem=reason, origin="server")

    with pytest.raises(UnreadableFile) as refusal:
        check_size_limit("a.py", bytes(2 << 20))
    again = Submission([Source("a.py", "")], refusal.value.reason)

    with open_store(old_folder, create=False) as store:
        student = store.students.everyone()[0]
        migrated = GradeLoader(store, store.assignments()).records(student).attempts[-1]
        assert migrated.files_hash == again.fingerprint
        assert migrated.problem == again.unreadable_reason
        assert store.attempts.submission(migrated.files_hash) == again


def test_a_fault_of_the_grader_is_still_known_for_one(old_folder):
    [(settings,)] = sql(old_folder, "SELECT record FROM settings")
    [(record,)] = sql(old_folder, "SELECT record FROM attempts WHERE number = 1")
    attempt = json.decode(record)
    key = digest(json.decode(settings)["levels"][attempt["level"]], attempt["code"])
    summary = {"problem": ["concern.grader-fault", {"cause": "no disk"}, None]}
    sql(old_folder, "REPLACE INTO results VALUES (?,?,?)", key, json.encode(summary), b"")

    with open_store(old_folder, create=False) as store:
        version = store.assignments()[0].level_versions[attempt["level"]]
        migrated = store.results.summary(version, attempt["code"])
    assert migrated.grader_fault == "no disk"
    assert str(migrated.problem) == "the grader failed (no disk); run it again"
