"""What the class's front page shows of one student. A server keeps it until the student changes."""

from typing import NamedTuple

from grader.gradebook.describe_override import describe_override
from grader.gradebook.level_grade import LevelGrade
from grader.gradebook.records import Policy, Summary
from grader.gradebook.student_grades import StudentGrades
from grader.gradebook.warnings import Advice, handed_in_nothing
from grader.i18n import Wording, _

_STUCK_AFTER_ATTEMPTS = 3


class StuckStudent(NamedTuple):
    """A student who has tried a level several times and has not passed it."""

    row: StudentGrades
    level: str
    tries: int
    # The first message that their last attempt got.
    told: Wording


class Outcome(NamedTuple):
    """How the attempt that counts did on a level. Many students have the same one."""

    level: str
    passed: bool
    has_questions: bool
    how: str
    # The key of its cases in `StudentFigures.cases`.
    cases: int


class Mistake(NamedTuple):
    """One finding, in the current language."""

    level: str
    id: str
    message: str
    # The course's own words for the mistake, which quote no student's work.
    explanation: Wording
    # This is equal for wrong answers that have the same output.
    signature: str
    # It is from the last attempt, and the attempt that counts has other findings.
    is_from_last: bool
    # The name of the repair that proved it, if one did.
    repair: str
    repair_group: str


class StudentFigures:
    """One student's total, notes, overrides and mistakes, in the current language.

    The mistakes are those of the attempts that count. On a live page, a level that is not passed
    has those of the last attempt instead. The table and the groups both take them from here.
    """

    def __init__(self, row: StudentGrades, *, is_live: bool = False) -> None:
        self.row = row
        self.total = row.total
        self.overrides = override_notes(row)
        self.notes = row.own_notes
        # On a live page that needs no attention, since it is true of everyone at the start.
        self.has_no_work = is_live and handed_in_nothing() in row.warnings
        if self.has_no_work:
            self.notes.remove(str(handed_in_nothing()))
        if is_live:
            reworded = {str(one): one.on_server for one in row.warnings if isinstance(one, Advice)}
            self.notes = [str(reworded.get(note, note)) for note in self.notes]

        self.outcomes: list[Outcome] = []
        # Summaries share their lists of cases, so a list's identity is a quick key for it.
        self.cases: dict[int, list[tuple[Wording, bool]]] = {}
        self.mistakes: dict[str, list[Mistake]] = {}
        self.stuck: list[StuckStudent] = []
        for level, grade in row.marks.items():
            summary = grade.summary
            if not summary or not grade.attempt:
                continue
            cases = id(summary.cases)
            self.cases[cases] = summary.cases
            has_questions = bool(summary.questions)
            self.outcomes.append(
                Outcome(level, summary.passed, has_questions, grade.attempt.how, cases)
            )
            if is_live and not summary.passed:
                self._add_last_mistakes(level, grade, summary)
            elif summary.faults:
                self._add_mistakes(level, summary, grade.policy, is_from_last=False)

    def _add_last_mistakes(self, level: str, grade: LevelGrade, counted: Summary) -> None:
        last = grade.last_summary
        if not last or last.problem:
            last = counted
        if not last.faults:
            return
        told = last.mistakes(grade.policy)
        is_from_last = told != counted.mistakes(grade.policy)
        self._add_mistakes(level, last, grade.policy, is_from_last=is_from_last)
        tries = grade.attempt_count
        if tries >= _STUCK_AFTER_ATTEMPTS and not grade.counts_as_passed and not grade.is_excused:
            self.stuck.append(StuckStudent(self.row, level, tries, told[0].message))

    def _add_mistakes(
        self, level: str, summary: Summary, policy: Policy, *, is_from_last: bool
    ) -> None:
        self.mistakes[level] = []
        for told in summary.mistakes(policy):
            is_from_course = getattr(told.message, "translations", None) is not None
            mistake = Mistake(
                level=level,
                id=told.id,
                message=str(told.message),
                explanation=told.message if is_from_course else "",
                signature=summary.signature,
                is_from_last=is_from_last,
                repair=str(told.repair),
                repair_group=told.repair_group,
            )
            self.mistakes[level].append(mistake)


def override_notes(row: StudentGrades) -> list[str]:
    """Say what each of a student's overrides does, with its comment."""
    notes = []
    for grade in row.assignments:
        of_levels = [one for level in grade.marks.values() for one in level.adjustments]
        for override in of_levels + grade.adjustments:
            what = describe_override(override, [grade.assignment])
            if override.comment:
                notes.append(_("{what} (“{comment}”)", what=what, comment=override.comment))
            else:
                notes.append(str(what))
    return notes
