"""Make, log and undo changes to marks and rubrics. Call these in a transaction."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from grader.errors import GraderError
from grader.gradebook.mark_details import RubricItem
from grader.gradebook.records import Override
from grader.i18n import Wording, phrase
from grader.store.change_table import Author, Change
from grader.store.rubric_table import StoredMark
from grader.store.tables import Store

# The kind of all these changes in the log. Their summaries name no student, but the details do.
MARKING = "marking"


class MarkEdit(Struct):
    """A change to one mark's row. None means that the row is not in force."""

    row_id: int
    before: Override | None
    after: Override | None


class ItemEdit(Struct):
    """A change to one rubric item. None means that it is not in the rubric."""

    item_id: int
    question: str
    before: RubricItem | None
    after: RubricItem | None


class Edits(Struct):
    """All that one change does to a level's marks and rubrics."""

    level: str
    marks: list[MarkEdit] = []
    items: list[ItemEdit] = []


def apply_edits(
    store: Store, edits: Edits, author: Author, summary: Wording, details: Sequence[Wording] = ()
) -> int:
    """Make a change, log it, and return its id."""
    _make_edits(store, edits)
    return store.changes.add(author, summary, details, kind=MARKING, undo=edits)


def _make_edits(store: Store, edits: Edits) -> None:
    for mark in edits.marks:
        store.rubrics.set_mark(mark.row_id, mark.after)
    for item in edits.items:
        store.rubrics.set_item(item.item_id, item.after)


def undo_marking(store: Store, change: Change, author: Author) -> int:
    """Make the opposite of a change, and return its id. Raise if a later change is in the way.

    That can be found after the edits are made, so the caller's transaction must then roll back.
    """
    done = store.changes.undo_record(change, Edits)
    _require_unchanged(store, done)
    opposite = Edits(
        done.level,
        marks=[MarkEdit(one.row_id, one.after, one.before) for one in done.marks],
        items=[ItemEdit(one.item_id, one.question, one.after, one.before) for one in done.items],
    )
    summary = phrase("Undone: {change}", change=change.summary)
    stored = store.rubrics.marks(done.level)
    _make_edits(store, opposite)
    _require_consistent(store, done.level)
    stored += store.rubrics.marks(done.level)
    # A release names no student, and so neither does its undo.
    details = changed_points(store, opposite.marks, stored) if change.details else []
    return store.changes.add(author, summary, details, kind=MARKING, undo=opposite)


def changed_points(
    store: Store, edits: Sequence[MarkEdit], stored: Sequence[StoredMark]
) -> list[Wording]:
    """Return a line for each answer whose mark these edits change. `stored` has their rows."""
    students = {row.id: row.student for row in stored}
    names = {student.id: student.person.label for student in store.students.everyone()}
    # By the student and the answer. A new mark has another row than the one that it replaces.
    before: dict[tuple[int, str], str] = {}
    after: dict[tuple[int, str], str] = {}
    for edit in edits:
        student = students[edit.row_id]
        for points, mark in ((before, edit.before), (after, edit.after)):
            if mark and mark.details:
                points[student, mark.answer] = f"{mark.details.points(mark.out_of):g}"

    lines: list[Wording] = []
    for key in before | after:
        name = names.get(key[0], "?")
        if key not in after:
            lines.append(
                phrase(
                    "{name}: the mark of {points} points is removed", name=name, points=before[key]
                )
            )
        elif key not in before:
            lines.append(
                phrase(
                    "{name}: the mark of {points} points is restored", name=name, points=after[key]
                )
            )
        else:
            lines.append(f"{name}: {before[key]} → {after[key]}")
    return lines


def _require_unchanged(store: Store, done: Edits) -> None:
    marks = {stored.id: stored.mark for stored in store.rubrics.marks(done.level)}
    if any(marks.get(edit.row_id) != edit.after for edit in done.marks):
        raise GraderError(phrase("One of its marks was changed or released later."))
    for edit in done.items:
        if store.rubrics.items(done.level, edit.question).get(edit.item_id) != edit.after:
            raise GraderError(phrase("The rubric item was changed later."))


def _require_consistent(store: Store, level: str) -> None:
    """Raise unless each answer has one mark for a question, made of the rubric's present items."""
    stored = store.rubrics.marks(level)
    counts = Counter((one.student, one.mark.question, one.mark.answer) for one in stored)
    if any(count > 1 for count in counts.values()):
        raise GraderError(phrase("One of its answers was marked again later."))

    in_rubrics: set[RubricItem] = set()
    for question in {one.mark.question for one in stored}:
        in_rubrics.update(store.rubrics.items(level, question).values())
    if not all(
        one.mark.details and in_rubrics.issuperset(one.mark.details.items) for one in stored
    ):
        raise GraderError(phrase("One of its rubric items was changed or used later."))


def subject(level: str, question: str) -> str:
    """Return what the log calls a level or one of its questions."""
    return f"{level} {question}".strip()
