"""Do what the marking page's form asks. Call these in a transaction.

Each returns the id of its change. If the form is refused, it records why there and returns None.
"""

from msgspec.structs import replace

from grader.gradebook.mark_details import RubricItem, placed_comments
from grader.gradebook.marking_queue import Answer
from grader.i18n import phrase
from grader.server.marking.mark_form import (
    item_version,
    mark_version,
    parse_points,
    read_details,
    read_text,
)
from grader.server.marking.marking_list import MarkingList
from grader.server.staff.forms import Form
from grader.server.staff.pages import current_author
from grader.store.tables import Store
from grader.term import rubrics
from grader.term.marks import give_marks

# The form has an error under this name if the shown answer's mark has changed.
CONFLICT = "conflict"


def save_mark(store: Store, answers: MarkingList, shown: Answer, form: Form) -> int | None:
    """Give the posted mark to the shown answer, and to the members of its group that are ticked."""
    if form.text("version") != mark_version(store, shown):
        changed = phrase(
            "This answer was marked or graded again after you opened it, so nothing was saved. "
            "What you typed is still here. Save again to replace the other mark."
        )
        form.refuse(changed)
        form.refuse(changed, CONFLICT)
    members = _read_members(store, answers, shown, form)
    rubric = store.rubrics.items(answers.level, shown.question)
    details = read_details(form, shown, rubric, answers.sources(shown))
    comment = read_text(form, "comment")
    if form.errors:
        return None

    given = [(shown, details)]
    for member in members:
        lines = placed_comments(details.lines, answers.sources(member)) if details.lines else ()
        given.append((member, replace(details, lines=tuple(lines))))
    return give_marks(store, answers.served.assignment, given, comment, current_author())


def _read_members(store: Store, answers: MarkingList, shown: Answer, form: Form) -> list[Answer]:
    """Return the ticked members, each with the same attempt that the page showed."""
    posted = set(form.values.getlist("member"))
    unchanged = {}
    for value in sorted(posted):
        token, _colon, version = value.partition(":")
        loaded = answers.load(store, token)
        if loaded and mark_version(store, loaded[0]) == version:
            unchanged[token] = loaded[0]
    unchanged.pop(answers.token(shown), None)
    members = answers.alike(shown, list(unchanged.values()))
    if len(members) < len(posted):
        form.refuse(
            phrase(
                "Some answers in the group were marked or graded again after you opened it, so "
                "nothing was saved. Look at the group, and save again."
            )
        )
    return members


def add_item(store: Store, level: str, question: str, form: Form) -> int | None:
    """Add the posted item to a rubric, and tick it in the form."""
    item = _read_item(form, "new", item_id=0)
    present = store.rubrics.items(level, question).values()
    if any(replace(one, id=0) == item for one in present):
        form.refuse(phrase("The rubric has this item already."), "text-new")
    if form.errors:
        return None
    item = replace(item, id=store.rubrics.new_item_id(level, question))
    form.values.add("item", str(item.id))
    form.values["text-new"] = form.values["points-new"] = ""
    return rubrics.add_item(store, level, question, item, current_author())


def change_item(
    store: Store, level: str, question: str, form: Form, name: str, *, deletes: bool
) -> int | None:
    """Change or delete the item whose id is `name`, unless someone else has since it was shown."""
    present = {str(one.id): one for one in store.rubrics.items(level, question).values()}
    old = present.get(name)
    if not old:
        form.values["text-new"] = form.text(f"text-{name}")
        form.values["points-new"] = form.text(f"points-{name}")
        form.refuse(phrase("Someone has deleted that rubric item. You can add it as a new one."))
        return None
    if form.text(f"seen-{name}") != item_version(old):
        now = phrase(
            "Someone has changed this item to “{text}” ({points}), so your change was not made. "
            "Try again to replace their change.",
            text=old.text,
            points=f"{old.points:+g}",
        )
        form.refuse(now, f"text-{name}")
    new = None if deletes else _read_item(form, name, old.id)
    if new == old:
        form.refuse(phrase("Change the words or the points first."), f"text-{name}")
    if form.errors:
        return None
    return rubrics.change_item(store, level, question, old, new, current_author())


def _read_item(form: Form, name: str, item_id: int) -> RubricItem:
    text = read_text(form, f"text-{name}", is_required=True)
    return RubricItem(item_id, text, points=form.read(f"points-{name}", parse_points) or 0)
