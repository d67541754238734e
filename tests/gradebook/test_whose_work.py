"""Work goes to the student who handed it in, whatever anyone calls their files."""

import struct
import zipfile
import zlib

import pytest

from ..lms.downloads import RIGHT_2, WRONG_2, batch, blackboard, table, totals, zipped
from ..support import needs_sandbox, run, slow, write

pytestmark = needs_sandbox
CANVAS_ROSTER = """Student,ID,SIS User ID
"Ash, Ann",4821,S1
"Birch, Bob",4822,S2
"Cedar, Cat",4823,S3
"""
GROUP_SHEET = (
    "Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade,Feedback\n"
    + "".join(
        f"Participant {n},{name},{n}@example.org,Submitted,Team {team},,100.00,\n"
        for n, (name, team) in enumerate(
            [("Ann Ash", "Red"), ("Bob Birch", "Blue"), ("Cat Cedar", "Red"), ("Dan Elm", "Blue")],
            1,
        )
    )
)


@slow
@pytest.mark.parametrize(
    ("anns", "bobs", "ids"),
    [
        (blackboard("ann", "08"), blackboard("bob", "09", "x_{}"), ["ann", "bob"]),
        (
            "Ann_701_assignsubmission_file_level2.py",
            "Bob_702_assignsubmission_file_{}",
            ["701", "702"],
        ),
        (
            "51-9 - Ann - Mar 8, 2026 905 PM - level2.py",
            "52-9 - Bob - Mar 9, 2026 905 PM - {}",
            ["51", "52"],
        ),
        ("ann_4821_9001_level2.py", "bob_4822_9002_{}", ["4821", "4822"]),
    ],
)
def test_a_name_that_imitates_a_classmates_is_only_a_name(tmp_path, anns, bobs, ids):
    write(tmp_path / "class", {anns: RIGHT_2, bobs.format(anns): WRONG_2})
    assert totals(batch(tmp_path)) == dict(zip(ids, ["100", "0"], strict=True))


def test_an_early_time_in_ones_own_file_name_is_still_late(tmp_path):
    write(tmp_path / "class", {blackboard("cy", "11", blackboard("cy", "01")): RIGHT_2})
    assert totals(batch(tmp_path, "--due", "2026-03-09", "--late-penalty", "50")) == {"cy": "50"}


@slow
def test_an_id_and_a_name_that_disagree_settle_nothing(tmp_path):
    write(tmp_path, {"r.csv": "学号,姓名\n02,李四\n03,王六\n04,赵七"})
    write(tmp_path / "class", {"02-李四/level2.py": WRONG_2, "03-李四/level2.py": RIGHT_2})
    rows = batch(tmp_path, "--roster", "r.csv", expect=1)
    assert rows["03"]["total"] == "" and "the id of one student" in rows["03"]["notes"]
    write(tmp_path, {"out/adjustments.csv": "student_id,name,score\n04,李四,80\n"})
    assert totals(batch(tmp_path, expect=1)) == {"02": "", "03": "", "04": "", "": "100"}


@slow
def test_each_member_of_a_moodle_group_gets_its_score(tmp_path):
    files = {"Team Red_2": RIGHT_2, "Team Blue_3": WRONG_2}
    write(tmp_path / "class", {f"{k}_assignsubmission_file/level2.py": v for k, v in files.items()})
    write(tmp_path, {"sheet.csv": GROUP_SHEET})
    for flags in ([], ["--roster", "sheet.csv"]):
        batch(tmp_path, *flags)
        run("export", "out", "--to", "moodle", "--worksheet", "sheet.csv", cwd=tmp_path)
        grades = [row["Grade"] for row in table(tmp_path / "out/moodle.csv")]
        assert grades == ["100.00", "0.00", "100.00", "0.00"]


def test_no_zero_is_exported_over_a_canvas_groups_grade(tmp_path):
    files = {"team_1_4821_990317_level2.py": RIGHT_2, "team_2_4823_990318_level2.py": RIGHT_2}
    write(tmp_path, {"d.zip": zipped(files), "r.csv": CANVAS_ROSTER})
    batch(tmp_path, "--roster", "r.csv", download="d.zip", expect=1)
    assert "Birch, Bob" in run("export", "out", "--to", "canvas", cwd=tmp_path).stderr
    exported = [(row["ID"], row["level2"]) for row in table(tmp_path / "out/canvas.csv")]
    assert exported[1:] == [("4821", "100"), ("4823", "100")]


