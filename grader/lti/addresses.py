"""Check the addresses of an LMS, and name our own."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from grader.errors import GraderError
from grader.i18n import phrase

_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
# An origin goes into a header, so it may have no other characters. It has no user name either.
_HOST = r"(?:[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*|\[[0-9a-f:]+\])"
_ORIGIN = re.compile(rf"(https?)://({_HOST}(?::\d+)?)(?:[/?#]|\Z)")
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


def origin_of(url: str) -> str:
    """Return a URL's scheme, host and port, or an empty text if it is no plain web address."""
    found = _ORIGIN.match(url.lower()) if url.isascii() and url.isprintable() else None
    if not found:
        return ""
    scheme, host = found.groups()
    try:
        _ = urlsplit(f"//{host}").port
    except ValueError:  # The port is too large, or the brackets hold no IPv6 address.
        return ""
    return f"{scheme}://{host.removesuffix(_DEFAULT_PORTS[scheme])}"


def checked_address(url: str, *, allow_http: bool) -> str:
    """Return a URL of an LMS, or raise if it is none, or if grades would cross it unencrypted."""
    origin = origin_of(url)
    if not origin:
        raise GraderError(phrase("Write a whole address, such as https://lms.example.edu."))
    is_safe = origin.startswith("https:") or urlsplit(origin).hostname in _LOOPBACK_NAMES
    if not is_safe and not allow_http:
        raise GraderError(
            phrase(
                "{address} is not encrypted. Use https, or start the server with --plain-http if "
                "this is a lab's own network.",
                address=origin,
            )
        )
    return url


class ToolAddresses(NamedTuple):
    """The addresses that an LMS needs. `base` is the one that the class's users open."""

    base: str

    @property
    def login(self) -> str:
        """Where every launch starts."""
        return f"{self.base}/lti/login"

    @property
    def launch(self) -> str:
        """Where the LMS posts every signed message."""
        return f"{self.base}/lti/launch"

    @property
    def choose(self) -> str:
        """The target that the LMS names when a teacher wants to choose an assignment."""
        return f"{self.base}/lti/choose"

    @property
    def keys(self) -> str:
        """Where our public key is."""
        return f"{self.base}/lti/keys"

    def registration(self, secret: str) -> str:
        """Return the one address for dynamic registration."""
        return f"{self.base}/lti/register/{secret}"
