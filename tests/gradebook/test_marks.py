"""Which attempt counts, and what it earns, in a level whose questions a person marks."""

import pytest
from msgspec.structs import replace

from grader.errors import GraderError
from grader.gradebook.adjustments import read_adjustments
from grader.gradebook.records import SERVER_ORIGIN, Summary, WaitingQuestion
from grader.gradebook.warnings import advice_on_marking

from .records import History

QUESTIONS = (WaitingQuestion("Why", 2, 50), WaitingQuestion("How", 1, 25))
ON_TIME = "2026-03-01 10:00"
LATER = "2026-03-02 10:00"
LATE = "2026-03-10 10:00"
DEADLINE = {"due": "2026-03-09 23:59", "late_penalty": 10}


def write(history, text, score=25, time=ON_TIME, questions=QUESTIONS, **fields):
    """Hand in the same code as ever, with this text in its comments."""
    attempt = history.download(score, time, code=text, **fields)
    attempt.normalized_hash = "the code"
    passed = score + sum(one.worth for one in questions) > 99.9
    history.records.summaries["level1"][text] = Summary(
        status="unmarked" if passed else "failed", score=score, questions=questions, writing=text
    )
    return attempt


def mark(history, text, **marks):
    for question, score in marks.items():
        history.override(question=question, score=score, answer=text)


def counted(history):
    return history.grades.marks["level1"].attempt.files_hash


def test_there_is_no_number_until_every_question_is_marked():
    history = History()
    assert history.total == 0
    write(history, "essay")
    history.override(change=-5)
    mark(history, "essay", why=1)
    assert history.total is None and history.notes == "level1: no mark yet for How"
    assert history.grades.own_notes == [] and history.grades.marks["level1"].has_passed
    mark(history, "essay", How=0)
    assert history.total == 45


@pytest.mark.parametrize(("fields", "total"), [({"score": 80}, 80), ({"is_excused": True}, None)])
def test_a_score_for_the_level_or_an_excuse_settles_it(fields, total):
    history = History()
    write(history, "essay")
    history.override(**fields)
    assert history.total == total and not history.grades.is_unsettled
    assert not list(history.grades.marks["level1"].answers_to_mark())


def test_full_marks_give_exactly_100():
    history = History()
    thirds = (WaitingQuestion("Why", 1, 33.34), WaitingQuestion("How", 1, 33.33))
    write(history, "essay", score=33.32, questions=thirds)
    mark(history, "essay", Why=1, How=1)
    assert history.total == 100


@pytest.mark.parametrize(("automatic", "total"), [(33.33, 58.67), (6.67, 37.33), (13.33, 42.67)])
def test_a_late_grade_is_rounded_once(automatic, total):
    history = History(due=DEADLINE["due"], late_penalty=20)
    questions = (WaitingQuestion("Why", 8, 53.34), WaitingQuestion("How", 2, 13.33))
    write(history, "essay", automatic, LATE, questions)
    mark(history, "essay", Why=4, How=2)
    assert history.total == total


@pytest.mark.parametrize(
    ("keep", "why", "is_asked"), [("best", 1, 1), ("best", 2, 0), (None, 1, 0)]
)
def test_an_older_answer_with_an_unfit_mark_is_listed_only_if_it_may_count(keep, why, is_asked):
    history = History(keep=keep)
    write(history, "first")
    history.override(question="Why", score=1, out_of=5, answer="first")
    write(history, "second", time=LATER)
    mark(history, "second", Why=why, How=1)
    grade = history.grades.marks["level1"]
    assert bool(history.notes) == bool(grade.newer) == is_asked
    assert not any(map(grade.waits_behind_marked, grade.attempts))


def test_late_work_that_cannot_beat_the_marked_answer_waits_for_nothing():
    history = History(keep="best", due=DEADLINE["due"], late_penalty=20)
    write(history, "first")
    mark(history, "first", Why=1.6, How=1)
    write(history, "second", time=LATER)
    write(history, "late", time=LATE)
    grade = history.grades.marks["level1"]
    assert list(map(grade.cannot_beat_marked, grade.attempts)) == [False, False, True]
    assert list(map(grade.waits_behind_marked, grade.attempts)) == [False, True, False]


