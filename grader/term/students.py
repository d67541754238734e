"""Add, correct and drop one student, and match work to students. Use these in `logged_change`."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from grader.errors import GraderError
from grader.gradebook.people import Person, normalize_text
from grader.gradebook.records import Student
from grader.gradebook.roster_changes import RosterRow
from grader.i18n import phrase
from grader.lms.roster import read_roster
from grader.store.enrolment import match_all_work, merge_unlisted
from grader.store.tables import Store


def read_roster_with_ids(path: Path) -> list[RosterRow]:
    """Read the roster of a served class, and raise if a student on it has no id."""
    roster = read_roster(path)
    for row in roster:
        if not row.person.id:
            raise GraderError(
                phrase(
                    "{name} has no id on the roster. To sign in, each student needs one.",
                    name=row.person.name,
                )
            )
    return roster


def add_student(store: Store, person: Person) -> None:
    """Enrol a student. One who was dropped, and has this id and name, comes back instead."""
    for student in _listed_with_id(store, person.id):
        is_same = normalize_text(student.person.name) == normalize_text(person.name)
        if is_same and student.enrolment == "dropped":
            bring_back(store, student)
            return
    _require_free_id(store, person.id)
    student = store.students.add(person, "enrolled")
    match_all_work(store, new_students=[student.id])


def correct_student(store: Store, student: Student, corrected: Person) -> None:
    """Give a student another id, name or group. They keep their work and their sign-in code."""
    old = student.person
    if corrected.id.casefold() != old.id.casefold():
        _require_free_id(store, corrected.id)
    aliases = [(header, corrected.id if one == old.id else one) for header, one in old.aliases]
    names = dict.fromkeys([*old.former_names, old.name])
    person = replace(
        old,
        id=corrected.id,
        name=corrected.name,
        group=corrected.group,
        aliases=tuple(aliases),
        former_names=tuple(name for name in names if name not in ("", corrected.name)),
    )
    store.students.update(student, person, student.enrolment)
    match_all_work(store)


def drop_student(store: Store, student: Student) -> None:
    """Take a student off the roster. Their work is kept."""
    store.students.update(student, student.person, "dropped")
    match_all_work(store)


def bring_back(store: Store, student: Student) -> None:
    """Enrol a dropped student again, unless an enrolled one has taken their id."""
    for other in _listed_with_id(store, student.person.id):
        if other.enrolment == "enrolled" and other.id != student.id:
            raise _id_is_taken(other)
    store.students.update(student, student.person, "enrolled")
    match_all_work(store)


def identify_unlisted(store: Store, unlisted: Student, owners: Sequence[Student]) -> None:
    """Give all the work of someone who is not on the roster to the students who did it.

    Later downloads under the same name are theirs too, whatever a later roster says.
    """
    merge_unlisted(store, unlisted, [student.id for student in owners], pass_on_key=False)
    match_all_work(store)


def _listed_with_id(store: Store, student_id: str) -> list[Student]:
    return [
        student
        for student in store.students.everyone()
        if student.enrolment != "unlisted" and student.person.id.casefold() == student_id.casefold()
    ]


def _require_free_id(store: Store, student_id: str) -> None:
    for other in _listed_with_id(store, student_id):
        raise _id_is_taken(other)


def _id_is_taken(other: Student) -> GraderError:
    if other.enrolment == "dropped":
        return GraderError(
            phrase(
                "{name}, who was dropped, has this id. Bring them back, or correct their id first.",
                name=other.person.label,
            )
        )
    return GraderError(phrase("{name} has this id already.", name=other.person.label))
