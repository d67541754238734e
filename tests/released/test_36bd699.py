"""What users stored with commit 36bd699 opens whole.

The folder beside this file was written by that commit, and is never edited: a course and its
release, a workspace on the release, and the results of two downloads.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ..lms.downloads import table
from ..support import needs_sandbox, run, slow

STORED = Path(__file__).with_name("36bd699")


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


def scores(folder):
    rows = table(folder / "results/grades.csv")
    return [{column: row[column] for column in list(row)[:6]} for row in rows]


@slow
def test_the_course_is_sound(stored):
    done = run("check", "course", "--seeds", "2", cwd=stored)
    assert done.returncode == 0, done.stdout


def test_the_release_grades_names_its_mistake_and_draws_its_chart(stored):
    for level in "123":
        answer = f"course/reference/level{level}/solution.py"
        assert run("run", level, answer, "--course", "release", cwd=stored).returncode == 0
    flags = ["--course", "release", "--lang", "zh", "--report", "r.html"]
    assert "分子和分母写反了" in run("run", "1", "workspace/level1.py", *flags, cwd=stored).stdout
    assert "The line" in (stored / "r.html").read_text("utf-8")


def test_the_workspace_keeps_its_work_language_hints_owner_and_tests(stored):
    home = stored / "workspace"
    run("start", "--course", "../release", cwd=home)
    assert (home / "test_levels.py").read_bytes() == (
        STORED / "workspace/test_levels.py"
    ).read_bytes()
    assert "3 关中已通过 1 关" in run("status", cwd=home).stdout
    assert "A second." in run("hint", "1", cwd=home).stdout
    assert "001-学生甲.zip (level1.py, level2.py)" in run("pack", cwd=home).stdout
    tests = subprocess.run([sys.executable, "-m", "pytest"], cwd=home, capture_output=True)
    assert b"3 failed, 3 passed" in tests.stdout


def test_the_results_export_as_they_are(stored):
    done = run("export", "results", "--to", "blackboard", "--column", "Lab", cwd=stored)
    exported = {row["Username"]: row["Lab"] for row in table(stored / "results/blackboard.csv")}
    assert exported == {
        "001": "195",
        "002": "115",
        "003": "",
        "004": "90",
        "005": "80",
        "006": "",  # Its level 2 could not be read, for which the first release gave 0.
    }
    assert "003 Student C" in done.stderr


@needs_sandbox
def test_the_results_keep_everyone_when_one_download_is_graded_again(stored):
    shutil.rmtree(stored / "week1")
    done = run("batch", "late", "--out", "results", "--course", "course", cwd=stored)
    *others, unreadable = scores(STORED)
    assert done.returncode == 1
    assert scores(stored) == [*others, unreadable | {"level2": "", "total": ""}]
    page = (stored / "results/reports/002-Student-B.html").read_text("utf-8")
    assert "Right but upside down" in page and "The ratio is upside down." in page


@needs_sandbox
def test_an_adjustment_still_stands_when_its_download_is_graded_again(stored):
    flags = ["week1", "--out", "results", "--course", "course"]
    with (stored / "results/adjustments.csv").open("a", encoding="utf-8") as file:
        file.write("003,,,150,Read by hand\n")
    run("batch", *flags, cwd=stored)
    assert [row["total"] for row in scores(stored)] == ["195", "115", "150", "90", "80", ""]
