"""Decide which student of the class each new student in the LMS is. A name never joins two."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from grader.gradebook.people import STUDENT_NUMBER_HEADERS, Person, name_spellings
from grader.gradebook.records import Student
from grader.i18n import Phrase, phrase
from grader.lti.records import JoinedBy, LmsCourse, LmsPerson, LmsUser

_ID_HEADERS = {*STUDENT_NUMBER_HEADERS, "username", "用户名", "账号", "sisloginid"}


class Match(NamedTuple):
    """Who a user is. Without a `doubt`, they are `student`, or are new if that is None.

    With a doubt, a person must decide, and `student` is only a suggestion.
    """

    student: Student | None = None
    doubt: Phrase | None = None
    joined_by: JoinedBy = "id"


def as_roster_person(person: LmsPerson) -> Person:
    """Return what the roster says of someone whom the LMS has added."""
    ids = {"idnumber": person.number, "username": person.username, "email": person.email}
    aliases = tuple((header, value) for header, value in ids.items() if value)
    return Person(id=person.best_id, name=person.name, aliases=aliases)


def match_users(
    users: Collection[LmsUser], everyone: Sequence[Student], course: LmsCourse
) -> dict[str, Match]:
    """Return a match for each student in the LMS who is not one of the class yet, by subject."""
    roster = {one.id: one for one in everyone if one.enrolment != "unlisted"}
    unjoined = [user for user in users if user.student not in roster and user.role == "student"]
    if not unjoined:
        return {}
    matcher = _Matcher(users, unjoined, roster, course)
    return matcher.matches()


def _id_keys(ids: Iterable[str]) -> set[str]:
    """Return ids as they are compared. Excel drops an id's leading zeros."""
    return {one.casefold().lstrip("0") or one for one in ids if one}


class _Matcher:
    """An index of the roster, and of the users who may be each student on it."""

    def __init__(
        self,
        users: Collection[LmsUser],
        unjoined: list[LmsUser],
        roster: dict[int, Student],
        course: LmsCourse,
    ) -> None:
        self._unjoined = unjoined
        self._roster = roster
        self._course = course
        self._taken = {user.student for user in users}
        self._free = {
            one.id for one in roster.values() if one.enrolment == "enrolled"
        } - self._taken
        self._roster_has_lms_ids = any(user.joined_by in ("id", "number") for user in users)

        self._by_id: dict[str, set[int]] = defaultdict(set)
        self._by_name: dict[str, set[int]] = defaultdict(set)
        self._by_email: dict[str, set[int]] = defaultdict(set)
        for student in roster.values():
            self._index(student)

        # By a student's id, the users who have that student's id, and those who have only the name.
        self._claims: dict[int, list[LmsPerson]] = defaultdict(list)
        self._namesakes: dict[int, list[LmsPerson]] = defaultdict(list)
        self._id_uses = Counter(user.person.best_id.casefold() for user in unjoined)
        for user in unjoined:
            with_id = self._with_id(user.person)
            for student_id in with_id or self._with_name(user.person):
                (self._claims if with_id else self._namesakes)[student_id].append(user.person)
        # Whether the roster's numbers are the LMS's. One equal number could be a copied one.
        self._numbers_fit = self._roster_has_lms_ids or len(self._claims) > 1

    def _index(self, student: Student) -> None:
        person = student.person
        other_ids = [value for header, value in person.aliases if header in _ID_HEADERS]
        # A roster made from an LMS's table may have the LMS's own serial number as its id.
        is_serial_number = person.id == person.alias("identifier", "标识符", "识别码", "canvasid")
        for key in _id_keys(other_ids if is_serial_number else [person.id, *other_ids]):
            self._by_id[key].add(student.id)
        for spelling in name_spellings(person.name):
            self._by_name[spelling].add(student.id)
        for any_id in person.ids:
            if "@" in any_id:
                self._by_email[any_id].add(student.id)

    def _with_id(self, person: LmsPerson) -> set[int]:
        keys = _id_keys([person.number, person.username])
        return {student for key in keys for student in self._by_id[key]}

    def _with_name(self, person: LmsPerson) -> set[int]:
        return {student for key in name_spellings(person.name) for student in self._by_name[key]}

    def matches(self) -> dict[str, Match]:
        """Match by id first, since that leaves fewer students whom the others could be."""
        matches = {}
        for user in self._unjoined:
            if self._with_id(user.person):
                match = matches[user.person.subject] = self._match_by_id(user)
                if match.student and not match.doubt:
                    self._free.discard(match.student.id)
                    self._roster_has_lms_ids = True
        for user in self._unjoined:
            if user.person.subject not in matches:
                matches[user.person.subject] = self._match_without_id(user.person)
        return matches

    def _match_by_id(self, user: LmsUser) -> Match:
        person = user.person
        found = self._with_id(person)
        if len(found) > 1:
            return Match(doubt=phrase("Their ids are those of more than one student."))
        student = self._roster[min(found)]
        name = student.person.label
        disputed = Match(doubt=phrase("Someone else in the LMS may be {name} too.", name=name))
        if student.id in self._taken or len(self._claims[student.id]) > 1:
            return disputed

        is_by_username = any(student.id in self._by_id[key] for key in _id_keys([person.username]))
        # By default, Moodle lets students edit their own ID number, but not their username.
        if is_by_username or not self._course.is_moodle:
            return Match(student)
        if any(not (one.number and self._numbers_fit) for one in self._namesakes[student.id]):
            return disputed
        if not user.is_as_first_listed:
            doubt = phrase("Their name or ID number is new in the course. Students can edit both.")
            return Match(student, doubt)
        if student.person.name and student.id not in self._with_name(person):
            return Match(
                student,
                phrase("The roster has another name for their ID number. Students can edit it."),
            )
        return Match(student, joined_by="number")

    def _match_without_id(self, person: LmsPerson) -> Match:
        """Say that someone is new only if they can be none of the students who are left."""
        alike = self._by_email[person.email.casefold()] or self._with_name(person)
        alike = alike - self._taken
        alike = {one for one in alike if one in self._free or self._is_dropped(one)}
        if alike:
            is_only_one = len(alike) == 1 and self._has_no_rival(min(alike))
            suggestion = self._roster[min(alike)] if is_only_one else None
            return Match(
                suggestion, phrase("The roster has their name or email, but not their id.")
            )

        new_id = person.best_id.casefold()
        if self._id_uses[new_id] > 1 or any(self._by_id[key] for key in _id_keys([new_id])):
            return Match(doubt=phrase("Someone else has their id too."))
        if self._free and not (self._roster_has_lms_ids and person.number):
            return Match(doubt=phrase("The LMS gives no id that the roster has."))
        return Match()

    def _has_no_rival(self, student_id: int) -> bool:
        return not self._claims[student_id] and len(self._namesakes[student_id]) <= 1

    def _is_dropped(self, student_id: int) -> bool:
        return self._roster[student_id].enrolment == "dropped"
