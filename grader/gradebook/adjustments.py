"""Read adjustments.csv, in which the teacher enters overrides."""

import re
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path

from grader.digests import digest
from grader.errors import GraderError
from grader.gradebook.dates import read_deadline
from grader.gradebook.find_columns import cell_at, find_columns
from grader.gradebook.people import Person
from grader.gradebook.question_marks import ANSWER_DIGITS, ANSWER_PREFIX
from grader.i18n import Wording, joined, phrase
from grader.submission.level_names import level_named
from grader.tables import parse_number, read_sheets
from grader.text_decoding import decode_text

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
    "assignment": ["assignment", "作业"],
    "minutes": ["minutes", "extraminutes", "extratime", "加时"],
    "attempts": ["attempts", "extraattempts", "加次"],
    "excused": ["excused", "excuse", "免做"],
    "draft": ["draft", "countdraft", "草稿"],
    "question": ["question", "题目", "问题"],
    "out_of": ["outof", "pointspossible", "满分"],
    "answer": ["answer", "答案"],
    # Where the answer can be read. It comes with the lines of to_mark.csv, and is not used.
    "report": ["report", "报告"],
}
_COLUMNS_OF_A_MARK = ("level", "score", "comment", "question", "out_of", "answer", "name", "report")
_ANSWER_NAME = re.compile(f"{ANSWER_PREFIX}([0-9a-f]{{{ANSWER_DIGITS},}})")
_WORDS_FOR_TOTAL = ("total", "总分")
_WORDS_FOR_YES = ("yes", "y", "true", "1", "x", "ex", "excused", "是")
_WORDS_FOR_NO = ("", "no", "n", "false", "0", "否")
_MAX_EXTRA = 1_000_000
# A line such as `2024010102,level2,` inside a cell, where an unclosed quote has swallowed it.
# In a comment's own prose, a space follows the comma.
_SWALLOWED_LINE = re.compile(r"\n(?:[\w.@'\" -]+[,;\t]\S|[\w.@-]*\d[\w.@-]*[,;\t].*[,;\t])")
# A deadline such as "next Friday". It must be refused, and not taken for the end of a comment.
_DAY_IN_WORDS = re.compile(r"(?i)(next |this )?(\w*day|tomorrow|week)|下?(周|星期).?|[明后]天")
_NUMBER_OR_TIME = re.compile(r"[-+]?\d[\d ./:-]*")
_MIN_SEPARATORS_IN_A_LINE = 2


@dataclass(frozen=True)
class Adjustment:
    """One line of the file, as it was typed. See `Override` for what its fields mean."""

    line: int
    student: Person
    assignment: str
    level: str
    change: float
    score: float | None
    comment: str
    due: datetime | None
    extra_minutes: float
    extra_attempts: int
    is_excused: bool
    counts_draft: bool
    question: str
    out_of: float
    answer: str

    @property
    def key(self) -> str:
        """A digest that identifies the line from one reading to the next.

        It stays the same if the line moves, if a spreadsheet drops the id's leading zeros, or if
        only its deadline, time, attempts or excuse is edited.
        """
        student_id = self.student.id.lstrip("0")
        facts: tuple[object, ...] = (student_id, self.level, self.change, self.score, self.comment)
        if self.assignment or self.counts_draft:
            facts += (self.assignment, self.counts_draft)
        if self.question:
            facts += (self.question, self.out_of, self.answer)
        return digest(repr(facts))


def read_adjustments(path: Path, levels: list[str]) -> list[Adjustment]:
    """Return the adjustments in a file. Raise GraderError for a line that is not understood.

    Lines above the header count too, because sorting a sheet can put them there.
    """
    rows = read_sheets(path)[0]
    if not any(map(_has_text, rows)):
        return []
    _require_closed_quotes(rows, path)
    header_index = _find_header(rows, path)
    header = _widest_header(rows, header_index)
    columns = {key: find_columns(header, names) for key, names in _HEADERS.items()}
    width = len(header)

    adjustments = []
    for index, row in enumerate(rows):
        if not _has_text(row) or (index < header_index and _is_title(row)):
            continue
        if _is_header(row, header) or _is_unfilled_mark(row, columns):
            continue
        line = index + 1
        try:
            _require_all_cells_read(row, columns, width)
            adjustments.append(_parse_row(line, row, columns, width, levels))
        except GraderError as error:
            raise _line_error(path, line, error.reason) from None
    return adjustments


