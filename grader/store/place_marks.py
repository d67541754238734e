"""Tie a new mark to the work that it was given on, and to the points that it is out of."""

from collections.abc import Sequence

from msgspec.structs import replace

from grader.gradebook.level_grade import LevelGrade
from grader.gradebook.question_marks import find_question
from grader.gradebook.records import Assignment, Override, Student
from grader.gradebook.student_grades import grade_student
from grader.store.load_grades import GradeLoader
from grader.store.tables import Store


class MarkPlacer:
    """Fills in what a mark's line does not say. It is stored, so no regrade can move the mark.

    The teacher last saw the gradebook of `seen_assignments`, with the attempts up to
    `last_seen_attempt`. If that is None, they saw it as it is now.
    """

    def __init__(
        self, store: Store, seen_assignments: Sequence[Assignment], last_seen_attempt: int | None
    ) -> None:
        self._store = store
        self._assignments = store.assignments()
        self._seen_assignments = seen_assignments or self._assignments
        self._last_seen_attempt = last_seen_attempt

    def questions_of(self, level: str) -> dict[str, float]:
        """Return the points of each of a level's questions, as it is published now."""
        for assignment in self._assignments:
            if level in assignment.levels:
                return assignment.questions.get(level, {})
        return {}

    def placed(self, student: Student, mark: Override) -> Override:
        """Return a mark with its `answer` and `out_of`. Any other override is returned as it is."""
        if not mark.question:
            return mark
        questions = self.questions_of(mark.level)
        name = find_question(mark.question, questions)
        if name and not mark.out_of:
            mark = replace(mark, out_of=questions[name])
        if not mark.answer:
            mark = replace(mark, answer=self._waiting_answer(student, mark.level, name))
        return mark

    def _waiting_answer(self, student: Student, level: str, question: str | None) -> str:
        """Return the hash of the files that waited for this mark, or else of those that count.

        If the student's first work comes in the same batch as the line, the line is about that.
        """
        grade = self._grade(student, level, self._seen_assignments, self._last_seen_attempt)
        if not grade or not grade.attempt:
            grade = self._grade(student, level, self._assignments, None)
        if not grade or not grade.attempt:
            return ""
        for attempt, waiting in grade.answers_to_mark():
            if waiting.name == question:
                return attempt.files_hash
        return grade.attempt.files_hash

    def _grade(
        self, student: Student, level: str, assignments: Sequence[Assignment], last: int | None
    ) -> LevelGrade | None:
        assignments = [one for one in assignments if level in one.levels]
        records = GradeLoader(self._store, assignments).records(student)
        if last is not None:
            records.attempts = [one for one in records.attempts if one.number <= last]
        return grade_student(records, assignments).marks.get(level)
