"""A term is exported whole, or by assignment, or by level."""

import zipfile

import pytest

from ..support import needs_sandbox, run, write
from .downloads import HALF_RIGHT_3, RIGHT_2, RIGHT_3, batch, table

pytestmark = needs_sandbox
ROSTER = "student_id,name\ns1,Ann Ash\ns2,Bob Birch\ns3,Cy Cole\ns4,Dee Dale\n"
ADJUSTMENTS = """student_id,assignment,level,change,excused
s1,first,,-20,
s2,,level2,,yes
s3,second,,,yes
"""


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    """Bob is excused from a level, and Cy from an assignment. Dee is absent, and Eve dropped."""
    folder = tmp_path_factory.mktemp("term")
    files = {
        "Ann Ash_11_assignsubmission_file/level2.py": RIGHT_2,
        "Ann Ash_11_assignsubmission_file/level3.py": RIGHT_3,
        "Bob Birch_12_assignsubmission_file/level3.py": HALF_RIGHT_3,
        "Eve Elm_15_assignsubmission_file/level2.py": RIGHT_2,
    }
    write(folder / "class", files)
    write(folder, {"all.csv": ROSTER + "s5,Eve Elm\n", "now.csv": ROSTER})
    assign = ["assign", "--out", "out", "--level"]
    run(*assign, "2", "--level", "3", "--roster", "all.csv", "first", cwd=folder)
    batch(folder)
    run(*assign, "4", "--roster", "now.csv", "second", cwd=folder)
    # Missing work is exported as 0 only once a download is graded. This answer earns nothing.
    write(folder, {"later/Ann Ash_11_assignsubmission_file/level4.py": "theta = None"})
    run("batch", "later", "--out", "out", "--assignment", "second", cwd=folder)
    write(folder, {"out/adjustments.csv": ADJUSTMENTS})
    return folder


def canvas(term, *flags):
    """Return the scores' titles, and then the scores of each row."""
    done = run("export", "out", "--to", "canvas", *flags, cwd=term)
    assert done.returncode == 0, done.stderr
    rows = table(term / "out/canvas.csv")
    return [",".join(list(cells)[5:]) for cells in [rows[0], *(row.values() for row in rows)]]


def test_a_whole_term_has_a_column_for_each_assignment(term):
    assert canvas(term) == ["first,second", "200,100", "180,0", "100,0", "0,EX", "0,0"]


def test_points_are_scaled_by_each_students_own_full_marks(term):
    scores = canvas(term, "--assignment", "first", "--points", "10")
    assert scores == ["first", "10", "9", "5", "0", "0"]


def test_levels_leave_out_a_change_to_the_total(term):
    assert canvas(term, "--level", "2") == ["level2", "100", "100", "EX", "0", "0"]
    scores = canvas(term, "--level", "3", "--level", "4", "--column", "Mixed")
    assert scores == ["Mixed", "200", "100", "50", "0", "0"]


def test_elsewhere_an_excused_student_is_left_out_with_a_warning(term):
    done = run("export", "out", "--to", "blackboard", "--assignment", "second", cwd=term)
    assert "s3 Cy Cole is excused from second" in done.stderr and "no score" not in done.stderr
    assert [row["Username"] for row in table(term / "out/blackboard.csv")] == ["s1", "s2", "s4"]


@pytest.mark.parametrize(
    "flags",
    [
        ["--to", "moodle", "--worksheet", "any.csv"],
        ["--to", "canvas", "--column", "Lab"],
        ["--to", "canvas", "--points", "10"],
        ["--feedback"],
    ],
)
def test_what_could_mean_any_assignment_is_refused(term, flags):
    done = run("export", "out", *flags, cwd=term)
    assert done.returncode == 2 and "first, second" in done.stderr


def test_feedback_is_up_to_date_and_about_one_assignment(term):
    run("export", "out", "--feedback", "--assignment", "first", cwd=term)
    with zipfile.ZipFile(term / "out/feedback.zip") as pages:
        assert [name.split("_")[0] for name in pages.namelist()] == ["Ann Ash", "Bob Birch"]
        page = pages.read(pages.namelist()[0]).decode()
    assert "<b>-20</b>" in page and "level4" not in page