def header_for_marks(path: Path) -> tuple[list[str], dict[str, int]]:
    """Return the file's header with the columns that a mark needs, and where each of those is."""
    rows = read_sheets(path)[0] if path.exists() else []
    if not any(map(_has_text, rows)):
        rows = [BLANK.decode("utf-8-sig").strip().split(",")]
    header = _widest_header(rows, _find_header(rows, path))
    header += [key for key in _COLUMNS_OF_A_MARK if not find_columns(header, _HEADERS[key])]
    keys = ("id", *_COLUMNS_OF_A_MARK)
    return header, {key: find_columns(header, _HEADERS[key])[0] for key in keys}


def _without_padding(row: list[str]) -> list[str]:
    """Return a row without the empty cells that a spreadsheet adds, to match the longest line."""
    width = max((index + 1 for index, cell in enumerate(row) if cell.strip()), default=0)
    return row[:width]


def _widest_header(rows: list[list[str]], header_index: int) -> list[str]:
    """Return the header, or a later one that adds columns to it, as that of to_mark.csv does."""
    header = _without_padding(rows[header_index])
    for row in rows[header_index + 1 :]:
        if row[: len(header)] == header and not _unknown_columns(row):
            header = _without_padding(row)
    return header


def _is_header(row: list[str], header: list[str]) -> bool:
    cells = _without_padding(row)
    return cells == header[: len(cells)]


def _is_unfilled_mark(row: list[str], columns: dict[str, list[int]]) -> bool:
    """Say whether a row is a line of to_mark.csv that the teacher has not come to yet."""
    filled = {key for key, positions in columns.items() if cell_at(row, positions)}
    return {"question", "answer"} <= filled <= {"id", *_COLUMNS_OF_A_MARK} - {"score"}


def _unknown_columns(row: list[str]) -> list[str]:
    known = list(chain(*_HEADERS.values()))
    return [cell for cell in row if cell.strip() and not find_columns([cell], known)]


def _line_error(path: Path, line: int, error: Wording) -> GraderError:
    return GraderError(phrase("{path}, line {line}: {error}", path=path, line=line, error=error))


def _require_closed_quotes(rows: list[list[str]], path: Path) -> None:
    """Raise if a cell has swallowed other lines, or runs on to the end of the file."""
    message = phrase("A quote is not closed, so the lines after it would be lost.")
    for line, row in enumerate(rows, 1):
        if any(map(_SWALLOWED_LINE.search, row)):
            raise _line_error(path, line, message)

    last_cell = "".join(rows[-1][-1:])
    as_typed = last_cell.replace('"', '""')
    if last_cell.strip('"') and decode_text(path.read_bytes()).endswith(f'"{as_typed}'):
        raise _line_error(path, len(rows), message)


def _is_title(row: list[str]) -> bool:
    """Say whether a row has just one cell, which is not a line typed with another separator."""
    cells = [cell for cell in row if cell.strip()]
    separators = re.findall(r"[,;\t，]", "".join(cells))
    return len(cells) == 1 and len(separators) < _MIN_SEPARATORS_IN_A_LINE


def _has_text(row: list[str]) -> bool:
    return bool("".join(row).strip())


def _find_header(rows: list[list[str]], path: Path) -> int:
    """Return the index of the header, which is the first row that names an id and other columns.

    Every column must be known, because an ignored one may hold the change that the teacher means.
    """
    header = BLANK.decode("utf-8-sig").strip()
    needs_header = phrase("{path} needs the header {header}.", path=path, header=header)
    error = GraderError(needs_header)
    for index, row in enumerate(rows):
        if not find_columns(row, _HEADERS["id"]):
            continue
        unknown = _unknown_columns(row)
        if not unknown:
            return index
        reason = phrase("{cell} is not a known column name.", cell=repr(unknown[0]))
        error = _line_error(path, index + 1, joined([reason, needs_header]))
    raise error


