"""Grades go back to the LMS, and no number does that its student may not see."""

import shutil
import sqlite3
import time
import zipfile
from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest

from grader.lti.records import Score
from grader.store.in_memory import store_in_memory

from ..server.markers import MarkingPage
from ..server.staff import text_of
from ..support import GRADER, needs_sandbox, run, slow, wait_until
from .connected import LMS_PAGE
from .linked_class import (
    ESSAY,
    HALF_RIGHT,
    RIGHT,
    STUDENTS,
    WRONG,
    LinkedClass,
    choose,
    hurried_grader,
    make_class,
)
from .lms import Lms, needs_edx

pytestmark = [needs_sandbox, needs_edx]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return make_class(tmp_path_factory.mktemp("class"))


@pytest.fixture(scope="module")
def own_lms():
    with Lms() as lms:
        yield lms


@pytest.fixture
def linked(template, tmp_path, own_lms):
    with LinkedClass(template, tmp_path, own_lms) as linked:
        yield linked


def slowly(source):
    """Return an answer that is graded for long enough that the server sees it ungraded."""
    return "import time\n" + source.replace(": return", ": time.sleep(0.15); return")


def score_requests(linked, link):
    return linked.lms.requests.count(f"POST /lineitems/{link}/lineitem/scores")


def test_a_grade_arrives_scaled_for_a_student_who_launched_and_one_with_a_code(
    template, tmp_path, own_lms
):
    with LinkedClass(template, tmp_path, own_lms, GRADER) as linked:
        out_of_30 = linked.add_link("week1", points=30)
        linked.open("ann", out_of_30)
        linked.hand_in("ann", RIGHT)
        linked.hand_in("bob", HALF_RIGHT)
        linked.hand_in("cat", WRONG)

        linked.wait_for({"ann": 15, "bob": 7.5, "cat": 0}, out_of_30)
        linked.wait_for({"ann": 100, "bob": 50, "cat": 0})


def test_a_column_that_nobody_has_opened_gets_the_grades_so_far(linked):
    linked.override("ann", f"assignment {ESSAY}", score=80)
    essay = choose(linked.lms, linked.teacher, ESSAY)
    linked.read_lms()
    linked.wait_for({"ann": 80}, essay)
    assert linked.numbers() == {}


def test_a_lower_score_arrives_and_so_does_the_last_of_two_in_a_second(linked):
    # The LMS refuses a cell's second score in one second. Go on until it has had to.
    def refused():
        return score_requests(linked, linked.week1) - len(linked.received("ann"))

    linked.hand_in("ann", RIGHT)
    linked.wait_for({"ann": 100})
    for score in range(90, 80, -1):
        linked.override("ann", "level1", score=score)
        linked.wait_for({"ann": score})
        if refused():
            break
    linked.settle()
    assert linked.received("ann") == [100, *range(90, score - 1, -1)]
    assert linked.warning() == ""


def test_nothing_is_erased_while_new_work_or_a_regrade_is_graded(linked):
    linked.hand_in("ann", slowly(HALF_RIGHT))
    linked.wait_for({"ann": 50})
    linked.hand_in("ann", slowly(RIGHT))
    linked.hand_in("bob", slowly(WRONG))
    linked.wait_for({"ann": 100, "bob": 0})

    solution = linked.folder / "course/reference/level1/solution.py"
    solution.write_text(solution.read_text().replace("2 * n", "3 * n"))
    linked.command("assign", "week1")
    linked.wait_for({"ann": 0, "bob": 100})
    assert linked.received("ann") == [50, 100, 0]
    assert linked.received("bob") == [0, 100]


