"""Change a rubric, and with it every mark that was made from it. Call these in a transaction."""

from msgspec.structs import replace

from grader.gradebook.mark_details import RubricItem
from grader.i18n import Wording, phrase
from grader.store.change_table import Author
from grader.store.tables import Store
from grader.term.marking_log import Edits, ItemEdit, MarkEdit, apply_edits, changed_points, subject
from grader.term.marks import as_next_release, with_details


def add_item(store: Store, level: str, question: str, item: RubricItem, author: Author) -> int:
    """Add an item whose id is from `new_item_id`, and return the id of the change."""
    edits = Edits(level, items=[ItemEdit(item.id, question, before=None, after=item)])
    summary = phrase(
        "{subject}: rubric item added: {item}", subject=subject(level, question), item=_words(item)
    )
    return apply_edits(store, edits, author, summary)


def change_item(
    store: Store, level: str, question: str, old: RubricItem, new: RubricItem | None, author: Author
) -> int:
    """Change an item in its rubric and in every mark, or delete it if `new` is None.

    Return the id of the change. Students see the changed marks from the next release.
    """
    edits = Edits(level, items=[ItemEdit(old.id, question, before=old, after=new)])
    stored = store.rubrics.marks(level)
    for row_id, _student, mark in stored:
        if not mark.details or old not in mark.details.items:
            continue
        items = [new if item == old else item for item in mark.details.items]
        details = replace(mark.details, items=tuple(filter(None, items)))
        released = mark.as_released if mark.is_unreleased else mark
        changed = as_next_release(with_details(mark, details), released)
        edits.marks.append(MarkEdit(row_id, before=mark, after=changed))
    lines = changed_points(store, edits.marks, stored)
    return apply_edits(store, edits, author, _summary(edits), lines)


def _summary(edits: Edits) -> Wording:
    [edit] = edits.items
    assert edit.before
    about = subject(edits.level, edit.question)
    if edit.after is None:
        return phrase(
            "{subject}: rubric item deleted: {item}. Marks changed: {count}.",
            subject=about,
            item=_words(edit.before),
            count=len(edits.marks),
        )
    return phrase(
        "{subject}: rubric item changed from {old} to {new}. Marks changed: {count}.",
        subject=about,
        old=_words(edit.before),
        new=_words(edit.after),
        count=len(edits.marks),
    )


def _words(item: RubricItem) -> str:
    return f"“{item.text}” ({item.points:+g})"
