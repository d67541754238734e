"""Work out the statistics on the class's front page."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from statistics import fmean, median

from grader.diagnosis.rules import IDS_WITHOUT_CAUSE
from grader.digests import digest
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.student_figures import Mistake, StudentFigures
from grader.gradebook.student_grades import StudentGrades
from grader.i18n import Wording

_HISTOGRAM_BINS = 10
# A note that more students have is shown once, with their names.
_MAX_REPEATS_OF_A_NOTE = 5


@dataclass
class MistakeGroup:
    """The students who went wrong on a level in the same way."""

    level: str
    # The id of the finding.
    id: str
    # What tells the group from the level's others.
    cause: str
    # The course's own words for the mistake, which quote no student's work.
    explanation: Wording = ""
    # The name of the repair that they all need, if one is known. It quotes no work either.
    repair: str = ""
    # The students, by the message that was reported to them.
    told: dict[str, list[StudentGrades]] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """The number of students in the group."""
        return sum(map(len, self.told.values()))

    @property
    def has_cause(self) -> bool:
        """Whether the students share more than a wrong output."""
        return bool(self.repair) or self.id not in IDS_WITHOUT_CAUSE

    @property
    def key(self) -> str:
        """A name for the group that stays the same while the groups change."""
        return digest(self.level, self.cause)[:12]


@dataclass
class LevelStatistics:
    """How many students answered a level, and how many passed it."""

    name: str
    answered: int = 0
    passed: int = 0
    # If so, to pass is only to pass the automatic part.
    has_questions: bool = False
    # How many passed each case, by its title.
    cases: Counter[str] = field(default_factory=Counter)
    # How many files were assigned to the level for each reason. See `How`.
    placement_counts: Counter[str] = field(default_factory=Counter)


class ClassStatistics:
    """A class's totals, pass rates and common mistakes. `students` are its rows' figures."""

    def __init__(
        self, gradebook: Gradebook, students: Sequence[StudentFigures] | None = None
    ) -> None:
        if students is None:
            students = [StudentFigures(row) for row in gradebook.rows]
        self.students = students

        totals = [student.total for student in students if student.total is not None]
        self.has_totals = bool(totals)
        self.mean = fmean(totals or [0])
        self.median: float = median(totals or [0])
        self.distribution = _histogram(totals, gradebook.out_of)
        self.levels = _level_statistics(gradebook.levels, students)

        # Each student who has notes, with those notes. Students with no total come first.
        in_order = sorted(students, key=lambda student: student.total is not None)
        self.attention = [(student.row, student.notes) for student in in_order if student.notes]
        self.shared_notes = _shared_notes(self.attention)
        self.without_work = [student.row for student in students if student.has_no_work]
        self.stuck = [stuck for student in students for stuck in student.stuck]
        self.stuck.sort(key=lambda stuck: -stuck.tries)

        groups = _mistake_groups(students)
        self.mistakes = [group for group in groups if group.has_cause]
        self.unrecognised = [group for group in groups if not group.has_cause]

    @property
    def own_notes(self) -> list[tuple[StudentGrades, list[str]]]:
        """Like `attention`, but without the `shared_notes`. A dispute is always listed."""
        found = []
        for row, notes in self.attention:
            own = [note for note in notes if note not in self.shared_notes]
            if own or row.disputes:
                found.append((row, own or notes))
        return found


def _level_statistics(
    names: list[str], students: Sequence[StudentFigures]
) -> dict[str, LevelStatistics]:
    levels = {name: LevelStatistics(name=name) for name in names}
    cases = {}
    for student in students:
        cases.update(student.cases)

    passes: Counter[tuple[str, int]] = Counter()
    for outcome, count in Counter(chain.from_iterable(one.outcomes for one in students)).items():
        level = levels[outcome.level]
        level.answered += count
        level.has_questions |= outcome.has_questions
        if outcome.passed:
            level.passed += count
        level.placement_counts[outcome.how] += count
        passes[outcome.level, outcome.cases] += count

    for (name, key), count in passes.items():
        for title, passed in cases[key]:
            # Adding 0 keeps a case that nobody passed in the list.
            levels[name].cases[str(title)] += count * passed
    return levels


def _mistake_groups(students: Sequence[StudentFigures]) -> list[MistakeGroup]:
    """Return a group for each cause, the largest first."""
    groups: dict[tuple[str, str], MistakeGroup] = {}
    for student in students:
        # Two findings may name one repair, and the student still counts once.
        own: dict[tuple[str, str], Mistake] = {}
        for mistake in chain.from_iterable(student.mistakes.values()):
            own.setdefault((mistake.level, _cause_of(mistake)), mistake)

        for key, mistake in own.items():
            if key not in groups:
                level, cause = key
                groups[key] = MistakeGroup(
                    level, mistake.id, cause, mistake.explanation, mistake.repair
                )
            groups[key].told.setdefault(mistake.message, []).append(student.row)
    return sorted(groups.values(), key=lambda group: -group.size)


def _cause_of(mistake: Mistake) -> str:
    """Return what a mistake is grouped by: its repair, or else its finding, or else its output."""
    if mistake.repair:
        return f"repair {mistake.repair} {mistake.repair_group}"
    if mistake.id in IDS_WITHOUT_CAUSE:
        return f"{mistake.id} {mistake.signature}"
    if mistake.explanation:  # The table names such a mistake by its message.
        return f"{mistake.id} {mistake.message}"
    return mistake.id


def _histogram(totals: list[float], out_of: float) -> list[tuple[str, int]]:
    """Return each bar's lowest total and its count. The last bar is for full marks alone."""
    counts: Counter[int] = Counter()
    for total in totals:
        bar = int(_HISTOGRAM_BINS * total / (out_of or 1))
        counts[min(_HISTOGRAM_BINS, bar)] += 1
    bars = range(_HISTOGRAM_BINS + 1)
    return [(f"{out_of * bar / _HISTOGRAM_BINS:g}", counts[bar]) for bar in bars]


def _shared_notes(
    attention: list[tuple[StudentGrades, list[str]]],
) -> dict[str, list[StudentGrades]]:
    """Return each note that many students have, with those students."""
    rows_by_note = defaultdict(list)
    for row, notes in attention:
        for note in dict.fromkeys(notes):
            rows_by_note[note].append(row)
    return {note: rows for note, rows in rows_by_note.items() if len(rows) > _MAX_REPEATS_OF_A_NOTE}
