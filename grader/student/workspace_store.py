"""Keep a workspace's results in a store, as those of a class of one.

The page and the commands read and write the same results, so they cannot disagree. A result is
stored under its level's fingerprint and its files' hash, so an edit never leaves a stale one.
"""

from msgspec import msgpack

from grader.api import Grader
from grader.course import PRACTICE_SEED
from grader.course.prepared_level import PreparedLevel
from grader.gradebook.people import Person
from grader.gradebook.records import DEFAULT_ASSIGNMENT_NAME, Assignment, Policy, Summary
from grader.grading.result import Result
from grader.i18n import verbatim
from grader.store.database import STORE_FILE, open_store
from grader.store.tables import Store
from grader.student.workspace import Workspace
from grader.submission.reading import Submission

WORKSPACE_STUDENT_KEY = ":me"


def prepare_workspace_store(store: Store, grader: Grader) -> None:
    """Give a workspace's store its one student, and one assignment with all the course's levels.

    The assignment has no stored version of the course, because it follows the live folder.
    """
    levels = grader.course.levels
    # These run the levels' own code, which must not hold up another writer.
    fingerprints = {level.name: grader.prepare(level).fingerprint for level in levels}

    with store.transaction():
        settings = store.settings()
        settings.seed = PRACTICE_SEED
        settings.batch_is_unfinished = False
        store.save_settings(settings)

        keys = {student.key for student in store.students.everyone()}
        if WORKSPACE_STUDENT_KEY not in keys:
            store.students.add(Person(id="me", name=""), "enrolled", key=WORKSPACE_STUDENT_KEY)

        earlier = store.assignments()
        assignment = Assignment(
            id=earlier[0].id if earlier else 0,
            name=DEFAULT_ASSIGNMENT_NAME,
            policy=Policy(keep="latest"),
            levels=list(fingerprints),
            levels_were_named=True,
            level_versions={
                name: store.results.level_version(fingerprint)
                for name, fingerprint in fingerprints.items()
            },
            titles={level.name: verbatim(level.title) for level in levels},
        )
        store.save_assignment(assignment)


def stored_summary(
    workspace: Workspace, prepared: PreparedLevel, submission: Submission
) -> Summary | None:
    """Return the stored summary of these files on this level, if there is one."""
    if not (workspace.store_folder / STORE_FILE).exists():
        return None
    with open_store(workspace.store_folder, create=False) as store:
        version = store.results.level_version(prepared.fingerprint)
        return store.results.summary(version, submission.fingerprint)


def store_result(
    workspace: Workspace, prepared: PreparedLevel, submission: Submission, result: Result
) -> None:
    """Store the result of these files. It makes no attempt, so the page's history stays short."""
    fingerprint = prepared.fingerprint
    with open_store(workspace.store_folder, create=True) as store, store.transaction():
        store.attempts.add_files(prepared.level.name, submission)
        store.results.save(
            store.results.level_version(fingerprint),
            submission.fingerprint,
            Summary.from_result(result),
            msgpack.encode(result),
        )
