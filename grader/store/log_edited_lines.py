"""Put what an edit of adjustments.csv has done in the log of changes."""

from grader.gradebook.describe_override import describe_override, override_news
from grader.i18n import Wording, phrase
from grader.store.change_table import command_author
from grader.store.override_table import StoredOverride
from grader.store.tables import Store


def log_edited_lines(store: Store, before: list[StoredOverride]) -> None:
    """Log the overrides that the file has gained and lost, if any.

    The entry has no undo of its own, since the file would then disagree with the store.
    """
    old = {stored.id: stored for stored in before}
    new = {stored.id: stored for stored in store.overrides.lines_in_force()}
    if old.keys() == new.keys():
        return

    assignments = store.assignments()
    names = {student.id: student.person.label for student in store.students.everyone()}
    details: list[Wording] = []
    for row_id in sorted(old.keys() ^ new.keys()):
        stored = new.get(row_id) or old[row_id]
        if not stored.override.is_ambiguous and not stored.override.found_no_draft:
            what = describe_override(stored.override, assignments)
            details.append(override_news(names[stored.student], what, is_removed=row_id in old))
    if details:
        summary = phrase("adjustments.csv was edited. To undo that, edit it again.")
        store.changes.add(command_author(), summary, details)