def test_an_anonymous_download_is_graded_and_not_exported(tmp_path):
    names = ["anon_42xYz_990317_level2.py", "LATE_anon_Qr7Tb_990318_level2.py"]
    write(tmp_path / "class", dict.fromkeys(names, RIGHT_2))
    assert totals(batch(tmp_path)) == {"42xYz": "100", "Qr7Tb": "100"}
    done = run("export", "out", "--to", "canvas", cwd=tmp_path)
    assert done.returncode == 2 and "anonymous" in done.stderr


def with_unicode_path(name):
    member = zipfile.ZipInfo("__/level2.py")
    field = struct.pack("<BI", 1, zlib.crc32(b"__/level2.py")) + f"{name}/level2.py".encode()
    member.extra = struct.pack("<HH", 0x7075, len(field)) + field
    return member


@slow
@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("names", "encoding", "ids"),
    [
        (["ann_4821_9001_level2.py", "ใจดีสมชาย_4823_9002_level2.py"], None, ["4821", "4823"]),
        (["José García/level2.py", "Peña/level2.py"], "cp437", ["José García", "Peña"]),
        ([with_unicode_path("张三"), with_unicode_path("李四")], None, ["张三", "李四"]),
        (["1001_20260309.py", "1002_20260309.py"], None, ["1001", "1002"]),
        (["张三.py", "张三.py:Zone.Identifier", "李四.py"], None, ["张三", "李四"]),
    ],
)
def test_names_as_archivers_write_them(tmp_path, names, encoding, ids):
    write(tmp_path, {"d.zip": zipped(dict.fromkeys(names, RIGHT_2), encoding)})
    assert totals(batch(tmp_path, download="d.zip")) == dict.fromkeys(ids, "100")


def test_a_compression_that_python_cannot_read_is_named(tmp_path):
    packed = bytearray(zipped({"1001/level2.py": RIGHT_2}))
    packed[packed.rfind(b"PK\1\2") + 10] = 9  # Deflate64
    write(tmp_path, {"d.zip": bytes(packed)})
    rows = batch(tmp_path, download="d.zip", expect=1)
    assert rows["1001"]["total"] == "" and "Deflate64" in rows["1001"]["notes"]


def test_a_roster_moves_no_adjustment_to_another_student(tmp_path):
    files = {"Team Red_2": RIGHT_2, "Team Blue_3": WRONG_2}
    write(tmp_path / "class", {f"{k}_assignsubmission_file/level2.py": v for k, v in files.items()})
    write(tmp_path, {"sheet.csv": GROUP_SHEET, "out/adjustments.csv": "id,score\n3,80"})
    assert totals(batch(tmp_path)) == {"2": "100", "3": "80"}
    rows = batch(tmp_path, "--roster", "sheet.csv", expect=1)
    assert totals(rows) == {"1": "100", "2": "80", "3": "100", "4": "80"}
    assert "for whom it was written" in (tmp_path / "out/index.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("roster", "names"),
    [
        ("id,name\n1001,Ann Ash\n1002,Bob Birch", ["1001 Ann Ash", "1020 Bobby Birch"]),
        ("id,name,group\n1001,Ann,A\n1002,Bob,A\n1003,Cy,B\n1004,Di,B", ["1001 Ann", "1003 Cy"]),
    ],
)
def test_no_zero_for_one_whose_work_may_be_under_another_name(tmp_path, roster, names):
    write(tmp_path, {"r.csv": roster} | {f"class/{name}/level2.py": RIGHT_2 for name in names})
    rows = batch(tmp_path, "--roster", "r.csv", expect=1)
    assert (rows["1001"]["total"], rows["1002"]["total"]) == ("100", "")


@slow
@pytest.mark.parametrize(
    "later", ["ashann_4821_990317_level2.py", "Ann Ash_701_assignsubmission_file/level2.py"]
)
def test_a_download_from_an_lms_finds_a_student_who_was_in_an_earlier_folder(tmp_path, later):
    write(tmp_path, {"r.csv": "id,name\n1001,Ann Ash\n1002,Bob Birch"})
    write(tmp_path, {"class/1001 Ann Ash/level2.py": WRONG_2, "d.zip": zipped({later: RIGHT_2})})
    batch(tmp_path, "--roster", "r.csv")
    assert totals(batch(tmp_path, download="d.zip")) == {"1001": "100", "1002": "0"}