def test_a_mark_arrives_only_as_it_was_released(linked):
    level = "/teacher/marking/level3"
    essay = linked.add_link("essay")
    linked.hand_in("ann", "def double(n):\n    # Because\n    return 2 * n\n", level=3)
    linked.settle()
    assert "level3: no mark yet for Why" in linked.why("ann", "no-number")

    page = MarkingPage.open(linked.teacher, level)
    page.save(points="6")
    linked.settle()
    assert linked.received("ann", essay) == []
    assert "The marks are not released." in linked.why("ann", "no-number")

    linked.teacher.change(f"{level}/release")
    linked.wait_for({"ann": 62.5}, essay)
    MarkingPage.open(linked.teacher, page.address).save(points="12")
    linked.settle()
    assert linked.received("ann", essay) == [62.5]

    linked.teacher.change(f"{level}/release")
    linked.wait_for({"ann": 100}, essay)


def test_withheld_results_arrive_when_published_and_are_erased_when_withheld_again(linked):
    linked.withhold()
    linked.hand_in("ann", RIGHT)
    linked.override("bob", score=120)
    wait_until(lambda: "100" in linked.teacher.get("/teacher/grades.csv").text)
    linked.settle()
    assert score_requests(linked, linked.week1) == 0
    assert "The results are not published." in linked.why("ann", "no-number")

    linked.publish()
    linked.wait_for({"ann": 100, "bob": 120})
    linked.withhold()
    linked.wait_for({})
    assert linked.received("ann") == [100, None]
    assert linked.received("cat") == []


def test_a_grade_that_is_withheld_while_it_waits_is_never_sent(linked):
    linked.lms.stop()
    linked.override("ann", score=120)
    wait_until(lambda: "cannot be reached" in linked.why("ann", "not-arrived"))
    linked.withhold()
    wait_until(lambda: "not published" in str(linked.reasons("no-number")))
    linked.lms.start()
    linked.settle()
    assert set(linked.received("ann")) <= {None}


def test_a_grade_that_is_withheld_while_a_token_is_fetched_is_never_sent(linked):
    seconds = 3
    linked.lms.configure(delay={"token": seconds})
    tokens = linked.lms.requests.count("POST /token")
    earliest_token = time.monotonic() + seconds
    linked.override("ann", score=120)
    wait_until(lambda: linked.lms.requests.count("POST /token") > tokens)
    linked.withhold()
    if time.monotonic() > earliest_token:
        pytest.skip("this machine was too busy to withhold the grade in time")
    linked.lms.configure(delay={})
    linked.settle()
    assert set(linked.received("ann")) <= {None}


def test_an_assignment_that_has_not_opened_sends_no_number(linked):
    """Its students see only its name, and an export leaves it out."""
    linked.edit_week1(opens="2099-01-01 09:00")
    linked.override("ann", score=123)
    assert "123" not in text_of(linked.ask("/feedback", linked.codes["ann"]))
    linked.settle()
    assert linked.received("ann") == []


def test_an_excused_student_has_no_number_and_an_excused_level_costs_nothing(linked):
    linked.hand_in("ann", RIGHT)
    linked.hand_in("bob", HALF_RIGHT)
    linked.wait_for({"ann": 100, "bob": 50})

    excusal = linked.override("ann", excused="on")
    linked.override("bob", "level2", excused="on")
    linked.wait_for({"bob": 100})  # 50 of 100, in a column of 200
    wait_until(lambda: "The student is excused." in linked.why("ann", "no-number"))
    linked.teacher.undo(excusal)
    linked.wait_for({"ann": 100, "bob": 100})


def test_missing_work_is_0_when_the_deadline_passes_and_an_extension_erases_that(linked):
    linked.settle()
    assert score_requests(linked, linked.week1) == 0
    assert "Nothing is handed in yet." in linked.why("ann", "no-number")

    deadline = datetime.now(timezone.utc).replace(microsecond=0) + timedelta(seconds=3)
    linked.edit_week1(due=f"{deadline:%Y-%m-%d %H:%M:%S}")
    zeros = dict.fromkeys(STUDENTS, 0)
    linked.wait_for(zeros)
    scores = [score for score in linked.lms.scores if score["link"] == linked.week1]
    assert min(datetime.fromisoformat(score["timestamp"]) for score in scores) >= deadline

    linked.override("ann", due="2099-01-01 09:00")
    del zeros["ann"]
    linked.wait_for(zeros)


