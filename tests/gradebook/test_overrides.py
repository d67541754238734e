"""What the teacher's decisions do to a grade, and that no student can undo one."""

import pytest
from msgspec.structs import replace

from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Summary
from grader.gradebook.spreadsheets import grades_table

from .records import History, at

TWO_LEVELS = ["level1", "level2"]


def exported(history):
    """The student's row of grades.csv."""
    gradebook = Gradebook(
        history.assignments, [history.grades], has_roster=True, unevaluated_drafts={}
    )
    return dict(zip(*grades_table(gradebook), strict=True))


def test_scores_and_changes_apply_after_the_penalty_line_by_line():
    history = History(late_penalty=50)
    history.download(80, late=True)
    steps = [({"change": 15}, 55), ({"score": 90}, 90), ({"change": -5}, 85), ({"change": -99}, 0)]
    for fields, total in steps:
        history.override(**fields)
        assert history.total == total


@pytest.mark.parametrize("keep", [None, "latest", "best"])
@pytest.mark.parametrize(
    "later",
    [{"score": 60}, {"score": 0}, {"score": None}, {"score": None, "problem": "it is too big"}],
    ids=["a tie", "worse", "not graded yet", "unreadable"],
)
@pytest.mark.parametrize("level", ["level1", ""], ids=["on the level", "on the total"])
def test_the_teachers_score_stands_whatever_is_sent_next(keep, later, level):
    history = History(TWO_LEVELS, keep=keep)
    history.evaluate(60)
    history.override(level, score=0, comment="copied")
    history.evaluate(**later)
    assert history.total == 0 and history.grades.comments == ["copied"]
    assert "later attempt earns" not in history.notes


@pytest.mark.parametrize("level", ["level1", ""], ids=["on the level", "on the total"])
def test_a_later_better_attempt_is_flagged_beside_the_teachers_score(level):
    history = History(TWO_LEVELS)
    history.evaluate(60)
    history.override(level, score=0)
    assert history.notes == ""
    history.evaluate(100)
    assert history.total == 0 and "a later attempt earns 100" in history.notes


def test_points_taken_off_stay_off():
    history = History()
    history.evaluate(60)
    history.override(change=-20)
    history.evaluate(100)
    assert history.total == 80


@pytest.mark.parametrize(("later", "total"), [(0, 85), (70, 85), (80, 85), (100, 100)])
def test_points_added_are_neither_lost_nor_passed_on_to_other_work(later, total):
    history = History(keep="latest")
    history.evaluate(70)
    history.override(change=15)
    history.evaluate(later)
    assert history.total == total


def test_a_worse_attempt_does_not_move_points_that_were_added_twice():
    history = History(keep="latest")
    for score in (50, 55):
        history.evaluate(score)
        history.override(change=10)
    before = history.total
    history.evaluate(0)
    assert history.total == before == 70


def test_a_score_settles_work_that_cannot_be_read_and_a_change_does_not():
    history = History()
    history.download(None, problem="it is a .docx")
    history.override(change=10)
    assert history.total is None
    history.override(score=70)
    assert history.total == 70


def test_a_line_that_may_mean_another_student_withholds_the_score():
    history = History(TWO_LEVELS)
    history.download(100)
    history.override(score=0, is_ambiguous=True)
    assert history.total is None and "line 2" in history.notes


def test_the_total_is_weighted_and_then_changed():
    history = History(TWO_LEVELS, weights={"level2": 2})
    history.download(50)
    history.download(100, level="level2")
    history.override("", change=-5)
    assert (history.total, history.grades.out_of) == (245, 300)


def test_an_excused_level_is_left_out_of_the_total_even_if_it_is_unreadable():
    history = History(TWO_LEVELS)
    history.download(None, problem="it is a .docx")
    history.download(80, level="level2")
    history.override(is_excused=True)
    row = exported(history)
    assert (row["level1"], row["total"], history.grades.out_of) == ("EX", 80, 100)
    assert "out of 100" in row["notes"]


