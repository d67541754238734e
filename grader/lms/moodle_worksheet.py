"""Parse Moodle's grading worksheet. Its headers may be in any language, so its shape decides."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from grader.errors import GraderError
from grader.gradebook.dates import read_lms_time
from grader.gradebook.people import Person, normalize_text
from grader.i18n import phrase
from grader.lms.download_records import Download, download_time
from grader.tables import Rows, clean_cell, parse_number, read_sheets

_PARTICIPANT = re.compile(r"\D+?(\d+)")
_DECIMAL = re.compile(r"\d+[.,]\d+")
_DATE_AND_TIME = re.compile(r"\d{4}.*\d:\d\d")
_CHINESE_WEEKDAY = re.compile(r"(?:星期|[周週])\w")
_NO_TIME = ("", "-")
_MAXIMUM_HEADER = re.compile(r"(?i)max|best|最高|满分|滿分")
_GROUP_HEADERS = {"group", "小组", "分组", "群組", "gruppe", "groupe", "grupo", "gruppo", "groep"}
_STATUS_HEADERS = {"status", "状态", "狀態", "statut", "estado", "stato"}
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
    # The column that says when each submission was last changed.
    time_column: int | None

    def maximum_grade(self, row_index: int) -> str:
        """Return a row's maximum grade, as it is written."""
        return self.rows[row_index][self.grade_column + 1]

    def has_submission(self, row_index: int) -> bool:
        """Say whether a row has the time of a submission."""
        if self.time_column is None:
            return False
        return clean_cell(self.rows[row_index][self.time_column]) not in _NO_TIME

    def submission_time(self, row_index: int) -> datetime | None:
        """Return when a row's submission was last changed, if it has a time that can be read."""
        if self.time_column is None or not self.has_submission(row_index):
            return None
        return _read_time(clean_cell(self.rows[row_index][self.time_column]))

    def rows_of(self, submitters: Iterable[Person]) -> dict[Person, list[int]]:
        """Return the rows of each of a Moodle download's students and groups that has any.

        Participants have other numbers in each assignment, so another assignment's have no rows.
        A group's number may equal a participant's by chance, so the name must agree too.
        """
        row_by_id = {person.id: index for index, person in self.people.items()}
        rows_by_group = defaultdict(list)
        for index, person in self.people.items():
            if person.group:
                rows_by_group[normalize_text(person.group)].append(index)

        found = {}
        for submitter in submitters:
            row_index = row_by_id.get(submitter.id)
            name = normalize_text(submitter.name)
            if name in rows_by_group:
                found[submitter] = rows_by_group[name]
            elif row_index and self._may_be_named(row_index, submitter.name):
                found[submitter] = [row_index]
        return found

    def _may_be_named(self, row_index: int, name: str) -> bool:
        """Say whether a name in a download fits a row. Blind marking may hide either name."""
        listed_name = self.people[row_index].name
        blind_name = re.sub(r"\d", "", self.rows[row_index][0])
        if not listed_name or normalize_text(name) == normalize_text(blind_name):
            return True
        words = [normalize_text(word) for word in listed_name.split()]
        return any(word and word in normalize_text(name) for word in words)


def read_worksheet(path: Path) -> Worksheet:
    """Return the worksheet in a file, or raise GraderError if the file is not one."""
    worksheet = parse_worksheet(read_sheets(path)[0])
    if not worksheet:
        raise GraderError(
            phrase(
                "{path} is not a grading worksheet with a maximum grade in every "
                "row, so scores cannot be scaled. Download it again, from an "
                "assignment that is graded in points.",
                path=path,
            )
        )
    return worksheet


def other_assignment_error(path: Path) -> GraderError:
    """Return the error for a worksheet that lists nobody who is in the download."""
    return GraderError(
        phrase(
            "{path} is another assignment's worksheet: its participants are not those in the "
            "download. Download the worksheet from the same assignment as the submissions.",
            path=path,
        )
    )