def test_the_teacher_sees_an_outage_and_its_grades_outlive_the_server(linked):
    linked.lms.stop()
    linked.hand_in("ann", RIGHT)
    wait_until(lambda: "cannot be reached" in linked.why("ann", "not-arrived"))
    wait_until(lambda: "Grades that have not reached the LMS: 1." in linked.warning())

    linked.kill()
    linked.start()
    linked.lms.start()
    linked.wait_for({"ann": 100})
    linked.settle()
    wait_until(lambda: linked.warning() == "")
    assert "Arrived: 1." in linked.teacher.get(LMS_PAGE).text


def test_a_restart_sends_only_what_a_command_has_changed_and_a_button_sends_all(linked):
    linked.hand_in("ann", RIGHT)
    linked.override("bob", score=120)
    linked.wait_for({"ann": 100, "bob": 120})
    linked.settle()

    linked.kill()
    linked.command("assign", "week1", "--weight=level1=3")
    linked.start()
    linked.wait_for({"ann": 150, "bob": 60})
    linked.settle()
    sent = score_requests(linked, linked.week1)

    linked.kill()
    linked.start()
    linked.settle()
    assert score_requests(linked, linked.week1) == sent

    linked.send_again()
    linked.settle()
    assert linked.received("ann") == [100, 300, 300]
    assert linked.received("bob") == [120, 120, 120]
    assert linked.received("cat") == [None]


def test_lost_replies_and_revoked_tokens_lose_no_grade(linked):
    linked.lms.configure(lose_replies=1)
    linked.override("ann", score=120)
    wait_until(lambda: linked.received("ann") == [120, 120])

    # The server does not know that this number has arrived, and must still erase it.
    linked.lms.configure(lose_replies=1)
    linked.override("bob", score=130)
    linked.wait_for({"ann": 120, "bob": 130})
    linked.override("bob", excused="on")
    linked.wait_for({"ann": 120})

    linked.lms.revoke_tokens()
    linked.override("cat", score=140)
    linked.wait_for({"ann": 120, "cat": 140})


def test_refused_students_hold_up_no_other_and_the_teacher_sees_why(linked):
    # They fill a whole batch. With no list of members, the server cannot learn that they left.
    refused = STUDENTS[:4]
    linked.lms.configure(fail={"members": 503})
    for student in refused:
        linked.lms.remove_user(student)
        linked.override(student, score=120)
    linked.override("zed", score=130)
    linked.wait_for({"zed": 130})
    wait_until(lambda: "Grades that have not reached the LMS: 4." in linked.warning())
    why = linked.why("ann", "not-arrived")
    assert "Only a learner can have a score." in why and "may not count this person" in why
    assert linked.why("zed", "not-arrived") == ""

    for student in refused:
        linked.enrol(student)
    linked.wait_for(dict.fromkeys(refused, 120) | {"zed": 130})


def test_a_hanging_lms_holds_up_no_verdict(template, tmp_path, own_lms):
    longer_than_any_test = 1000
    program = hurried_grader(lms_timeout=longer_than_any_test)
    with LinkedClass(template, tmp_path, own_lms, program) as linked:
        linked.lms.configure(delay={"scores": longer_than_any_test})
        linked.hand_in("ann", RIGHT)
        wait_until(lambda: score_requests(linked, linked.week1))

        assert linked.evaluate(linked.codes["bob"], 1, RIGHT).json["score"] == 100
        linked.override("cat", score=120)
        assert linked.why("ann", "not-arrived")
        assert linked.numbers() == {}


def test_a_deleted_column_holds_up_no_other_and_is_forgotten(linked):
    second = linked.add_link("week1")
    linked.lms.configure(fail={"lineitems": 503})
    linked.lms.delete_link(linked.week1)
    linked.override("ann", score=120)
    linked.wait_for({"ann": 60}, second)
    wait_until(lambda: "The column may have been deleted." in linked.why("ann", "not-arrived"))

    linked.lms.configure(fail={})
    linked.read_lms()
    linked.settle()
    assert linked.column_count() == 2


