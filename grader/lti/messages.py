"""The parts of an LMS's messages that we read, under the names that the standard gives them."""

from typing import Annotated

from msgspec import Meta, Struct, field

from grader.lti.records import LmsCourse, LmsPerson, LmsRole

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
DEEP_LINKING_CLAIM = "https://purl.imsglobal.org/spec/lti-dl/claim/"
VERSION = "1.3.0"
RESOURCE_LINK = "LtiResourceLinkRequest"
DEEP_LINKING = "LtiDeepLinkingRequest"

SCORE_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/score"
READ_COLUMNS_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/lineitem.readonly"
_EDIT_COLUMNS_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/lineitem"
MEMBERS_SCOPE = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"
NEEDED_SCOPES = (SCORE_SCOPE, READ_COLUMNS_SCOPE, MEMBERS_SCOPE)

_COURSE_ROLE = "http://purl.imsglobal.org/vocab/lis/v2/membership"
_STAFF_ROLES = {"Instructor", "Administrator"}
_TEST_USER = "http://purl.imsglobal.org/vocab/lti/system/person#TestUser"
_MAX_TEXT_LENGTH = 200

_Id = Annotated[str, Meta(min_length=1, max_length=255)]


def _course_roles(roles: list[str]) -> set[str]:
    """Return the short names of the roles in this course. Those in the institution do not count.

    A role is "Learner", or a URI that ends in "#Learner" or "/Instructor#TeachingAssistant".
    """
    return {role.removeprefix(_COURSE_ROLE).lstrip("#/").partition("#")[0] for role in roles}


def role_in_course(roles: list[str]) -> LmsRole:
    """Return what someone is in the course. A learner is a student, whatever else they are."""
    names = _course_roles(roles)
    if "Learner" in names:
        return "student"
    return "staff" if names & _STAFF_ROLES else ""


def _one_line(text: str | None) -> str:
    printable = "".join(filter(str.isprintable, " ".join((text or "").split())))
    return printable[:_MAX_TEXT_LENGTH]


def _id_or_nothing(text: str | None) -> str:
    """Return an id. For one that is not set, Canvas sends the name of its variable."""
    return "" if (text or "").startswith("$") else _one_line(text)


class _Named(Struct, kw_only=True):
    """What both a launch and the list of members say about a person."""

    name: str | None = None
    given_name: str | None = None
    family_name: str | None = None
    email: str | None = None

    def as_person(self, subject: str, number: str | None, username: str | None) -> LmsPerson:
        """Return the person, with each text as one short line."""
        return LmsPerson(
            subject=subject,
            name=_one_line(self.name or f"{self.given_name or ''} {self.family_name or ''}"),
            number=_id_or_nothing(number),
            username=_id_or_nothing(username),
            email=_id_or_nothing(self.email),
        )


class Member(_Named, kw_only=True):
    """One entry of the Names and Roles service."""

    user_id: _Id
    roles: list[str]
    status: str = "Active"
    lis_person_sourcedid: str | None = None
    ext_user_username: str | None = None

    @property
    def person(self) -> LmsPerson:
        """Who the member is."""
        return self.as_person(self.user_id, self.lis_person_sourcedid, self.ext_user_username)

    @property
    def role(self) -> LmsRole:
        """Their role. It is empty if they are not active, or are Canvas's test student."""
        if self.status != "Active" or _TEST_USER in self.roles:
            return ""
        return role_in_course(self.roles)


class MembersPage(Struct):
    """One page of the Names and Roles service."""

    members: list[Member]


class LineItem(Struct, rename="camel"):
    """One column in the LMS's list of them. Its `id` is its URL."""

    id: str
    label: str | None = None
    resource_id: str | None = None


class _Titled(Struct):
    id: str = ""
    title: str | None = None


class _StudentRecord(Struct):
    person_sourcedid: str | None = None


class _MoodleExtension(Struct):
    user_username: str | None = None


class _Product(Struct):
    product_family_code: str | None = None


class _GradeService(Struct):
    scope: list[str] = []
    lineitems: str | None = None
    lineitem: str | None = None


class _MemberService(Struct):
    context_memberships_url: str | None = None


class DeepLinkingSettings(Struct):
    """Where the teacher's choice goes, and how many assignments it may have."""

    deep_link_return_url: str
    accept_multiple: bool = False
    data: object = None


class Launch(_Named, kw_only=True):
    """The claims of an id token."""

    subject: _Id = field(name="sub")
    message_type: str = field(name=f"{CLAIM}message_type")
    version: str = field(name=f"{CLAIM}version")
    deployment_id: _Id = field(name=f"{CLAIM}deployment_id")
    roles: list[str] = field(name=f"{CLAIM}roles")
    context: _Titled = field(name=f"{CLAIM}context", default_factory=_Titled)
    link: _Titled = field(name=f"{CLAIM}resource_link", default_factory=_Titled)
    # PHP writes an empty object as an empty list.
    custom: dict[str, object] | list[object] = field(name=f"{CLAIM}custom", default_factory=dict)
    record: _StudentRecord = field(name=f"{CLAIM}lis", default_factory=_StudentRecord)
    extension: _MoodleExtension = field(name=f"{CLAIM}ext", default_factory=_MoodleExtension)
    product: _Product = field(name=f"{CLAIM}tool_platform", default_factory=_Product)
    grades: _GradeService = field(
        name="https://purl.imsglobal.org/spec/lti-ags/claim/endpoint", default_factory=_GradeService
    )
    members: _MemberService = field(
        name="https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice",
        default_factory=_MemberService,
    )
    deep_linking: DeepLinkingSettings | None = field(
        name=f"{DEEP_LINKING_CLAIM}deep_linking_settings", default=None
    )

    @property
    def person(self) -> LmsPerson:
        """Who has launched."""
        number = self.record.person_sourcedid
        return self.as_person(self.subject, number, self.extension.user_username)

    @property
    def has_staff_role(self) -> bool:
        """Whether they are staff in this course, even if they are a learner too."""
        return bool(_course_roles(self.roles) & _STAFF_ROLES)

    @property
    def link_title(self) -> str:
        """The title of the activity that was opened."""
        return _one_line(self.link.title)

    def custom_value(self, name: str) -> str:
        """Return a custom parameter of the link, or an empty text."""
        return str(self.custom.get(name) or "") if isinstance(self.custom, dict) else ""

    @property
    def course(self) -> LmsCourse:
        """The course that the launch comes from."""
        scopes = (READ_COLUMNS_SCOPE, _EDIT_COLUMNS_SCOPE)
        columns_scope = next((scope for scope in scopes if scope in self.grades.scope), "")
        return LmsCourse(
            id=self.context.id,
            title=_one_line(self.context.title or self.context.id),
            deployment_id=self.deployment_id,
            product=self.product.product_family_code or "",
            members_url=self.members.context_memberships_url or "",
            columns_url=(self.grades.lineitems or "") if columns_scope else "",
            columns_scope=columns_scope,
        )
