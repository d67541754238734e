"""The gradebook in the shape that each LMS imports."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from grader.classroom import adjustments
from grader.classroom.gradebook import Gradebook, Row
from grader.classroom.people import Person, match, squashed
from grader.classroom.roster import cell_at, columns, header_row, people_in
from grader.classroom.sheets import Sheet, as_csv
from grader.classroom.store import open_store
from grader.errors import GraderError
from grader.files import digest
from grader.grading.result import MAX_SCORE, tidy_score
from grader.i18n import Phrase, phrase
from grader.submission.placement import level_named
from grader.tables import number, read_sheets

_MOODLE_GRADE = ["grade", "成绩", "评分", "分数"]
_MOODLE_MAXIMUM = ["maximumgrade", "最高成绩", "最高分", "最高分数", "满分"]


class Order(NamedTuple):
    """What the teacher asks for."""

    lms: str
    column: str | None
    level: str | None
    points: float | None
    worksheet: Path | None


def export(folder: Path, order: Order, target: Path) -> tuple[list[str], list[Phrase]]:
    """Returns the levels that were exported, and what the teacher should know."""
    with open_store(folder, create=False) as store:
        path = store.folder / adjustments.FILE
        if not path.exists() or store.settings.finished_with != digest(path.read_bytes()):
            raise GraderError("export.batch-unfinished")
        book = Gradebook(store, adjustments.read_adjustments(path, list(store.settings.levels)))
        level = order.level and (level_named(order.level, book.levels) or order.level)
        sheet, warnings = _sheet(book, order._replace(level=level))
        store.write(os.path.relpath(target, folder), as_csv(sheet, order.lms == "blackboard"))
        store.commit()
    blank = [row.person.label for row in book.rows if row.total is None]
    warnings += [phrase("export.left-blank", name=name) for name in blank]
    return [level] if level else book.levels, warnings


def _sheet(book: Gradebook, order: Order) -> tuple[Sheet, list[Phrase]]:
    if order.lms == "moodle":
        if not order.worksheet:
            raise GraderError("export.needs-worksheet")
        (column,) = choose_columns(book, "", order.level, order.points)
        return moodle(book, column, order.worksheet, order.column)
    chosen = choose_columns(book, order.column, order.level, order.points)
    if order.lms == "canvas":
        return canvas(book, chosen), []
    advice = phrase("export.text-columns")
    return blackboard(book, chosen), [] if "|" in (order.column or "") else [advice]


@dataclass(frozen=True)
class Column:
    """One level or, if `level` is None, the total; scaled to `points`."""

    title: str
    level: str | None
    out_of: float
    points: float

    def score(self, row: Row, points: float | None = None) -> float | None:
        earned = row.marks[self.level].score if self.level else row.total
        return (
            None if earned is None else tidy_score(earned / self.out_of * (points or self.points))
        )


def choose_columns(
    book: Gradebook, title: str | None, level: str | None, points: float | None
) -> list[Column]:
    """A column for each level, unless one column is asked for."""
    if level and level not in book.levels:
        raise GraderError("export.no-such-level", level=level)
    if title is None and level is None:
        if any(a.change or a.score is not None for row in book.rows for a in row.adjustments):
            raise GraderError("export.needs-column")
        return [Column(name, name, MAX_SCORE, points or MAX_SCORE) for name in book.levels]
    out_of = MAX_SCORE if level else book.out_of
    stated = re.search(r"Total Pts: ?(?:up to )?([\d,]*\.?\d+)", title or "")
    points = points or (float(stated[1].replace(",", "")) if stated else out_of)
    return [Column(title or level or "total", level, out_of, tidy_score(points))]


def canvas(book: Gradebook, chosen: list[Column]) -> Sheet:
    table: Sheet = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *(c.title for c in chosen)],
        ["Points Possible", "", "", "", "", *(column.points for column in chosen)],
    ]
    for row in book.rows:
        # Only Canvas's own number may stand in ID: a student number there could be someone else's.
        downloaded = (s.person.id for s in row.students if s.person.lms == "Canvas")
        own = next(downloaded, row.person.alias("canvasid"))
        sis = "" if row.person.lms or row.person.id == own else row.person.id
        login = row.person.alias("sisloginid") or sis
        table.append([row.person.name, own, sis, login, "", *(c.score(row) for c in chosen)])
    return table


def blackboard(book: Gradebook, chosen: list[Column]) -> Sheet:
    table: Sheet = [["Username", *(column.title for column in chosen)]]
    for row in book.rows:
        known = [p.id for p in (*(s.person for s in row.students), row.person) if not p.lms]
        username = row.person.alias("username", "用户名") or next(iter(known), "")
        if not username:
            raise GraderError("export.no-username", name=row.person.label)
        table.append([username, *(column.score(row) for column in chosen)])
    return table


def moodle(
    book: Gradebook, column: Column, worksheet: Path, title: str | None
) -> tuple[Sheet, list[Phrase]]:
    """The teacher's own worksheet with its grades filled in, and what they should know of it."""
    rows = read_sheets(worksheet)[0]
    top = header_row(rows) or 0
    header = rows[top] if rows else []
    grade = columns(header, [squashed(title)] if title else _MOODLE_GRADE)
    if not grade:
        raise GraderError("export.no-grade-column", path=worksheet)
    # The first column is the participant's number, behind a word in the teacher's language.
    named = people_in(rows, worksheet)
    listed = {
        index: Person(found[0], known.name, aliases=known.aliases)
        for index, row in enumerate(rows)
        if index > top and (found := re.search(r"\d+$", cell_at(row, _identifier(header))))
        for known in [named.get(index, Person("", ""))]
    }
    table: Sheet = [[*row, *[""] * (len(header) - len(row))] for row in rows]
    maximum, indexes, warnings = columns(header, _MOODLE_MAXIMUM), list(listed), []
    for row, place in zip(book.rows, match(book.everyone(), list(listed.values())), strict=True):
        if place is None:
            warnings.append(phrase("export.not-on-worksheet", name=row.person.label))
            continue
        points = number(cell_at(rows[indexes[place]], maximum))
        if (score := column.score(row, points)) is not None:
            # Moodle skips a grade above the maximum, and reads numbers as the teacher writes them.
            text = f"{min(score, points or score):.2f}"
            commas = "," in cell_at(rows[indexes[place]], maximum)
            if number(old := cell_at(rows[indexes[place]], grade)) not in (None, float(text)):
                warnings.append(phrase("export.replaced", name=row.person.label, old=old, new=text))
            table[indexes[place]][grade[0]] = text.replace(".", ",") if commas else text
    return [row for row in table[top:] if any(row)], warnings


def _identifier(header: list[str]) -> list[int]:
    return columns(header, ["identifier", "标识符", "识别码"]) or [0]
