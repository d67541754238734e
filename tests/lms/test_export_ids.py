"""An export puts a grade only under an id that is the student's now, and has no id twice."""

import pytest

from grader.store.database import open_store
from grader.term.students import identify_unlisted

from ..server.managing import RIGHT, WRONG
from ..support import needs_sandbox, run, slow, tiny_course, write
from .downloads import blackboard, table

pytestmark = needs_sandbox
ROSTER = "id,name\n0001,Ann Ash\n0002,Bob Birch\n0003,Cat Cedar\n"
RENUMBERED = (
    "id,name,previous_id\n0001,Ann Ash,\n0022,Bob Birch,0002\n0003,Cat Cedar,\n0002,Dan Elm,new\n"
)


def grade(folder, files, roster=ROSTER):
    if not (folder / "course").exists():
        tiny_course(folder / "course")
    write(folder / "class", files)
    write(folder, {"r.csv": roster})
    flags = ["--roster", "r.csv"] if roster else []
    done = run("batch", "class", "--out", "out", "--course", "course", *flags, cwd=folder)
    assert done.returncode in (0, 1), done.stderr


def give_stray_work(folder, *ids):
    with open_store(folder / "out", create=False) as store, store.transaction():
        students = store.students.everyone()
        (stray,) = [one for one in students if one.enrolment == "unlisted"]
        identify_unlisted(store, stray, [one for one in students if one.person.id in ids])


def export(folder, lms, *columns):
    """These columns of each student's row, and the warnings."""
    flags = ["--worksheet", "sheet.csv"] if lms == "moodle" else []
    done = run("export", "out", "--to", lms, *flags, cwd=folder)
    assert done.returncode == 0, done.stderr
    rows = table(folder / f"out/{lms}.csv")[lms == "canvas" :]
    return [" ".join(row[name] for name in columns) for row in rows], " ".join(done.stderr.split())


def to_blackboard(folder):
    return export(folder, "blackboard", "Username", "level1")


def to_moodle(folder, *people):
    """`people` are a participant's number, a name and an id number, with commas between."""
    rows = [f"Participant {person},Submitted,,100.00\n" for person in people]
    header = "Identifier,Full name,ID number,Status,Grade,Maximum Grade\n"
    write(folder, {"sheet.csv": header + "".join(rows)})
    return export(folder, "moodle", "Grade")


@slow
def test_an_id_that_a_student_typed_is_no_username(tmp_path):
    files = {"0010-Ann Ash": WRONG, "0002-Bob Birch": RIGHT, "Cat Cedar": RIGHT}
    grade(tmp_path, {f"{name}/level1.py": code for name, code in files.items()})
    assert to_blackboard(tmp_path)[0] == ["0001 0", "0002 100", "0003 100"]
    grade(tmp_path, {}, RENUMBERED)
    assert to_blackboard(tmp_path)[0] == ["0001 0", "0002 0", "0003 100", "0022 100"]


@slow
def test_blackboards_own_username_is_used_unless_it_is_anothers_id(tmp_path):
    files = {blackboard(user, "08", "level1.py"): RIGHT for user in ("aash", "0002")}
    grade(tmp_path, files)
    give_stray_work(tmp_path, "0001")
    assert to_blackboard(tmp_path)[0] == ["aash 100", "0002 100", "0003 0"]

    grade(tmp_path, {}, RENUMBERED)
    rows, warnings = to_blackboard(tmp_path)
    assert rows == ["aash 100", "0003 0"]
    assert "0022 Bob Birch is left out" in warnings and "0002 Dan Elm is left out" in warnings

    grade(tmp_path, {}, "id,name,username\n0022,Bob Birch,0022\n0002,Dan Elm,0002\n")
    assert to_blackboard(tmp_path)[0] == ["0002 0", "0022 100"]


@slow
@pytest.mark.parametrize("roster", [ROSTER, ""], ids=["roster", "no roster"])
def test_an_id_that_two_people_typed_is_not_there_twice(tmp_path, roster):
    files = {"0001-Ann Ash": RIGHT, "0002-Bob Birch": RIGHT, "0002-Zed": WRONG, "0003-Cat": RIGHT}
    grade(tmp_path, {f"{name}/level1.py": code for name, code in files.items()}, roster)
    expected = ["0001 100", "0002 100", "0003 100"] if roster else ["0001 100", "0003 100"]
    for lms, column in [("blackboard", "Username"), ("canvas", "SIS User ID")]:
        rows, warnings = export(tmp_path, lms, column, "level1")
        assert rows == expected and "0002 Zed is " in warnings


@slow
def test_one_account_whose_work_is_two_students_is_the_id_of_neither(tmp_path):
    grade(tmp_path, {"team_4821_9001_level1.py": RIGHT, "cedarcat_4823_9002_level1.py": WRONG})
    give_stray_work(tmp_path, "0001", "0002")
    rows, _warnings = export(tmp_path, "canvas", "ID", "SIS User ID", "level1")
    assert rows == [" 0001 100", " 0002 100", "4823 0003 0"]


@slow
def test_moodle_finds_no_row_by_a_mistyped_id_or_by_a_participants_number(tmp_path):
    files = {"0010-Ann Ash": RIGHT, "0002-Bob Birch": RIGHT, "0003-Cat Cedar": RIGHT}
    grade(tmp_path, {f"{name}/level1.py": code for name, code in files.items()})
    grades, warnings = to_moodle(tmp_path, "701,Zed Zhao,0010", "2,Yan Yu,0044", "703,C C,0003")
    assert grades == ["", "", "100.00"]
    assert "0001 Ann Ash is not on the worksheet" in warnings


@slow
@pytest.mark.parametrize(
    ("owners", "expected"),
    [(["0001"], ["100.00", "0.00", ""]), (["0001", "0002"], ["100.00", "100.00", ""])],
)
def test_moodle_gives_no_grade_to_one_who_handed_in_anothers_work(tmp_path, owners, expected):
    names = ["Ann Ash_701", "Zed Zhao_709"]
    grade(tmp_path, {f"{name}_assignsubmission_file/level1.py": RIGHT for name in names})
    give_stray_work(tmp_path, *owners)
    assert to_moodle(tmp_path, "701,Ann Ash,", "702,Bob Birch,", "709,Zed Zhao,")[0] == expected
