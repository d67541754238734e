"""Moodle's worksheet gives a download its times. Those in worksheets/ came from Moodle 4.5."""

from datetime import datetime
from pathlib import Path

import pytest

from grader import GraderError
from grader.course.folders import Course
from grader.lms.moodle_worksheet import add_worksheet_times
from grader.lms.open_download import open_download
from grader.lms.roster import read_roster

from ..support import needs_sandbox, run, write
from .downloads import RIGHT_2, WRONG_2, batch, table, totals, zipped

WORKSHEETS = Path(__file__).parent / "worksheets"
# For each of the three assignments, its download's folders and the minute of each hand-in.
MINUTES = {
    "plain": {"Jane Doe_2": 35, "Jane Doe_5": 36, "Seán OBrien_1": 35, "三 张_3": 35},
    "blind": {"Participant_10": 35, "Participant_8": 36},
    "team": {"Team 1_1": 35, "第二组_2": 35},
}
DEADLINE = ["--due", "2027-01-02 09:35", "--late-penalty", "10"]


def files_of(assignment):
    return {f"{name}_assignsubmission_file/level2.py": RIGHT_2 for name in MINUTES[assignment]}


def worksheet_of(assignment):
    return (WORKSHEETS / f"{assignment}.csv").read_bytes().decode()


def opened(folder, files):
    return open_download(write(folder, files), Course(), set())


def minutes(download):
    return {
        f"{upload.owner.name}_{upload.owner.id}": upload.time and upload.time.minute
        for upload in download.uploads
    }


@pytest.mark.parametrize("sheet", MINUTES)
@pytest.mark.parametrize("assignment", MINUTES)
def test_only_the_assignments_own_worksheet_gives_times(tmp_path, assignment, sheet):
    download = opened(tmp_path, files_of(assignment))
    path = WORKSHEETS / f"{sheet}.csv"
    if sheet == assignment:
        assert minutes(add_worksheet_times(download, path, is_required=True)) == MINUTES[sheet]
        return
    assert add_worksheet_times(download, path, is_required=False) == download
    with pytest.raises(GraderError, match="another assignment's worksheet"):
        add_worksheet_times(download, path, is_required=True)


def test_a_blind_download_fits_the_worksheet_once_its_names_are_revealed(tmp_path):
    download = opened(tmp_path, {"Participant_5_assignsubmission_file/level2.py": RIGHT_2})
    dated = add_worksheet_times(download, WORKSHEETS / "plain.csv", is_required=True)
    assert minutes(dated) == {"Participant_5": 36}


@pytest.mark.parametrize("header", ["Status", "Статус"])
def test_a_blind_worksheets_status_is_not_a_name(tmp_path, header):
    write(tmp_path, {"r.csv": worksheet_of("blind").replace("Status", header)})
    assert [row.person.name for row in read_roster(tmp_path / "r.csv")] == [""] * 6


def test_a_plain_roster_is_no_worksheet(tmp_path):
    download = opened(tmp_path / "class", files_of("plain"))
    roster = write(tmp_path, {"r.csv": "id,name\n2,Jane Doe\n"}) / "r.csv"
    assert add_worksheet_times(download, roster, is_required=False) == download
    with pytest.raises(GraderError, match="not a grading worksheet"):
        add_worksheet_times(download, roster, is_required=True)


@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_worksheet_in_the_folder_is_used_and_is_nobodys_work(tmp_path, is_zipped):
    files = {"Lab.zip": zipped(files_of("plain"))} if is_zipped else files_of("plain")
    download = opened(tmp_path, files | {"Grades.csv": worksheet_of("plain")})
    assert minutes(download) == MINUTES["plain"]
    assert download.unowned_files == []


def test_neither_a_students_file_nor_another_assignments_worksheet_gives_times(tmp_path):
    sheets = {
        "Jane Doe_5_assignsubmission_file_times.csv": worksheet_of("plain"),
        "Grades.csv": worksheet_of("team"),
    }
    download = opened(tmp_path, files_of("plain") | sheets)
    assert set(minutes(download).values()) == {None}
    assert [entry.path for entry in download.unowned_files] == ["Grades.csv"]


@pytest.mark.parametrize(
    ("text", "is_readable"),
    [
        ("Saturday, January 2, 2027, 9:35 PM", True),
        ("Samstag, 2. Januar 2027, 21:35", True),
        ("samedi 2 janvier 2027, 21:35", True),
        ("sábado, 2 de enero de 2027, 21:35", True),
        ("2027年01月2日 星期六 21:35", True),
        ("02/01/2027 21:35", False),
    ],
)
def test_times_in_the_teachers_language(tmp_path, text, is_readable):
    sheet = f'A,B,C,D,E,F,G,H\nTeilnehmer/in7,Ann Ash,Abgegeben,,"10,00",Ja,"{text}",-\n'
    files = {"Ann Ash_7_assignsubmission_file/level2.py": RIGHT_2, "Bewertungen.csv": sheet}
    (upload,) = opened(tmp_path, files).uploads
    expected = (datetime(2027, 1, 2, 21, 35), "") if is_readable else (None, text)
    assert (upload.time, upload.unreadable_time) == expected


