"""Apply the options of `grader serve` to a class, without undoing what was done on its pages."""

from typing import NamedTuple

from grader.digests import digest
from grader.gradebook.roster_changes import RosterRow
from grader.i18n import phrase
from grader.store.locks import is_locked
from grader.term.logged_change import set_read_only
from grader.term.options import ClassOptions
from grader.term.select import find_assignment
from grader.term.update import TermUpdate


class ServeOptions(NamedTuple):
    """What was typed after `grader serve`. If `read_only` is None, that setting stays as it is."""

    for_class: ClassOptions
    roster: list[RosterRow] | None
    read_only: bool | None


def apply_serve_options(update: TermUpdate, typed: ServeOptions) -> None:
    """Apply the options, and publish the course.

    A server is often started again with the same command. So once the teacher has changed the class
    on its pages, an option that has been applied before is left out.
    """
    store = update.store
    settings = store.settings()
    digests = _digests(typed)
    repeated = {name for name in digests if settings.served_options.get(name) == digests[name]}
    if repeated and settings.is_managed_on_page:
        typed = _without(typed, repeated, update)
        update.editor.notices.append(
            phrase(
                "The class has been changed in the browser, so options that you already gave to "
                "an earlier `grader serve` are not applied again."
            )
        )

    chosen = update.editor.apply(typed.for_class, has_download=False)
    if chosen:
        has_students = typed.roster or store.students.everyone()
        if has_students and not chosen.levels and not chosen.levels_were_named:
            chosen.levels = list(update.publisher.grader.course.level_names)
        chosen.levels_were_named = True  # A later download must not take a served level away.

    with update.committing(chosen, typed.roster):
        if typed.read_only is not None:
            set_read_only(store, read_only=typed.read_only)
        settings = store.settings()
        settings.served_options |= digests
        if not is_locked(store.folder, "batch"):
            settings.batch_is_unfinished = False  # The server grades what the batch left.
        store.save_settings(settings)
    update.delete_what_is_unused("batch")


def _digests(typed: ServeOptions) -> dict[str, str]:
    """Return a digest of each typed option, by its name. A rule's digest covers its assignment."""
    options = typed.for_class
    rules = {
        **options.policy_changes,
        **{f"weight {level}": weight for level, weight in options.weights},
    }
    digests = {name: digest(repr((options.assignment, value))) for name, value in rules.items()}
    others = {
        "assignment": options.assignment,
        "levels": options.levels or None,
        "roster": [row.person for row in typed.roster or []] or None,
        "read_only": typed.read_only,
    }
    return digests | {name: digest(repr(one)) for name, one in others.items() if one is not None}


def _without(typed: ServeOptions, names: set[str], update: TermUpdate) -> ServeOptions:
    options = typed.for_class
    changes = {name: one for name, one in options.policy_changes.items() if name not in names}
    weights = [one for one in options.weights if f"weight {one[0]}" not in names]
    options = options._replace(policy_changes=changes, weights=weights)

    # These two also say which assignment a new option is for.
    assignments = update.editor.assignments
    if "levels" in names and (not changes or len(assignments) == 1):
        options = options._replace(levels=[])
    is_gone = not find_assignment(assignments, options.assignment or "")
    if "assignment" in names and is_gone and not changes:
        options = options._replace(assignment=None)
    return ServeOptions(
        for_class=options,
        roster=None if "roster" in names else typed.roster,
        read_only=None if "read_only" in names else typed.read_only,
    )
