"""Give and remove overrides that have no line in adjustments.csv. Call these in a transaction."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from grader.errors import GraderError
from grader.gradebook.describe_override import describe_override, override_news
from grader.gradebook.records import Override, Student
from grader.i18n import Wording, phrase
from grader.store.change_table import Author
from grader.store.load_grades import GradeLoader
from grader.store.override_table import PAGE_SOURCE, StoredOverride
from grader.store.tables import Store
from grader.term.describe import changed_scores
from grader.term.exams import notes_on_waiting_exams
from grader.term.server_attempts import count_draft

# The kinds of change in the log. Each is undone with the override's id.
GIVEN = "override given"
REMOVED = "override removed"


def give_override(
    store: Store, student: Student, override: Override, author: Author, *, counts_draft: bool
) -> int:
    """Put an override in force, and return the id of the change.

    With `counts_draft`, the student's saved draft of the level becomes an attempt first.
    """
    with _noting_scores(store, student) as details:
        if counts_draft:
            override = _with_draft(store, student, override)
        stored = store.overrides.add(
            student.id, override, source=PAGE_SOURCE, author=str(author.name)
        )
    return _log(store, student, stored, author, details, kind=GIVEN)


def _with_draft(store: Store, student: Student, override: Override) -> Override:
    draft = count_draft(store, student, override.level)
    if not draft:
        raise GraderError(
            phrase(
                "{name} has no saved draft of {level}.",
                name=student.person.label,
                level=override.level,
            )
        )
    return replace(
        override,
        draft_attempt=draft.number,
        draft_saved_at=draft.time,
        last_seen_attempt=draft.number,
    )


def remove_override(store: Store, override_id: int, author: Author) -> int:
    """End an override, and return the id of the change. A draft that it counted counts no more."""
    student, stored = _find(store, override_id)
    if stored not in store.overrides.of_student(student.id):
        raise GraderError(phrase("That override has been removed already."))
    with _noting_scores(store, student) as details:
        store.overrides.remove(stored)
        if stored.override.draft_attempt:
            store.attempts.withdraw(stored.override.draft_attempt)
    return _log(store, student, stored, author, details, kind=REMOVED)


def restore_override(store: Store, override_id: int, author: Author) -> int:
    """Put a removed override back as it was, and return the id of the change."""
    student, stored = _find(store, override_id)
    if stored in store.overrides.of_student(student.id):
        raise GraderError(phrase("That override is in force already."))
    with _noting_scores(store, student) as details:
        store.overrides.restore(stored)
        if stored.override.draft_attempt:
            store.attempts.restore(stored.override.draft_attempt)
    return _log(store, student, stored, author, details, kind=GIVEN)


def _find(store: Store, override_id: int) -> tuple[Student, StoredOverride]:
    stored = store.overrides.find(override_id)
    if stored and stored.source == PAGE_SOURCE and not stored.override.is_mark:
        student = store.students.find(stored.student)
        if student:
            return student, stored
    raise GraderError(phrase("There is no such override."))


@contextmanager
def _noting_scores(store: Store, student: Student) -> Iterator[list[Wording]]:
    """Yield a list that, after the block, has the scores that it changed, and any waiting exam."""
    loader = GradeLoader(store, store.assignments())
    before = loader.grades(student)
    changes: list[Wording] = []
    yield changes
    changes += changed_scores(before, loader.grades(student))
    changes += notes_on_waiting_exams(store, student)


def _log(
    store: Store,
    student: Student,
    stored: StoredOverride,
    author: Author,
    details: list[Wording],
    *,
    kind: str,
) -> int:
    what = describe_override(stored.override, store.assignments())
    summary = override_news(student.person.label, what, is_removed=kind == REMOVED)
    comment = stored.override.comment
    comments = [phrase("Comment: {comment}", comment=comment)] if comment else []
    return store.changes.add(author, summary, [*comments, *details], kind=kind, undo=stored.id)
