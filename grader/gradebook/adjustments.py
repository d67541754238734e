"""The teacher's own changes to scores, and extensions, kept in a small file of theirs."""

from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path

from grader.errors import GraderError
from grader.files import digest, write_atomic
from grader.gradebook.columns import cell_at, columns
from grader.gradebook.dates import read_deadline
from grader.gradebook.people import Person
from grader.i18n import phrase
from grader.submission.level_detection import level_named
from grader.tables import number, read_sheets

FILE = "adjustments.csv"
BLANK = "student_id,level,change,score,comment,due\r\n".encode("utf-8-sig")
_HEADERS = [
    ["studentid", "id", "student", "学号"],
    ["name", "姓名"],
    ["level", "关卡"],
    ["change", "points", "adjustment", "加减分"],
    ["score", "grade", "分数", "成绩", "得分"],
    ["comment", "comments", "评语", "备注", "说明"],
    ["due", "extension", "deadline", "截止时间", "延期"],
]


@dataclass(frozen=True)
class Adjustment:
    """Sets a `score`, adds a `change`, moves the deadline, or only comments.

    With no level it is on the total, and its deadline is for every level. `anchor` is the number
    of the last attempt that the teacher can have seen.
    """

    line: int
    student: Person
    level: str
    change: float
    score: float | None
    comment: str
    due: datetime | None
    anchor: int = 1 << 62

    @property
    def key(self) -> str:
        """The same wherever the line stands, and however a spreadsheet has respelled its id."""
        who = self.student.id.lstrip("0")
        return digest(repr((who, self.level, self.change, self.score, self.comment)))

    @property
    def changes_the_score(self) -> bool:
        return bool(self.change) or self.score is not None

    def applied_to(self, score: float | None) -> float | None:
        score = score if self.score is None else self.score
        return None if score is None else max(0, score + self.change)


def current(folder: Path, levels: list[str]) -> tuple[list[Adjustment], str]:
    """Those in a results folder, with their file's digest. A blank one is made if there is none."""
    if not (path := folder / FILE).exists():
        write_atomic(path, BLANK)
    mark = digest(path.read_bytes())
    return read_adjustments(path, levels), mark


def read_adjustments(path: Path, levels: list[str]) -> list[Adjustment]:
    rows = [(line, row) for line, row in enumerate(read_sheets(path)[0], 1) if "".join(row).strip()]
    if not rows:
        return []
    top = next((n for n, (_line, row) in enumerate(rows) if columns(row, _HEADERS[0])), None)
    known = list(chain(*_HEADERS))
    # A column that we would pass over may hold the very change that the teacher means.
    if top is None or not all(columns([cell], known) for cell in rows[top][1] if cell.strip()):
        raise GraderError(
            phrase(
                "{path} needs the header {header}.",
                path=path,
                header=BLANK.decode("utf-8-sig").strip(),
            )
        )
    adjustments = []
    for line, row in rows[top + 1 :]:
        try:
            adjustments.append(_adjustment(line, row, rows[top][1], levels))
        except GraderError as error:
            raise GraderError(
                phrase("{path}, line {line}: {error}", path=path, line=line, error=error.reason)
            ) from None
    return adjustments


def _adjustment(line: int, row: list[str], header: list[str], levels: list[str]) -> Adjustment:
    cells = [cell_at(row, columns(header, names)) for names in _HEADERS]
    id, name, level, change, score, comment, due = cells
    if not id:
        raise GraderError(phrase("The student's id is missing."))
    # An unquoted comma cuts a comment in pieces, of which the first may fall under `due`.
    rest = [cell.strip() for cell in row[len(header) :]]
    if comment and due and not any(map(str.isdecimal, due)):
        rest, due = [due, *rest], ""
    return Adjustment(
        line,
        Person(id, name or id),
        "" if level.lower() in ("total", "总分") else level_named(level, levels) or level,
        _points(change) or 0,
        _points(score),
        ", ".join(filter(None, [comment, *rest])),
        read_deadline(due) if due else None,
    )


def _points(cell: str) -> float | None:
    if cell and number(cell) is None:
        raise GraderError(phrase("{cell} is not a number.", cell=repr(cell)))
    return number(cell)
