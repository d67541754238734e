"""Read one student's rows, and work out their grades or those of the whole class."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec import json

from grader.gradebook.gradebook import Gradebook, Members, page_names
from grader.gradebook.override_order import in_applying_order
from grader.gradebook.records import AbsenceDoubt, Assignment, Student, Summary, level_versions_of
from grader.gradebook.student_grades import StudentGrades, StudentRecords, grade_student
from grader.gradebook.ungraded_messages import unasked_level
from grader.grading.result import Result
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
# An attempt's record never changes, and a summary is stored once. So their ids stand for them.
_WORK_BY_ASSIGNMENT = f"""
    SELECT assignment, group_concat(number || ':' || coalesce(result.summary, '')) FROM attempt
    LEFT JOIN result ON result.file = attempt.file AND result.level_version = {_VERSION}
    WHERE number IN ({_OWN_ATTEMPTS}) AND NOT withdrawn
    GROUP BY assignment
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
_STUDENTS_WITH_UNSEARCHED_FILES = f"""
    SELECT DISTINCT coalesce(attempt.student, ownership.student) FROM attempt
    LEFT JOIN ownership USING (submitter)
    WHERE NOT withdrawn AND (
        SELECT summary FROM result WHERE result.file = attempt.file AND level_version = {_VERSION}
    ) IN (SELECT id FROM summary WHERE json_extract(CAST(record AS TEXT), '$.awaits_search'))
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

    def digests_of_work(self, student: Student) -> dict[int, int]:
        """Return, by an assignment's id, a number that changes with its attempts and results.

        The numbers can be compared only within one process.
        """
        parameters = self._parameters | {"student": student.id}
        rows = self._store.connection.execute(_WORK_BY_ASSIGNMENT, parameters)
        return {assignment: hash(work) for assignment, work in rows}

    def revisions(self) -> dict[int, int]:
        """Return a number for each student, which rises with any change to their rows.

        They come as one value, since a thread waits for its turn again after each row it fetches.
        """
        query = "SELECT json_group_object(CAST(id AS TEXT), revision) FROM student"
        return json.decode(self._store.connection.fetch_value(query), type=dict[int, int])

    def version_of_members(self) -> object:
        """Return a value that changes whenever `members` may."""
        query = "SELECT sum(revision) FROM student WHERE enrolment = 'unlisted'"
        return self._store.revision(), self._store.connection.fetch_value(query)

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
        return self._students_found_by(_STUDENTS_WITH_UNGRADED_FILES, retry=retry)

    def students_who_may_await_search(self) -> list[Student]:
        """Return those who have a result whose search is pending. No page may show that one."""
        return self._students_found_by(_STUDENTS_WITH_UNSEARCHED_FILES)

    def _students_found_by(self, query: str, **parameters: object) -> list[Student]:
        rows = self._store.connection.execute(query, self._parameters | parameters)
        ids = {student_id for (student_id,) in rows}
        if not ids:
            return []
        return [student for student in self.students() if student.id in ids]

    def final_grades(self, student: Student) -> StudentGrades:
        """Return one student's grades, without the attempts that do not count."""
        grades = self.grades(student)
        grades.forget_history()
        return grades

    def members(self) -> Members:
        """Return who is in the gradebook, and who is left out of it."""
        store = self._store
        everyone = store.students.everyone()
        students = self.students()
        # A student's page has one address, whichever assignments a gradebook has.
        of_term = students
        if any(student.enrolment == "unlisted" for student in everyone):
            of_term = [*GradeLoader(store, store.assignments()).students(), *students]

        owners = store.students.owners()
        dropped = {one.id: one for one in everyone if one.enrolment == "dropped"}
        dropped_with_work = []
        for assignment in self.assignments:
            with_work = {one for owned in owners[assignment.id].values() for one in owned}
            dropped_with_work += [dropped.pop(one) for one in sorted(with_work & dropped.keys())]
        return Members(
            students=students,
            pages=page_names({student.id: student for student in of_term}.values()),
            has_roster=any(student.enrolment == "enrolled" for student in everyone),
            dropped_with_work=dropped_with_work,
        )

    def unevaluated_drafts(self) -> dict[str, dict[str, datetime | None]]:
        """Return, by a student's key and a level, when a draft that does not count was saved."""
        return unevaluated_drafts(self._store.folder)

    def gradebook(self, students: Iterable[StudentGrades] | None = None) -> Gradebook:
        """Return the whole class's gradebook. `students` are its grades, if they are known."""
        members = self.members()
        if students is None:
            students = map(self.final_grades, members.students)
        gradebook = members.gradebook(self.assignments, students, self.unevaluated_drafts())
        gradebook.concerns += self._store.settings().adjustment_warnings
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
