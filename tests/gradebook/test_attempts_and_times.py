"""Which attempt counts, how late it is, and each student's own times and limit."""

import pytest

from grader.errors import GraderError
from grader.gradebook.attempt_policy import terms_for
from grader.gradebook.dates import read_deadline, read_opening, read_zone
from grader.gradebook.records import Override, Policy

from .records import History, at

NEW_YORK = "America/New_York"
DUE = "2026-03-09 23:59:59"


def test_nothing_handed_in_scores_zero():
    assert History().total == 0


@pytest.mark.parametrize(
    ("keep", "of_downloads", "on_server"), [(None, 40, 90), ("latest", 40, 40), ("best", 90, 90)]
)
def test_by_default_the_latest_download_counts_and_the_best_evaluation(
    keep, of_downloads, on_server
):
    downloaded = History(keep=keep)
    served = History(keep=keep)
    for score in (20, 90, 40):
        downloaded.download(score)
        served.evaluate(score)
    assert (downloaded.total, served.total) == (of_downloads, on_server)


@pytest.mark.parametrize(("evaluated", "total"), [(30, 50), (70, 70)])
def test_the_better_of_an_evaluation_and_the_latest_download_counts(evaluated, total):
    history = History()
    history.download(100)
    history.download(50)
    history.evaluate(evaluated)
    assert history.total == total


@pytest.mark.parametrize(
    ("later", "earlier"),
    [({"time": "2026-03-09 10:00"}, {"time": "2026-03-08 10:00"}), ({"serial": 9}, {"serial": 8})],
)
def test_the_lms_orders_attempts_whichever_was_graded_first(later, earlier):
    history = History()
    history.download(40, **later)
    history.download(90, **earlier)
    assert history.total == 40


@pytest.mark.parametrize(
    ("zone", "utc", "total"), [("Asia/Shanghai", "05:00", 40), (NEW_YORK, "12:30", 90)]
)
def test_a_download_and_an_evaluation_are_ordered_on_the_assignments_clock(zone, utc, total):
    history = History(keep="latest", zone=zone)
    history.download(90, "2026-03-02 12:00")
    history.evaluate(40, f"2026-03-02 {utc}+00:00")
    assert history.total == total


def test_an_untouched_stub_replaces_no_answer():
    history = History()
    history.download(80)
    history.download(0, is_untouched_stub=True)
    assert history.total == 80


@pytest.mark.parametrize("problem", ["", "it is a .rar"], ids=["not graded yet", "unreadable"])
def test_work_with_no_result_is_unsettled_and_never_zero(problem):
    history = History()
    history.download(None, problem=problem)
    assert history.total is None and history.grades.is_unsettled
    assert (problem or "not been graded") in history.notes


def test_only_attempts_that_may_count_are_graded():
    history = History()
    history.download(None)
    last = history.download(None)
    assert history.grades.ungraded_attempts() == [last]


def test_the_best_attempt_is_the_best_after_its_penalty():
    history = History(keep="best", due=DUE, late_penalty=50)
    history.download(60, "2026-03-09 12:00")
    history.download(100, "2026-03-10 12:00")
    assert history.total == 60 and not history.grades.late


def test_the_same_file_again_keeps_its_first_time():
    history = History(due=DUE, late_penalty=50)
    history.download(100, "2026-03-08 12:00", code="same")
    history.download(100, "2026-03-11 12:00", code="same")
    assert history.total == 100


@pytest.mark.parametrize(
    ("time", "total"),
    [
        ("2026-03-09 23:59:59.900", 100),
        ("2026-03-09 15:59:59+00:00", 100),
        ("2026-03-09 16:00:00+00:00", 85),
        ("2026-03-10 23:59:59", 85),
        ("2026-03-11 00:00:00", 75),
        ("2026-04-30 00:00:00", 0),
    ],
)
def test_one_penalty_is_charged_once_and_the_other_for_each_day_started(time, total):
    history = History(due=DUE, late_penalty=5, daily_penalty=10)
    history.download(100, time)
    assert history.total == total


@pytest.mark.parametrize(
    ("due", "sent", "days"),
    [
        # The clocks go back on 1 November, so 24 and a half hours have passed.
        ("2026-10-31 20:00:59", "2026-11-01 19:30", 1),
        ("2026-10-31 20:00:59", "2026-11-01 19:30-05:00", 1),
        ("2026-10-31 20:00:59", "2026-11-01 20:01-05:00", 2),
        # They go forward on 8 March, so 23 and a half have.
        ("2026-03-07 20:00:59", "2026-03-08 20:30-04:00", 2),
        # 01:30 comes twice, and the student gets the benefit.
        ("2026-11-01 01:30:59", "2026-11-01 01:15-05:00", 0),
        ("2026-11-01 01:30:59", "2026-11-01 01:45-05:00", 1),
    ],
)
def test_days_are_counted_on_new_yorks_clock(due, sent, days):
    history = History(zone=NEW_YORK, due=due, daily_penalty=10)
    history.download(100, sent)
    assert history.total == 100 - 10 * days