def _require_all_cells_read(row: list[str], columns: dict[str, list[int]], width: int) -> None:
    """Raise for a cell that is under no header, or under one that repeats another.

    Words beyond the last column are the rest of a comment. A second id, as Canvas has, is harmless.
    """
    read = {positions[0] for positions in columns.values() if positions}
    read.update(columns["id"])
    for index, cell in enumerate(map(str.strip, row)):
        is_rest_of_comment = index >= width and not _NUMBER_OR_TIME.fullmatch(cell)
        if cell and index not in read and not is_rest_of_comment:
            raise GraderError(
                phrase(
                    "{cell} is in a column whose header is missing or repeated. Move it. If it is "
                    "part of a comment, put the whole comment in quotes.",
                    cell=repr(cell),
                )
            )


def _parse_row(
    line: int, row: list[str], columns: dict[str, list[int]], width: int, levels: list[str]
) -> Adjustment:
    cells = {key: cell_at(row, positions) for key, positions in columns.items()}
    if not cells["id"]:
        raise GraderError(phrase("The student's id is missing."))

    # An unquoted comma cuts a comment into pieces, and the second piece may fall under `due`.
    due = cells["due"]
    comment_pieces = [cells["comment"]]
    may_be_a_time = any(map(str.isdecimal, due)) or _DAY_IN_WORDS.fullmatch(due)
    if cells["comment"] and due and not may_be_a_time:
        comment_pieces.append(due)
        due = ""
    comment_pieces += [cell.strip() for cell in row[width:]]

    adjustment = Adjustment(
        line=line,
        student=Person(id=cells["id"], name=cells["name"] or cells["id"]),
        assignment=cells["assignment"],
        level=_parse_level(cells["level"], levels),
        change=parse_points(cells["change"]) or 0,
        score=parse_points(cells["score"]),
        comment=", ".join(piece for piece in comment_pieces if piece),
        due=read_deadline(due) if due else None,
        extra_minutes=parse_extra(cells["minutes"]),
        extra_attempts=parse_count(cells["attempts"]),
        is_excused=_parse_yes(cells["excused"]),
        counts_draft=_parse_yes(cells["draft"]),
        question=cells["question"],
        out_of=parse_extra(cells["out_of"]),
        answer=_parse_answer(cells["answer"]),
    )
    _require_plain_mark(adjustment)
    return adjustment


def _require_plain_mark(line: Adjustment) -> None:
    """Raise if a line mixes a mark with something else, or has lost the name of its question."""
    if not line.question:
        if line.answer or line.out_of:
            raise GraderError(phrase("The name of the question is missing."))
        return
    has_terms = line.due or line.extra_minutes or line.extra_attempts
    if line.change or has_terms or line.is_excused or line.counts_draft:
        raise GraderError(
            phrase(
                "A line with a question takes only a score and a comment. Put the rest on a line "
                "of its own."
            )
        )


def _parse_answer(cell: str) -> str:
    """Return the start of the hash that an answer's name stands for."""
    match = _ANSWER_NAME.fullmatch(cell.lower())
    if cell and not match:
        raise GraderError(
            phrase(
                "{cell} is not the name of an answer. Copy it from to_mark.csv.", cell=repr(cell)
            )
        )
    return match[1] if match else ""


def _parse_level(cell: str, levels: list[str]) -> str:
    """Return the level's name, or "" for the total. An unknown level is returned as typed."""
    if cell.lower() in _WORDS_FOR_TOTAL:
        return ""
    return level_named(cell, levels) or cell


def parse_points(cell: str) -> float | None:
    """Return the number in a cell, or None if the cell is empty."""
    points = parse_number(cell)
    if cell and points is None:
        raise GraderError(phrase("{cell} is not a number.", cell=repr(cell)))
    return points


def parse_extra(cell: str) -> float:
    """Return the extra minutes or attempts in a cell. An empty one gives none."""
    number = parse_points(cell) or 0
    if not 0 <= number <= _MAX_EXTRA:
        raise GraderError(
            phrase("{cell} is not a number from 0 to {most}.", cell=repr(cell), most=_MAX_EXTRA)
        )
    return number


def parse_count(cell: str) -> int:
    """Like `parse_extra`, for a whole number."""
    number = parse_extra(cell)
    if number != int(number):
        raise GraderError(phrase("{cell} is not a whole number.", cell=repr(cell)))
    return int(number)


def _parse_yes(cell: str) -> bool:
    if cell.casefold() not in _WORDS_FOR_YES + _WORDS_FOR_NO:
        raise GraderError(phrase("{cell} is neither yes nor no.", cell=repr(cell)))
    return cell.casefold() in _WORDS_FOR_YES
