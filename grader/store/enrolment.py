"""Apply a roster to a class, and give each download's work to its students."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import product, starmap

from msgspec.structs import replace

from grader.errors import GraderError
from grader.gradebook.assign_work_to_students import find_owners
from grader.gradebook.people import Person, match_people, normalize_text
from grader.gradebook.records import AbsenceDoubt, Attempt, Student, Submitter
from grader.gradebook.roster_changes import (
    RosterRow,
    describe_student_change,
    identify,
    updated_person,
    without_previous_id,
)
from grader.i18n import Phrase, phrase
from grader.store.tables import Store


def apply_roster(store: Store, rows: Sequence[RosterRow]) -> list[Phrase]:
    """Make these the enrolled students, and return what changed. Raise if a row is ambiguous.

    Call this within a transaction.
    """
    listed = [student for student in store.students.everyone() if student.enrolment != "unlisted"]
    identities = identify(rows, listed)

    changes: list[tuple[Student | None, Student]] = []
    added = []
    for row, student in zip(rows, identities, strict=True):
        if student is None:
            added.append(store.students.add(without_previous_id(row.person), "enrolled"))
            continue
        person = updated_person(student.person, row.person)
        store.students.update(student, person, "enrolled")
        changes.append((student, replace(student, person=person, enrolment="enrolled")))

    kept = {student.id for student in identities if student}
    for student in listed:
        if student.id not in kept and student.enrolment == "enrolled":
            store.students.update(student, student.person, "dropped")
            changes.append((student, replace(student, enrolment="dropped")))
    if listed:
        changes += [(None, student) for student in added]

    match_all_work(store, new_students={student.id for student in added})
    return list(filter(None, starmap(describe_student_change, changes)))


def match_all_work(store: Store, *, new_students: Collection[int] = ()) -> None:
    """Like `match_work`, for every assignment."""
    for assignment in store.assignments():
        match_work(store, assignment.id, new_students=new_students)


def match_work(store: Store, assignment: int, *, new_students: Collection[int] = ()) -> None:
    """Find an owner for each of an assignment's submitters who has none on the roster.

    `new_students` have just been added, and so have no sign-in code or drafts of their own yet.
    """
    submitters = store.students.submitters(assignment)
    if not submitters:
        store.students.set_doubts(assignment, {})
        return
    students = {student.id: student for student in store.students.everyone()}
    listed = [student for student in students.values() if student.enrolment != "unlisted"]
    all_owners = store.students.owners()
    before = all_owners[assignment]

    last_attempts: dict[str, dict[str, Attempt]] = defaultdict(dict)
    if listed:
        for attempt in store.attempts.downloaded(assignment):
            last_attempts[attempt.submitter_key][attempt.level] = attempt
    known = _owners_in_other_assignments(submitters, all_owners, students) | before
    found = find_owners(assignment, submitters, listed, known, last_attempts)

    owners = found.owners | _unlisted_owners(store, found.unlisted, known, students)
    for submitter in found.conflicting:
        owners[submitter.key] = known.get(submitter.key) or [_add_without_id(store, submitter).id]
    for key, own in owners.items():
        earlier = before.get(key, [])
        if sorted(own) != earlier:
            store.students.set_owners(assignment, key, own)
        was_unlisted = len(earlier) == 1 and students[earlier[0]].enrolment == "unlisted"
        if was_unlisted and found.owners[key]:
            is_new = len(own) == 1 and own[0] in new_students
            merge_unlisted(store, students[earlier[0]], own, pass_on_key=is_new)
    _forget_reused_paths(store, assignment, found.doubts, found.owners, last_attempts)
    store.students.set_doubts(assignment, found.doubts)


def _forget_reused_paths(
    store: Store,
    assignment: int,
    doubts: Mapping[int, list[AbsenceDoubt]],
    owners: Mapping[str, list[int]],
    last_attempts: Mapping[str, Mapping[str, Attempt]],
) -> None:
    """Remove the origin of doubtful work, unless one download holds it and the student's own.

    A student is in no doubt if their own work has the same origin. But an origin is a path, and two
    downloads often have the same path.
    """
    if not doubts:
        return
    holders: dict[int, set[str]] = defaultdict(set)
    for origin, number in store.attempts.holdings(assignment):
        holders[number].add(origin)
    own_holders: dict[tuple[int, str], set[str]] = defaultdict(set)
    for key, students in owners.items():
        for student, attempt in product(students, last_attempts.get(key, {}).values()):
            own_holders[student, attempt.level] |= holders[attempt.number]
            # Doubtful work that has no level may answer any.
            own_holders[student, ""] |= holders[attempt.number]

    for student, own_doubts in doubts.items():
        for doubt in own_doubts:
            if doubt.work and not holders[doubt.work.number] & own_holders[student, doubt.level]:
                doubt.work = replace(doubt.work, origin="")


def _add_without_id(store: Store, submitter: Submitter) -> Student:
    """Add a row for unclear work. With its id, an LMS would give its grade to that id's student."""
    return store.students.add(Person(id="", name=submitter.person.label), "unlisted")


def give_work(store: Store, assignment: int, key: str, owners: list[int]) -> None:
    """Say whose a submitter's work is. An unlisted student who had it becomes those students."""
    earlier = [store.students.find(one) for one in store.students.owners_of(assignment, key)]
    store.students.set_owners(assignment, key, owners)
    for student in earlier:
        if student and student.enrolment == "unlisted" and student.id not in owners:
            merge_unlisted(store, student, owners, pass_on_key=False)