def test_an_essay_that_is_written_late_is_late_as_a_whole():
    history = History(**DEADLINE)
    write(history, "blank")
    write(history, "essay", time=LATE)
    mark(history, "essay", Why=2, How=1)
    assert history.total == 90


def test_the_same_essay_in_another_file_keeps_its_time_and_its_marks():
    history = History(**DEADLINE)
    write(history, "essay")
    mark(history, "essay", Why=2, How=1)
    write(history, "renamed", time=LATE)
    summaries = history.records.summaries["level1"]
    summaries["renamed"] = replace(summaries["renamed"], writing="essay")
    assert (history.total, history.notes) == (100, "")


@pytest.mark.parametrize("penalty", [0, 10])
@pytest.mark.parametrize("questions", [QUESTIONS, (WaitingQuestion("Why", 1, 100),)])
def test_of_the_best_attempts_the_latest_that_is_on_time_is_marked(penalty, questions):
    history = History(keep="best", due=DEADLINE["due"], late_penalty=penalty)
    score = 100 - sum(one.worth for one in questions)
    for text, time in [("second", LATER), ("first", ON_TIME), ("late", LATE)]:
        write(history, text, score, time, questions)
    assert counted(history) == "second"


@pytest.mark.parametrize(("keep", "total"), [("best", 50), ("latest", 25), (None, 25)])
def test_newer_work_counts_only_once_it_is_marked(keep, total):
    history = History(keep=keep)
    write(history, "first")
    mark(history, "first", Why=1, How=0)
    write(history, "second", time=LATER)
    assert history.total == 50 and "another answer, wsecond" in history.notes
    mark(history, "second", Why=0)
    assert history.total == 50
    mark(history, "second", How=0)
    assert (history.total, history.notes) == (total, "")


@pytest.mark.parametrize("keep", ["best", "latest"])
def test_a_later_file_that_cannot_be_read_does_not_blank_marked_work(keep):
    history = History(keep=keep)
    write(history, "essay")
    mark(history, "essay", Why=1, How=1)
    history.download(None, LATER, problem="It is damaged.")
    assert history.total == 75 and "has no score. The marked one counts" in history.notes


def test_a_regrade_grades_the_marked_work_and_leaves_the_marks_on_it():
    history = History(keep="latest")
    write(history, "first")
    mark(history, "first", Why=2, How=1)
    write(history, "second", time=LATER)
    summaries = history.records.summaries["level1"]
    before = summaries.pop("first")
    assert history.total is None
    assert [one.files_hash for one in history.grades.ungraded_attempts()] == ["first"]
    summaries["first"] = replace(before, status="failed", score=0)
    assert history.total == 75


def test_it_is_in_doubt_which_essay_to_mark_if_their_order_is_unknown():
    history = History()
    write(history, "first", time=None)
    write(history, "second", time=None, repeats_older_file=True)
    assert "their written answers differ" in history.notes


def test_the_teacher_is_told_of_a_mark_that_may_have_met_newer_work_on_the_server():
    history = History()
    write(history, "first", origin=SERVER_ORIGIN)
    write(history, "second", time=LATER, origin=SERVER_ORIGIN)
    mark(history, "second", Why=2, How=1)
    [advice] = advice_on_marking([history.grades])
    assert "The first is on line 2" in str(advice)


def test_a_mark_on_work_that_is_gone_moves_to_no_other():
    history = History()
    write(history, "second")
    mark(history, "first", Why=2, How=1)
    assert history.total is None and "no answer was found" in history.notes


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("01,level1,,2,,w0123abcd", "name of the question is missing"),
        ("01,level1,1,,Why,", "only a score and a comment"),
        ("01,level1,,2,Why,Because", "not the name of an answer"),
    ],
)
def test_a_mark_that_could_be_misread_is_refused(tmp_path, line, message):
    path = tmp_path / "adjustments.csv"
    path.write_text(f"id,level,change,score,question,answer\n{line}\n")
    with pytest.raises(GraderError, match=f"line 2: .*{message}"):
        read_adjustments(path, ["level1"])
