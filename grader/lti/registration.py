"""Dynamic registration: an LMS and this server exchange their addresses by themselves."""

from contextlib import closing

from msgspec import Struct, field

from grader.lti import messages
from grader.lti.addresses import ToolAddresses, checked_address, origin_of
from grader.lti.http_client import HttpClient
from grader.lti.records import Platform

_TOOL_CONFIGURATION = "https://purl.imsglobal.org/spec/lti-tool-configuration"
_PLATFORM_CONFIGURATION = "https://purl.imsglobal.org/spec/lti-platform-configuration"
_TOOL_NAME = "level-grader"
_CANVAS_PLACEMENTS = ["assignment_selection", "link_selection"]


class _Product(Struct):
    product_family_code: str = ""


class _Configuration(Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    registration_endpoint: str
    product: _Product = field(name=_PLATFORM_CONFIGURATION, default_factory=_Product)


class _Deployment(Struct):
    deployment_id: str | None = None


class _Registration(_Deployment, kw_only=True):
    """The LMS's answer. Canvas has the deployment at the top, and Moodle within the tool."""

    client_id: str
    tool: _Deployment = field(name=_TOOL_CONFIGURATION, default_factory=_Deployment)


def register(
    configuration_url: str, token: str, tool: ToolAddresses, *, allow_http: bool
) -> Platform:
    """Register this server with the LMS whose configuration is at this URL, and return that LMS."""
    site = origin_of(checked_address(configuration_url, allow_http=allow_http))
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with closing(HttpClient([site])) as http:
        lms = http.call(configuration_url, headers).decode(_Configuration)
        for url in (lms.authorization_endpoint, lms.token_endpoint, lms.jwks_uri):
            checked_address(url, allow_http=allow_http)
        request = _registration_request(tool, lms.product.product_family_code)
        answer = http.call(lms.registration_endpoint, headers, json=request).decode(_Registration)

    return Platform(
        issuer=lms.issuer,
        client_id=answer.client_id,
        auth_url=lms.authorization_endpoint,
        token_url=lms.token_endpoint,
        keys_url=lms.jwks_uri,
        sites=(site,),
        deployment_id=answer.tool.deployment_id or answer.deployment_id or "",
    )


def _registration_request(tool: ToolAddresses, product: str) -> dict[str, object]:
    deep_linking: dict[str, object] = {
        "type": messages.DEEP_LINKING,
        "target_link_uri": tool.choose,
        "label": _TOOL_NAME,
    }
    configuration = {
        "domain": tool.base.partition("://")[2],
        "target_link_uri": tool.launch,
        "claims": ["iss", "sub", "name", "given_name", "family_name", "email"],
        "messages": [deep_linking],
    }
    if product == "canvas":
        deep_linking["placements"] = _CANVAS_PLACEMENTS
        # Canvas sends a student number only at this level.
        configuration["https://canvas.instructure.com/lti/privacy_level"] = "public"

    return {
        "application_type": "web",
        "client_name": _TOOL_NAME,
        "grant_types": ["implicit", "client_credentials"],
        "response_types": ["id_token"],
        "token_endpoint_auth_method": "private_key_jwt",
        "initiate_login_uri": tool.login,
        "redirect_uris": [tool.launch],
        "jwks_uri": tool.keys,
        "scope": " ".join(messages.NEEDED_SCOPES),
        _TOOL_CONFIGURATION: configuration,
    }
