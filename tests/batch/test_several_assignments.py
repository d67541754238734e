"""What a batch, an export and `assign` say when a folder has several assignments."""

import pytest

from ..lms.downloads import HALF_RIGHT_3, RIGHT_2, RIGHT_3, batch, table
from ..support import needs_sandbox, run, write

pytestmark = needs_sandbox


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    """Jane's second answer has Guy's id. Bob sent the exam's level, and Cy misnamed his file."""
    folder = tmp_path_factory.mktemp("term")
    files = {
        "roster.csv": "student_id,name\n01,Jane Doe\n02,New Guy\n03,Bob Birch\n04,Cy Cole\n",
        "first/01-Jane Doe/level3.py": HALF_RIGHT_3,
        "first/03-Bob Birch/level2.py": RIGHT_2,
        "first/04-Cy Cole/level2.py": RIGHT_3,
        "second/02-Jane Doe/level3.py": RIGHT_3,
    }
    write(folder, files)
    assign = ["assign", "--out", "out", "--level"]
    run(*assign, "3", "--level", "4", "--roster", "roster.csv", "week", cwd=folder)
    run(*assign, "2", "--opens", "2999-01-01", "exam", cwd=folder)
    write(folder, {"out/adjustments.csv": "id,level,score,comment\n01,exam,77,Sat it early\n"})
    for download in ("first", "second"):
        batch(folder, "--assignment", "week", download=download, expect=1)
    return folder


def test_only_those_in_real_doubt_are_unsettled(term):
    scores = {row["name"]: row["level3"] for row in table(term / "out/grades.csv")}
    unsettled = dict.fromkeys(["Jane Doe", "New Guy", "Cy Cole"], "")
    assert scores == {**unsettled, "Bob Birch": "0", "02-Jane Doe": "100"}


def test_a_report_has_nothing_of_an_assignment_that_has_not_opened(term):
    page = (term / "out/reports/01-Jane-Doe.html").read_text()
    assert "level2" not in page and "Sat it early" not in page and "/ 200" in page
    assert "The latest attempt counts" not in page
    done = run("export", "out", "--feedback", "--assignment", "exam", cwd=term)
    assert done.returncode == 2 and "exam has not opened" in done.stderr


def test_an_export_says_what_it_has_and_what_it_left_out(term):
    done = run("export", "out", "--to", "canvas", cwd=term)
    assert "from level3 + level4." in done.stdout and "01 Jane Doe has no score" in done.stderr
    assert [row["Student"] for row in table(term / "out/canvas.csv")][1:] == ["Bob Birch"]


def test_removing_an_assignment_says_whose_grades_changed(term):
    write(term, {"out/adjustments.csv": "id,level,score\n03,exam,77\n"})
    run("export", "out", "--to", "canvas", cwd=term)
    done = run("assign", "exam", "--out", "out", "--level", "none", cwd=term)
    assert "03 Bob Birch: total 77 → 0" in done.stdout and "Cy Cole" not in done.stdout
    done = run("assign", "exam", "--out", "out", "--level", "2", "--opens", "2999-01-01", cwd=term)
    assert "03 Bob Birch: total 0 → 77" in done.stdout
