"""The figures on the class's front page."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import mean, median

from grader.classroom.gradebook import Gradebook, Row
from grader.grading.diagnosis.findings import UNRECOGNISED

_BINS = 10


@dataclass
class Group:
    """Students who went wrong on a level in the same way."""

    level: str
    id: str
    message: str
    rows: list[Row] = field(default_factory=list)


@dataclass
class LevelFigures:
    name: str
    answered: int = 0
    passed: int = 0
    cases: Counter[str] = field(default_factory=Counter)
    chosen_by: Counter[str] = field(default_factory=Counter)


class Overview:
    def __init__(self, book: Gradebook) -> None:
        totals = [total for row in book.rows if (total := row.total) is not None]
        self.mean: float = mean(totals or [0])
        self.median: float = median(totals or [0])
        bins = Counter(min(_BINS, int(_BINS * total / max(1, book.out_of))) for total in totals)
        # The last bar is full marks, alone.
        self.distribution = [(book.out_of * n // _BINS, bins[n]) for n in range(_BINS + 1)]
        self.levels = {name: LevelFigures(name) for name in book.levels}
        self.attention = sorted(
            (row for row in book.rows if row.notes), key=lambda row: row.total is not None
        )
        groups: dict[bool, dict[tuple[str, str], Group]] = defaultdict(dict)
        for row in book.rows:
            for level, mark in row.marks.items():
                if not mark.summary or not mark.answer:
                    continue
                figures = self.levels[level]
                figures.answered += 1
                figures.passed += mark.summary.status == "passed"
                figures.chosen_by[mark.answer.how] += 1
                figures.cases.update(
                    {str(title): int(passed) for title, passed in mark.summary.cases}
                )
                for id, message in mark.summary.faults.items():
                    named = id not in UNRECOGNISED
                    key = level, id if named else mark.summary.signature
                    groups[named].setdefault(key, Group(level, id, str(message))).rows.append(row)
        self.mistakes, self.unrecognised = (
            sorted(groups[named].values(), key=lambda group: -len(group.rows))
            for named in (True, False)
        )
