"""No LMS gets a 0 for a student who has no work and still has time."""

import os
from datetime import datetime, timedelta, timezone

import pytest

from grader import Grader
from grader.gradebook.exam_session import ExamSession
from grader.gradebook.people import Person
from grader.gradebook.records import Assignment, Override, Policy, Student
from grader.gradebook.student_grades import StudentRecords, grade_student
from grader.lti.scores import lms_grade
from grader.store.change_table import command_author
from grader.store.database import open_store
from grader.term.undo import undo_setup_change

from ..server.managing import RIGHT
from ..server.serving import Served
from ..support import HALVED, needs_sandbox, run, slow, write
from .downloads import RIGHT_2, batch, table, zipped
from .test_export_ids import ROSTER, export, grade, to_blackboard, to_moodle

NOW = datetime(2026, 3, 9, 12, tzinfo=timezone.utc)
PAST = NOW - timedelta(days=1)
FUTURE = NOW + timedelta(days=1)
ENDED = ExamSession(started_at=PAST, is_handed_in=True)
PEOPLE = ("11,Ann Ash,0001", "12,Bob Birch,0002", "13,Cat Cedar,0003")


@pytest.mark.parametrize(
    ("policy", "override", "exam", "points"),
    [
        (Policy(due=PAST), {}, None, 0),
        (Policy(due=PAST, closes=FUTURE), {}, None, 0),
        (Policy(closes=PAST), {}, None, 0),
        (Policy(due=FUTURE), {}, None, None),
        (Policy(), {}, None, None),
        (Policy(due=PAST), {"due": FUTURE}, None, None),
        (Policy(due=FUTURE), {"score": 0}, None, 0),
        (Policy(due=FUTURE), {"change": 10}, None, 10),
        (Policy(due=FUTURE), {"change": -5}, None, None),
        (Policy(minutes=60, due=PAST, closes=FUTURE), {}, None, None),
        (Policy(minutes=60, closes=PAST), {}, None, 0),
        (Policy(minutes=60, closes=FUTURE), {}, ENDED, 0),
        (Policy(minutes=60, closes=FUTURE), {"extra_minutes": 10}, ENDED, None),
    ],
)
def test_missing_work_is_0_only_when_the_students_time_is_over(policy, override, exam, points):
    records = StudentRecords(
        Student(1, "ann", Person(id="ann", name="Ann"), "enrolled"),
        overrides=[Override(assignment=1, **override)] if override else [],
        exam_sessions={1: exam} if exam else {},
    )
    assignment = Assignment(id=1, name="week1", levels=["level1"], policy=policy)
    [total] = grade_student(records, [assignment]).assignments
    assert lms_grade(total, total, NOW).score.points == points


def test_a_connected_lms_gets_no_0_from_a_download_that_was_made_too_early():
    records = StudentRecords(Student(1, "ann", Person(id="ann", name="Ann"), "enrolled"))
    assignment = Assignment(id=1, name="week1", levels=["level1"], policy=Policy(due=PAST))
    assignment.downloaded_at = PAST - timedelta(hours=1)
    [total] = grade_student(records, [assignment]).assignments
    grade = lms_grade(total, total, NOW)
    assert (grade.score.points, grade.changes_at) == (None, None)


def assign(folder, *flags):
    done = run("batch", "--out", "out", *flags, cwd=folder)
    assert done.returncode == 0, done.stderr


@slow
@needs_sandbox
def test_no_export_has_a_0_for_a_student_with_an_extension(tmp_path):
    grade(tmp_path, {"0001-Ann Ash/level1.py": RIGHT})
    assign(tmp_path, "--due", "2020-01-01 09:00")
    write(tmp_path, {"out/adjustments.csv": "student_id,due\n0002,2099-01-01 09:00\n"})

    scores, warnings = to_moodle(tmp_path, *PEOPLE)
    assert scores == ["100.00", "", "0.00"]
    assert "still have time" in warnings and "0002 Bob Birch" in warnings
    assert "Cat" not in warnings and "no score yet" not in warnings
    assert to_blackboard(tmp_path)[0] == ["0001 100", "0002 ", "0003 0"]
    assert export(tmp_path, "canvas", "Student", "level1")[0] == ["Ann Ash 100", "Cat Cedar 0"]


