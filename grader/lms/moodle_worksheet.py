"""Parse Moodle's grading worksheet. Its headers may be in any language, so its shape decides."""

import re
from typing import NamedTuple

from grader.gradebook.people import Person, normalize_text
from grader.tables import Rows, clean_cell, parse_number

_PARTICIPANT = re.compile(r"\D+?(\d+)")
_DECIMAL = re.compile(r"\d+[.,]\d+")
_DATE_AND_TIME = re.compile(r"\d{4}.*\d:\d\d")
_MAXIMUM_HEADER = re.compile(r"(?i)max|best|最高|满分|滿分")
_GROUP_HEADERS = {"group", "小组", "分组", "群組", "gruppe", "groupe", "grupo", "gruppo", "groep"}
_MIN_HEADER_CELLS = 4
# At most these come before the grade, besides the group: identifier, name, email and status.
_USUAL_COLUMNS_BEFORE_GRADE = 4


class Worksheet(NamedTuple):
    """A grading worksheet, whose first row is its header."""

    rows: Rows
    # The participants, by the index of their row.
    people: dict[int, Person]
    grade_column: int
    comments_column: int | None

    def maximum_grade(self, row_index: int) -> str:
        """Return a row's maximum grade, as it is written."""
        return self.rows[row_index][self.grade_column + 1]


def parse_worksheet(rows: Rows) -> Worksheet | None:
    """Return the worksheet in a table, or None if the table is not one.

    Each row begins like `Participant 701`, and has its grade just before the common maximum.
    """
    rows = _header_and_body(rows)
    body = rows[1:]
    if not body or not all(_PARTICIPANT.fullmatch(clean_cell(row[0])) for row in body):
        return None

    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    header = rows[0]
    columns = [list(map(clean_cell, column)) for column in zip(*rows[1:], strict=False)]
    grade_column = _find_grade_column(header, columns)
    if grade_column is None:
        return None
    return Worksheet(
        rows=rows,
        people=_participants(rows, columns, grade_column),
        grade_column=grade_column,
        comments_column=_find_comments_column(columns, grade_column),
    )


def _header_and_body(rows: Rows) -> Rows:
    """Return the rows that are not empty, without any title above the header."""
    rows = [row for row in rows if any(map(clean_cell, row))]
    for index, row in enumerate(rows):
        if sum(map(bool, row)) >= _MIN_HEADER_CELLS:
            return rows[index:]
    return []


def _find_grade_column(header: list[str], columns: list[list[str]]) -> int | None:
    """Return the last column of numbers and blanks that is followed by one common maximum."""
    grade_column = None
    for index in range(1, len(columns) - 1):
        next_column = columns[index + 1]
        if len(set(next_column)) != 1 or not _is_a_maximum(next_column[0], header[index + 1]):
            continue
        if all(not cell or parse_number(cell) is not None for cell in columns[index]):
            grade_column = index
    return grade_column


def _is_a_maximum(cell: str, header: str) -> bool:
    """Say whether a cell holds a maximum grade.

    Moodle writes it with decimals. A spreadsheet drops those, and then the header must say so.
    """
    return bool(parse_number(cell) and (_MAXIMUM_HEADER.search(header) or _DECIMAL.fullmatch(cell)))


def _find_comments_column(columns: list[list[str]], grade_column: int) -> int | None:
    """Return the last column, unless it holds times or directly follows the maximum grade."""
    last = len(columns) - 1
    after_maximum = grade_column + 2
    if last <= after_maximum:
        return None
    if all(cell == "-" or _DATE_AND_TIME.search(cell) for cell in columns[last]):
        return None
    return last


def _find_group_column(header: list[str], grade_column: int) -> int | None:
    """Return the group's column, which comes after the status and before the grade."""
    for index in range(grade_column):
        if normalize_text(header[index]) in _GROUP_HEADERS:
            return index
    if grade_column > _USUAL_COLUMNS_BEFORE_GRADE:
        return grade_column - 1
    return None


def _has_names(second_column: list[str], grade_column: int) -> bool:
    """Say whether the second column holds names.

    Under blind marking there are no names, and the status comes second. It is recognised by being
    the same in several rows, with another column between it and the grade.
    """
    if grade_column == 1:
        return False
    is_all_the_same = len(second_column) > 1 and len(set(second_column)) == 1
    return grade_column == 2 or not is_all_the_same


def _participants(rows: Rows, columns: list[list[str]], grade_column: int) -> dict[int, Person]:
    """Return the person in each row, by the index of the row."""
    group_column = _find_group_column(rows[0], grade_column)
    has_names = _has_names(columns[1], grade_column)
    people = {}
    for index, row in enumerate(rows[1:], 1):
        participant_id = re.sub(r"^\D+", "", clean_cell(row[0]))
        emails = [("email", clean_cell(cell)) for cell in row[1:grade_column] if "@" in cell]
        people[index] = Person(
            id=participant_id,
            name=clean_cell(row[1]) if has_names else "",
            aliases=(("identifier", participant_id), *emails),
            group="" if group_column is None else clean_cell(row[group_column]),
        )
    return people
