"""A class's records can be copied and restored, and an override says who made it and when."""

import getpass
import shutil
import signal
import sqlite3
import stat
import sys
import threading
import zipfile
from contextlib import closing
from datetime import datetime, timezone

import pytest

from grader.store.database import STORE_FILE, open_store
from grader.store.load_grades import GradeLoader

from ..server.serving import Served
from ..support import needs_sandbox, run, tiny_course, wait_until, write

pytestmark = needs_sandbox
RIGHT = "def double(n):\n    return 2 * n\n"


@pytest.fixture
def served(tmp_path):
    tiny_course(tmp_path / "course")
    write(tmp_path, {"roster.csv": "id,name\n1,Ann\n2,Bob\n"})
    flags = ["--out", "out", "--roster", "roster.csv", "--course", "course", "--jobs", "1"]
    with Served(tmp_path, *flags) as server:
        yield server


def gradebook(served):
    return served.ask("/teacher/grades.csv", served.codes["teacher"]).text


def attempts_of_ann(folder):
    with open_store(folder, create=False) as store:
        ann = store.students.everyone()[0]
        attempts = GradeLoader(store, store.assignments()).records(ann).attempts
        return [store.attempts.submission(one.files_hash).main.text for one in attempts]


def test_a_backup_of_a_busy_server_restores_the_class(served, tmp_path):
    codes = served.codes
    served.ask("/api/levels/1/draft", codes["2"], {"code": "# Half way"}, method="PUT")
    write(tmp_path, {"out/adjustments.csv": "id,score,comment\n2,40,On paper\n"})
    wait_until(lambda: "On paper" in gradebook(served))
    assert served.evaluate(codes["1"], 1, RIGHT).json["score"] == 100
    grades = gradebook(served)

    acknowledged = [RIGHT]
    is_done = threading.Event()

    def keep_evaluating():
        while not is_done.wait(0.02):
            answer = f"{RIGHT}tries = {len(acknowledged)}\n"
            if served.evaluate(codes["1"], 1, answer).status == 200:
                acknowledged.append(answer)

    student = threading.Thread(target=keep_evaluating)
    student.start()
    try:
        wait_until(lambda: len(acknowledged) > 1)
        count_before = len(acknowledged)
        done = run("backup", "out", "class.zip", cwd=tmp_path)
    finally:
        is_done.set()
        student.join()
    assert done.returncode == 0, done.stderr
    assert stat.S_IMODE((tmp_path / "class.zip").stat().st_mode) == 0o600

    with zipfile.ZipFile(tmp_path / "class.zip") as archive:
        archive.extractall(tmp_path / "restored/out")
    copied = attempts_of_ann(tmp_path / "restored/out")
    assert len(copied) >= count_before
    assert copied == acknowledged[: len(copied)]

    with Served(tmp_path / "restored", "--out", "out", "--jobs", "1") as restored:
        assert restored.codes == codes
        assert restored.ask("/api/levels/1/draft", codes["2"]).json["code"] == "# Half way"
        wait_until(lambda: "not been graded" not in gradebook(restored))
        assert gradebook(restored) == grades

    again = run("backup", "out", "class.zip", cwd=tmp_path)
    assert again.returncode == 2
    assert "will not be overwritten" in again.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="a signal cannot stop the server cleanly")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_after_a_clean_stop_the_store_alone_is_whole(served, tmp_path, stop):
    served.evaluate(served.codes["1"], 1, RIGHT)
    served.process.send_signal(stop)
    served.process.wait(30)

    (tmp_path / "copy").mkdir()
    shutil.copy(tmp_path / "out" / STORE_FILE, tmp_path / "copy")
    assert attempts_of_ann(tmp_path / "copy") == [RIGHT]


def test_an_override_keeps_its_author_and_times_after_it_is_removed(served, tmp_path):
    start = datetime.now(timezone.utc)
    write(tmp_path, {"out/adjustments.csv": "id,score,comment\n2,40,On paper\n"})
    wait_until(lambda: "On paper" in gradebook(served))
    write(tmp_path, {"out/adjustments.csv": "id,score,comment\n"})
    wait_until(lambda: "On paper" not in gradebook(served))

    with closing(sqlite3.connect(tmp_path / "out" / STORE_FILE)) as database:
        query = "SELECT author, made_at, removed_at, record FROM override"
        [(author, made_at, removed_at, record)] = database.execute(query).fetchall()
    assert author == f"{getpass.getuser()}, on the server's machine"
    assert start < datetime.fromisoformat(made_at) < datetime.fromisoformat(removed_at)
    assert b"On paper" in record
