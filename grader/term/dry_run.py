"""Try a change on a copy of a results folder, to see whose grades it would change."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Assignment, Student
from grader.gradebook.student_grades import StudentGrades
from grader.store.backup import copy_records
from grader.store.database import STORE_FILE
from grader.store.load_grades import GradeLoader
from grader.store.tables import Store
from grader.term.describe import changed_scores


@contextmanager
def scratch_copy(folder: Path, parent: Path | None = None) -> Iterator[Path]:
    """Yield a temporary folder in `parent`, with a copy of the folder's records if it has any."""
    with tempfile.TemporaryDirectory(
        prefix="grader-", dir=parent, ignore_cleanup_errors=True
    ) as temporary:
        if (folder / STORE_FILE).exists():
            copy_records(folder, Path(temporary))
        yield Path(temporary).resolve()


def whole_gradebook(store: Store) -> Gradebook:
    """Return the grades of every student on every assignment, as they are now."""
    return GradeLoader(store, store.assignments()).gradebook()


class MovedGrades(NamedTuple):
    """A student, and the scores that a change moves, by the name of their assignment."""

    student: Student
    scores: dict[str, list[str]]


def moved_grades(before: Store, after: Store, assignment_ids: set[int]) -> Iterator[MovedGrades]:
    """Yield each student of `after` whose grades on these assignments were others `before`."""
    old = {one.id: one for one in before.assignments() if one.id in assignment_ids}
    new = {one.id: one for one in after.assignments() if one.id in assignment_ids}
    earlier_students = {student.id: student for student in before.students.everyone()}
    for student in GradeLoader(after, list((old | new).values())).students():
        scores = {}
        for assignment_id, assignment in (old | new).items():
            earlier = earlier_students.get(student.id)
            was = _grades(before, old.get(assignment_id), earlier)
            now = _grades(after, new.get(assignment_id), student)
            changes = changed_scores(was, now)
            if changes and not (_is_empty(was) and _is_empty(now)):
                scores[assignment.name] = changes
        if scores:
            yield MovedGrades(student, scores)


def _grades(
    store: Store, assignment: Assignment | None, student: Student | None
) -> StudentGrades | None:
    if not assignment or not assignment.levels or not student:
        return None
    return GradeLoader(store, [assignment]).grades(student)


def _is_empty(grades: StudentGrades | None) -> bool:
    """Say whether there are no grades, or only zeros."""
    if grades is None:
        return True
    return grades.total == 0 and all(grade.score == 0 for grade in grades.marks.values())


def copy_results(
    source: Store,
    shared_target: AbstractContextManager[Store],
    versions: Mapping[str, int],
    graded: Iterable[tuple[str, str]],
) -> None:
    """Copy the results of this work, each given by its level and its files' hash, if they are new.

    `versions` are the source's. The target is held for one result at a time.
    """
    for level, files_hash in graded:
        summary = source.results.summary(versions[level], files_hash)
        if not summary or summary.grader_fault:
            continue
        encoded = source.results.encoded(versions[level], files_hash)
        submission = source.attempts.submission(files_hash)
        with shared_target as target, target.transaction():
            version = target.results.level_version(
                source.results.digest_of_version(versions[level])
            )
            if not target.results.summary(version, files_hash):
                target.attempts.add_files(level, submission, files_hash=files_hash)
                target.results.save(version, files_hash, summary, encoded)
