"""A regrade begins with the attempts that can change a grade, and shows only final scores."""

from random import Random

import pytest

from grader.gradebook.student_grades import grade_student
from grader.term.pending import GradingRounds

from ..gradebook.records import History

LATE = "2026-03-11 04:00+00:00"
DEADLINE = {"due": "2026-03-09 23:59", "late_penalty": 10}


def evaluated(*scores, **policy):
    history = History(**policy)
    for score in scores:
        history.evaluate(score)
    return history


def regrade(history):
    """Returns the attempts' numbers in each round, those left, and the total after each result."""
    true_summaries = history.records.summaries["level1"]
    known = history.records.summaries["level1"] = {}

    def grades_of(_student, assignments):
        return grade_student(history.records, assignments)

    rounds = GradingRounds(grades_of, [history.records.student], history.assignments)
    numbers = []
    totals = []
    while rounds.has_next:
        attempts = [pending.attempt for pending in rounds.next_round()]
        for attempt in attempts:
            known[attempt.files_hash] = true_summaries[attempt.files_hash]
            totals.append(history.total)
        if attempts:
            numbers.append([attempt.number for attempt in attempts])
    return numbers, [pending.attempt.number for pending in rounds.left], totals


def test_a_last_attempt_with_full_marks_is_the_only_one_that_a_grade_waits_for():
    assert regrade(evaluated(0, 100, 50, 100)) == ([[4]], [1, 2, 3], [100])


def test_older_attempts_follow_in_growing_rounds_until_one_has_full_marks():
    assert regrade(evaluated(0, 0, 100, 50, 50)) == ([[5], [4, 3]], [1, 2], [None, None, 100])


def test_without_full_marks_there_is_no_score_until_every_attempt_is_graded():
    numbers, left, totals = regrade(evaluated(80, 0, 0, 0, 50))
    assert (numbers, left, totals) == ([[5], [4, 3], [2, 1]], [], [None] * 4 + [80])


def test_a_late_right_answer_does_not_end_the_search():
    history = evaluated(0, 95, **DEADLINE)
    history.evaluate(100, LATE)
    assert regrade(history) == ([[3], [2, 1]], [], [None, None, 95])


def test_an_old_attempt_with_added_points_can_beat_full_marks():
    history = evaluated(95, 50)
    history.override(change=10)
    history.evaluate(100)
    assert regrade(history) == ([[1, 2, 3]], [], [None, None, 105])


@pytest.mark.parametrize("keep", ["best", "latest"])
def test_every_score_that_is_shown_during_a_regrade_is_the_final_one(keep):
    for seed in range(300):
        rng = Random(seed)
        history = History(keep=keep, in_order=rng.random() < 0.5, **DEADLINE)
        count = rng.randint(1, 8)
        on_time = rng.randint(0, count)
        for number in range(count):
            score = rng.choice([0, 50, 95, 100])
            if number < on_time:
                history.evaluate(score)
            else:
                history.evaluate(score, LATE)
            if rng.random() < 0.1:
                history.override(change=rng.choice([-10, 10]))

        final = history.total
        totals = regrade(history)[2]
        assert totals[-1] == final and set(totals) <= {None, final}, seed
