"""Every layout gives the grades that `grader run` gives, and nothing vanishes."""

import zipfile

import pytest

from ..corpus import notebook, own_descent, stub
from ..support import needs_sandbox, slow, solution, write
from .downloads import HALF_RIGHT_3, RIGHT_2, RIGHT_3, WRONG_3, batch, table, zipped

pytestmark = needs_sandbox
A, B, C = RIGHT_3, HALF_RIGHT_3, WRONG_3
METADATA = """---
submission_11:
  :submitters:
  - :name: Anne-Marie O'Neil
    :sid: 007
    :email: a@example.org
  :created_at: 2026-03-09 21:05:44.123000000 Z
submission_12:
  :submitters:
  - {":name": 郑伟, ":sid": '0042'}
  - {":name": Group Mate, ":sid": , ":email": g@example.org}
"""
RECEIPT = "Name: {} ({})\nAssignment: Lab_3\n"
DOWNLOADS = {
    "a file per student": (
        {"hw/007_Anne-Marie O'Neil_level3.py": A, "hw/郑伟0042.py": B, "hw/bob_2.py": C},
        {"007": ("Anne-Marie O'Neil", A), "0042": ("郑伟", B), "bob_2": ("bob_2", C)},
    ),
    "a folder per student": (
        {"007 Anne/src/Step3.PY": A, "0042+郑伟/第三关.py": B, "__MACOSX/007 Anne/._x.py": "?"},
        {"007": ("Anne", A), "0042": ("郑伟", B)},
    ),
    "a folder per level": (
        {"level3/anne.py": A, "level3/bob.py": B},
        {"anne": ("anne", A), "bob": ("bob", B)},
    ),
    "sections and late work": (
        {
            "计科2101班/2024010101-张三/level3.py": A,
            "计科2101班/2024010102-李四/level3.py": B,
            "补交/2024010103王五补交.py": C,
        },
        {"2024010101": ("张三", A), "2024010102": ("李四", B), "2024010103": ("王五", C)},
    ),
    "two classes' zips": (
        {
            "班级123456-作业(附件).zip": zipped(
                {
                    "2024010101-张三.zip": zipped({"a.py": A}),
                    "2024010102-李四.zip": zipped({"a.py": B}),
                }
            ),
            "班级123457-作业(附件).zip": zipped(
                {
                    "2024010103-王五.zip": zipped({"a.py": C}),
                    "2024010104-赵六.zip": zipped({"a.py": A}),
                }
            ),
        },
        {
            f"202401010{n}": pair
            for n, pair in enumerate(
                zip(["张三", "李四", "王五", "赵六"], [A, B, C, A], strict=True), 1
            )
        },
    ),
    "names that look like Canvas's": (
        {"hw_2026_2024010103_level3.py": A, "hw_2026_2024010104_level3-20260309120000.py": B},
        {"2024010103": ("", A), "2024010104": ("", B)},
    ),
    "one student's folder": (
        {"2024010106-孙八/作业/level3.py": A, "2024010106-孙八/作业/ex1data1.txt": ""},
        {"2024010106": ("孙八", A)},
    ),
    "Brightspace, in Chinese": (
        {
            "51208-88341 - 郑伟 - 2026年3月9日 下午105/level3.py": A,
            "51208-88341 - 郑伟 - 2026年3月9日 上午1105/level3.py": C,
        },
        {"51208": ("郑伟", A)},
    ),
    "Canvas": (
        {
            "oneilanne_marie_LATE_4821_990317_level3-1.py": A,
            "郑伟2_77_990318_my_2026_111_work-123e4567-e89b-12d3-a456-426614174000.py": B,
            "anon_x7Kp2_990319_level-3.py": C,
        },
        {"4821": ("oneilanne_marie", A), "77": ("郑伟2", B), "x7Kp2": ("", C)},
    ),
    "Moodle, with folders": (
        {
            "Anne O'Neil_70412_assignsubmission_file/a/level3.py": A,
            "郑 伟_70413_assignsubmission_file_/work.zip": zipped({"x.py": B}),
        },
        {"70412": ("Anne O'Neil", A), "70413": ("郑 伟", B)},
    ),
    "Moodle, flat": (
        {
            "Anne O'Neil_70412_assignsubmission_file_level3.py": A,
            "Participant_70413_assignsubmission_file_my_file.py": B,
        },
        {"70412": ("Anne O'Neil", A), "70413": ("Participant", B)},
    ),
    "Blackboard": (
        {
            "Lab_2_a_oneil_attempt_2026-03-10-01-00-00_level3.py": A,
            "Lab_2_a_oneil_attempt_2026-03-10-01-00-00.txt": RECEIPT.format("Anne", "a_oneil"),
            "Lab_2_a_oneil_attempt_2026-03-09-21-05-44_level3.py": C,
            "Lab_2_a_oneil_attempt_2026-03-09-21-05-44.txt": RECEIPT.format("Anne", "a_oneil"),
            "Lab_2_0042_attempt_2026-03-09-21-05-44_x.py": B,
            "Lab_2_0042_attempt_2026-03-09-21-05-44.txt": RECEIPT.format("郑伟 (Wei)", "0042"),
        },
        {"a_oneil": ("Anne", A), "0042": ("郑伟 (Wei)", B)},
    ),
    "Brightspace": (
        {
            "51207-88341 - Anne - Marie - Mar 10, 2026 1205 AM/level3.py": A,
            "51207-88341 - Anne - Marie - Mar 9, 2026 905 PM/level3.py": C,
            "51208-88341 - 郑伟 - Mar 9, 2026 9_05 PM/level3.py": B,
            "index.html": "",
        },
        {"51207": ("Anne - Marie", A), "51208": ("郑伟", B)},
    ),
    "Gradescope": (
        {
            "export/submission_metadata.yml": METADATA,
            "export/submission_11/level3.py": A,
            "export/submission_12/x.py": B,
        },
        {"007": ("Anne-Marie O'Neil", A), "0042": ("郑伟", B), "g@example.org": ("Group Mate", B)},
    ),
    "Chaoxing": (
        {
            "0024010101-郑伟.zip": zipped({"作业.zip": zipped({"第3关.py": A}, "gbk")}, "gbk"),
            "2024010102-陆萍.zip": zipped({"作业/第3关.py": B.encode("gbk")}, "utf-8"),
        },
        {"0024010101": ("郑伟", A), "2024010102": ("陆萍", B)},
    ),
}


