"""Read one student's rows, and work out their grades or those of the whole class."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import json

from grader.gradebook.gradebook import Gradebook
from grader.gradebook.override_order import in_applying_order
from grader.gradebook.records import AbsenceDoubt, Assignment, Student, Summary, level_versions_of
from grader.gradebook.student_grades import StudentGrades, StudentRecords, grade_student
from grader.gradebook.ungraded_messages import unasked_level
from grader.grading.result import Result
from grader.i18n import phrase
from grader.store.attempt_table import ATTEMPT_COLUMNS, attempt_from_row
from grader.store.result_table import decode_summary
from grader.store.server_database import unevaluated_drafts
from grader.store.student_table import submitter_from_row
from grader.store.tables import Store

# The version of an attempt's level, from a parameter that maps levels to versions in JSON.
_VERSION = """json_extract(:versions, '$."' || attempt.level || '"')"""
_IS_WANTED = "attempt.assignment IN (SELECT value FROM json_each(:assignments))"
_OWN_ATTEMPTS = f"""
    SELECT number FROM attempt WHERE student = :student AND {_IS_WANTED}
    UNION ALL SELECT number FROM ownership JOIN attempt USING (submitter)
    WHERE ownership.student = :student AND {_IS_WANTED}
"""
_ATTEMPTS_WITH_SUMMARIES = f"""
    SELECT {ATTEMPT_COLUMNS}, summary.record FROM attempt
    LEFT JOIN file ON file.id = attempt.file
    LEFT JOIN result ON result.file = attempt.file AND result.level_version = {_VERSION}
    LEFT JOIN summary ON summary.id = result.summary
    WHERE number IN ({_OWN_ATTEMPTS}) AND NOT withdrawn
    ORDER BY number
"""
_LEVELS_WITH_ATTEMPTS = f"""
    SELECT DISTINCT assignment, level FROM attempt
    WHERE number IN ({_OWN_ATTEMPTS}) AND NOT withdrawn
"""
_STUDENTS_WITH_UNGRADED_FILES = f"""
    SELECT DISTINCT coalesce(attempt.student, ownership.student) FROM attempt
    LEFT JOIN ownership USING (submitter)
    WHERE file IS NOT NULL AND NOT withdrawn AND {_VERSION} IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM result WHERE result.file = attempt.file AND level_version = {_VERSION}
        AND NOT (:retry AND summary IN (
            SELECT id FROM summary WHERE json_extract(CAST(record AS TEXT), '$.problem') != ''
        ))
    )
"""


class GradeLoader:
    """Works out grades on some assignments. Nothing is kept, so each answer is up to date."""

    def __init__(self, store: Store, assignments: Sequence[Assignment]) -> None:
        self._store = store
        self.assignments = assignments
        self._parameters = {
            "versions": json.encode(level_versions_of(assignments)).decode(),
            "assignments": json.encode([assignment.id for assignment in assignments]).decode(),
        }

    def grades(self, student: Student) -> StudentGrades:
        """Return one student's grades, with all of their attempts."""
        return grade_student(self.records(student), self.assignments)

    def records(self, student: Student) -> StudentRecords:
        """Return all that is stored about one student."""
        execute = self._store.connection.execute
        summaries: dict[str, dict[str, Summary]] = defaultdict(dict)
        records = StudentRecords(student=student, summaries=summaries)
        with self._store.transaction("DEFERRED"):
            rows = execute(_ATTEMPTS_WITH_SUMMARIES, self._parameters | {"student": student.id})
            for number, assignment, files_hash, record, summary in rows:
                attempt = attempt_from_row(number, assignment, files_hash, record)
                records.attempts.append(attempt)
                if summary:
                    summaries[attempt.level][files_hash] = decode_summary(summary)

            overrides = self._store.overrides.of_student(student.id)
            records.overrides = in_applying_order({one.id: one.override for one in overrides})
            records.exam_sessions = self._store.exams.sessions_of(student.id)

            query = (
                "SELECT assignment, record FROM ownership"
                " JOIN submitter ON submitter.id = ownership.submitter"
                " WHERE student = ? ORDER BY key"
            )
            records.submitters = [submitter_from_row(*row) for row in execute(query, [student.id])]
            reasons = (why for one in records.submitters for why in one.left_out.values())
            if any(map(unasked_level, reasons)):
                records.has_work_by_level = self._has_work_by_level(student)

            rows = execute(
                "SELECT record FROM doubt WHERE student = ? ORDER BY rowid", [student.id]
            )
            records.doubts = [json.decode(record, type=AbsenceDoubt) for (record,) in rows]
        return records

    def _has_work_by_level(self, student: Student) -> dict[str, bool]:
        """Say which levels a student has an attempt at, in all assignments and not only these."""
        assignments = self._store.assignments()
        ids = json.encode([assignment.id for assignment in assignments]).decode()
        parameters = {"student": student.id, "assignments": ids}
        attempted = set(self._store.connection.execute(_LEVELS_WITH_ATTEMPTS, parameters))
        return {
            level: (assignment.id, level) in attempted
            for assignment in assignments
            for level in assignment.levels
        }

    def students(self) -> list[Student]:
        """Return those who belong in the gradebook.

        An unlisted student belongs only if they have something in one of these assignments.
        """
        owners = self._store.students.owners()
        with_work = set()
        for assignment in self.assignments:
            for students in owners[assignment.id].values():
                with_work.update(students)
        return [
            student
            for student in self._store.students.everyone()
            if student.enrolment == "enrolled"
            or (
                student.enrolment == "unlisted"
                and (student.id in with_work or self._store.students.has_own_rows(student))
            )
        ]

    def students_who_may_lack_results(self, *, retry: bool = False) -> list[Student]:
        """Return those who have files with no result. The policy may not need one.

        With `retry`, files that could not be graded count as having none.
        """
        parameters = self._parameters | {"retry": retry}
        rows = self._store.connection.execute(_STUDENTS_WITH_UNGRADED_FILES, parameters)
        ids = {student_id for (student_id,) in rows}
        return [student for student in self.students() if student.id in ids]

    def final_grades(self, student: Student) -> StudentGrades:
        """Return one student's grades, without the attempts that do not count."""
        grades = self.grades(student)
        grades.forget_history()
        return grades

    def gradebook(self, students: Iterable[StudentGrades] | None = None) -> Gradebook:
        """Return the whole class's gradebook. `students` are its grades, if they are known."""
        store = self._store
        if students is None:
            students = map(self.final_grades, self.students())
        everyone = store.students.everyone()
        gradebook = Gradebook(
            self.assignments,
            students,
            has_roster=any(student.enrolment == "enrolled" for student in everyone),
            unevaluated_drafts=unevaluated_drafts(store.folder),
        )
        gradebook.concerns += store.settings().adjustment_warnings

        owners = store.students.owners()
        dropped = {one.id: one for one in everyone if one.enrolment == "dropped"}
        for assignment in self.assignments:
            with_work = {one for students in owners[assignment.id].values() for one in students}
            for student_id in sorted(with_work & dropped.keys()):
                gradebook.advice.append(
                    phrase(
                        "{name} is no longer on the roster, so their work is kept but not listed.",
                        name=dropped.pop(student_id).person.label,
                    )
                )
        return gradebook


def counted_results(store: Store, student: StudentGrades) -> list[Result]:
    """Return the result of each of a student's attempts that counts and has one."""
    results = []
    for level, grade in student.marks.items():
        if grade.attempt and grade.summary:
            result = store.results.result(grade.assignment, level, grade.attempt.files_hash)
            if result:
                results.append(result)
    return results