@pytest.mark.parametrize(
    ("sent", "total"),
    [("2026-11-03 23:30", 100), ("2026-11-04 04:30+00:00", 100), ("2026-11-04 05:00+00:00", 90)],
)
def test_an_extension_past_a_change_of_the_clocks_ends_when_it_says(sent, total):
    history = History(zone=NEW_YORK, due="2026-10-30 23:59:59", daily_penalty=10)
    history.override(due="2026-11-03 23:59:59")
    history.download(100, sent)
    assert history.total == total


def test_an_extension_is_for_its_level_or_for_every_level_of_its_assignment():
    history = History(["level1", "level2"], due=DUE, late_penalty=50)
    history.assign(["level3"], due=DUE, late_penalty=50)
    for level in ("level1", "level2", "level3"):
        history.download(100, "2026-03-11 12:00", level)
    history.override("level1", due="2026-03-12")
    assert [grade.score for grade in history.grades.marks.values()] == [100, 50, 50]
    history.override("", due="2026-03-12")
    assert [grade.score for grade in history.grades.marks.values()] == [100, 100, 50]


def test_a_late_flag_with_no_time_settles_only_a_single_penalty():
    once = History(late_penalty=10)
    daily = History(daily_penalty=10)
    for history in (once, daily):
        history.download(100, late=True)
    assert (once.total, daily.total) == (90, None)
    daily.override(due="2026-03-12")
    assert daily.total == 100 and "within the extension" in daily.notes


def test_work_after_the_close_does_not_count_until_it_is_extended():
    history = History(due=DUE, closes="2026-03-11 23:59:59", late_penalty=10)
    history.download(50, "2026-03-11 23:59:59")
    history.download(100, "2026-03-12 00:00")
    assert history.total == 45 and "after the close" in history.notes
    history.override(due="2026-03-13")
    assert history.total == 100


def test_a_file_that_came_after_the_close_is_not_let_in_by_a_copy_with_no_time():
    history = History(closes=DUE)
    history.download(100, code="same")
    history.download(100, "2026-03-12 00:00", code="same")
    assert history.total == 0


def test_extra_minutes_make_an_attempt_on_time():
    history = History(due="2026-03-09 10:00:59", closes="2026-03-09 10:00:59", late_penalty=50)
    history.evaluate(100, "2026-03-09 10:25+08:00")
    assert history.total == 0
    history.override(extra_minutes=30)
    assert history.total == 100


def terms(*overrides, **policy):
    times = {"due": at("2026-03-09 10:00"), "closes": at("2026-03-11 10:00")}
    policy = Policy(zone="UTC", **times | policy)
    return terms_for(policy, [Override(assignment=1, **fields) for fields in overrides])


@pytest.mark.parametrize(
    ("overrides", "due", "closes"),
    [
        ([], "09 10:00", "11 10:00"),
        ([{"due": at("2026-03-01 10:00")}], "09 10:00", "11 10:00"),
        ([{"due": at("2026-03-10 10:00")}], "10 10:00", "11 10:00"),
        ([{"due": at("2026-03-20 10:00")}], "20 10:00", "20 10:00"),
        (
            [{"due": at("2026-03-20 10:00")}, {"due": at("2026-03-10 10:00")}],
            "10 10:00",
            "11 10:00",
        ),
        ([{"extra_minutes": 20}, {"extra_minutes": 10}], "09 10:30", "11 10:30"),
        ([{"extra_minutes": 30}, {"due": at("2026-03-20 10:00")}], "20 10:30", "20 10:30"),
    ],
)
def test_a_students_own_deadline_and_close(overrides, due, closes):
    own = terms(*overrides)
    assert (own.due, own.closes) == (at(f"2026-03-{due}+00:00"), at(f"2026-03-{closes}+00:00"))


def test_extra_minutes_set_no_deadline_where_there_is_none():
    own = terms({"extra_minutes": 30}, due=None)
    assert (own.due, own.closes) == (None, at("2026-03-11 10:30+00:00"))


def test_extra_attempts_add_up_and_set_no_limit_where_there_is_none():
    extra = [{"extra_attempts": 2}, {"extra_attempts": 1}]
    assert terms(*extra, max_attempts=3).max_attempts == 6
    assert terms(*extra).max_attempts is None


def test_a_typed_day_opens_at_its_start_and_is_due_at_its_end():
    assert read_opening("2026/3/9") == at("2026-03-09 00:00:00")
    assert read_deadline("2026/3/9") == at("2026-03-09 23:59:59")
    assert read_opening("2026-03-09 08:00") == at("2026-03-09 08:00:00")
    assert read_deadline("2026-03-09 08:00 +08:00") == at("2026-03-09 08:00:59+08:00")


def test_zones_have_names_and_every_time_is_shown_with_one():
    policy = Policy(zone=read_zone("america/new york"))
    assert policy.show(at("2026-11-04 04:30+00:00")) == "2026-11-03 23:30 America/New_York"
    with pytest.raises(GraderError, match="Asia/Shanghai"):
        read_zone("Beijing")


def test_an_attempt_that_does_not_count_is_graded_if_it_may_open_the_next_level():
    history = History(keep="latest", in_order=True)
    earlier = history.download(None)
    history.download(20)
    assert history.total == 20 and history.grades.ungraded_attempts() == [earlier]