def test_a_corrected_match_moves_the_grades(linked):
    linked.override("ann", score=120)
    linked.override("bob", score=130)
    linked.wait_for({"ann": 120, "bob": 130})

    linked.teacher.change(f"{LMS_PAGE}/people", subject="cat", student="ann")
    linked.wait_for({"cat": 120, "bob": 130})
    linked.teacher.change(f"{LMS_PAGE}/people", **{"user-ann": "bob", "user-bob": "cat"})
    linked.wait_for({"cat": 120, "ann": 130})


def test_a_student_with_a_new_lms_account_leaves_no_warning_behind(linked):
    linked.override("ann", score=120)
    linked.wait_for({"ann": 120})
    linked.lms.remove_user("ann")
    linked.lms.set_user("ann-again", name="Ann", number="ann")
    linked.read_lms()
    wait_until(lambda: "user-ann-again" in linked.teacher.get(LMS_PAGE).text)

    linked.teacher.accept(linked.teacher.post("/teacher/roster/1/back"))
    linked.teacher.change(f"{LMS_PAGE}/people", subject="ann-again", student="ann")
    wait_until(lambda: linked.numbers().get("ann-again") == 120)
    # The LMS will never take an erasure for the account that has left.
    wait_until(lambda: not linked.reasons("not-arrived"), 30)


def test_a_number_is_erased_after_the_course_is_connected_again(linked):
    linked.override("ann", score=120)
    linked.wait_for({"ann": 120})
    linked.teacher.change(f"{LMS_PAGE}/disconnect")
    linked.withhold()

    choose(linked.lms, linked.teacher, ESSAY)
    linked.read_lms()
    linked.settle()
    assert linked.numbers() == {}


def test_sending_again_after_a_restore_leaves_the_lms_with_the_restored_grades(linked):
    linked.override("ann", score=120)
    linked.wait_for({"ann": 120})
    assert run("backup", "out", "backup.zip", cwd=linked.folder).returncode == 0
    linked.override("ann", score=130)
    linked.override("bob", score=140)
    linked.wait_for({"ann": 130, "bob": 140})

    linked.kill()
    shutil.rmtree(linked.folder / "out")
    with zipfile.ZipFile(linked.folder / "backup.zip") as backup:
        backup.extractall(linked.folder / "out")
    linked.start()
    linked.send_again()
    linked.settle()
    assert linked.numbers() == {"ann": 120}


def test_a_student_who_comes_back_is_sent_again_since_moodle_has_deleted_their_grades(linked):
    linked.hand_in("ann", RIGHT)
    linked.wait_for({"ann": 100})
    linked.lms.remove_user("ann")
    linked.read_lms()
    linked.enrol("ann")
    linked.read_lms()
    wait_until(lambda: len(linked.received("ann")) == 2)

    linked.open("ann", linked.week1)
    wait_until(lambda: len(linked.received("ann")) == 3)
    assert set(linked.received("ann")) == {100}


@slow
def test_a_teachers_launch_writes_nothing_to_the_store(linked):
    linked.open("prof", linked.week1)
    linked.settle()
    with closing(sqlite3.connect(linked.folder / "out/store.sqlite", timeout=60)) as other_writer:
        other_writer.execute("BEGIN IMMEDIATE")
        linked.open("prof", linked.week1)


def test_a_score_that_has_failed_goes_behind_the_others(tmp_path):
    outbox = store_in_memory(tmp_path).outbox
    outbox.add(((1, subject), Score(1, 100)) for subject in ("stuck", "b", "a"))
    outbox.record_failure(outbox.unsent()[0], "504", next_try=0)
    assert [entry.subject for entry in outbox.unsent()] == ["b", "a", "stuck"]
