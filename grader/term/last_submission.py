"""Find a student's last answer to a level, for a later level that uses it."""

from grader.course.folders import Level
from grader.gradebook.attempt_policy import latest
from grader.gradebook.records import Attempt, Student
from grader.store.load_grades import GradeLoader
from grader.store.tables import Store
from grader.submission.reading import Submission


def last_submission(store: Store, student: Student, level: Level) -> Submission | None:
    """Return the files of a student's last attempt at a level, served or downloaded, if any."""
    last = last_attempt(store, student, level)
    return store.attempts.submission(last.files_hash) if last else None


def last_attempt(store: Store, student: Student, level: Level) -> Attempt | None:
    """Return a student's last attempt at a level whose files can be read, if any."""
    assignment = next((one for one in store.assignments() if level.name in one.levels), None)
    if not assignment:
        return None
    attempts = GradeLoader(store, [assignment]).records(student).attempts
    readable = [
        attempt
        for attempt in attempts
        if attempt.level == level.name and attempt.files_hash and not attempt.problem
    ]
    return latest(readable, assignment.policy.tzinfo)
