"""What the teacher's pages do when a change has an effect that its author may not expect."""

import pytest

from ..support import needs_sandbox, slow
from .managing import RIGHT, Teacher
from .staff import text_of
from .test_manage import add_level, policy

pytestmark = [needs_sandbox, slow]
ANN = "/teacher/students/1/overrides"


@pytest.fixture
def two_levels(serve, tmp_path):
    add_level(tmp_path)
    return Teacher(serve("--due", "2020-01-02", "--late-penalty", "50"))


def test_an_undo_that_shows_withheld_results_is_previewed_with_a_warning(serve, tmp_path):
    teacher = Teacher(serve())
    change = teacher.accept(teacher.edit(1, minutes="30", feedback="none"))
    page = teacher.settled(teacher.post(f"/teacher/changes/{change}/undo"))
    assert page.status == 200 and "may still be working" in text_of(page)
    assert policy(tmp_path).feedback == "none"

    other_tab = teacher.settled(teacher.post(f"/teacher/changes/{change}/undo"))
    opposite = teacher.confirm(page)
    assert policy(tmp_path).feedback == "all"
    assert "undone already" in text_of(teacher.settled(teacher.answer(other_tab)))
    assert teacher.undo(change) == opposite


def test_an_undo_lists_the_grades_that_it_would_move(serve):
    teacher = Teacher(serve())
    upload = teacher.accept(teacher.put({"01/level1.py": RIGHT}))
    page = teacher.settled(teacher.post(f"/teacher/changes/{upload}/undo"))
    assert page.status == 200 and "level1 100 → 0" in text_of(page)
    assert teacher.totals()["01"] == "100"


def test_a_student_is_told_each_levels_own_deadline(two_levels):
    served = two_levels.served
    assert text_of(served.ask("/assignments", served.codes["01"])).count("The deadline is") == 1
    two_levels.change(ANN, about="level1", due="2099-02-01")
    page = text_of(served.ask("/assignments", served.codes["01"]))
    assert "The deadline is 2099-02-01" in page and "The deadline is 2020-01-02" in page


def test_new_full_marks_are_not_put_under_a_set_total_in_silence(two_levels):
    two_levels.change(ANN, about="assignment 1", score="150")
    page = two_levels.settled(two_levels.edit(1, levels=["level1"]))
    assert page.status == 200 and "go from 200 to 100" in text_of(page) and "01 Ann" in page.text
    two_levels.confirm(page)
    assert "set total of 150, but full marks are 100" in two_levels.get("/teacher/grades.csv").text


def test_the_last_day_of_the_calendar_can_be_a_deadline(serve):
    teacher = Teacher(serve("--due", "2020-01-02", "--late-penalty", "50"))
    teacher.change(ANN, about="level1", due="9999-12-31")
    teacher.change(ANN, about="level1", minutes="1000")
    teacher.accept(teacher.edit(1, closes="9999-12-31", zone="America/Los_Angeles"))
    served = teacher.served
    served.evaluate(served.codes["01"], 1, RIGHT)
    served.evaluate(served.codes["02"], 1, RIGHT)
    assert [teacher.totals()[one] for one in ("01", "02")] == ["100", "50"]
    assert served.ask("/assignments", served.codes["01"]).status == 200


def test_an_export_says_when_the_grades_have_changed_since_it_was_made(serve):
    teacher = Teacher(serve())
    address = teacher.upload("/teacher/files/export", lms="canvas").headers["Location"]
    assert "Export again" not in teacher.get(address).text
    teacher.change(ANN, about="level1", score="77")
    assert "Export again" in teacher.get(address).text