def add_worksheet_times(download: Download, worksheet: Path, *, is_required: bool) -> Download:
    """Return a Moodle download with the times in its worksheet. The download itself has none.

    With `is_required`, raise GraderError unless the file is this download's worksheet. Without it,
    any other file changes nothing, and an upload that has a time keeps it.
    """
    submitters = {upload.owner for upload in download.uploads if upload.owner.lms == "Moodle"}
    if not submitters:
        if is_required:
            raise GraderError(
                phrase("--worksheet is for a download from Moodle, and this is not one.")
            )
        return download

    parsed = parse_worksheet(read_sheets(worksheet)[0])
    if parsed is None or parsed.time_column is None:
        if is_required:
            raise GraderError(
                phrase(
                    "{path} is not a grading worksheet with the times of the submissions. In "
                    "Moodle, choose “Download grading worksheet”, and give that file unchanged.",
                    path=worksheet,
                )
            )
        return download

    rows_by_submitter = parsed.rows_of(submitters)
    if is_required and not rows_by_submitter:
        raise other_assignment_error(worksheet)

    uploads = []
    has_given_times = False
    for upload in download.uploads:
        row_indexes = rows_by_submitter.get(upload.owner, [])
        cells = [clean_cell(parsed.rows[index][parsed.time_column]) for index in row_indexes]
        # A group's members all have the time of the group's submission.
        text = next((cell for cell in cells if cell not in _NO_TIME), "")
        if text and (is_required or not upload.time):
            has_given_times = True
            time = _read_time(text)
            dated = replace(upload, time=time, unreadable_time="" if time else text)
        else:
            dated = upload
        listed = [parsed.people[index] for index in row_indexes]
        uploads.append(replace(dated, owner=_with_email(upload.owner, listed)))
    if has_given_times:
        participants = list(parsed.people.values())
        made_at = download_time(worksheet)
        download = replace(download, worksheet_made_at=made_at, participants=participants)
    return replace(download, uploads=uploads)


def _with_email(submitter: Person, listed: list[Person]) -> Person:
    """Give a student the email address in their row, which tells namesakes apart on a roster."""
    if [person.id for person in listed] != [submitter.id]:
        return submitter
    email = listed[0].alias("email")
    if not email or email.casefold() in submitter.ids:
        return submitter
    return submitter.also_known_as([email])


def _read_time(text: str) -> datetime | None:
    """Read a time such as "Saturday, 2 January 2027, 9:35 AM", without its day of the week."""
    text = " ".join(_CHINESE_WEEKDAY.sub(" ", text).split())
    return read_lms_time(text) or read_lms_time(text.partition(" ")[2])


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
        time_column=_find_time_column(header, columns, grade_column),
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


def _holds_times(column: list[str]) -> bool:
    return all(cell == "-" or _DATE_AND_TIME.search(cell) for cell in column)


def _find_comments_column(columns: list[list[str]], grade_column: int) -> int | None:
    """Return the last column, unless it holds times or directly follows the maximum grade."""
    last = len(columns) - 1
    after_maximum = grade_column + 2
    if last <= after_maximum:
        return None
    if _holds_times(columns[last]):
        return None
    return last


def _find_time_column(header: list[str], columns: list[list[str]], grade_column: int) -> int | None:
    """Return the first of the two columns of times after the grade. The second is the grade's."""
    time_columns = []
    for index in range(grade_column + 2, len(columns)):
        if normalize_text(header[index]) == "lastmodifiedsubmission":
            return index
        if _holds_times(columns[index]):
            time_columns.append(index)
    if len(time_columns) < 2:
        return None
    return time_columns[0]


def _find_group_column(header: list[str], grade_column: int) -> int | None:
    """Return the group's column, which comes after the status and before the grade."""
    for index in range(grade_column):
        if normalize_text(header[index]) in _GROUP_HEADERS:
            return index
    if grade_column > _USUAL_COLUMNS_BEFORE_GRADE:
        return grade_column - 1
    return None


def _has_names(header: str, second_column: list[str], grade_column: int) -> bool:
    """Say whether the second column holds names.

    Under blind marking there are no names, and the status comes second. It is recognised by its
    header, or by the dashes that Moodle puts in it, or else by being the same in several rows, with
    another column between it and the grade.
    """
    if grade_column == 1 or normalize_text(header) in _STATUS_HEADERS:
        return False
    if all(" -" in cell for cell in second_column):
        return False
    is_all_the_same = len(second_column) > 1 and len(set(second_column)) == 1
    return grade_column == 2 or not is_all_the_same


def _participants(rows: Rows, columns: list[list[str]], grade_column: int) -> dict[int, Person]:
    """Return the person in each row, by the index of the row."""
    group_column = _find_group_column(rows[0], grade_column)
    has_names = _has_names(rows[0][1], columns[1], grade_column)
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
