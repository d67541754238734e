"""The gradebook in the shape that each LMS imports. It holds no number for an unsettled mark."""

import html
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from grader.errors import GraderError
from grader.files import digest
from grader.gradebook import adjustments
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.people import match
from grader.gradebook.spreadsheets import Sheet, as_csv
from grader.gradebook.student_grades import StudentGrades
from grader.grading.result import MAX_SCORE, tidy_score
from grader.i18n import Phrase, phrase
from grader.lms.moodle_worksheet import as_worksheet
from grader.lms.roster import people_in
from grader.render.console import escape_controls
from grader.store.database import Store, open_store
from grader.store.output_files import OutputFiles
from grader.submission.level_detection import level_named
from grader.tables import number, read_sheets


class Order(NamedTuple):
    """What the teacher asks for."""

    lms: str
    column: str | None
    level: str | None
    points: float | None
    worksheet: Path | None


@dataclass(frozen=True)
class Column:
    """One level or, if `level` is None, the total; scaled to `points`."""

    title: str
    level: str | None
    out_of: float
    points: float

    def score(self, row: StudentGrades, points: float | None = None) -> float | None:
        earned = row.marks[self.level].score if self.level else row.total
        scale = (points or self.points) / self.out_of
        return None if earned is None else tidy_score(earned * scale)


@contextmanager
def finished_gradebook(folder: Path) -> Iterator[tuple[Store, Gradebook]]:
    with open_store(folder, create=False) as ledger:
        with ledger.transaction("DEFERRED"):
            settings, path = ledger.settings(), folder / adjustments.FILE
            lines = (
                adjustments.read_adjustments(path, list(settings.levels)) if path.exists() else []
            )
            if not path.exists() or settings.finished_with != digest(path.read_bytes()):
                raise GraderError(
                    phrase(
                        "The batch is unfinished, or adjustments.csv has changed. Run "
                        "`grader batch` again."
                    )
                )
            book = Gradebook(ledger, lines)
        if any(sender.person.is_anonymous for sender in book.senders):
            raise GraderError(
                phrase(
                    "This download is anonymous, and Canvas would take its ids for other "
                    "students'. Post the grades so that names show, download again, and "
                    "grade that into a new folder."
                )
            )
        yield ledger, book


def export(folder: Path, order: Order, target: Path) -> tuple[list[str], list[object]]:
    """Returns the levels that were exported, and what the teacher should know."""
    with finished_gradebook(folder) as (ledger, book):
        level = order.level and (level_named(order.level, book.levels) or order.level)
        title = "" if order.lms == "moodle" else order.column
        chosen, warnings = choose_columns(book, title, level, order.points), list[Phrase]()
        if order.lms == "moodle":
            content = as_csv(_moodle(book, chosen[0], order.worksheet, warnings), defuse=False)
        elif order.lms == "canvas":
            content = as_csv(_canvas(book, chosen))
        else:
            content = as_csv(_blackboard(book, chosen), quote_all=True)
            warnings += (
                []
                if "|" in (order.column or "")
                else [
                    phrase(
                        "Blackboard will add text columns. To fill a column of yours, give "
                        "--column its header."
                    )
                ]
            )
        outputs = OutputFiles(ledger)
        outputs.write(outputs.name_of(target), content)
    blank = [row for row in book.rows if any(column.score(row) is None for column in chosen)]
    return [level] if level else book.levels, [*book.concerns, *warnings, *map(left_blank, blank)]


def left_blank(row: StudentGrades) -> Phrase:
    return phrase(
        "{name} has no score yet, and was left out: {reason}",
        name=row.person.label,
        reason=next(iter(row.notes), ""),
    )


def choose_columns(
    book: Gradebook, title: str | None, level: str | None, points: float | None
) -> list[Column]:
    """A column for each level, unless one column is asked for."""
    if level and level not in book.levels:
        raise GraderError(phrase("{level} is not in this gradebook.", level=level))
    if title is None and level is None:
        if any(line.changes_the_score for row in book.rows for line in row.adjustments):
            raise GraderError(
                phrase(
                    "adjustments.csv changes a total, which a column for each level "
                    "would lose. Give --column."
                )
            )
        weights = book.settings.policy.weights
        worth = {
            name: points or tidy_score(MAX_SCORE * weights.get(name, 1)) for name in book.levels
        }
        return [Column(name, name, MAX_SCORE, worth[name]) for name in book.levels]
    out_of = MAX_SCORE if level else book.out_of or 1
    stated = re.search(r"Total Pts: ?(?:up to )?([\d,]*\.?\d+)", title or "")
    points = points or (float(stated[1].replace(",", "")) if stated else out_of)
    return [Column(title or level or "total", level, out_of, tidy_score(points))]


