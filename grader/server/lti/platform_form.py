"""The form for what an LMS gives back when a tool is registered by hand."""

from functools import partial

from grader.lti.addresses import checked_address, origin_of
from grader.lti.records import Platform
from grader.server.lti.pages import allows_plain_http
from grader.server.staff.forms import Form

_TEXT_FIELDS = ("issuer", "client_id", "deployment_id", "auth_url", "token_url", "keys_url")


def platform_texts(platform: Platform | None) -> dict[str, str]:
    """Return the texts that the form has for a registered platform."""
    if not platform:
        return {}
    texts = {name: getattr(platform, name) for name in _TEXT_FIELDS}
    return texts | {"sites": " ".join(platform.sites)}


def read_platform(form: Form) -> Platform | None:
    """Return the platform that a posted form describes, or None if it has errors."""
    check = partial(checked_address, allow_http=allows_plain_http())

    def read_sites(text: str) -> tuple[str, ...]:
        return tuple(origin_of(check(url)) for url in text.replace(",", " ").split())

    issuer = form.text("issuer", is_required=True)
    client_id = form.text("client_id", is_required=True)
    keys_url = form.read("keys_url", check, is_required=True)
    token_url = form.read("token_url", check, is_required=True)
    auth_url = form.read("auth_url", check, is_required=True)
    sites = form.read("sites", read_sites)
    if form.errors or not (keys_url and token_url and auth_url):
        return None
    return Platform(
        issuer=issuer,
        client_id=client_id,
        auth_url=auth_url,
        token_url=token_url,
        keys_url=keys_url,
        sites=sites or (origin_of(auth_url),),
        deployment_id=form.text("deployment_id"),
    )
