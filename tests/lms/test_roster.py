"""A roster is read however it was saved."""

import openpyxl
import pytest

from grader import GraderError
from grader.gradebook.people import Person, match_people
from grader.lms.roster import read_roster

from ..support import write

PEOPLE = [("00123", "张三"), ("2024010102", "Jane Doe")]


def read(tmp_path, content):
    rows = read_roster(write(tmp_path, {"r.csv": content}) / "r.csv")
    return [(row.person.id, row.person.name) for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        "student_id,name\n00123,张三\n2024010102,Jane Doe\n",
        "名单\n序号,姓 名,学号/工号\n1,张三,00123\n\n2,Jane Doe,2024010102.0\n,,共 2 人\n".encode(
            "gbk"
        ),
        "First name;Last name;ID number\r\n三;张;'00123\r\nJane;Doe;2024010102\r\n".encode(
            "utf-16"
        ),
        "Student\tID\tSIS User ID\n  Points Possible\t\t\n"
        '张三\t7\t="00123"\nJane Doe\t8\t2024010102',
    ],
)
def test_rosters_as_teachers_have_them(tmp_path, content):
    assert read(tmp_path, content) == PEOPLE


def test_a_workbook_with_padded_numbers(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Class list"], ["学号", "姓名"], [123, "张三"], [2024010102, "Jane Doe"]):
        book.active.append(row)
    book.active["A3"].number_format = "00000"
    book.save(tmp_path / "r.xlsx")
    assert read(tmp_path, (tmp_path / "r.xlsx").read_bytes()) == PEOPLE


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,name\n2.02401E+09,A\n", "line 2: a spreadsheet has rounded"),
        ("id,name\n1,A\n1,B\n", "line 3: the id 1 is also A's"),
        ("1,A\n2,B\n", "under a header"),
        (b"\xd0\xcf\x11\xe0\0\0\0", "Save it as CSV or .xlsx"),
    ],
)
def test_a_doubtful_roster_is_refused(tmp_path, content, words):
    with pytest.raises(GraderError, match=words):
        read(tmp_path, content)


def places(people, roster):
    return [next(iter(found.owners), None) for found in match_people(people, roster)]


def test_an_lms_number_is_not_a_student_number():
    jane = Person("4821", "doejane", "Canvas")
    assert places([jane], [Person("4821", "Bob", aliases=(("studentid", "4821"),))]) == [None]
    assert places([jane], [Person("1", "Jane M Doe", aliases=(("canvasid", "4821"),))]) == [0]


def test_matching_never_guesses_between_namesakes():
    roster = [Person("123", "Doe, Jane"), Person("4821", "Wei Li"), Person("9", "Wei Li")]
    assert places([Person("00123", "")], roster) == [0]
    assert places([Person("4821", "doejane", "Canvas")], roster) == [0]
    assert places([Person("70412", "Wei Li", "Moodle"), Person("9", "Wei Li")], roster) == [None, 2]
    assert places([Person("1", "Jane Doe"), Person("2", "Jane Doe")], roster) == [None, None]


def test_rows_that_are_longer_than_a_worksheets_header_are_read(tmp_path):
    rows = [f"Participant {n},Name {n},Submitted,,100.00,Yes,-,," for n in (7, 8)]
    path = tmp_path / "worksheet.csv"
    path.write_text("\n".join(["Identifier,Full name,Status,Grade", *rows]))
    assert [row.person.id for row in read_roster(path)] == ["7", "8"]