def _canvas(book: Gradebook, chosen: list[Column]) -> Sheet:
    table: Sheet = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *(c.title for c in chosen)],
        ["Points Possible", "", "", "", "", *(column.points for column in chosen)],
    ]
    for row in book.rows:
        # Only Canvas's own number may stand in ID: a student number there could be someone else's.
        person = row.person
        downloaded = (
            s.person.id for s in row.senders if s.person.lms == "Canvas" and not person.group
        )
        own = person.alias("canvasid") or next(downloaded, "")
        sis = "" if person.lms or person.id == own else person.id
        scores = [column.score(row) for column in chosen]
        if any(score is not None for score in scores):  # An empty cell would erase a group's grade.
            table.append([person.name, own, sis, person.alias("sisloginid") or sis, "", *scores])
    return table


def _blackboard(book: Gradebook, chosen: list[Column]) -> Sheet:
    table: Sheet = [["Username", *(column.title for column in chosen)]]
    for row in book.rows:
        senders = [] if row.person.group else [sender.person for sender in row.senders]
        known = [person.id for person in (*senders, row.person) if not person.lms]
        if not (username := row.person.alias("username", "用户名") or next(iter(known), "")):
            raise GraderError(
                phrase(
                    "{name} has no username. Grade with a --roster that gives it.",
                    name=row.person.label,
                )
            )
        table.append([username, *(column.score(row) for column in chosen)])
    return table


def _moodle(book: Gradebook, column: Column, path: Path | None, warnings: list[Phrase]) -> Sheet:
    """The teacher's own worksheet, with its grades and comments filled in."""
    if not path:
        raise GraderError(phrase("Moodle needs --worksheet: its grading worksheet, as downloaded."))
    if not (sheet := as_worksheet(read_sheets(path)[0])):
        raise GraderError(
            phrase(
                "{path} is not a grading worksheet with a maximum grade in every "
                "row, so scores cannot be scaled. Download it again, from an "
                "assignment that is graded in points.",
                path=path,
            )
        )
    indexes, listed = list(sheet.people), list(people_in(sheet.rows, path).values())
    matches = match(book.everyone(), listed if len(listed) == len(indexes) else [])
    for row, found in zip(book.rows, matches, strict=True):
        name = row.person.label
        warnings += (
            []
            if found.owners
            else [phrase("{name} is not on the worksheet, and was left out.", name=name)]
        )
        for index in (indexes[place] for place in found.owners):
            cells, maximum = sheet.rows[index], sheet.maximum(index)
            points = number(maximum) or 0
            if (score := column.score(row, points)) is None:
                continue
            # Moodle skips a grade above the maximum, and reads numbers as the teacher writes them.
            text = f"{min(score, points):.2f}".replace(".", "," if "," in maximum else ".")
            if number(old := cells[sheet.grade]) not in (None, number(text)):
                warnings.append(
                    phrase("{name}: {old} is replaced by {new}.", name=name, old=old, new=text)
                )
            cells[sheet.grade] = text
            if sheet.comments is not None:
                cells[sheet.comments] = _with_feedback(cells[sheet.comments], row, column.level)
    return [list(cells) for cells in sheet.rows]


def _with_feedback(written: str, row: StudentGrades, level: str | None) -> str:
    """After what the cell has already. Moodle reads it as HTML."""
    marks = {name: mark for name, mark in row.marks.items() if level in (None, name)}
    summaries = {name: mark.summary for name, mark in marks.items() if mark.summary}
    firsts = [
        f"{name}: {fault}" for name, s in summaries.items() for fault in [*s.faults.values()][:1]
    ]
    parts = [html.escape(escape_controls(text), quote=False) for text in (*row.comments, *firsts)]
    added = "<br>".join(part for part in parts if part not in written)
    if written or not added:
        return "<br>".join(filter(None, [written, added]))
    return added if added[0].isalnum() else f"<p>{added}</p>"  # So that it is no formula.
