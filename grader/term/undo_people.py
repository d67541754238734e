"""Put back the students, the downloaded work and its owners, as they were before a change."""

from collections import Counter

from grader.errors import GraderError
from grader.gradebook.records import Student
from grader.i18n import phrase
from grader.store.enrolment import give_work
from grader.store.server_database import unevaluated_drafts
from grader.store.tables import Store
from grader.term.differences import Difference, Downloads, read_downloads


def undo_people(store: Store, difference: Difference) -> None:
    """Undo these parts of a change, within a transaction. Raise if a later one is in the way."""
    shared_before = _shared_ids(store)
    _put_students_back(store, difference)
    for assignment, after in difference.after.downloads.items():
        before = difference.before.downloads.get(assignment, Downloads())
        _put_downloads_back(store, assignment, before, after)
    _put_owners_back(store, difference)
    _take_added_students_away(store, difference)

    settings = store.settings()
    for key in difference.after.file_owners:
        settings.file_owners.pop(key, None)
    settings.file_owners |= difference.before.file_owners
    store.save_settings(settings)

    for student_id in _shared_ids(store) - shared_before:
        raise GraderError(phrase("Another student has the id {id} now.", id=student_id))


def _shared_ids(store: Store) -> set[str]:
    """Return the ids that more than one enrolled student has."""
    enrolled = [one for one in store.students.everyone() if one.enrolment == "enrolled"]
    uses = Counter(student.person.id for student in enrolled if student.person.id)
    return {student_id for student_id, count in uses.items() if count > 1}


def _put_students_back(store: Store, difference: Difference) -> None:
    present = {student.id: student for student in store.students.everyone()}
    for student_id, before in difference.before.students.items():
        after = difference.after.students.get(student_id)
        now = present.get(student_id)
        if not after and not now:
            store.students.put_back(before)
            rows = difference.before.own_rows.get(student_id)
            if rows:
                store.students.take_rows(before, rows.overrides, rows.attempts)
            continue
        if not after or not now:
            raise _changed_since(before)

        person = now.person
        if before.person != after.person:
            if now.person not in (before.person, after.person):
                raise _changed_since(now)
            person = before.person
        enrolment = now.enrolment if before.enrolment == after.enrolment else before.enrolment
        store.students.update(now, person, enrolment)


def _changed_since(student: Student) -> GraderError:
    return GraderError(
        phrase("{name} was changed later. Undo that first.", name=student.person.label)
    )


def _put_downloads_back(store: Store, assignment: int, before: Downloads, after: Downloads) -> None:
    if read_downloads(store, assignment).attempts_digest != after.attempts_digest:
        raise GraderError(
            phrase("The assignment's downloaded work was changed later. Undo that first.")
        )
    for submitter in before.submitters.values():
        store.students.restore_submitter(submitter)
    for number, key in before.attempts.items():
        store.attempts.restore_downloaded(number, key)
    for number in after.attempts:
        store.attempts.withdraw(number)

    held = set(store.attempts.holdings(assignment))
    for origin, number in held:
        if (origin, number) in after.holdings or number in after.attempts:
            store.attempts.delete_holdings(origin, [number])
    for origin, number in before.holdings - held:
        store.attempts.add_holdings(origin, [number])

    present = {submitter.key for submitter in store.students.submitters(assignment)}
    for key in (after.submitters.keys() - before.submitters.keys()) & present:
        store.students.delete_submitter(assignment, key)


def _put_owners_back(store: Store, difference: Difference) -> None:
    for assignment, by_key in difference.before.owners.items():
        submitters = {one.key: one for one in store.students.submitters(assignment)}
        for key in by_key.keys() & submitters.keys():
            all_exist = all(map(store.students.find, by_key[key]))
            now = store.students.owners_of(assignment, key)
            after = difference.after.owners.get(assignment, {}).get(key, [])
            if now not in (by_key[key], after) or not all_exist:
                raise GraderError(
                    phrase(
                        "The work of “{name}” was given to another student later. Undo that first.",
                        name=submitters[key].person.label,
                    )
                )
            give_work(store, assignment, key, by_key[key])


def _take_added_students_away(store: Store, difference: Difference) -> None:
    """Forget each student whom the change added. One who has any work is only dropped."""
    added = difference.after.students.keys() - difference.before.students.keys()
    if not added:
        return
    with_drafts = unevaluated_drafts(store.folder)
    with_downloads = {
        student_id
        for by_key in store.students.owners().values()
        for owners in by_key.values()
        for student_id in owners
    }
    for student in store.students.everyone():
        if student.id not in added:
            continue
        has_work = student.id in with_downloads or student.key in with_drafts
        has_begun = store.students.has_own_rows(student) or store.exams.sessions_of(student.id)
        if not has_work and not has_begun:
            store.students.delete(student)
        elif student.enrolment == "enrolled":
            store.students.update(student, student.person, "dropped")
