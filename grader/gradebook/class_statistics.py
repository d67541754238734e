"""The figures on the class's front page."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import mean, median
from typing import NamedTuple

from grader.diagnosis.rules import UNRECOGNISED
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.student_grades import StudentGrades
from grader.grading.result import MAX_SCORE
from grader.i18n import Wording

_BINS = 10
_STUCK_AFTER = 3


class Stuck(NamedTuple):
    row: StudentGrades
    level: str
    tries: int
    told: Wording


@dataclass
class Group:
    """Students who went wrong on a level in the same way, by what each was told."""

    level: str
    id: str
    told: dict[str, list[StudentGrades]] = field(default_factory=dict)
    # The course's own words for it, which hold nothing of any student's.
    explanation: Wording = ""

    @property
    def size(self) -> int:
        return sum(map(len, self.told.values()))


@dataclass
class LevelFigures:
    name: str
    answered: int = 0
    passed: int = 0
    cases: Counter[str] = field(default_factory=Counter)
    chosen_by: Counter[str] = field(default_factory=Counter)


class Overview:
    def __init__(self, book: Gradebook, now: bool = False) -> None:
        """`now`: mistakes are those of the last attempts, not of those that count."""
        self._now = now
        self.stuck: list[Stuck] = []
        every = [(row, row.total) for row in book.rows]
        totals = [total for _row, total in every if total is not None]
        self.mean: float = mean(totals or [0])
        self.median: float = median(totals or [0])
        bins = Counter(min(_BINS, int(_BINS * total / (book.out_of or 1))) for total in totals)
        # The last bar is full marks, alone.
        self.distribution = [(f"{book.out_of * n / _BINS:g}", bins[n]) for n in range(_BINS + 1)]
        self.levels = {name: LevelFigures(name) for name in book.levels}
        noted = sorted(every, key=lambda pair: pair[1] is not None)
        self.attention = [(row, notes) for row, _total in noted if (notes := row.notes)]
        self._groups: dict[tuple[str, str], Group] = {}
        for row in book.rows:
            self._count(row)
        self.stuck.sort(key=lambda stuck: -stuck.tries)
        groups = sorted(self._groups.values(), key=lambda group: -group.size)
        self.mistakes = [group for group in groups if group.id not in UNRECOGNISED]
        self.unrecognised = [group for group in groups if group.id in UNRECOGNISED]

    def _count(self, row: StudentGrades) -> None:
        for level, mark in row.marks.items():
            if not (summary := mark.summary) or not mark.attempt:
                continue
            figures = self.levels[level]
            figures.answered += 1
            figures.passed += summary.status == "passed"
            figures.chosen_by[mark.attempt.how] += 1
            for title, passed in summary.cases:
                figures.cases[str(title)] += passed
            if self._now and summary.status != "passed":
                summary = mark.summaries.get(mark.attempts[-1].code, summary)
                if (
                    len(mark.attempts) >= _STUCK_AFTER
                    and summary.faults
                    and (mark.score or 0) < MAX_SCORE
                ):
                    told = next(iter(summary.faults.values()))
                    self.stuck.append(Stuck(row, level, len(mark.attempts), told))
            for id, message in summary.faults.items():
                key = level, summary.signature if id in UNRECOGNISED else id
                group = self._groups.setdefault(key, Group(level, id))
                group.explanation = (
                    message if getattr(message, "translations", None) is not None else ""
                )
                group.told.setdefault(str(message), []).append(row)
