"""The answers that there are to mark on a level, sorted into its parts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from grader.digests import digest
from grader.gradebook.level_grade import LevelGrade
from grader.gradebook.partial_credit import missing_points
from grader.gradebook.question_marks import GivenMark, find_question
from grader.gradebook.records import Assignment, Attempt, Override, Student, Summary
from grader.gradebook.student_grades import StudentGrades

_KEY_LENGTH = 8


class Part(NamedTuple):
    """Something to mark on a level: a question, the failing answers, or those that pass."""

    # What an address calls it.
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
        """The most points that a marker can give."""
        if not self.question:
            return missing_points(self.summary)
        return next(one.points for one in self.summary.questions if one.name == self.question)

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
    question = part.question
    for student in students:
        grade = student.marks[level]
        summary = grade.summary
        if not summary or not grade.attempt or not _marks_can_count(grade):
            continue
        if not question:
            if summary.cases and summary.passed == (part is PASSING):
                yield Answer(student.student, grade.attempt, summary, "", grade.credit)
            continue
        if grade.marking and _asks(summary, question):
            mark = grade.marking.marks.get(question)
            yield Answer(student.student, grade.attempt, summary, question, mark)
        newer = grade.newer_summary
        if grade.newer and grade.newer_marking and newer and _asks(newer, question):
            mark = grade.newer_marking.marks.get(question)
            yield Answer(student.student, grade.newer, newer, question, mark)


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
    if part.question and not _asks(summary, part.question):
        return None
    marking = grade.marking_on(attempt)
    mark = None
    if marking:
        mark = marking.marks.get(part.question) if part.question else marking.credit
    return Answer(grades.student, attempt, summary, part.question, mark)


def _marks_can_count(grade: LevelGrade) -> bool:
    return not grade.is_excused and not (grade.adjustments and grade.has_set_score)


def _asks(summary: Summary, question: str) -> bool:
    return any(one.name == question for one in summary.questions)