def test_an_excused_assignment_is_no_zero_whatever_is_handed_in():
    history = History(TWO_LEVELS)
    history.assign(["level3"])
    history.override("", is_excused=True)
    history.evaluate(10)
    history.evaluate(70, level="level3")
    row = exported(history)
    assert list(row)[2:8] == [*TWO_LEVELS, "level3", "week1", "week2", "total"]
    assert list(row.values())[2:8] == ["EX", "EX", 70, "EX", 70, 70]


def test_a_student_who_is_excused_from_everything_has_nothing_to_settle():
    history = History()
    history.override("", is_excused=True)
    row = exported(history)
    assert row["total"] == "EX" and "handed in nothing" not in row["notes"]
    assert not history.grades.is_unsettled


def test_a_score_for_the_total_is_not_put_on_a_level_that_is_exported_alone():
    history = History(TWO_LEVELS)
    history.evaluate(80)
    history.override("", score=5)
    history.assignments[0] = replace(history.assignments[0], levels=["level1"], is_partial=True)
    assert history.total == 80


def test_an_override_of_one_assignments_total_leaves_the_other_alone():
    history = History(TWO_LEVELS)
    history.assign(["level3", "level4"])
    history.evaluate(100)
    history.evaluate(100, level="level3")
    history.override("", assignment=2, score=5)
    assert [grade.total for grade in history.grades.assignments] == [100, 5]


def test_an_earlier_attempt_with_added_points_is_regraded_before_there_is_a_score():
    history = History(keep="latest")
    earlier = history.evaluate(None)
    history.override(change=10)
    history.evaluate(20)
    assert history.total is None and history.grades.ungraded_attempts() == [earlier]
    history.records.summaries["level1"][earlier.files_hash] = Summary(status="failed", score=60)
    assert history.total == 70


@pytest.mark.parametrize(("later", "total"), [(0, 70), (60, 70), (80, 80)])
def test_points_added_to_a_total_stay_with_the_work_they_were_given_for(later, total):
    history = History(TWO_LEVELS, keep="latest")
    history.evaluate(40)
    history.override("", change=30)
    history.evaluate(later)
    assert history.total == total
    history.evaluate(50, level="level2")
    assert history.total == total + 50


def test_each_addition_to_a_total_keeps_its_own_work():
    history = History(TWO_LEVELS)
    history.evaluate(40)
    history.override("", change=30)
    history.evaluate(20, level="level2")
    history.override("", change=10)
    assert history.total == 100
    history.evaluate(100, level="level2")
    history.evaluate(45)
    assert history.total == 170


@pytest.mark.parametrize(("names_assignment", "total"), [(True, 18), (False, 3.6)])
def test_a_line_that_names_an_assignment_of_one_level_is_in_its_points(names_assignment, total):
    history = History(weights={"level1": 0.2})
    history.override("", score=18, names_assignment=names_assignment)
    assert history.total == total


@pytest.mark.parametrize(
    ("closes", "extension", "total"),
    [
        ("2026-03-09 23:59", None, 40),
        ("2026-03-11 23:59", None, None),
        ("2026-03-13 23:59", None, 80),
        ("2026-03-09 23:59", "2026-03-10 23:59", 80),
    ],
)
def test_work_that_is_only_flagged_as_late_does_not_escape_the_close(closes, extension, total):
    history = History(due="2026-03-09 23:59", closes=closes)
    history.download(40, serial=1)
    history.download(80, serial=2, late=True, first_seen=at("2026-03-12 12:00+08:00"))
    history.override(due=extension)
    assert history.total == total


def test_a_late_copy_does_not_take_away_work_that_came_in_time():
    history = History(due="2026-03-09 23:59", closes="2026-03-09 23:59")
    history.download(80, code="same", serial=1)
    history.download(80, code="same", serial=2, late=True)
    assert history.total == 80


def test_added_points_wait_until_it_is_known_which_attempt_they_were_for():
    history = History()
    first = history.evaluate(None)
    history.evaluate(50)
    history.override(change=10)
    history.evaluate(100)
    assert history.total is None

    history.records.summaries["level1"][first.files_hash] = Summary(status="failed", score=95)
    assert history.total == 105
