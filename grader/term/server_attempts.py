"""Make attempts of what students type on the server, whether they evaluate it or only save it."""

from datetime import datetime
from typing import NamedTuple

from grader.course.folders import Level
from grader.course.level_submissions import is_untouched
from grader.errors import UnreadableFile
from grader.gradebook.dates import instant
from grader.gradebook.records import SERVER_ORIGIN, Assignment, Attempt, Student
from grader.logs import get_logger
from grader.store import server_database
from grader.store.drafts import DraftStore
from grader.store.tables import Store
from grader.student.drafts import as_submission
from grader.submission.normalized_hash import normalized_hash
from grader.submission.reading import Submission
from grader.term.course_versions import published_course
from grader.term.last_submission import last_attempt

logger = get_logger(__name__)


def server_attempt(
    assignment: Assignment, level: Level, submission: Submission, time: datetime | None
) -> Attempt:
    """Return an attempt that has yet to be stored."""
    return Attempt(
        submitter_key="",
        level=level.name,
        file=submission.main.file,
        how="name",
        files_hash=submission.fingerprint,
        normalized_hash=normalized_hash(submission),
        is_untouched_stub=is_untouched(level, submission),
        time=time,
        origin=SERVER_ORIGIN,
        assignment=assignment.id,
    )


class SavedDraft(NamedTuple):
    """A draft's files, and the attempt that it would be."""

    submission: Submission
    attempt: Attempt


def read_draft(
    store: Store, student: Student, assignment: Assignment, level: Level, drafts: DraftStore
) -> SavedDraft | None:
    """Return a student's saved draft, or None if there is none that can be read.

    It is dated when it was saved, or when an earlier answer that it imports was, if that is later.
    """
    text = drafts.read(level)
    if text is None:
        return None
    times = [drafts.saved_at(level)]

    def read_last_attempt(earlier: Level) -> Submission | None:
        last = last_attempt(store, student, earlier)
        if last and last.time:
            times.append(instant(last.time, assignment.policy.tzinfo))
        return store.attempts.submission(last.files_hash) if last else None

    try:
        submission = as_submission(level, text, drafts.within(assignment), read_last_attempt)
    except UnreadableFile as error:
        logger.warning("A draft of %s could not be counted: %s", level.name, error)
        return None
    imported = {source.import_path for source in submission.sources[1:]}
    for other in level.course.levels:
        if other in level.used_levels or f"{other.name}.py" in imported:
            times.append(drafts.saved_at(other))
    newest = max(filter(None, times), default=None)
    return SavedDraft(submission, server_attempt(assignment, level, submission, newest))


def count_draft(store: Store, student: Student, level_name: str) -> Attempt | None:
    """Store a student's saved draft as an attempt, and return that, if it can be read."""
    assignment = next(one for one in store.assignments() if level_name in one.levels)
    if not assignment.course_version or not (store.folder / server_database.FILE).exists():
        return None
    course = published_course(store, assignment)
    with server_database.open_server_database(store.folder) as database:
        drafts = DraftStore(database, student.key, course.levels)
        draft = read_draft(store, student, assignment, course.level(level_name), drafts)
    if not draft:
        return None
    store.attempts.add_files(level_name, draft.submission)
    store.attempts.add(draft.attempt, student=student.id)
    return draft.attempt
