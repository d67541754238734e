"""Read the class list that the teacher already has, with English or Chinese headers."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from grader.errors import GraderError
from grader.gradebook.find_columns import cell_at, find_columns
from grader.gradebook.people import STUDENT_NUMBER_HEADERS, Person, normalize_text
from grader.gradebook.roster_changes import PREVIOUS_ID, RosterRow
from grader.i18n import phrase
from grader.lms.moodle_worksheet import parse_worksheet
from grader.tables import Rows, read_sheets

# Any of these identifies a student. The first that a student has is shown as their id.
_ID_HEADERS = [
    *STUDENT_NUMBER_HEADERS,
    *("username", "用户名", "账号", "sisloginid", "id", "userid", "编号"),
    *("identifier", "标识符", "识别码", "email", "emailaddress", "邮箱", "电子邮件地址"),
]
_NAME_HEADERS = "name fullname studentname 姓名 学生姓名 全名 名字 student 学生".split()  # noqa: SIM905
_GIVEN_NAME_HEADERS = ["firstname", "givenname", "名"]
_FAMILY_NAME_HEADERS = ["lastname", "surname", "familyname", "姓"]
_PREVIOUS_ID_HEADERS = [PREVIOUS_ID, "oldid", "原学号"]
_GROUP_HEADERS = ["group", "groupname", "team", "小组", "分组", "组别"]
_NOT_STUDENTS = {"pointspossible", "studenttest", "teststudent", "total", "合计", "总计"}
_EMPTY_VALUES = {"", "na", "nan", "null", "none"}
_ROWS_SEARCHED_FOR_HEADER = 30

_CHINESE_TEXT = re.compile("[\u4e00-\u9fff]+")
_PLAUSIBLE_ID = re.compile(r"[\w.@-]+", re.ASCII)
_SCIENTIFIC_NOTATION = re.compile(r"\d[.,]\d+[eE]\+?\d+")
# 2024010101.0 and 2,024,010,101 come from spreadsheets, and "Participant 70412" from Moodle.
_FORMATTED_NUMBER = re.compile(
    r"(\d+|\d{1,3}(?:[,. ']\d{3})+)(?:[.,]00?)?|(?:Participant |参与者 ?)(\d+)"
)


class _Columns(NamedTuple):
    """Where a roster keeps each fact, as `find_columns` gives it."""

    ids_by_header: dict[str, list[int]]
    full_name: list[int]
    given_name: list[int]
    family_name: list[int]
    group: list[int]
    previous_id: list[int]


def read_roster(path: Path) -> list[RosterRow]:
    """Return the students on all the sheets of a file, each once.

    Raise GraderError if there are none, if one id has two names, or if a name has been lost.
    """
    students: dict[str, RosterRow] = {}
    for rows in read_sheets(path):
        for index, person in people_in_table(rows, path).items():
            if "?" in person.name and not normalize_text(person.name):
                raise GraderError(
                    phrase(
                        "{path}, line {line}: the name is “{name}”. Excel writes ? for letters "
                        "that it cannot save. Save the original roster as “CSV UTF-8” or as .xlsx.",
                        path=path,
                        line=index + 1,
                        name=person.name,
                    )
                )
            earlier = students.setdefault(
                person.id or f"{index} {person.name}", RosterRow(index + 1, person)
            ).person
            if normalize_text(earlier.name) != normalize_text(person.name):
                raise GraderError(
                    phrase(
                        "{path}, line {line}: the id {id} is also {name}'s. Fix one of them.",
                        path=path,
                        line=index + 1,
                        id=person.id,
                        name=earlier.name,
                    )
                )
    if not students:
        raise GraderError(
            phrase(
                "{path} lists no students under a header such as student_id, name or 学号, 姓名.",
                path=path,
            )
        )
    return list(students.values())


def people_in_table(rows: Rows, path: Path) -> dict[int, Person]:
    """Return the students in a table, by the index of their row. `path` is for error messages."""
    header_index = _find_header(rows)
    header = [] if header_index is None else rows[header_index]
    worksheet = parse_worksheet(rows)
    if worksheet and not find_columns(header, _NAME_HEADERS):
        return worksheet.people  # It is Moodle's, with headers in an unknown language.
    if header_index is None:
        return {}

    columns = _find_roster_columns(header)
    people = {}
    for index in range(header_index + 1, len(rows)):
        row = rows[index]
        person = _parse_person(row, columns, path, line=index + 1)
        if row != header and _is_student(person, row):
            people[index] = person
    return people


def _find_header(rows: Rows) -> int | None:
    """Return the index of the row that has the most known headers. A title may stand above it."""
    known = _ID_HEADERS + _NAME_HEADERS + _FAMILY_NAME_HEADERS
    counts = [len(find_columns(row, known)) for row in rows[:_ROWS_SEARCHED_FOR_HEADER]]
    if not any(counts):
        return None
    return counts.index(max(counts))


def _find_roster_columns(header: list[str]) -> _Columns:
    ids_by_header = {}
    for name in _ID_HEADERS:
        found = find_columns(header, [name])
        if found:
            ids_by_header[name] = found
    # In a table from Canvas, "ID" is Canvas's internal number.
    is_from_canvas = "sisuserid" in ids_by_header or "sisloginid" in ids_by_header
    if is_from_canvas and "id" in ids_by_header:
        ids_by_header["canvasid"] = ids_by_header.pop("id")

    return _Columns(
        ids_by_header=ids_by_header,
        full_name=find_columns(header, _NAME_HEADERS),
        given_name=find_columns(header, _GIVEN_NAME_HEADERS),
        family_name=find_columns(header, _FAMILY_NAME_HEADERS),
        group=find_columns(header, _GROUP_HEADERS),
        previous_id=find_columns(header, _PREVIOUS_ID_HEADERS),
    )


def _parse_person(row: list[str], columns: _Columns, path: Path, line: int) -> Person:
    ids = {}
    for header, id_columns in columns.ids_by_header.items():
        student_id = _parse_id(cell_at(row, id_columns), path, line)
        if student_id:
            ids[header] = student_id
    main_id = next(iter(ids.values()), "")
    previous_id = _parse_id(cell_at(row, columns.previous_id), path, line)
    if previous_id:
        ids[PREVIOUS_ID] = previous_id
    return Person(
        id=main_id,
        name=_parse_name(row, columns),
        aliases=tuple(ids.items()),
        group=cell_at(row, columns.group),
    )


def _parse_name(row: list[str], columns: _Columns) -> str:
    """Return the full name, or else join its parts. A Chinese name has the family name first."""
    full_name = cell_at(row, columns.full_name)
    if full_name:
        return full_name
    given = cell_at(row, columns.given_name)
    family = cell_at(row, columns.family_name)
    if _CHINESE_TEXT.fullmatch(family + given):
        return family + given
    return f"{given} {family}".strip()


def _is_student(person: Person, row: list[str]) -> bool:
    """Say whether a row is a student's, and not a remark, a sum or an LMS's test student."""
    has_plausible_id = any(_PLAUSIBLE_ID.fullmatch(value) for _header, value in person.aliases)
    if not person.name and not has_plausible_id:
        return False
    labels = {normalize_text(person.name), normalize_text(cell_at(row, [0]))}
    return labels.isdisjoint(_NOT_STUDENTS)


def _parse_id(cell: str, path: Path, line: int) -> str:
    """Return the id in a cell without its formatting, or "". Raise GraderError if it is rounded."""
    if _SCIENTIFIC_NOTATION.fullmatch(cell):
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
    number = _FORMATTED_NUMBER.fullmatch(cell)
    if number:
        return re.sub(r"\D", "", number[1] or number[2])
    if normalize_text(cell) in _EMPTY_VALUES:
        return ""
    return cell
