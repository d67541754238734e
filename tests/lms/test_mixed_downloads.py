"""A teacher mixes up downloads and worksheets. The grade is then right, or there is no number."""

import os
import zipfile
from datetime import datetime, timedelta, timezone

import pytest

from grader import GraderError
from grader.batch.update import read_input
from grader.course.folders import Course
from grader.lms.worksheet_age import require_same_age

from ..support import needs_sandbox, run, slow, write
from .downloads import RIGHT_2, RIGHT_3, WRONG_2, batch, table, zipped

HEADER = (
    "Identifier,Full name,Email address,Status,Grade,Maximum grade,Grade can be changed,"
    "Last modified (submission),Last modified (grade)"
)
NAMES = ["Ann Ash", "Bob Birch", "Cat Cedar"]
RULES = ["--level=2", "--due=2020-01-02 23:59", "--zone=UTC", "--late-penalty=10/day"]


def day(number, minutes=0):
    return datetime(2020, 1, number, 10) + timedelta(minutes=minutes)


# Bob corrects his answer two days late, after the first download.
OLD = [(RIGHT_2, day(1)), (WRONG_2, day(1, 7))]
NEW = [(RIGHT_2, day(1)), (RIGHT_2, day(4))]


def save(folder, name, work, made_at, file_times=None):
    """Write a download and its worksheet as Moodle 4.5 does, and date both files."""
    rows = [HEADER]
    with zipfile.ZipFile(folder / f"{name}.zip", "w") as archive:
        for index, person in enumerate(NAMES):
            cell = "-"
            if index < len(work):
                code, time = work[index]
                cell = f"{time:%A, %d %B %Y, %I:%M %p}"
                path = f"{person}_{index + 1}_assignsubmission_file/level2.py"
                file_time = file_times[index] if file_times else time
                archive.writestr(zipfile.ZipInfo(path, file_time.timetuple()[:6]), code)
            who = f"Participant {index + 1},{person},s{index}@example.invalid"
            rows.append(f'{who},Any -  - ,,100.00,Yes,"{cell}",-')
    write(folder, {f"{name}.csv": "\n".join(rows)})
    for suffix in ("zip", "csv"):
        set_time(folder / f"{name}.{suffix}", made_at)


def set_time(path, time):
    seconds = time.replace(tzinfo=timezone.utc).timestamp()
    os.utime(path, (seconds, seconds))


@pytest.fixture
def folder(tmp_path):
    save(tmp_path, "old", OLD, made_at=day(3))
    save(tmp_path, "new", NEW, made_at=day(5))
    return tmp_path


def grade(folder, download, worksheet=None, expect=0):
    flags = [f"--worksheet={worksheet}.csv"] if worksheet else []
    write(folder, {"r.csv": "student_id,name\n101,Ann Ash\n102,Bob Birch\n103,Cat Cedar"})
    return batch(
        folder, *RULES, "--roster=r.csv", *flags, download=f"{download}.zip", expect=expect
    )


def grade_levels_1_and_2_early(folder, assignment):
    save(folder, "early", OLD, made_at=day(2))
    run("assign", assignment, "--out=out", "--level=1", "--roster=new.csv", *RULES, cwd=folder)
    batch(folder, "--worksheet=early.csv", download="early.zip")


def export(folder, worksheet):
    done = run("export", "out", "--to=moodle", f"--worksheet={worksheet}.csv", cwd=folder)
    return [row["Grade"] for row in table(folder / "out/moodle.csv")], done.stderr


def check_ages(folder, download, worksheet):
    paths = [folder / f"{download}.zip", folder / "out", None, folder / f"{worksheet}.csv"]
    require_same_age(read_input(Course(), *paths).download, timezone.utc)


@slow
@needs_sandbox
@pytest.mark.parametrize("first_worksheet", ["old", None])
def test_a_newer_submission_in_the_exports_worksheet_gets_no_number(folder, first_worksheet):
    grade(folder, "old", first_worksheet)
    assert export(folder, "old")[0] == ["100.00", "0.00", "0.00"]
    grades, warnings = export(folder, "new")
    assert grades == ["100.00", "", "0.00"] and "Bob Birch gets no number" in warnings

    grade(folder, "new", "new")
    assert export(folder, "new") == (["100.00", "80.00", "0.00"], "")


@slow
@needs_sandbox
def test_an_old_download_does_not_make_the_newest_submission_look_missing(folder):
    grade(folder, "new", "new")
    grade(folder, "old", "old")
    assert export(folder, "new") == (["100.00", "80.00", "0.00"], "")


@slow
@needs_sandbox
def test_a_worksheet_of_another_age_is_refused_and_changes_nothing(folder):
    assert "worksheet is older" in grade(folder, "new", "old", expect=2)
    assert "worksheet is newer" in grade(folder, "old", "new", expect=2)
    stale_roster = batch(folder, *RULES, "--roster=old.csv", download="new.zip", expect=2)
    assert "Bob Birch" in stale_roster

    grade(folder, "new", "new")
    assert export(folder, "new")[0] == ["100.00", "80.00", "0.00"]


@slow
@needs_sandbox
@pytest.mark.parametrize(("worksheet", "bobs"), [("new", "80.00"), (None, "100.00")])
def test_an_old_download_that_was_copied_replaces_no_newer_work(folder, worksheet, bobs):
    set_time(folder / "old.zip", day(6))
    grade(folder, "new", worksheet)
    grade(folder, "old", worksheet)
    assert export(folder, "new")[0] == ["100.00", bobs, "0.00"]


