"""Find what a teacher should know before confirming a change to the assignments."""

from collections.abc import Iterator

from grader.gradebook.records import Assignment
from grader.i18n import Wording, phrase
from grader.store.tables import Store
from grader.term.differences import Difference
from grader.term.still_working import students_at_work

_MAX_NAMED = 10
# From what shows students least to what shows them most.
_FEEDBACK_ORDER = ("none", "public", "all")


def change_warnings(store: Store, difference: Difference) -> Iterator[Wording]:
    """Yield the warnings about a change that has been made in `store`."""
    for assignment_id, after in difference.after.assignments.items():
        before = difference.before.assignments.get(assignment_id)
        if before:
            yield from _shows_results_early(store, before, after)
            yield from _moves_full_marks(store, before, after)


def _shows_results_early(store: Store, before: Assignment, after: Assignment) -> Iterator[Wording]:
    rank = _FEEDBACK_ORDER.index
    if rank(after.policy.feedback) <= rank(before.policy.feedback):
        return
    names = [student.person.label for student in students_at_work(store, after)]
    if names:
        yield phrase(
            "Students who may still be working on {name}, or have yet to start: {count} ({names}). "
            "They would see their results as they work, and could learn the answers from others.",
            name=after.name,
            count=len(names),
            names=_first_few(names),
        )


def _moves_full_marks(store: Store, before: Assignment, after: Assignment) -> Iterator[Wording]:
    if before.out_of == after.out_of:
        return
    with_set_total = set()
    for stored in store.overrides.in_force():
        override = stored.override
        if override.assignment == after.id and not override.level and override.score is not None:
            with_set_total.add(stored.student)
    names = [one.person.label for one in store.students.everyone() if one.id in with_set_total]
    if names:
        yield phrase(
            "The full marks of {name} go from {before} to {after}. The totals that you have set "
            "stay as they are, so check them: {names}.",
            name=after.name,
            before=f"{before.out_of:g}",
            after=f"{after.out_of:g}",
            names=_first_few(names),
        )


def _first_few(names: list[str]) -> str:
    return ", ".join(names[:_MAX_NAMED]) + (", …" if names[_MAX_NAMED:] else "")
