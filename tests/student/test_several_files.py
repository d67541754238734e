"""A workspace with a level of several files, and with a level that uses an earlier one."""

import subprocess
import sys
import zipfile

import pytest

from ..lms.downloads import batch
from ..several_files import AREA, HALF, QUARTER, RIGHT, STUBS, several_files_course, under
from ..support import needs_sandbox, run, write


@pytest.fixture
def home(tmp_path):
    run("start", "work", "--course", several_files_course(tmp_path / "course"), cwd=tmp_path)
    return write(tmp_path / "work", {"one.py": HALF, "two.py": QUARTER, **under("pkg", RIGHT)})


@needs_sandbox
def test_from_start_to_the_teachers_grades(home):
    assert (home / "pkg/numbers.txt").exists() and not list(home.rglob("before_each_cell.py"))
    by_hand = [sys.executable, "-c", "import two; print(two.quarter(8))"]
    assert subprocess.check_output(by_hand, cwd=home, text=True) == "2.0\n"

    packed = run("pack", "--id", "2024001", cwd=home).stdout
    assert packed.count("100/100") == 2 and "75 wait for the teacher" in packed
    names = zipfile.ZipFile(home / "2024001.zip").namelist()
    assert names == ["one.py", *under("pkg", STUBS), "two.py"]

    write(home.parent, {"class/2024001.zip": (home / "2024001.zip").read_bytes()})
    flags = ["--course", "course", "--level", "pkg", "--level", "two", "--jobs", "1"]
    row = batch(home.parent, *flags)["2024001"]
    assert (row["pkg"], row["two"]) == ("100", "100")


def test_run_finds_the_level_and_reset_keeps_the_work(home):
    assert run("run", "pkg/shapes/tools.py", cwd=home).returncode == 0
    assert run("run", "work/pkg", "--course", "course", cwd=home.parent).returncode == 0
    run("reset", "pkg", cwd=home)
    assert (home / "backups/pkg.1/shapes/area.py").read_text() == AREA
    assert (home / "pkg/shapes/area.py").read_text() == STUBS["shapes/area.py"]


def test_the_file_that_points_to_an_earlier_answer_is_never_graded(home):
    (home / "one.py").unlink()
    assert "your answer to one" in run("run", "two", cwd=home).stderr
