"""Keep the parts of the teacher's front page, so that only a changed student's are made again."""

import math
import time
from collections.abc import Callable, Sequence
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import NamedTuple

from markupsafe import Markup

from grader.gradebook.attempt_policy import has_opened
from grader.gradebook.class_statistics import ClassStatistics
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Assignment
from grader.gradebook.student_figures import StudentFigures
from grader.gradebook.student_grades import StudentGrades
from grader.i18n import language
from grader.render.html import PageRenderer
from grader.server.board.kept_grades import in_turns
from grader.server.served_term import ServedTerm

# With more levels, a link in every cell would be most of the page.
_MAX_LEVELS_WITH_LINKS = 12
_MAX_TABLES = 60
_ROWS_ALWAYS_DONE = 100
# An open page asks more often than this, and so keeps its own table up to date.
_WATCHED_SECONDS = 5


class Reader(NamedTuple):
    """The facts about a reader that change how a row is shown."""

    language: str
    is_teacher: bool


class Table(NamedTuple):
    """What the board shows of some assignments."""

    gradebook: Gradebook
    statistics: ClassStatistics
    rows: Markup


class _Row(NamedTuple):
    figures: StudentFigures
    html: str


@dataclass
class _KeptTable:
    pages: PageRenderer
    # By a student's id.
    rows: dict[int, _Row] = field(default_factory=dict)
    table: Table | None = None


def opened_or_all(assignments: Sequence[Assignment]) -> list[Assignment]:
    """Return the assignments that the front page has: those that have opened, if any has."""
    return list(filter(has_opened, assignments)) or list(assignments)


class Board:
    """Gives the table of any assignments. `gradebook_of` is `ClassView.gradebook_of`."""

    def __init__(
        self, term: ServedTerm, gradebook_of: Callable[[Sequence[Assignment], float], Gradebook]
    ) -> None:
        self._term = term
        self._gradebook_of = gradebook_of
        # By the reader, and by each assignment's id with whether it has opened.
        self._tables: dict[object, _KeptTable] = {}
        self._last_reader = Reader(language.get(), is_teacher=True)
        self._turn = 0
        # When a table was last given out, by the ids of its assignments.
        self._given_at: dict[tuple[int, ...], float] = {}

    def table(
        self, assignments: Sequence[Assignment], *, is_teacher: bool, deadline: float = math.inf
    ) -> Table:
        """Return the table in the current language. Raise `OutOfTime` at the deadline."""
        reader = Reader(language.get(), is_teacher)
        self._last_reader = reader
        self._given_at.pop(_ids(assignments), None)  # If the time runs out, `prepare` helps.
        table = self._table(assignments, reader, deadline)
        self._given_at[_ids(assignments)] = time.monotonic()
        return table

    def prepare(self) -> None:
        """Bring the front page up to date before it is asked for, and one assignment's in turn."""
        assignments = self._term.state.assignments
        self._turn += 1
        reader = self._last_reader
        context = copy_context()
        context.run(language.set, reader.language)
        for shown in (opened_or_all(assignments), [assignments[-self._turn % len(assignments)]]):
            if time.monotonic() - self._given_at.get(_ids(shown), -math.inf) > _WATCHED_SECONDS:
                context.run(self._table, shown, reader, math.inf)

    def _table(self, assignments: Sequence[Assignment], reader: Reader, deadline: float) -> Table:
        gradebook = self._gradebook_of(assignments, deadline)
        opened = {assignment.id: has_opened(assignment) for assignment in assignments}
        kept = self._kept((reader, *opened.items()))
        table = kept.table
        if table and table.gradebook is gradebook:
            return table

        rows = dict(kept.rows)
        outdated = [
            row for row in gradebook.rows if not _is_same_row(rows.get(row.student.id), row)
        ]
        for row in in_turns(outdated, deadline, always_done=_ROWS_ALWAYS_DONE):
            known = kept.rows.get(row.student.id)  # Another thread may have made it by now.
            if not known or not _is_same_row(known, row):
                figures = StudentFigures(row, is_live=True)
                html = kept.pages.render(
                    "index_rows.html",
                    students=[figures],
                    has_opened=any(opened.values()),
                    is_teacher=reader.is_teacher,
                    links_every_cell=len(gradebook.levels) <= _MAX_LEVELS_WITH_LINKS,
                )
                known = _Row(figures, html)
                kept.rows[row.student.id] = known
            rows[row.student.id] = known

        in_order = [rows[row.student.id] for row in gradebook.rows]
        statistics = ClassStatistics(gradebook, [row.figures for row in in_order])
        table = Table(gradebook, statistics, Markup("".join(row.html for row in in_order)))
        kept.table = table
        return table

    def _kept(self, key: object) -> _KeptTable:
        pages = self._term.state.pages
        kept = self._tables.get(key)
        if not kept or kept.pages is not pages:
            kept = _KeptTable(pages)
            # The dictionary is replaced and not changed, because other threads may be reading it.
            self._tables = dict([*list(self._tables.items())[-_MAX_TABLES:], (key, kept)])
        return kept


def _ids(assignments: Sequence[Assignment]) -> tuple[int, ...]:
    return tuple(assignment.id for assignment in assignments)


def _is_same_row(known: _Row | None, new: StudentGrades) -> bool:
    """Say whether a row was made from a copy of the same kept grades, with the same additions."""
    if not known:
        return False
    old = known.figures.row
    return old.marks is new.marks and old.warnings == new.warnings and old.page == new.page
