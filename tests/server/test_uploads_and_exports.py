"""What the page “Upload and export” does with several uploads, and what it exports."""

import csv
import zipfile
from io import BytesIO

import pytest

from ..support import needs_sandbox, run, slow
from .managing import RIGHT, WRONG, Teacher

pytestmark = [needs_sandbox, slow]
ROSTER = "id,name\n0001,张三\n0002,李四\n0003,王五\n0005,Ann Lee\n"


@pytest.fixture
def teacher(serve):
    teacher = Teacher(serve())
    roster = ROSTER.replace("\n", ",new\n").replace("name,new", "name,previous_id")
    teacher.accept(teacher.upload("/teacher/roster/upload", file=("r.csv", roster)))
    return teacher


def put_ownerless_work_of_ann(teacher):
    page = teacher.settled(teacher.put({"0002-李四/level1.py": RIGHT, "level1.py": WRONG}))
    page = teacher.settled(teacher.answer(page, **{"owner-0": "0005"}))
    teacher.confirm(page, **{"owner-0": "0005"})


def file_of(teacher, reply):
    assert reply.status == 303
    return teacher.bytes_of(reply.headers["Location"] + "/file")


def test_a_later_upload_from_canvas_finds_its_student(teacher):
    put_ownerless_work_of_ann(teacher)
    teacher.accept(teacher.put({"leeann_4821_990317_level1.py": RIGHT}))
    assert teacher.totals() == {"0001": "0", "0002": "100", "0003": "0", "0005": "100"}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("0005-Ann Lee/level1.py", "0050-Ann Lee/level1.py"),
        ("0005-Ann Lee/level1.py", "0005-Nan/level1.py"),
        ("leeann_4821_990317_level1.py", "leeann_4822_990318_level1.py"),
    ],
)
def test_unclear_work_in_a_later_zip_of_the_same_name_unsettles_its_student(teacher, first, second):
    teacher.accept(teacher.put({first: WRONG}))
    teacher.accept(teacher.put({second: RIGHT}))
    grades = teacher.bytes_of("/teacher/grades.csv").decode("utf-8-sig")
    totals = {
        (row["student_id"], row["name"]): row["total"]
        for row in csv.DictReader(grades.splitlines())
    }
    assert (totals["0005", "Ann Lee"], totals["0001", "张三"]) == ("", "0")


def test_blackboard_gets_the_present_id_of_one_who_was_given_a_file(teacher):
    put_ownerless_work_of_ann(teacher)
    roster = "id,name,previous_id\n0002,李四,\n0055,Ann Lee,0005\n"
    teacher.accept(teacher.upload("/teacher/roster/upload", file=("r.csv", roster)))
    exported = file_of(teacher, teacher.upload("/teacher/files/export", lms="blackboard"))
    assert list(csv.reader(exported.decode().splitlines()))[1:] == [["0002", "100"], ["0055", "0"]]


def test_a_class_that_only_uses_the_server_has_a_feedback_zip(serve, tmp_path):
    teacher = Teacher(serve())
    teacher.served.evaluate(teacher.served.codes["02"], 1, f"{RIGHT}  # by Bob")
    from_page = file_of(teacher, teacher.post("/teacher/files/feedback", pages_of="1"))
    assert run("export", "out", "--feedback", cwd=tmp_path).returncode == 0
    for source in (BytesIO(from_page), tmp_path / "out/feedback.zip"):
        with zipfile.ZipFile(source) as pages:
            names = pages.namelist()
            assert names == ["01-Ann-b-Ash.html", "02-Bob-Birch.html", "03-张三.html"]
            assert [b"by Bob" in pages.read(name) for name in names] == [False, True, False]
