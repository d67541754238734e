"""Moodle's grading worksheet. Its headers are in the teacher's language, so it is read by shape."""

import re
from typing import NamedTuple

from grader.gradebook.people import Person, squashed
from grader.tables import Rows, number, tidy

_PARTICIPANT = re.compile(r"\D+?(\d+)")
_DECIMAL = re.compile(r"\d+[.,]\d+")
_GROUP_HEADERS = {"group", "小组", "分组", "群組", "gruppe", "groupe", "grupo", "gruppo", "groep"}


class Worksheet(NamedTuple):
    """`people` are by the index of their row. The other numbers are columns."""

    rows: Rows
    people: dict[int, Person]
    grade: int
    comments: int | None

    def maximum(self, index: int) -> str:
        return self.rows[index][self.grade + 1]


def as_worksheet(rows: Rows) -> Worksheet | None:
    """Each row begins `Participant 701`, and has its grade just before the common maximum."""
    rows = [row for row in rows if any(map(tidy, row))]
    top = next((n for n, row in enumerate(rows) if sum(map(bool, row)) > 3), len(rows))
    if len(rows := rows[top:]) < 2 or not all(_PARTICIPANT.fullmatch(tidy(r[0])) for r in rows[1:]):
        return None
    rows = [[*row, *[""] * (len(rows[0]) - len(row))] for row in rows]
    columns = [[tidy(cell) for cell in column] for column in zip(*rows[1:], strict=False)]
    maxima = [
        place
        for place in range(2, len(columns))
        if len(set(columns[place])) == 1 and _is_a_maximum(columns[place][0], rows[0][place])
        if all(not cell or number(cell) is not None for cell in columns[place - 1])
    ]
    if not maxima:
        return None
    grade, last = maxima[-1] - 1, len(columns) - 1
    dated = all(cell == "-" or re.search(r"\d{4}.*\d:\d\d", cell) for cell in columns[last])
    comments = last if last > grade + 2 and not dated else None
    return Worksheet(rows, _people(rows, columns, grade), grade, comments)


def _is_a_maximum(cell: str, header: str) -> bool:
    """A spreadsheet drops the decimals that Moodle writes."""
    named = re.search(r"(?i)max|best|最高|满分|滿分", header)
    return bool(number(cell) and (named or _DECIMAL.fullmatch(cell)))


def _people(rows: Rows, columns: list[list[str]], grade: int) -> dict[int, Person]:
    headers = [squashed(cell) for cell in rows[0]]
    # The group comes after the status, and before the grade.
    known = [place for place in range(grade) if headers[place] in _GROUP_HEADERS]
    group = next(iter(known), grade - 1 if grade > 4 else None)
    # Under blind marking there are no names, and the status comes second.
    has_names = grade > 1 and (len(set(columns[1])) > 1 or len(rows) < 3 or grade < 3)
    people = {}
    for index, row in enumerate(rows[1:], 1):
        id = re.sub(r"^\D+", "", tidy(row[0]))
        emails = [("email", tidy(cell)) for cell in row[1:grade] if "@" in cell]
        name, team = tidy(row[1]) if has_names else "", "" if group is None else tidy(row[group])
        people[index] = Person(id, name, aliases=(("identifier", id), *emails), group=team)
    return people