@pytest.mark.parametrize("layout", DOWNLOADS)
@slow
def test_each_layout_gives_the_grades_of_a_single_run(tmp_path, grade, layout):
    files, expected = DOWNLOADS[layout]
    write(tmp_path, {"d.zip": zipped(files, "gbk" if layout == "Chaoxing" else None)})
    rows = batch(tmp_path, download="d.zip")
    assert {id: (row["name"], float(row["level3"]), row["notes"]) for id, row in rows.items()} == {
        id: (name, grade(3, source).score, "") for id, (name, source) in expected.items()
    }
    assert [row["late"] for row in rows.values()].count("yes") == (layout == "Canvas")


@slow
def test_which_file_answers_which_level(tmp_path):
    files = {
        "named/level2.py": solution(4),
        "stub/homework.py": stub(3),
        "filled/homework.py": RIGHT_3,
        "everything/ex1.ipynb": notebook(own_descent("flat")),
        "modules/computeCost.py": RIGHT_2,
        "modules/gd.py": "from computeCost import *\n" + RIGHT_3[RIGHT_3.index("def grad") :],
        "misnamed/level2.py": stub(3),
    }
    write(tmp_path / "class", files)
    assert {id: list(row.values())[2:5] for id, row in batch(tmp_path).items()} == {
        "named": ["100", "0", "100"],
        "stub": ["0", "0", "0"],
        "filled": ["0", "100", "100"],
        "everything": ["100", "100", "200"],
        "modules": ["100", "100", "200"],
        "misnamed": ["0", "0", "0"],
    }


def test_a_module_is_found_under_the_name_that_it_was_handed_in_by(tmp_path):
    descent = RIGHT_3[RIGHT_3.index("def grad") :]
    files = {
        "1001-Ann_level2.py": RIGHT_2,
        "1001-Ann_level3.py": f"from level2 import *\n{descent}",
        "1002-Bob_level3.py": f"import absent_package as np\n{descent}",
    }
    write(tmp_path / "class", files)
    rows = batch(tmp_path, expect=1)
    assert [row["level3"] for row in rows.values()] == ["100", ""]
    assert "needs `absent_package`" in rows["1002"]["notes"]


