"""The teacher's own changes to scores, kept in a small file of theirs."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from grader.classroom.roster import cell_at, columns
from grader.errors import GraderError
from grader.submission.placement import level_named
from grader.tables import number, read_sheets

FILE = "adjustments.csv"
BLANK = "student_id,level,change,score,comment\r\n".encode("utf-8-sig")
_HEADERS = [
    ["studentid", "id", "student", "学号"],
    ["level", "关卡"],
    ["change", "points", "adjustment", "加减分"],
    ["score", "grade", "分数", "成绩", "得分"],
    ["comment", "comments", "评语", "备注", "说明"],
]


@dataclass(frozen=True)
class Adjustment:
    """Sets a `score`, adds a `change`, or only comments. With no level, it is on the total."""

    line: int
    student: str
    level: str
    change: float
    score: float | None
    comment: str

    def applied_to(self, score: float | None) -> float | None:
        score = score if self.score is None else self.score
        return None if score is None else max(0, score + self.change)


def read_adjustments(path: Path, levels: list[str]) -> list[Adjustment]:
    rows = [(line, row) for line, row in enumerate(read_sheets(path)[0], 1) if "".join(row).strip()]
    top = next((n for n, (_line, row) in enumerate(rows) if columns(row, _HEADERS[0])), None)
    if not rows:
        return []
    known = [*chain(*_HEADERS), "name", "姓名"]
    # A column that we would pass over may hold the very change that the teacher means.
    if top is None or not all(columns([cell], known) for cell in rows[top][1] if cell.strip()):
        header = BLANK.decode("utf-8-sig").strip()
        raise GraderError("table.wrong-header", path=path, header=header)
    places = [columns(rows[top][1], names) for names in _HEADERS]
    adjustments = []
    for line, row in rows[top + 1 :]:
        student, level, change, score, comment = (cell_at(row, place) for place in places)
        try:
            if not student:
                raise GraderError("table.no-student")
            name = "" if level.lower() in ("total", "总分") else level_named(level, levels) or level
            # An unquoted comma cuts the last cell in pieces.
            comment = ", ".join(filter(None, [comment, *map(str.strip, row[len(rows[top][1]) :])]))
            adjustments.append(
                Adjustment(line, student, name, _points(change) or 0, _points(score), comment)
            )
        except GraderError as error:
            raise GraderError("table.at-line", path=path, line=line, error=error) from None
    return adjustments


def _points(cell: str) -> float | None:
    if cell and number(cell) is None:
        raise GraderError("table.not-a-number", cell=repr(cell))
    return number(cell)