@slow
@needs_sandbox
def test_with_no_deadline_a_student_has_time_only_in_a_served_class(tmp_path):
    grade(tmp_path, {"0001-Ann Ash/level1.py": RIGHT})
    assert to_moodle(tmp_path, *PEOPLE)[0] == ["100.00", "0.00", "0.00"]
    with Served(tmp_path, "--out", "out", "--course", "course", "--jobs", "1"):
        scores, warnings = to_moodle(tmp_path, *PEOPLE)
    assert scores == ["100.00", "", ""] and "set a deadline" in warnings


@slow
@needs_sandbox
def test_each_column_waits_for_its_own_work(tmp_path):
    write(tmp_path, {"class/0001-Ann Ash/level2.py": RIGHT_2, "r.csv": ROSTER})
    batch(tmp_path, "--roster=r.csv", "--level=2", "--level=3", "--due=2099-01-01 09:00")
    write(tmp_path, {"out/adjustments.csv": "student_id,level,score\n0002,level3,0\n"})
    scores, _warnings = export(tmp_path, "canvas", "Student", "level2", "level3")
    assert scores == ["Ann Ash 100 ", "Bob Birch  0"]

    run("export", "out", "--to", "canvas", "--column", "Lab", cwd=tmp_path)
    assert [row["Lab"] for row in table(tmp_path / "out/canvas.csv")] == ["200", "100", "0"]


@slow
@needs_sandbox
@pytest.mark.parametrize(
    ("flag", "reason"),
    [("--due=2020-01-01 09:00", "no download"), ("--opens=2099-01-01", "not opened")],
)
def test_an_assignment_without_a_download_gives_nobody_0(tmp_path, flag, reason):
    write(tmp_path, {"r.csv": ROSTER})
    assigned = run("assign", "w", "--out=out", "--roster=r.csv", "--level=2", flag, cwd=tmp_path)
    assert assigned.returncode == 0, assigned.stderr
    scores, warnings = export(tmp_path, "canvas", "Student", "level2")
    assert scores == [] and reason in warnings


def save_download(folder, name, files, made_on):
    """Write a zip that was downloaded on this day of January 2020, and grade it."""
    write(folder, {name: zipped(files), "r.csv": ROSTER})
    made_at = datetime(2020, 1, made_on, tzinfo=timezone.utc).timestamp()
    os.utime(folder / name, (made_at, made_at))
    flags = ["--roster=r.csv", "--level=2", "--due=2020-01-10 09:00"]
    done = run("batch", name, "--out=out", *flags, cwd=folder)
    assert done.returncode == 0, done.stderr


@slow
@needs_sandbox
def test_a_download_from_before_the_deadline_gives_nobody_0(tmp_path):
    early = {"0001-Ann Ash/level2.py": RIGHT_2}
    save_download(tmp_path, "early.zip", early, made_on=8)
    scores, warnings = export(tmp_path, "canvas", "Student", "level2")
    assert scores == ["Ann Ash 100"]
    assert "Grade a new download" in warnings and "2020-01-0" in warnings
    assert "still have time" not in warnings

    save_download(tmp_path, "all.zip", early | {"0002-Bob Birch/level2.py": RIGHT_2}, made_on=12)
    final = (["Ann Ash 100", "Bob Birch 100", "Cat Cedar 0"], "")
    assert export(tmp_path, "canvas", "Student", "level2") == final
    save_download(tmp_path, "early.zip", early, made_on=8)
    assert export(tmp_path, "canvas", "Student", "level2") == final

    # This extension has ended too, but only after the last download was made.
    write(tmp_path, {"out/adjustments.csv": "student_id,due\n0003,2020-01-15 09:00\n"})
    assert export(tmp_path, "canvas", "Student", "level2")[0] == final[0][:2]


@slow
@needs_sandbox
def test_undoing_the_last_download_takes_its_zeros_back(tmp_path):
    save_download(tmp_path, "early.zip", {"0001-Ann Ash/level2.py": RIGHT_2}, made_on=8)
    save_download(tmp_path, "late.zip", {"0002-Bob Birch/level2.py": RIGHT_2}, made_on=12)
    with open_store(tmp_path / "out", create=False) as store, Grader() as grader:
        undo_setup_change(store, grader, store.changes.find(2), command_author())
    assert export(tmp_path, "canvas", "Student", "level2")[0] == ["Ann Ash 100"]