@pytest.mark.parametrize("hours", [0, 8, -5.5])
def test_an_old_worksheet_is_noticed_whatever_the_zone_of_the_zips_times(folder, hours):
    times = [time + timedelta(hours=hours, seconds=20) for _code, time in NEW]
    save(folder, "new", NEW, made_at=day(5), file_times=times)
    check_ages(folder, "new", "new")
    with pytest.raises(GraderError, match="Bob Birch"):
        check_ages(folder, "new", "old")


@pytest.mark.parametrize(
    "file_times",
    [
        [day(5), day(5)],  # An older Moodle gives each file the time of the download.
        [day(1, 30), day(1, 30)],
        [day(1), day(2)],  # Bob pressed "Submit" two days after his upload.
        [day(1, -60), day(4)],
    ],
)
def test_file_times_that_differ_from_the_worksheets_do_not_refuse_it(folder, file_times):
    save(folder, "new", NEW, made_at=day(5), file_times=file_times)
    check_ages(folder, "new", "new")
    set_time(folder / "new.zip", day(3))
    with pytest.raises(GraderError, match="worksheet is newer"):
        check_ages(folder, "new", "new")


def test_files_that_were_downloaded_together_pass_under_a_wrong_zone(folder):
    save(folder, "new", NEW, made_at=day(4, -7 * 60))
    check_ages(folder, "new", "new")
    set_time(folder / "new.csv", day(5))
    with pytest.raises(GraderError, match="worksheet is newer"):
        check_ages(folder, "new", "new")


def test_an_old_worksheet_is_noticed_in_a_folder_but_a_teachers_edit_passes(folder):
    def check():
        given = read_input(Course(), folder / "class", folder / "out", None, folder / "old.csv")
        require_same_age(given.download, timezone.utc)

    with zipfile.ZipFile(folder / "new.zip") as archive:
        archive.extractall(folder / "class")
    paths = sorted((folder / "class").rglob("*.py"))
    for path, (_code, time) in zip(paths, NEW, strict=True):
        set_time(path, time)
    with pytest.raises(GraderError, match="Bob Birch"):
        check()
    paths[1].write_text(WRONG_2, encoding="utf-8")
    check()


@needs_sandbox
def test_the_teacher_hears_of_graded_work_that_has_left_moodle(folder):
    grade(folder, "new", "new")
    save(folder, "last", NEW[:1], made_at=day(6))
    grades, warnings = export(folder, "last")
    assert grades[1] == "80.00" and "Bob Birch" in warnings and "no submission" in warnings


def test_a_new_download_that_was_unzipped_over_an_old_one_passes(folder):
    with zipfile.ZipFile(folder / "new.zip") as archive:
        archive.extractall(folder / "class")
    set_time(folder / "class", day(3))
    given = read_input(Course(), folder / "class", folder / "out", None, folder / "new.csv")
    require_same_age(given.download, timezone.utc)

    for path in (folder / "class").rglob("*.py"):
        set_time(path, day(1))
    given = read_input(Course(), folder / "class", folder / "out", None, folder / "new.csv")
    with pytest.raises(GraderError, match="worksheet is newer"):
        require_same_age(given.download, timezone.utc)


@slow
@needs_sandbox
def test_another_assignments_download_is_refused(folder):
    run("assign", "first", "--out=out", *RULES, cwd=folder)
    run("assign", "second", "--out=out", "--level=3", cwd=folder)
    write(folder, {"other.zip": zipped({"Ann Ash_21_assignsubmission_file/level3.py": RIGHT_3})})
    refusal = batch(folder, "--assignment=first", download="other.zip", expect=2)
    assert "“second”" in refusal

    rows = batch(folder, "--assignment=first", "--worksheet=new.csv", download="new.zip")
    assert [row["name"] for row in rows.values()] == NAMES[:2]


@slow
@needs_sandbox
def test_a_level_that_was_out_during_a_download_has_that_downloads_time(folder):
    grade_levels_1_and_2_early(folder, "w")
    run("assign", "w", "--out=out", "--level=2", cwd=folder)
    batch(folder, "--worksheet=new.csv", download="new.zip")
    run("assign", "w", "--out=out", "--level=1", "--level=2", cwd=folder)
    assert export(folder, "new") == (["50.00", "40.00", "0.00"], "")


@slow
@needs_sandbox
def test_a_level_that_leaves_takes_its_downloads_time_with_it(folder):
    grade_levels_1_and_2_early(folder, "a")
    run("assign", "a", "--out=out", "--level=1", cwd=folder)
    run("assign", "b", "--out=out", "--level=3", *RULES, cwd=folder)
    arguments = ["export", "out", "--to=canvas", "--assignment=b"]
    assert "2020-01-02 10:00" in run(*arguments, cwd=folder).stderr
    run("assign", "b", "--out=out", "--level=3", cwd=folder)
    warnings = run(*arguments, cwd=folder).stderr
    assert "Nobody gets 0" in warnings and "2020-01-02 10:00" not in warnings


@slow
@needs_sandbox
def test_the_teacher_hears_of_a_score_above_moodles_maximum(folder):
    grade(folder, "new", "new")
    write(folder, {"out/adjustments.csv": "student_id,change\n101,+10\n"})
    grades, warnings = export(folder, "new")
    assert grades[0] == "100.00" and "Ann Ash" in warnings and "110" in warnings
