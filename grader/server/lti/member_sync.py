"""Follow the people of the LMS's course, from its list of members and from launches."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from grader.i18n import phrase
from grader.lti.errors import LaunchRefused
from grader.lti.messages import Launch, role_in_course
from grader.lti.records import LmsPerson, LmsRole, LmsUser
from grader.server.lti.lms_poll import LmsPoll
from grader.server.lti.registered_lms import RegisteredLms
from grader.store.change_table import Author
from grader.term.lms_members import LMS_AUTHOR, LmsMembers, with_details
from grader.term.logged_change import logged_change

_POLL_SECONDS = 300


class MemberSync:
    """Applies what the LMS says of its people to the class."""

    def __init__(self, lms: RegisteredLms) -> None:
        self._lms = lms
        self.poll = LmsPoll("Reading the LMS's members", self._read_list, _POLL_SECONDS)
        # The launches that are not stored yet, by their subjects.
        self._arrivals: dict[str, tuple[LmsPerson, LmsRole]] = {}
        self._arrivals_lock = threading.Lock()

    @contextmanager
    def change(self, author: Author = LMS_AUTHOR) -> Iterator[LmsMembers]:
        """Let the block change the users, and log what that does to the class."""
        with self._lms.change() as store, logged_change(store, author):
            state = self._lms.state
            if not state.platform or not state.course:
                raise LaunchRefused(phrase("No course of the LMS is connected to this class."))
            members = LmsMembers(store, state.platform.issuer, state.course)
            yield members
            members.finish()

    def _read_list(self) -> None:
        course = self._lms.state.course
        if not course or not course.members_url:
            return
        listed = self._lms.connection().services.members(course)
        with self.change() as members:
            if self._lms.state.course == course:
                members.apply_list((member.person, member.role) for member in listed)

    def admit(self, launch: Launch) -> LmsUser:
        """Store what a launch says of its user, and return that user. Raise for a wrong role."""
        person = launch.person
        known = self._lms.state.users.get(person.subject)
        role = role_in_course(launch.roles)
        if known and known.is_teacher and launch.has_staff_role:
            role = "staff"
        if not role:
            raise LaunchRefused(
                phrase("Your role in this course is not that of a student or of a teacher.")
            )

        if not known or known.role != role:
            # The list shows whether someone else has their id, and it adds a whole class at once.
            self.poll.read_now()
            known = self._lms.state.users.get(person.subject)
        if known and known.was_ever_listed and not known.listed_as and not self.poll.problem:
            raise LaunchRefused(phrase("The LMS no longer lists you in this course."))
        if role == "student" and known and (known.listed_as == "staff" or known.is_teacher):
            raise LaunchRefused(
                phrase(
                    "You teach this course, but the LMS has sent you here as a student. Return to "
                    "your own role, and use Preview on the page Assignments."
                )
            )

        if not known or not _is_up_to_date(known, person, role):
            self._store_launch(person, role)
        return self._lms.state.users[person.subject]

    def _store_launch(self, person: LmsPerson, role: LmsRole) -> None:
        """Store a launch, with all the others that wait. A change costs as much as the class."""
        self._arrivals[person.subject] = person, role
        with self._arrivals_lock:
            waiting = self._arrivals.copy()
            if person.subject not in waiting:
                return
            del self._arrivals[person.subject]  # If this fails, each of the others tries alone.
            with self.change() as members:
                for arrival in waiting.values():
                    members.apply_launch(*arrival)
            for subject in waiting:
                self._arrivals.pop(subject, None)


def _is_up_to_date(user: LmsUser, person: LmsPerson, role: LmsRole) -> bool:
    has_a_place = user.student if role == "student" else user.is_teacher or user.assistant
    return bool(has_a_place) and user.role == role and with_details(user, person) == user
