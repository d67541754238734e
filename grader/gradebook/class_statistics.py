"""Work out the statistics on the class's front page."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import mean, median
from typing import NamedTuple

from grader.diagnosis.rules import IDS_WITHOUT_CAUSE
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Summary
from grader.gradebook.student_grades import StudentGrades
from grader.grading.result import MAX_SCORE
from grader.i18n import Wording

_HISTOGRAM_BINS = 10
_STUCK_AFTER_ATTEMPTS = 3


class StuckStudent(NamedTuple):
    """A student who has tried a level several times and has not passed it."""

    row: StudentGrades
    level: str
    tries: int
    # The first message that their last attempt got.
    told: Wording


@dataclass
class MistakeGroup:
    """The students who went wrong on a level in the same way."""

    level: str
    # The id of the finding.
    id: str
    # The students, by the message that was reported to them.
    told: dict[str, list[StudentGrades]] = field(default_factory=dict)
    # The course's own words for the mistake, which quote no student's work.
    explanation: Wording = ""

    @property
    def size(self) -> int:
        """The number of students in the group."""
        return sum(map(len, self.told.values()))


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
    """A class's totals, pass rates and common mistakes.

    The mistakes are those of the attempts that count. With `use_last_attempts`, they are those of
    the last attempts instead, and the students who are stuck are listed.
    """

    def __init__(self, gradebook: Gradebook, *, use_last_attempts: bool = False) -> None:
        self._use_last_attempts = use_last_attempts

        students_and_totals = [(student, student.total) for student in gradebook.rows]
        totals = [total for _student, total in students_and_totals if total is not None]
        self.has_totals = bool(totals)
        self.mean: float = mean(totals or [0])
        self.median: float = median(totals or [0])
        self.distribution = _histogram(totals, gradebook.out_of)
        self.attention = _students_with_notes(students_and_totals)

        self.levels = {name: LevelStatistics(name=name) for name in gradebook.levels}
        self.stuck: list[StuckStudent] = []
        self._groups: dict[tuple[str, str], MistakeGroup] = {}
        for student in gradebook.rows:
            self._count_student(student)
        self.stuck.sort(key=lambda stuck: -stuck.tries)

        groups = sorted(self._groups.values(), key=lambda group: -group.size)
        self.mistakes = [group for group in groups if group.id not in IDS_WITHOUT_CAUSE]
        self.unrecognised = [group for group in groups if group.id in IDS_WITHOUT_CAUSE]

    def _count_student(self, student: StudentGrades) -> None:
        """Add each of a student's graded levels to the statistics."""
        for level, grade in student.marks.items():
            summary = grade.summary
            if not summary or not grade.attempt:
                continue

            statistics = self.levels[level]
            statistics.answered += 1
            statistics.has_questions |= bool(summary.questions)
            if summary.passed:
                statistics.passed += 1
            statistics.placement_counts[grade.attempt.how] += 1
            for title, passed in summary.cases:
                # Adding 0 keeps a case that nobody passed in the list.
                statistics.cases[str(title)] += int(passed)

            if self._use_last_attempts and not summary.passed:
                summary = grade.last_summary or summary
                self._note_if_stuck(student, level, summary)
            self._group_mistakes(student, level, summary)

    def _note_if_stuck(self, student: StudentGrades, level: str, last_summary: Summary) -> None:
        grade = student.marks[level]
        tries = grade.attempt_count
        if tries < _STUCK_AFTER_ATTEMPTS or not last_summary.faults:
            return
        if (grade.score or 0) < MAX_SCORE:
            message = next(iter(last_summary.faults.values()))
            self.stuck.append(StuckStudent(row=student, level=level, tries=tries, told=message))

    def _group_mistakes(self, student: StudentGrades, level: str, summary: Summary) -> None:
        """Put the student in a group for each finding. Unrecognised ones are grouped by output."""
        for finding_id, message in summary.faults.items():
            key = summary.signature if finding_id in IDS_WITHOUT_CAUSE else finding_id
            group = self._groups.setdefault((level, key), MistakeGroup(level=level, id=finding_id))
            is_from_course = getattr(message, "translations", None) is not None
            group.explanation = message if is_from_course else ""
            group.told.setdefault(str(message), []).append(student)


def _histogram(totals: list[float], out_of: float) -> list[tuple[str, int]]:
    """Return each bar's lowest total and its count. The last bar is for full marks alone."""
    counts: Counter[int] = Counter()
    for total in totals:
        bar = int(_HISTOGRAM_BINS * total / (out_of or 1))
        counts[min(_HISTOGRAM_BINS, bar)] += 1
    bars = range(_HISTOGRAM_BINS + 1)
    return [(f"{out_of * bar / _HISTOGRAM_BINS:g}", counts[bar]) for bar in bars]


def _students_with_notes(
    students_and_totals: list[tuple[StudentGrades, float | None]],
) -> list[tuple[StudentGrades, list[str]]]:
    """Return each student who has notes, with those notes. Students with no total come first."""
    found = []
    for student, _total in sorted(students_and_totals, key=lambda pair: pair[1] is not None):
        notes = student.own_notes
        if notes:
            found.append((student, notes))
    return found
