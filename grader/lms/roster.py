"""The class list that the teacher already has, with English or Chinese headers."""

import re
import unicodedata
from pathlib import Path

from grader.errors import GraderError
from grader.gradebook.columns import cell_at, columns
from grader.gradebook.people import STUDENT_NUMBER_HEADERS, Person, squashed
from grader.i18n import phrase
from grader.lms.moodle_worksheet import as_worksheet
from grader.tables import Rows, read_sheets

# The first that a table has is shown as the id. Any of them identifies a student.
_ID_HEADERS = [
    *STUDENT_NUMBER_HEADERS,
    *("username", "用户名", "账号", "sisloginid", "id", "userid", "编号"),
    *("identifier", "标识符", "识别码", "email", "emailaddress", "邮箱", "电子邮件地址"),
]
_NAME_HEADERS = "name fullname studentname 姓名 学生姓名 全名 名字 student 学生".split()  # noqa: SIM905
_GIVEN_HEADERS = ["firstname", "givenname", "名"]
_FAMILY_HEADERS = ["lastname", "surname", "familyname", "姓"]
_GROUP_HEADERS = ["group", "groupname", "team", "小组", "分组", "组别"]
_NOT_STUDENTS = {"pointspossible", "studenttest", "teststudent", "total", "合计", "总计"}
_NOTHING = {"", "na", "nan", "null", "none"}
_TITLE_ROWS = 30


def read_roster(path: Path) -> list[Person]:
    listed: dict[str, Person] = {}
    for rows in read_sheets(path):
        for index, person in people_in(rows, path).items():
            earlier = listed.setdefault(person.id or f"{index} {person.name}", person)
            if squashed(earlier.name) != squashed(person.name):
                raise GraderError(
                    phrase(
                        "{path}, line {line}: the id {id} is also {name}'s. Mend one of them.",
                        path=path,
                        line=index + 1,
                        id=person.id,
                        name=earlier.name,
                    )
                )
    if not listed:
        raise GraderError(
            phrase(
                "{path} lists no students under a header such as student_id, name or 学号, 姓名.",
                path=path,
            )
        )
    return list(listed.values())


def header_row(rows: Rows) -> int | None:
    """The row, below any title, with the most headers that we know."""
    known = _ID_HEADERS + _NAME_HEADERS + _FAMILY_HEADERS
    counts = [len(columns(row, known)) for row in rows[:_TITLE_ROWS]]
    return counts.index(max(counts)) if any(counts) else None


def people_in(rows: Rows, path: Path) -> dict[int, Person]:
    """The students in a table, by the index of their row."""
    top, sheet = header_row(rows), as_worksheet(rows)
    if sheet and (top is None or not columns(rows[top], _NAME_HEADERS)):
        return sheet.people
    if top is None:
        return {}
    id_columns = {header: at for header in _ID_HEADERS if (at := columns(rows[top], [header]))}
    if "id" in id_columns and id_columns.keys() & {"sisuserid", "sisloginid"}:
        id_columns["canvasid"] = id_columns.pop("id")
    whole, given, family = (
        columns(rows[top], h) for h in (_NAME_HEADERS, _GIVEN_HEADERS, _FAMILY_HEADERS)
    )
    people, group = {}, columns(rows[top], _GROUP_HEADERS)
    for index, row in enumerate(rows[top + 1 :], top + 1):
        cells = {
            header: _id(cell_at(row, at), path, index + 1) for header, at in id_columns.items()
        }
        aliases = tuple((header, id) for header, id in cells.items() if id)
        ids = [id for _header, id in aliases]
        first, last = cell_at(row, given), cell_at(row, family)
        joined = (
            last + first if re.fullmatch("[\u4e00-\u9fff]+", last + first) else f"{first} {last}"
        )
        name = cell_at(row, whole) or joined.strip()
        is_remark = not name and not any(re.fullmatch(r"[\w.@-]+", id, re.ASCII) for id in ids)
        is_sum = {squashed(name), squashed(cell_at(row, [0]))} & _NOT_STUDENTS
        if not is_remark and not is_sum and row != rows[top]:
            people[index] = Person(ids[0] if ids else "", name, "", aliases, cell_at(row, group))
    return people


def _id(cell: str, path: Path, line: int) -> str:
    if re.fullmatch(r"\d[.,]\d+[eE]\+?\d+", cell):
        raise GraderError(
            phrase(
                "{path}, line {line}: a spreadsheet has rounded the id to {cell}. "
                "Format that column as text, and enter the ids again.",
                path=path,
                line=line,
                cell=cell,
            )
        )
    cell = unicodedata.normalize("NFKC", cell).removeprefix("#")
    # 2024010101.0 and 2,024,010,101 come from spreadsheets, and "Participant 70412" from Moodle.
    number = re.fullmatch(
        r"(\d+|\d{1,3}(?:[,. ']\d{3})+)(?:[.,]00?)?|(?:Participant |参与者 ?)(\d+)", cell
    )
    if number:
        return re.sub(r"\D", "", number[1] or number[2])
    return "" if squashed(cell) in _NOTHING else cell