@slow
@needs_sandbox
def test_an_early_folder_stays_early_when_it_is_graded_again_or_its_level_moves(tmp_path):
    write(tmp_path, {"class/0001-Ann Ash/level2.py": RIGHT_2, "r.csv": ROSTER})
    os.utime(tmp_path / "class", (1e9, 1e9))
    due = "--due=2020-01-10 09:00"
    for _time in range(2):
        batch(tmp_path, "--roster=r.csv", "--level=2", "--level=3", due)
        assert export(tmp_path, "canvas", "Student", "level2")[0] == ["Ann Ash 100"]

    for arguments in (["assignment", "--level=3"], ["later", "--level=2", due]):
        assert run("assign", *arguments, "--out=out", cwd=tmp_path).returncode == 0
    scores, warnings = export(tmp_path, "canvas", "Student", "later")
    assert scores == ["Ann Ash 100"] and "no 0: 0002 Bob Birch, 0003 Cat Cedar." in warnings


@slow
@needs_sandbox
def test_another_assignments_download_gives_nobody_0_even_in_a_served_class(tmp_path):
    write(tmp_path, {"class/0001-Ann Ash/level2.py": RIGHT_2, "r.csv": ROSTER})
    flags = ["--out=out", "--roster=r.csv", "--due=2020-01-10 09:00"]
    run("assign", "first", "--level=2", *flags, cwd=tmp_path)
    run("assign", "second", "--level=3", *flags, cwd=tmp_path)
    run("batch", "class", "--out=out", "--assignment=second", cwd=tmp_path)
    with Served(tmp_path, "--out", "out", "--read-only", "--jobs", "1"):
        scores, warnings = export(tmp_path, "canvas", "Student", "second")
    assert scores == [] and "Nobody gets 0 for second" in warnings


@slow
@needs_sandbox
def test_a_newer_download_with_no_new_work_is_a_change_that_can_be_undone(tmp_path):
    files = {"0001-Ann Ash/level2.py": RIGHT_2}
    save_download(tmp_path, "early.zip", files, made_on=8)
    save_download(tmp_path, "late.zip", files, made_on=12)
    assert len(export(tmp_path, "canvas", "Student", "level2")[0]) == 3
    with open_store(tmp_path / "out", create=False) as store, Grader() as grader:
        undo_setup_change(store, grader, store.changes.find(2), command_author())
    assert export(tmp_path, "canvas", "Student", "level2")[0] == ["Ann Ash 100"]


@slow
@needs_sandbox
def test_a_submission_that_only_moodles_worksheet_shows_gets_no_0(tmp_path):
    grade(tmp_path, {"0001-Ann Ash/level1.py": RIGHT})
    header = "Identifier,Full name,ID number,Status,Grade,Maximum Grade,Last modified (submission)"
    time = '"Saturday, 2 January 2027, 9:35 AM"'
    rows = [
        f"Participant {person},Any,,100.00,{cell}"
        for person, cell in zip(PEOPLE, [time, time, "-"], strict=True)
    ]
    write(tmp_path, {"sheet.csv": "\n".join([header, *rows])})
    scores, warnings = export(tmp_path, "moodle", "Grade")
    assert scores == ["100.00", "", "0.00"] and "0002 Bob Birch gets no number" in warnings


@slow
@needs_sandbox
def test_one_stray_file_does_not_make_a_download_the_assignments_own(tmp_path):
    others = {"0001-Ann Ash/level3.py": HALVED, "0003-Cat Cedar/level3.py": HALVED + "# Mine"}
    files = others | {"0002-Bob Birch/level2.py": RIGHT_2}
    write(tmp_path, {"other.zip": zipped(files), "r.csv": ROSTER + "0004,Dan Elm\n"})
    flags = ["--out=out", "--roster=r.csv", "--due=2020-01-10 09:00"]
    run("assign", "first", "--level=2", *flags, cwd=tmp_path)
    run("assign", "second", "--level=3", *flags, cwd=tmp_path)
    run("batch", "other.zip", "--out=out", "--assignment=first", cwd=tmp_path)
    scores, warnings = export(tmp_path, "canvas", "Student", "first")
    assert scores == ["Bob Birch 100"] and "Nobody gets 0 for first" in warnings