def merge_unlisted(
    store: Store, unlisted: Student, owners: list[int], *, pass_on_key: bool
) -> None:
    """Merge an unlisted student into the listed students who own the work, in all assignments."""
    for assignment, by_key in store.students.owners().items():
        for key, own in by_key.items():
            if own == [unlisted.id]:
                store.students.set_owners(assignment, key, owners)
    store.students.merge(unlisted, owners, pass_on_key=pass_on_key)


def _owners_in_other_assignments(
    submitters: list[Submitter],
    all_owners: dict[int, dict[str, list[int]]],
    students: dict[int, Student],
) -> dict[str, list[int]]:
    """Return the owner of each submitter whose id and name were one student's in another download.

    So a student whom the roster has renamed or renumbered is still known by their old ones.
    """
    owners = {}
    for submitter in submitters:
        person = submitter.person
        is_specific = person.name and person.id != person.name and person.lms != "Moodle"
        for by_key in all_owners.values():
            own = by_key.get(submitter.key, [])
            if len(own) != 1:
                continue
            student = students[own[0]]
            if student.enrolment == "unlisted" or (is_specific and not student.person.group):
                owners[submitter.key] = own
    return owners


def _unlisted_owners(
    store: Store,
    submitters: list[Submitter],
    known: dict[str, list[int]],
    students: dict[int, Student],
) -> dict[str, list[int]]:
    """Return an unlisted student for each of these submitters, adding those who are new.

    A submitter joins an earlier student with the same id if the id is verified, or if the submitter
    has no name. Moodle numbers students anew in each assignment, so there the name decides.
    """
    unlisted = [student for student in students.values() if student.enrolment == "unlisted"]
    by_id = {student.person.id: student for student in unlisted}
    taken = {own[0] for own in known.values() if own}
    by_moodle_name = defaultdict(list)
    for student in unlisted:
        if student.person.lms == "Moodle" and student.id not in taken:
            by_moodle_name[student.person.name].append(student)
    name_uses = Counter(submitter.person.name for submitter in submitters)

    owners = {}
    # Submitters with a name come first, so that one with the same id and no name can join them.
    for submitter in sorted(submitters, key=lambda submitter: not submitter.person.name):
        person = submitter.person
        namesakes = by_moodle_name[person.name]
        is_known_by_id = (person.id_is_verified or not person.name) and person.id in by_id
        if submitter.key in known:
            owners[submitter.key] = known[submitter.key]
        elif person.lms == "Moodle" and len(namesakes) == name_uses[person.name] == 1:
            owners[submitter.key] = [namesakes[0].id]
        elif is_known_by_id and (person.lms != "Moodle" or by_id[person.id].id in taken):
            owners[submitter.key] = [by_id[person.id].id]
        else:
            by_id[person.id] = store.students.add(person, "unlisted")
            taken.add(by_id[person.id].id)
            owners[submitter.key] = [by_id[person.id].id]
    return owners


def regroup(store: Store, assignment: int, submitters: Sequence[Submitter]) -> None:
    """Forget whose these groups' work is, so that `match_work` asks the roster for the members."""
    students = {student.id: student for student in store.students.everyone()}
    groups = {normalize_text(one.person.group) for one in students.values() if one.person.group}
    owners = store.students.owners()[assignment]
    for submitter in submitters:
        own = owners.get(submitter.key, [])
        are_all_enrolled = all(students[one].enrolment == "enrolled" for one in own)
        if own and are_all_enrolled and normalize_text(submitter.person.name) in groups:
            store.students.set_owners(assignment, submitter.key, [])


def give_work_to_groups(
    store: Store, assignment: int, submitters: Sequence[Submitter], participants: Sequence[Person]
) -> None:
    """Give each group's work to the members that Moodle lists, if all of them are on the roster.

    The roster's own groups come first, and so does any owner that the work has already.
    """
    if not any(person.group for person in participants):
        return
    everyone = store.students.everyone()
    enrolled = [student for student in everyone if student.enrolment == "enrolled"]
    listed_ids = {student.id for student in everyone if student.enrolment != "unlisted"}
    roster_groups = {normalize_text(one.person.group) for one in enrolled if one.person.group}

    # A participant's number could equal a student's id by chance.
    people = [Person(id=person.alias("email"), name=person.name) for person in participants]
    matches = match_people(people, [student.person for student in enrolled])
    members_by_group = defaultdict(list)
    for person, match in zip(participants, matches, strict=True):
        if person.group:
            members_by_group[normalize_text(person.group)].append(match.owners)

    owners = store.students.owners()[assignment]
    for submitter in submitters:
        group = normalize_text(submitter.person.name)
        members = members_by_group[group]
        has_listed_owner = not listed_ids.isdisjoint(owners.get(submitter.key, []))
        if group in roster_groups or has_listed_owner:
            continue
        if members and all(len(found) == 1 for found in members):
            member_ids = {enrolled[found[0]].id for found in members}
            give_work(store, assignment, submitter.key, sorted(member_ids))


def require_same_owners(store: Store, assignment: int, submitters: Sequence[Submitter]) -> None:
    """Raise if new work comes under a bare id that has passed to another student since."""
    enrolled = [student for student in store.students.everyone() if student.enrolment == "enrolled"]
    owners = store.students.owners()[assignment]
    bare = [
        one for one in submitters if one.person.name in ("", one.person.id) and one.key in owners
    ]
    matches = match_people([one.person for one in bare], [student.person for student in enrolled])
    for submitter, match in zip(bare, matches, strict=True):
        now = [enrolled[index] for index in match.owners]
        if len(now) == 1 and now[0].id not in owners[submitter.key]:
            raise GraderError(
                phrase(
                    "The download has new work under {id}. That id was another student's when this "
                    "assignment was first graded, and is now {name}'s. Put the student's name "
                    "beside the id. Nothing was changed.",
                    id=submitter.person.id,
                    name=now[0].person.label,
                )
            )
