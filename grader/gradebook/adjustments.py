"""Read adjustments.csv, in which the teacher changes scores and extends deadlines."""

from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path

from grader.digests import digest
from grader.errors import GraderError
from grader.files import write_atomic
from grader.gradebook.dates import read_deadline
from grader.gradebook.find_columns import cell_at, find_columns
from grader.gradebook.people import Person
from grader.i18n import phrase
from grader.submission.level_names import level_named
from grader.tables import parse_number, read_sheets

ADJUSTMENTS_FILE = "adjustments.csv"
BLANK = "student_id,level,change,score,comment,due\r\n".encode("utf-8-sig")
# The headers that each column may have.
_HEADERS = {
    "id": ["studentid", "id", "student", "学号"],
    "name": ["name", "姓名"],
    "level": ["level", "关卡"],
    "change": ["change", "points", "adjustment", "加减分"],
    "score": ["score", "grade", "分数", "成绩", "得分"],
    "comment": ["comment", "comments", "评语", "备注", "说明"],
    "due": ["due", "extension", "deadline", "截止时间", "延期"],
}
_WORDS_FOR_TOTAL = ("total", "总分")
_AFTER_EVERY_ATTEMPT = 1 << 62


@dataclass(frozen=True)
class Adjustment:
    """One line of the file. It sets a `score`, adds a `change`, moves the deadline, or comments.

    With no `level`, it applies to the total, and its deadline applies to every level.
    """

    line: int
    student: Person
    level: str
    change: float
    score: float | None
    comment: str
    due: datetime | None
    # The number of the last attempt that the teacher can have seen when writing the line.
    anchor: int = _AFTER_EVERY_ATTEMPT

    @property
    def key(self) -> str:
        """A digest that identifies the adjustment from one run to the next.

        It stays the same if the line moves, or if a spreadsheet drops the id's leading zeros.
        """
        student_id = self.student.id.lstrip("0")
        return digest(repr((student_id, self.level, self.change, self.score, self.comment)))

    @property
    def changes_the_score(self) -> bool:
        """Whether the line does more than comment or move the deadline."""
        return bool(self.change) or self.score is not None

    def applied_to(self, score: float | None) -> float | None:
        """Return the score after this adjustment: first set, then changed, and never below 0.

        An unknown score (None) stays unknown, unless the adjustment sets one.
        """
        if self.score is not None:
            score = self.score
        if score is None:
            return None
        return max(0, score + self.change)


def load_adjustments(folder: Path, levels: list[str]) -> tuple[list[Adjustment], str]:
    """Return a results folder's adjustments and their file's digest.

    A blank file is made if there is none.
    """
    path = folder / ADJUSTMENTS_FILE
    if not path.exists():
        write_atomic(path, BLANK)
    file_digest = digest(path.read_bytes())
    return read_adjustments(path, levels), file_digest


def read_adjustments(path: Path, levels: list[str]) -> list[Adjustment]:
    """Return the adjustments in a file. Raise GraderError for a line that is not understood."""
    rows = read_sheets(path)[0]
    if not any(map(_has_text, rows)):
        return []

    header_index = _find_header(rows, path)
    header = rows[header_index]
    adjustments = []
    for index in range(header_index + 1, len(rows)):
        if not _has_text(rows[index]):
            continue
        line = index + 1
        try:
            adjustments.append(_parse_row(line, rows[index], header, levels))
        except GraderError as error:
            raise GraderError(
                phrase("{path}, line {line}: {error}", path=path, line=line, error=error.reason)
            ) from None
    return adjustments


def _has_text(row: list[str]) -> bool:
    return bool("".join(row).strip())


def _find_header(rows: list[list[str]], path: Path) -> int:
    """Return the index of the header, which is the first row that names an id column.

    Every column must be known, because an ignored one may hold the change that the teacher means.
    """
    known = list(chain(*_HEADERS.values()))
    for index, row in enumerate(rows):
        if not find_columns(row, _HEADERS["id"]):
            continue
        if all(find_columns([cell], known) for cell in row if cell.strip()):
            return index
        break
    header = BLANK.decode("utf-8-sig").strip()
    raise GraderError(phrase("{path} needs the header {header}.", path=path, header=header))


def _parse_row(line: int, row: list[str], header: list[str], levels: list[str]) -> Adjustment:
    cells = {key: cell_at(row, find_columns(header, names)) for key, names in _HEADERS.items()}
    if not cells["id"]:
        raise GraderError(phrase("The student's id is missing."))

    # An unquoted comma cuts a comment into pieces, and the second piece may fall under `due`.
    due = cells["due"]
    comment_pieces = [cells["comment"]]
    if cells["comment"] and due and not any(map(str.isdecimal, due)):
        comment_pieces.append(due)
        due = ""
    comment_pieces += [cell.strip() for cell in row[len(header) :]]

    return Adjustment(
        line=line,
        student=Person(id=cells["id"], name=cells["name"] or cells["id"]),
        level=_parse_level(cells["level"], levels),
        change=_parse_points(cells["change"]) or 0,
        score=_parse_points(cells["score"]),
        comment=", ".join(piece for piece in comment_pieces if piece),
        due=read_deadline(due) if due else None,
    )


def _parse_level(cell: str, levels: list[str]) -> str:
    """Return the level's name, or "" for the total. An unknown level is returned as typed."""
    if cell.lower() in _WORDS_FOR_TOTAL:
        return ""
    return level_named(cell, levels) or cell


def _parse_points(cell: str) -> float | None:
    """Return the number in a cell, or None if the cell is empty."""
    points = parse_number(cell)
    if cell and points is None:
        raise GraderError(phrase("{cell} is not a number.", cell=repr(cell)))
    return points
