"""What the store keeps about a class's LMS.

The records are stored under their fields' names.
"""

from typing import Literal

from msgspec import Struct

from grader.i18n import Wording
from grader.lti.addresses import origin_of

# What someone is in the LMS's course. It is empty for anyone else, such as an observer.
LmsRole = Literal["student", "staff", ""]
# How a user came to be a student of the class: by an id that they cannot edit, by an ID number
# that they can, by their own sign-in code, by the teacher's decision, or by being added.
JoinedBy = Literal["id", "number", "code", "teacher", "added", ""]


class Platform(Struct, frozen=True):
    """An LMS that the teacher has registered."""

    issuer: str
    client_id: str
    auth_url: str
    token_url: str
    keys_url: str
    # The origins at which people open the LMS. Only these may put our pages in a frame.
    sites: tuple[str, ...]
    # If this is empty, the launch that connects the course gives it.
    deployment_id: str = ""

    @property
    def origins(self) -> set[str]:
        """The only origins that the server may call."""
        return {*self.sites, origin_of(self.token_url), origin_of(self.keys_url)}


class LmsCourse(Struct, frozen=True):
    """The LMS's course that a class is connected to, and its services."""

    id: str
    title: str
    deployment_id: str
    # The kind of LMS, such as "moodle", if it says.
    product: str = ""
    members_url: str = ""
    columns_url: str = ""
    # The scope with which `columns_url` may be read.
    columns_scope: str = ""

    @property
    def is_moodle(self) -> bool:
        """Whether the LMS is a Moodle."""
        return self.product == "moodle"


class LtiSetup(Struct, frozen=True):
    """The class as an LTI tool."""

    private_key: str
    # The secret part of the address for dynamic registration.
    registration_secret: str
    # This is in each link, since a copied course has links to another class's assignments.
    class_key: str
    platform: Platform | None = None
    course: LmsCourse | None = None


class LmsPerson(Struct, frozen=True, omit_defaults=True):
    """Someone as the LMS describes them. Only the `subject` never changes."""

    subject: str
    name: str = ""
    number: str = ""
    username: str = ""
    email: str = ""

    @property
    def best_id(self) -> str:
        """The id that a teacher is most likely to know them by."""
        return self.number or self.username or self.email or f"lms-{self.subject}"

    @property
    def label(self) -> str:
        """The id and the name, for display."""
        return f"{self.best_id} {self.name}".strip()

    @property
    def full_label(self) -> str:
        """The label, and the ids that tell two people with the same one apart."""
        others = [one for one in (self.username, self.email) if one not in ("", self.best_id)]
        return f"{self.label} ({', '.join(others)})" if others else self.label


class LmsUser(Struct, frozen=True, omit_defaults=True):
    """A person in the LMS, and who they are in the class."""

    person: LmsPerson
    # Their role in the LMS's list of members, and in their last launch.
    listed_as: LmsRole = ""
    launched_as: LmsRole = ""
    was_ever_listed: bool = False
    # They were on the first list of members that we read, with the name and number they have now.
    is_as_first_listed: bool = False
    # The ids of their rows in the store, or 0.
    student: int = 0
    assistant: int = 0
    joined_by: JoinedBy = ""
    is_teacher: bool = False
    # Their sessions carry this. It is replaced whenever their role or their place changes.
    grant: str = ""
    # The LMS brings back only those whom it has dropped or removed, and not the teacher.
    was_dropped_by_lms: bool = False
    was_removed_by_lms: bool = False

    @property
    def role(self) -> LmsRole:
        """Their role now. A launch decides, since Moodle lists an assistant as a learner."""
        return self.launched_as or self.listed_as


class Column(Struct, frozen=True):
    """A column of the LMS's gradebook, which LTI calls a line item."""

    id: int
    url: str
    assignment: int
    label: str
    # Its `resourceId` in the LMS's list of columns, or None if it has not been on that list.
    resource_id: str | None = None


class Score(Struct, frozen=True):
    """What a column should hold for one student. If `points` is None, it should be empty."""

    points: float | None = None
    out_of: float = 0
    has_work: bool = False


class OutboxEntry(Struct, frozen=True):
    """The newest score of one user in one column, and how far it has come."""

    # A later score has a higher position.
    position: int
    column: int
    subject: str
    score: Score
    failed_tries: int
    # Why the last try failed.
    problem: Wording
