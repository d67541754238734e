"""Choose the ids that an export lists each student under.

An id is the roster's present one, or one that the same LMS wrote on work that is only this
student's. An id that a student typed is used only in a class that has no roster.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from grader.gradebook.people import Person
from grader.gradebook.student_grades import StudentGrades
from grader.i18n import Phrase, phrase
from grader.store.tables import Store

_USERNAME_HEADERS = ("username", "用户名")


class LmsIds(NamedTuple):
    """The ids on one student's row of an export. An unknown one is empty."""

    # Canvas's own number. A student number must never take its place: it could be someone else's.
    canvas_id: str = ""
    student_number: str = ""
    # Canvas's login, or Blackboard's username.
    login: str = ""


def own_submitters(
    store: Store, rows: Sequence[StudentGrades], lms: str
) -> dict[int, list[Person]]:
    """Return what this LMS calls each student, by their id in the store.

    Work that several students own is left out, because it has the id of at most one of them.
    """
    owners = store.students.owners()
    dated: set[tuple[int, str]] = set()
    if lms == "blackboard":
        for assignment in {one.assignment for row in rows for one in row.submitters}:
            attempts = store.attempts.downloaded(assignment)
            dated.update((assignment, one.submitter_key) for one in attempts if one.is_dated)

    own: dict[int, list[Person]] = {row.student.id: [] for row in rows}
    for row in rows:
        for submitter in row.submitters:
            person = submitter.person
            if lms == "blackboard":
                # A folder's name has no time. Gradescope gives an email, Brightspace an address.
                has_time = (submitter.assignment, submitter.key) in dated
                is_from_elsewhere = person.lms or person.aliases or submitter.feedback_address
                is_from_lms = has_time and not is_from_elsewhere
            else:
                is_from_lms = person.lms.casefold() == lms
            if is_from_lms and owners[submitter.assignment].get(submitter.key) == [row.student.id]:
                own[row.student.id].append(person)
    return own


def without_typed_strangers(
    store: Store, rows: Sequence[StudentGrades], lms: str
) -> tuple[list[StudentGrades], list[Phrase]]:
    """Leave out each person who is not on the roster, unless an LMS wrote their id."""
    if all(student.enrolment == "unlisted" for student in store.students.everyone()):
        return list(rows), []
    kept = []
    warnings = []
    for row in rows:
        id_is_reliable = row.person.id_is_verified or row.person.lms.casefold() == lms
        if row.student.enrolment != "unlisted" or id_is_reliable:
            kept.append(row)
        else:
            warnings.append(
                phrase(
                    "{name} is not on the roster, and was left out: the id may be someone else's.",
                    name=row.person.label,
                )
            )
    return kept, warnings


def choose_ids(
    store: Store, rows: Sequence[StudentGrades], lms: str
) -> tuple[dict[int, LmsIds], list[Phrase]]:
    """Return the ids for Canvas or Blackboard, by the student's id in the store, and warnings.

    A student whose id is also another's is left out. But one on the roster keeps it from one who
    is not.
    """
    headers = ("canvasid",) if lms == "canvas" else _USERNAME_HEADERS
    on_roster = {row.person.alias(*headers).casefold() for row in rows}
    submitters = own_submitters(store, rows, lms)

    ids = {}
    for row in rows:
        person = row.person
        account = person.alias(*headers)
        if not account and not person.group:
            free = [one for one in submitters[row.student.id] if one.id.casefold() not in on_roster]
            account = _only_account(person, free)
        if lms == "canvas":
            number = "" if person.lms or person.id == account else person.id
            login = person.alias("sisloginid") or number
            ids[row.student.id] = LmsIds(canvas_id=account, student_number=number, login=login)
        else:
            # An LMS's internal number is never a username.
            ids[row.student.id] = LmsIds(login=account or ("" if person.lms else person.id))
    return _without_shared_ids(rows, ids)


def _only_account(person: Person, submitters: list[Person]) -> str:
    """Return the one id that a student's work came under. Of several, only their own counts."""
    accounts = {submitter.id.casefold(): submitter.id for submitter in submitters}
    if len(accounts) > 1:
        accounts = {key: one for key, one in accounts.items() if key in person.ids}
    if len(accounts) != 1:
        return ""
    return next(iter(accounts.values()))


def _without_shared_ids(
    rows: Sequence[StudentGrades], ids: Mapping[int, LmsIds]
) -> tuple[dict[int, LmsIds], list[Phrase]]:
    holders: dict[tuple[int, str], list[StudentGrades]] = defaultdict(list)
    for row in rows:
        for column, one in enumerate(ids[row.student.id]):
            if one:
                holders[column, one.casefold()].append(row)

    kept = dict(ids)
    warnings = []
    for (column, _folded), sharing in holders.items():
        listed = [row for row in sharing if row.student.enrolment != "unlisted"]
        keepers = listed or sharing
        for row in sharing:
            is_only_keeper = len(keepers) == 1 and keepers[0] is row
            if not is_only_keeper and row.student.id in kept:
                del kept[row.student.id]
                warnings.append(
                    phrase(
                        "{name} is left out, because the id {id} is also {other}'s. Use the LMS's "
                        "own gradebook export as the roster.",
                        name=row.person.label,
                        id=ids[row.student.id][column],
                        other=next(one for one in sharing if one is not row).person.label,
                    )
                )
    return kept, warnings
