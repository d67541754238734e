"""How a link in the LMS, and its gradebook column, name an assignment."""

from collections.abc import Sequence
from secrets import token_urlsafe

from grader.gradebook.people import normalize_text
from grader.gradebook.records import Assignment
from grader.grading.result import MAX_SCORE
from grader.lti import messages
from grader.lti.messages import Launch
from grader.lti.records import Platform

# The link's custom parameters. A teacher may also type the name, into a link made by hand.
NAME_PARAMETER = "assignment"
_ID_PARAMETER = "assignment_id"


def resource_id(class_key: str, assignment: Assignment) -> str:
    """Return an id for an assignment, which no other class has, and which a new name keeps."""
    return f"{class_key}-{assignment.id}"


def column_points(launch: Launch, assignment: Assignment) -> float:
    """Return a new column's full marks. By default, Moodle takes only whole numbers up to 100."""
    points = assignment.out_of
    if launch.course.is_moodle and (points > MAX_SCORE or points != int(points)):
        return MAX_SCORE
    return points or MAX_SCORE


def deep_linking_response(
    launch: Launch, platform: Platform, class_key: str, chosen: Sequence[Assignment], url: str
) -> dict[str, object]:
    """Return the claims that make the LMS add a link and a column for each assignment."""
    assert launch.deep_linking
    items = []
    for assignment in chosen:
        own_id = resource_id(class_key, assignment)
        column = {
            "label": assignment.name,
            "scoreMaximum": column_points(launch, assignment),
            "resourceId": own_id,
        }
        items.append(
            {
                "type": "ltiResourceLink",
                "title": assignment.name,
                "url": url,
                "custom": {NAME_PARAMETER: assignment.name, _ID_PARAMETER: own_id},
                "lineItem": column,
            }
        )

    claims: dict[str, object] = {
        "iss": platform.client_id,
        "aud": platform.issuer,
        "nonce": token_urlsafe(16),
        f"{messages.CLAIM}message_type": "LtiDeepLinkingResponse",
        f"{messages.CLAIM}version": messages.VERSION,
        f"{messages.CLAIM}deployment_id": launch.deployment_id,
        f"{messages.DEEP_LINKING_CLAIM}content_items": items,
    }
    if launch.deep_linking.data is not None:
        claims[f"{messages.DEEP_LINKING_CLAIM}data"] = launch.deep_linking.data
    return claims


def names_an_assignment(launch: Launch) -> bool:
    """Say whether a link is for one assignment, and not for the whole class."""
    return bool(launch.custom_value(NAME_PARAMETER) or launch.custom_value(_ID_PARAMETER))


def linked_assignment(
    launch: Launch, class_key: str, assignments: Sequence[Assignment]
) -> Assignment | None:
    """Return the assignment that a link names, if the class has it.

    A link that was copied from another term's course has another class's id, so its name decides.
    """
    own_id = launch.custom_value(_ID_PARAMETER)
    if own_id.startswith(f"{class_key}-"):
        return next((one for one in assignments if resource_id(class_key, one) == own_id), None)
    name = normalize_text(launch.custom_value(NAME_PARAMETER))
    return next((one for one in assignments if name and normalize_text(one.name) == name), None)
