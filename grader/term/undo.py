"""Undo a change to a class's setup. Only what that change made different is put back."""

from msgspec.structs import replace

from grader.api import Grader
from grader.errors import GraderError
from grader.gradebook.records import Assignment, levels_of
from grader.i18n import phrase
from grader.store.change_table import Author, Change
from grader.store.tables import Store
from grader.term.assignments import AssignmentEditor, name_is_taken
from grader.term.course_versions import published_version
from grader.term.describe import setting_labels
from grader.term.differences import Difference, changed_settings, settings_of
from grader.term.logged_change import logged_change, set_read_only
from grader.term.options import TimesOutOfOrder, require_times_in_order
from grader.term.select import find_assignment
from grader.term.undo_people import undo_people
from grader.term.update import stored_course_update


def undo_setup_change(store: Store, source: Grader, change: Change, author: Author) -> int:
    """Make the opposite of a change, and return its id. Raise if a later change is in the way.

    `source` is the grader of the teacher's folder. It only says how code is confined.
    """
    difference = store.changes.undo_record(change, Difference)
    with_downloads = [Assignment(id=one, name="") for one in difference.after.downloads]
    version = _version_to_go_back_to(store, difference)
    with stored_course_update(store, source, author, version) as update:
        _undo_assignments(update.editor, difference)
        update.check()
        with logged_change(store, author, with_downloads) as opposite:
            # The work comes first, since it follows a level that goes back to another assignment.
            undo_people(store, difference)
            if difference.before.read_only != difference.after.read_only:
                set_read_only(store, read_only=difference.before.read_only)
            with update.saving(None):
                pass  # There is nothing to add to the change.
    if not opposite.id:
        raise GraderError(phrase("Later changes have already undone all of it."))
    store.changes.set_undone(change, by=opposite.id)
    return opposite.id


def _version_to_go_back_to(store: Store, difference: Difference) -> int | None:
    """Return the version of the course that the change replaced, if it replaced one."""
    if difference.before.course_version in (0, difference.after.course_version):
        return None
    published = published_version(store)
    if published != difference.after.course_version:
        raise GraderError(phrase("The course was published again later. Undo that first."))
    return difference.before.course_version


def _undo_assignments(editor: AssignmentEditor, difference: Difference) -> None:
    before = difference.before.assignments
    after = difference.after.assignments
    present = {assignment.id: assignment for assignment in editor.assignments}
    for assignment_id, assignment in (before | after).items():
        now = present.get(assignment_id)
        if assignment_id not in after:
            if now:
                raise name_is_taken(assignment)
            present[assignment_id] = assignment
        elif assignment_id not in before:
            if now:
                _require_unchanged(now, assignment, changed_settings(assignment, now))
                del present[assignment_id]
        elif changed_settings(before[assignment_id], assignment):
            if not now:
                raise GraderError(
                    phrase("{name} was removed later. Undo that first.", name=assignment.name)
                )
            _put_settings_back(now, before[assignment_id], assignment)

    for assignment_id in before.keys() & after.keys() & present.keys():
        if before[assignment_id].downloaded_at != after[assignment_id].downloaded_at:
            present[assignment_id].downloaded_at = before[assignment_id].downloaded_at
    editor.replace_all([present[assignment_id] for assignment_id in sorted(present)])
    _require_no_clash(editor.assignments)


def _put_settings_back(now: Assignment, before: Assignment, after: Assignment) -> None:
    changed = changed_settings(before, after)
    _require_unchanged(now, after, changed)
    if "name" in changed:
        now.name = before.name
    if "levels" in changed:
        now.levels = before.levels
        now.levels_were_named = before.levels_were_named
    rules = [name for name in changed if name not in ("name", "levels")]
    now.policy = replace(now.policy, **{name: getattr(before.policy, name) for name in rules})
    try:
        require_times_in_order(now.policy)
    except TimesOutOfOrder as error:
        raise GraderError(
            phrase(
                "The times of {name} were changed later, and undoing this would put them out of "
                "order.",
                name=now.name,
            )
        ) from error


def _require_unchanged(now: Assignment, then: Assignment, settings: list[str]) -> None:
    for setting in settings:
        if settings_of(now)[setting] != settings_of(then)[setting]:
            raise GraderError(
                phrase(
                    "“{setting}” of {name} was changed later. Undo that first.",
                    setting=setting_labels()[setting],
                    name=now.name,
                )
            )


def _require_no_clash(assignments: list[Assignment]) -> None:
    """Raise if two assignments would have one name, or one level."""
    for index, assignment in enumerate(assignments):
        earlier = assignments[:index]
        if find_assignment(earlier, assignment.name):
            raise name_is_taken(assignment)
        shared = set(assignment.levels).intersection(levels_of(earlier))
        if shared:
            raise GraderError(
                phrase(
                    "{levels} was put in another assignment later. Undo that first.",
                    levels=", ".join(sorted(shared)),
                )
            )