def test_a_classmates_file_is_neither_importable_nor_readable(tmp_path):
    files = {
        "alice.py": RIGHT_2,
        "bob.py": "from alice import computeCost",
        "eve.py": f"exec(open({str(tmp_path / 'class/alice.py')!r}).read())",
    }
    write(tmp_path / "class", files)
    assert [row["total"] for row in batch(tmp_path).values()] == ["100", "0", "0"]


def test_nothing_vanishes(tmp_path):
    link = zipfile.ZipInfo("1007-link/level3.py")
    link.external_attr = 0o120777 << 16
    deep = A
    for name in ("level3.py", "a.zip", "b.zip", "c.zip"):
        deep = zipped({name: deep})
    bomb = bytearray(zipped({"a.py": "", "b.py": ""}))
    for start in (bomb.find(b"PK\1\2"), bomb.rfind(b"PK\1\2")):
        bomb[start + 24 : start + 28] = (3 << 30).to_bytes(4, "little")
    files = {
        "1001-Twin/level3.py": A,
        "1002-Twin/level3.py": B,
        "1003-word.docx": "?",
        "1004-rar.rar": "?",
        "1005-cut.zip": zipped({"level3.py": A})[:-30],
        "1006-escape.zip": zipped({"../../level3.py": A}),
        link: "/etc/hostname",
        "1008-deep.zip": deep,
        "1009-bomb.zip": bytes(bomb),
        "1010-two/level3.py": A,
        "1010-two/notes.py": "print('hello')",
        "1011-ahead/level33.py": A,
        "../outside.py": A,
    }
    write(tmp_path, {"d.zip": zipped(files)})
    rows = batch(tmp_path, download="d.zip", expect=1)
    expected = {
        "1001": ("100", "same name"),
        "1002": ("50", "same name"),
        "1003": ("", "only .py and .ipynb"),
        "1004": ("", "only .py and .ipynb"),
        "1005": ("", "not a whole one"),
        "1006": ("", "leads out"),
        "1007": ("", "a link"),
        "1008": ("", "3 zips deep"),
        "1009": ("", "4 GB"),
        "1010": ("100", "notes.py was not graded"),
        "1011": ("", "no level33"),
    }
    assert list(rows) == list(expected)
    for id, (total, reason) in expected.items():
        assert rows[id]["total"] == total and reason in rows[id]["notes"]
    assert "../outside.py was not graded" in (tmp_path / "out/index.html").read_text()
    write(tmp_path, {"bomb.zip": bytes(bomb)})
    assert "4 GB" in batch(tmp_path, download="bomb.zip", expect=2)


def test_a_stub_neither_beats_an_answer_nor_adds_a_level(tmp_path):
    files = {"a/level3.py": stub(3), "a/mine.py": A, "a/level4.py": stub(4), "b/level3.py.txt": A}
    write(tmp_path / "class", files | {"b/level2.py": RIGHT_2})
    rows = batch(tmp_path, expect=1)
    assert [list(row.values())[2:5] for row in rows.values()] == [
        ["0", "100", "100"],
        ["100", "", ""],
    ]


def test_a_mistyped_id_does_not_credit_a_classmate(tmp_path):
    write(tmp_path, {"class/1001-李四/level3.py": A, "class/王伟/level3.py": A})
    write(tmp_path, {"r.csv": "学号,姓名\n1001,张三\n1002,李四\n1003,王伟\n1004,王伟"})
    rows = batch(tmp_path, "--roster", "r.csv", expect=1)
    assert rows.pop("")["total"] == "100"  # The work has a row of its own, with no id.
    assert [row["total"] for row in rows.values()] == ["", "", "", "", "100"]
    assert "1001 李四" in rows["1002"]["notes"]


def test_two_names_with_one_id_stay_two_students(tmp_path):
    write(tmp_path / "class", {"ann_2026.py": A, "bob_2026.py": B})
    batch(tmp_path)
    rows = table(tmp_path / "out/grades.csv")
    assert [(r["name"], r["total"], "same id" in r["notes"]) for r in rows] == [
        ("ann", "100", True),
        ("bob", "50", True),
    ]
