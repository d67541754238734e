"""Keep a class's grades in memory, so that a change redoes only what it touches."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from grader.gradebook.records import Assignment, Student
from grader.gradebook.student_grades import (
    AssignmentGrade,
    StudentGrades,
    StudentRecords,
    combine_grades,
    grade_student,
)
from grader.server.shared_store import SharedStore
from grader.store.load_grades import GradeLoader
from grader.store.tables import Store

_Item = TypeVar("_Item")
_STUDENTS_ALWAYS_DONE = 12


class OutOfTime(Exception):
    """The deadline came before the work was done. What was done is kept for the next try."""


def in_turns(items: Sequence[_Item], deadline: float, *, always_done: int) -> Iterator[_Item]:
    """Yield the items of a long task, and let other threads run between them.

    Raise at the deadline, unless only `always_done` items are left. In a busy class a few have
    changed again by each new try, and so the task would otherwise never end.
    """
    for done, item in enumerate(items):
        if len(items) - done > always_done and time.monotonic() > deadline:
            raise OutOfTime
        time.sleep(0)
        yield item


class _KeptGrade(NamedTuple):
    """A student's grade on one assignment, and all that it was worked out from."""

    grade: AssignmentGrade
    work: int
    other_records: StudentRecords


@dataclass
class Selection:
    """Some assignments, and the students' grades on them when those were last asked for."""

    assignments: Sequence[Assignment]
    # By a student's id, their revision and their grades at it.
    grades: dict[int, tuple[int, StudentGrades]] = field(default_factory=dict)


class KeptGrades:
    """Each student's final grade on each assignment.

    A student's revision says that something of theirs has changed. A digest of their work on each
    assignment then says where. Any number of threads may ask at once, and they share the work.
    """

    def __init__(self, reader: SharedStore) -> None:
        # Its lock also guards the grades.
        self._reader = reader
        # By the ids of the student and the assignment.
        self._grades: dict[tuple[int, int], _KeptGrade] = {}

    def of_students(
        self,
        selection: Selection,
        students: Sequence[Student],
        revisions: dict[int, int],
        deadline: float = math.inf,
    ) -> list[StudentGrades]:
        """Return the students' grades. They are at least as new as `revisions`."""

        def is_current(student: Student) -> bool:
            revision, grades = selection.grades.get(student.id, (-1, None))
            return bool(grades and revision >= revisions[student.id] and grades.student == student)

        outdated = [student for student in students if not is_current(student)]
        for student in in_turns(outdated, deadline, always_done=_STUDENTS_ALWAYS_DONE):
            with self._reader as store, store.transaction("DEFERRED"):
                if not is_current(student):
                    grades = self._work_out(store, student, selection.assignments)
                    selection.grades[student.id] = revisions[student.id], grades
        return [selection.grades[student.id][1] for student in students]

    def _work_out(
        self, store: Store, student: Student, assignments: Sequence[Assignment]
    ) -> StudentGrades:
        without_attempts = GradeLoader(store, []).records(student)
        work = GradeLoader(store, assignments).digests_of_work(student)

        outdated = []
        inputs = {}
        for assignment in assignments:
            inputs[assignment.id] = work.get(assignment.id, 0), _about(assignment, without_attempts)
            kept = self._grades.get((student.id, assignment.id))
            is_same_assignment = kept and kept.grade.assignment == assignment
            if not kept or not is_same_assignment or kept[1:] != inputs[assignment.id]:
                outdated.append(assignment)

        if outdated:
            grades = grade_student(GradeLoader(store, outdated).records(student), outdated)
            grades.forget_history()
            for grade in grades.assignments:
                assignment_id = grade.assignment.id
                self._grades[student.id, assignment_id] = _KeptGrade(grade, *inputs[assignment_id])
        own = [self._grades[student.id, assignment.id].grade for assignment in assignments]
        return combine_grades(without_attempts, own)


def _about(assignment: Assignment, records: StudentRecords) -> StudentRecords:
    """Return the records that can change a student's grade on one assignment."""
    sessions = records.exam_sessions
    return replace(
        records,
        overrides=[
            override
            for override in records.overrides
            if override.assignment == assignment.id or override.level in assignment.levels
        ],
        submitters=[one for one in records.submitters if one.assignment == assignment.id],
        doubts=[one for one in records.doubts if one.assignment == assignment.id],
        exam_sessions={key: one for key, one in sessions.items() if key == assignment.id},
    )