@needs_sandbox
def test_the_teacher_is_asked_for_the_worksheet_and_it_then_decides_who_is_late(tmp_path):
    write(tmp_path / "class", files_of("blind"))
    done = run("batch", "class", "--out", "out", *DEADLINE, cwd=tmp_path)
    assert "2 students count as on time" in done.stdout and "--worksheet" in done.stdout
    assert all("no time" in row["notes"] for row in table(tmp_path / "out/grades.csv"))

    rows = batch(tmp_path, "--worksheet", WORKSHEETS / "blind.csv")
    assert totals(rows) == {"8": "90", "10": "100"}
    assert [row["notes"] for row in rows.values()] == ["", ""]


@needs_sandbox
def test_the_worksheets_email_addresses_tell_namesakes_apart(tmp_path):
    write(tmp_path / "class", {"Jane Doe_5_assignsubmission_file/level2.py": RIGHT_2})
    roster = "student_id,name,email\nA,Jane Doe,s1@example.invalid\nB,Jane Doe,s5@example.invalid"
    write(tmp_path, {"r.csv": roster})
    rows = batch(tmp_path, "--roster", "r.csv", "--worksheet", WORKSHEETS / "plain.csv")
    assert totals(rows) == {"A": "0", "B": "100"}


@needs_sandbox
def test_a_worksheet_as_the_roster_gives_times_and_takes_the_grades(tmp_path):
    write(tmp_path / "class", files_of("plain"))
    batch(tmp_path, "--roster", WORKSHEETS / "plain.csv", *DEADLINE)

    export = ["export", "out", "--to", "moodle", "--worksheet"]
    refused = run(*export, WORKSHEETS / "team.csv", cwd=tmp_path)
    assert refused.returncode == 2 and "another assignment's worksheet" in refused.stderr
    assert not (tmp_path / "out/moodle.csv").exists()

    assert "Allow updating records" in run(*export, WORKSHEETS / "plain.csv", cwd=tmp_path).stdout
    grades = [row["Grade"] for row in table(tmp_path / "out/moodle.csv")]
    # The fourth has handed in, by the worksheet, but is not in the download.
    assert grades == ["20.00", "20.00", "20.00", "", "18.00", "0.00"]


@needs_sandbox
def test_the_teacher_hears_of_a_zero_in_moodle_that_the_export_cannot_erase(tmp_path):
    write(tmp_path / "class", files_of("plain"))
    batch(tmp_path, "--roster", WORKSHEETS / "plain.csv")
    without_download = 's4@example.invalid,"Submitted for grading -  - ",'
    sheet = worksheet_of("plain").replace(without_download, without_download + "0.00")
    (tmp_path / "sheet.csv").write_text(sheet, encoding="utf-8")

    done = run("export", "out", "--to", "moodle", "--worksheet", "sheet.csv", cwd=tmp_path)
    assert "Ann_Marie Smith-Jones" in done.stdout + done.stderr
    assert "cannot erase that 0" in done.stdout + done.stderr


TEAM_ROSTER = """student_id,name,email
1001,Jane Doe,s1@example.invalid
1002,三 张,s2@example.invalid
1003,Seán O'Brien,s3@example.invalid
1004,Ann_Marie Smith-Jones,s4@example.invalid
1005,Jane Doe,s5@example.invalid
"""
EXTENSION = {"out/adjustments.csv": "student_id,due\n1002,2027-01-03 09:00\n"}
TEAM_FLAGS = ["--roster=r.csv", "--due=2027-01-02 09:00", "--late-penalty=10"]


def export_teams(folder):
    done = run("export", "out", "--to=moodle", f"--worksheet={WORKSHEETS}/team.csv", cwd=folder)
    return [row["Grade"] for row in table(folder / "out/moodle.csv")][:4], done.stderr


@needs_sandbox
def test_the_worksheet_says_who_is_in_each_group(tmp_path):
    write(tmp_path, {"class.zip": zipped(files_of("team")), "r.csv": TEAM_ROSTER})
    rows = batch(tmp_path, *TEAM_FLAGS, f"--worksheet={WORKSHEETS}/team.csv", download="class.zip")
    assert totals(rows) == {"1001": "90", "1002": "90", "1003": "90", "1004": "90", "1005": "0"}
    write(tmp_path, EXTENSION)
    assert export_teams(tmp_path)[0] == ["90.00", "100.00", "90.00", "90.00"]


@needs_sandbox
def test_an_unmatched_groups_grade_goes_to_no_member_who_has_an_override(tmp_path):
    files = files_of("team") | {"第二组_2_assignsubmission_file/level2.py": WRONG_2}
    write(tmp_path, {"class.zip": zipped(files), "r.csv": TEAM_ROSTER})
    batch(tmp_path, *TEAM_FLAGS, download="class.zip", expect=1)
    write(tmp_path, EXTENSION)
    grades, warnings = export_teams(tmp_path)
    assert grades == ["100.00", "", "0.00", "0.00"]
    assert "1002 三 张" in warnings and "1001" not in warnings and "1003" not in warnings
