"""What users stored with release 0.2.0, which is commit 07fbab9, opens whole.

The folder beside this file was written by that commit, and is never edited. It holds a course, its
release, a workspace on the release, and `out/`, a class as its server left it when it was stopped.
The class's deadline has passed, and late work loses half. Student 003 was late, and 004 has an
extension.
"""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ..lms.downloads import table
from ..server.serving import Served
from ..support import needs_sandbox, run, slow, wait_until

STORED = Path(__file__).with_name("07fbab9")
# Level 1, level 2 and the total, as that release showed them.
GRADES = {
    "001": ["100", "100", "200"],
    "002": ["15", "50", "65"],
    "003": ["40", "50", "90"],
    "004": ["100", "0", "100"],
}


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


@pytest.fixture
def served(stored):
    """The stored class, once every attempt has been graded again by today's code."""
    with Served(stored, "--out", "out", "--course", "course", "--jobs", "1") as server:
        wait_until(lambda: "not been graded" not in gradebook(server))
        yield server


def gradebook(served):
    return served.ask("/teacher/grades.csv", served.codes["teacher"]).text.lstrip("\ufeff")


def grades(rows):
    return {row["student_id"]: [row["level1"], row["level2"], row["total"]] for row in rows}


def live_grades(served):
    return grades(csv.DictReader(gradebook(served).splitlines()))


def solution(level):
    return (STORED / f"course/reference/level{level}/solution.py").read_text("utf-8")


@slow
def test_the_course_is_sound(stored):
    done = run("check", "course", "--seeds", "2", cwd=stored)
    assert done.returncode == 0, done.stdout


def test_the_release_grades_cases_and_tests(stored):
    for level in "12":
        answer = f"course/reference/level{level}/solution.py"
        assert run("run", level, answer, "--course", "release", cwd=stored).returncode == 0
    wrong = run("run", "1", "workspace/level1.py", "--course", "release", cwd=stored)
    assert "The smallest value is not taken off." in wrong.stdout
    (stored / "queue_like.py").write_text(solution(2).replace("pop()", "pop(0)"))
    wrong = run("run", "2", "queue_like.py", "--course", "release", cwd=stored)
    assert wrong.returncode == 1
    assert "50/100" in wrong.stdout


def test_the_workspace_keeps_its_work_hints_owner_and_tests(stored):
    home = stored / "workspace"
    run("start", "--course", "../release", cwd=home)
    assert "1 of 2 levels pass" in run("status", cwd=home).stdout
    assert "Hint 2 of 3" in run("hint", "1", cwd=home).stdout
    assert "001-学生甲.zip (level1.py, level2.py)" in run("pack", cwd=home).stdout
    tests = subprocess.run([sys.executable, "-m", "pytest"], cwd=home, capture_output=True)
    assert b"2 failed, 2 passed" in tests.stdout


def test_the_class_exports_as_it_is(stored):
    run("export", "out", "--to", "blackboard", "--column", "Lab", cwd=stored)
    exported = {row["Username"]: row["Lab"] for row in table(stored / "out/blackboard.csv")}
    assert exported == {student: scores[-1] for student, scores in GRADES.items()}


@needs_sandbox
def test_a_batch_gives_the_same_grades(stored):
    assert run("batch", "--out", "out", "--course", "course", cwd=stored).returncode == 0
    assert grades(table(stored / "out/grades.csv")) == GRADES


@needs_sandbox
def test_the_served_class_keeps_its_codes_grades_and_adjustments(served, stored):
    for name in ("sign-in.csv", "teacher-code.txt"):
        assert (stored / "out" / name).read_bytes() == (STORED / "out" / name).read_bytes()
    assert live_grades(served) == GRADES
    assert "Right but for the minimum" in served.ask("/feedback", served.codes["002"]).text


@needs_sandbox
def test_the_served_class_keeps_its_drafts_copies_hints_and_history(served):
    first = served.codes["001"]
    assert served.ask("/api/levels/2/draft", first).json["code"] == solution(2)
    assert "return max(values)\n" in served.ask("/api/attempts/1/code", first).json["code"]
    assert "smallest value is not taken off" in served.ask("/api/attempts/1", first).json["html"]
    assert served.ask("/api/attempts/2/code", first).json["code"] == solution(1)

    third = served.codes["003"]
    assert "还没写完" in served.ask("/api/levels/1/draft", third).json["code"]
    history = served.ask("/api/levels/1/history", third, {"code": ""}).json["html"]
    assert "return sorted(values)" in history and "还没写完" in history
    page = served.ask("/levels/level1", third).text
    assert "<code>min</code> too" in page
    assert "Subtract." not in page


@needs_sandbox
@pytest.mark.parametrize("comment", ["", "# Once more.\n"])
@slow
def test_a_file_sent_again_is_not_late_and_keeps_its_adjustment(stored, comment):
    with Served(stored, "--out", "out", "--course", "course", "--keep", "latest") as served:
        adjusted = served.ask("/api/attempts/4/code", served.codes["002"]).json["code"]
        assert served.evaluate(served.codes["001"], 1, solution(1) + comment).json["score"] == 100
        assert served.evaluate(served.codes["002"], 1, adjusted + comment).json["score"] == 0
        wait_until(lambda: "not been graded" not in gradebook(served))
        assert live_grades(served) == GRADES
