"""An exam's clock, against a model that counts minutes down."""

from datetime import datetime, timedelta, timezone
from random import Random

import pytest
from msgspec.structs import replace

from grader.gradebook.attempt_policy import terms_for
from grader.gradebook.exam_clock import exam_clock
from grader.gradebook.records import Assignment, Override, Policy

NINE = datetime(2027, 1, 4, 9, tzinfo=timezone.utc)


@pytest.mark.parametrize("seed", range(40))
def test_the_time_left_follows_any_history_of_extra_minutes_and_finishing(seed):
    random = Random(seed)
    closes_after = random.randint(5, 40)
    closes = NINE + timedelta(minutes=closes_after)
    exam = Assignment(1, "final", Policy(minutes=20, due=closes, closes=closes), ["a", "b"])
    overrides = []
    session = exam_clock(exam, overrides, None).started(NINE)
    minutes_left = min(20, closes_after)

    for minute in range(120):
        now = NINE + timedelta(minutes=minute)
        if random.random() < 0.05:
            extra = random.randint(1, 15)
            levels = random.choice([[""], ["a", "b"]])
            overrides += [Override(1, level, extra_minutes=extra) for level in levels]
            minutes_left += extra
        elif minutes_left and random.random() < 0.03:
            session = replace(session, finished_at=now)
            minutes_left = 0

        session = exam_clock(exam, overrides, session).updated(now)
        clock = exam_clock(exam, overrides, session)
        assert clock.seconds_left(now) == 60 * minutes_left
        assert clock.phase(now) == ("sitting" if minutes_left else "ended")
        terms = terms_for(exam.policy, [one for one in overrides if one.level != "b"], session)
        assert clock.ends_at <= min(terms.due, terms.closes)
        if clock.is_hand_in_due(now):
            session = replace(session, is_handed_in=True)
        minutes_left = max(0, minutes_left - 1)


def test_a_line_that_is_taken_out_and_put_back_does_not_reopen_an_exam():
    exam = Assignment(1, "final", Policy(minutes=20), ["a"])
    extra = [Override(1, extra_minutes=10)]
    session = replace(exam_clock(exam, extra, None).started(NINE), is_handed_in=True)
    next_day = NINE + timedelta(days=1)
    for overrides in ([], extra):
        session = exam_clock(exam, overrides, session).updated(next_day)
    assert exam_clock(exam, extra, session).phase(next_day) == "ended"
