"""The answers that there are to mark on a level, sorted into its parts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from grader.digests import digest
from grader.gradebook.level_grade import LevelGrade
from grader.gradebook.partial_credit import missing_points
from grader.gradebook.question_marks import GivenMark, Marking, find_question
from grader.gradebook.records import Assignment, Attempt, Override, Student, Summary
from grader.gradebook.student_grades import StudentGrades
from grader.grading.result import round_score

_KEY_LENGTH = 8


class Part(NamedTuple):
    """Something to mark on a level: a question, the failing answers, or those that pass."""

    # The part's name in a URL.
    key: str
    question: str = ""


FAILING = Part("failing")
# These need no mark, but may have comments.
PASSING = Part("passing")


def parts_of(assignment: Assignment, level: str) -> list[Part]:
    """Return a level's parts, in the order in which they are marked."""
    names = assignment.questions.get(level, {})
    return [*(Part(digest(name)[:_KEY_LENGTH], name) for name in names), FAILING, PASSING]


class Answer(NamedTuple):
    """One student's attempt, as it is to be marked in one part."""

    student: Student
    attempt: Attempt
    summary: Summary
    # It is empty for partial credit.
    question: str
    mark: GivenMark | None

    @property
    def out_of(self) -> float:
        """The most points that a mark can count for."""
        if not self.question:
            return missing_points(self.summary)
        return next(one.points for one in self.summary.questions if one.name == self.question)

    @property
    def uncounted_points(self) -> float:
        """The partial credit that no longer counts, because a regrade raised the score."""
        if self.question or not self.mark:
            return 0
        return round_score(self.mark.points - self.mark.earned)

    @property
    def counted_points(self) -> float:
        """The points of its mark that count, of `out_of`."""
        return round_score(self.mark.points - self.uncounted_points) if self.mark else 0

    @property
    def most_to_give(self) -> float:
        """The points that give a full mark, with those that no longer count."""
        return round_score(self.out_of + self.uncounted_points)

    def marks_in(self, grades: StudentGrades) -> list[Override]:
        """Return the marks that this answer has in a student's grades. The last one counts."""
        marks = grades.marks[self.attempt.level].marks_on(self.attempt)
        return [one for one in marks if self.is_about(one)]

    def is_about(self, mark: Override) -> bool:
        """Say whether a mark is for the same level and question as this answer."""
        if not mark.is_mark or mark.level != self.attempt.level:
            return False
        return find_question(mark.question, [self.question]) is not None


def answers_in(students: Iterable[StudentGrades], level: str, part: Part) -> Iterator[Answer]:
    """Yield the answers that count, and the newer ones that may count once they are marked."""
    for student in students:
        grade = student.marks[level]
        if not grade.attempt or not grade.summary or not _marks_can_count(grade):
            continue
        if _is_in(part, grade.summary):
            mark = _mark_in(part, grade.marking) if part.question else grade.credit
            yield Answer(student.student, grade.attempt, grade.summary, part.question, mark)
        if grade.newer and grade.newer_summary and _is_in(part, grade.newer_summary):
            mark = _mark_in(part, grade.newer_marking)
            yield Answer(student.student, grade.newer, grade.newer_summary, part.question, mark)


def answer_of(grades: StudentGrades, level: str, part: Part, number: int) -> Answer | None:
    """Return a student's attempt with this number, even if it no longer counts.

    Return None if it has no result, came after the close, or does not have the part's question.
    """
    grade = grades.marks[level]
    in_time = grade.history.attempts if grade.history else []
    attempt = next((one for one in in_time if one.number == number), None)
    summary = attempt and grade.summaries.get(attempt.files_hash)
    if not attempt or not summary or summary.problem:
        return None
    if part.question and not _is_in(part, summary):
        return None
    mark = _mark_in(part, grade.marking_on(attempt))
    return Answer(grades.student, attempt, summary, part.question, mark)


def _marks_can_count(grade: LevelGrade) -> bool:
    return not grade.is_excused and not (grade.adjustments and grade.has_set_score)


def _is_in(part: Part, summary: Summary) -> bool:
    if part.question:
        return any(one.name == part.question for one in summary.questions)
    return bool(summary.cases) and summary.passed == (part is PASSING)


def _mark_in(part: Part, marking: Marking | None) -> GivenMark | None:
    if not marking:
        return None
    return marking.marks.get(part.question) if part.question else marking.credit
