"""Keep a class's students and assistants in step with its LMS. Use this in `logged_change`.

Only a change in the LMS is applied. So what the teacher does by hand holds until the LMS changes.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from secrets import token_hex

from msgspec.structs import replace

from grader.errors import GraderError
from grader.gradebook.people import normalize_text
from grader.gradebook.records import Student
from grader.gradebook.roster_changes import updated_person
from grader.i18n import Phrase, phrase
from grader.lti.matching import as_roster_person, match_users
from grader.lti.records import JoinedBy, LmsCourse, LmsPerson, LmsRole, LmsUser
from grader.store.change_table import Author
from grader.store.enrolment import match_all_work
from grader.store.tables import Store
from grader.term import assistants, students

LMS_AUTHOR = Author(phrase("the LMS"))
_MAX_ASSISTANT_NAME_LENGTH = 50


class LmsMembers:
    """Changes the users of one platform, and the class with them. Call `finish` at the end."""

    def __init__(self, store: Store, issuer: str, course: LmsCourse) -> None:
        self._store = store
        self._issuer = issuer
        self._course = course
        self.users = store.lti.users(issuer)
        self._revision = store.revision()
        self._added: set[int] = set()

    def apply_list(self, members: Iterable[tuple[LmsPerson, LmsRole]]) -> None:
        """Apply the LMS's whole list of members. One who was on it, and is not now, has left."""
        listed: dict[str, tuple[LmsPerson, LmsRole]] = {
            person.subject: (person, role) for person, role in members if role
        }
        for subject, user in self.users.items():
            listed.setdefault(subject, (user.person, ""))

        is_first_list = not any(user.was_ever_listed for user in self.users.values())
        for person, role in listed.values():
            user = with_details(self.users.get(person.subject), person)
            if is_first_list and role:
                user = replace(user, is_as_first_listed=True)
            # An administrator may launch without being a member.
            has_left = not role and (user.was_ever_listed or user.role == "student")
            if has_left or user.listed_as not in ("", role):
                user = replace(user, launched_as="")
            was_listed = user.was_ever_listed or bool(role)
            self._update(replace(user, listed_as=role, was_ever_listed=was_listed))

    def apply_launch(self, person: LmsPerson, role: LmsRole) -> None:
        """Apply what a launch says. Staff become assistants, unless they are the teacher."""
        user = with_details(self.users.get(person.subject), person)
        user = self._update(replace(user, launched_as=role))
        if role == "staff" and not user.is_teacher and not user.assistant:
            name = self._unused_assistant_name(person)
            assistant, _change = assistants.add_assistant(self._store, name, LMS_AUTHOR)
            self._save(replace(user, assistant=assistant.id))

    def set_teacher(self, person: LmsPerson, *, is_teacher: bool) -> None:
        """Say whether a user's launches sign in as the teacher."""
        user = with_details(self.users.get(person.subject), person)
        self._save(replace(user, is_teacher=is_teacher))

    def join(self, subject: str, student: Student, joined_by: JoinedBy) -> None:
        """Make a user this student. Any other user who was that student no longer is."""
        for other in list(self.users.values()):
            if other.student == student.id:
                self._save(replace(other, student=0, joined_by="", was_dropped_by_lms=False))
        self._save(replace(self.users[subject], student=student.id, joined_by=joined_by))

    def decide(self, decisions: Mapping[str, Student | None], author: Author) -> int:
        """Make each subject its student, or a new one. Return the id of the logged change."""
        details = []
        for subject, student in decisions.items():
            if student:
                self.join(subject, student, "teacher")
            else:
                student = self._add_as_new(subject)
            user = self.users[subject].person.full_label
            details.append(phrase("{user} is {name}.", user=user, name=student.person.label))
        summary = phrase("Students in the LMS who were matched: {count}.", count=len(decisions))
        return self.log(author, summary, details)

    def log(self, author: Author, summary: Phrase, details: Sequence[Phrase] = ()) -> int:
        """Log a change to the users, and return its id."""
        return self._store.changes.add(author, summary, details)

    def _add_as_new(self, subject: str) -> Student:
        """Add a user to the roster. If their id is another student's, they get one of their own."""
        user = self.users[subject]
        taken = {one for student in self._store.students.everyone() for one in student.person.ids}
        person = user.person
        if person.number.casefold() in taken:
            person = replace(person, number="")
        if person.best_id.casefold() in taken:
            person = LmsPerson(subject, person.name)
        return self._add(user, person)

    def finish(self) -> None:
        """Join or add each new student whom there is no doubt about, and give them their work."""
        matches = match_users(self.users.values(), self._store.students.everyone(), self._course)
        for subject, match in matches.items():
            user = self.users[subject]
            if match.doubt:
                continue
            if match.student:
                self._save(replace(user, student=match.student.id, joined_by=match.joined_by))
            else:
                self._add(user, user.person)
        if self._store.revision() != self._revision:
            match_all_work(self._store, new_students=self._added)

    def _add(self, user: LmsUser, person: LmsPerson) -> Student:
        student = self._store.students.add(as_roster_person(person), "enrolled")
        self._added.add(student.id)
        self._save(replace(user, student=student.id, joined_by="added"))
        return student

    def _save(self, user: LmsUser) -> None:
        before = self.users.get(user.person.subject)
        if not before or _place_of(before) != _place_of(user):
            user = replace(user, grant=token_hex(8))
        self._store.lti.save_user(self._issuer, user)
        self.users[user.person.subject] = user

    def _update(self, user: LmsUser) -> LmsUser:
        """Store what the LMS now says of a user, and make the class follow it."""
        before = self.users.get(user.person.subject)
        if before == user:
            return user
        if before:
            self._follow_name(before, user)
        if before and before.role != user.role:
            user = self._follow_as_student(user)
            user = self._follow_as_assistant(user)
        self._save(user)
        return self.users[user.person.subject]

    def _follow_name(self, before: LmsUser, user: LmsUser) -> None:
        """Rename a student whom the LMS has added, unless the teacher has renamed them."""
        student = self._store.students.find(user.student)
        if student and user.joined_by == "added" and student.person.name == before.person.name:
            renamed = replace(student.person, name=user.person.name)
            person = updated_person(student.person, renamed)
            self._store.students.update(student, person, student.enrolment)

    def _follow_as_student(self, user: LmsUser) -> LmsUser:
        student = self._store.students.find(user.student)
        if not student:
            return user
        if user.role != "student" and student.enrolment == "enrolled":
            self._store.students.update(student, student.person, "dropped")
            return replace(user, was_dropped_by_lms=True)
        if user.role == "student":  # Moodle deletes the grades of a student who leaves.
            self._store.outbox.send_again(user.person.subject)
        if user.role == "student" and user.was_dropped_by_lms:
            with suppress(GraderError):  # Their id is taken. The LMS page lists them as dropped.
                students.bring_back(self._store, student)
            return replace(user, was_dropped_by_lms=False)
        return user

    def _follow_as_assistant(self, user: LmsUser) -> LmsUser:
        present = {one.id for one in self._store.assistants.everyone() if not one.is_removed}
        if user.role != "staff" and user.assistant in present:
            assistants.remove_assistant(self._store, user.assistant, LMS_AUTHOR)
            return replace(user, was_removed_by_lms=True)
        if user.role == "staff" and user.was_removed_by_lms:
            # Their next launch makes them an assistant anew.
            kept = user.assistant if user.assistant in present else 0
            return replace(user, assistant=kept, was_removed_by_lms=False)
        return user

    def _unused_assistant_name(self, person: LmsPerson) -> str:
        everyone = self._store.assistants.everyone()
        used = {normalize_text(one.name) for one in everyone if not one.is_removed}
        name = (person.name or person.best_id)[:_MAX_ASSISTANT_NAME_LENGTH]
        if normalize_text(name) not in used:
            return name
        numbered = (f"{name} ({number})" for number in count(2))
        return next(one for one in numbered if normalize_text(one) not in used)


def _place_of(user: LmsUser) -> object:
    return user.role, user.student, user.assistant, user.is_teacher


def with_details(user: LmsUser | None, person: LmsPerson) -> LmsUser:
    """Return a user as the LMS now describes them. A detail that it leaves out is kept."""
    if not user:
        return LmsUser(person)
    known = user.person
    merged = LmsPerson(
        subject=person.subject,
        name=person.name or known.name,
        number=person.number or known.number,
        username=person.username or known.username,
        email=person.email or known.email,
    )
    if (merged.name, merged.number) != (known.name, known.number):
        user = replace(user, is_as_first_listed=False)
    if merged.number != known.number and user.joined_by == "number":
        user = replace(user, student=0, joined_by="")  # The number may have been a classmate's.
    return replace(user, person=merged)
