"""Call an LMS: only at its registered origins, and within limits on time and size."""

import time
from collections.abc import Collection, Iterator, Mapping
from http import HTTPStatus
from typing import NamedTuple, TypeVar

import httpx
import msgspec

from grader.files import MB
from grader.i18n import phrase
from grader.lti.addresses import origin_of
from grader.lti.errors import LmsError, LmsUnavailable

_Value = TypeVar("_Value")

TIMEOUT_SECONDS = 15
_MAX_ANSWER_BYTES = 16 * MB
_MAX_QUOTED_LENGTH = 200
_BUSY_OR_DOWN = (
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
)


class Answer(NamedTuple):
    """The body of a successful answer, and the URL of its next page, if it has one."""

    content: bytes
    next_url: str

    def decode(self, value_type: type[_Value]) -> _Value:
        """Return the body's JSON as this type."""
        try:
            return msgspec.json.decode(self.content, type=value_type)
        except msgspec.DecodeError as error:
            reason = phrase("The LMS's answer cannot be read: {error}", error=error)
            raise LmsError(reason) from error


class HttpClient:
    """Calls these origins, from any number of threads. It follows no redirect."""

    def __init__(self, origins: Collection[str]) -> None:
        self._origins = origins
        headers = {"User-Agent": "level-grader", "Accept": "application/json"}
        self._client = httpx.Client(timeout=TIMEOUT_SECONDS, headers=headers)

    def close(self) -> None:
        """Close the connections that are kept open."""
        self._client.close()

    def call(
        self,
        url: str,
        headers: Mapping[str, str] | None = None,
        *,
        form: Mapping[str, str] | None = None,
        json: object = None,
    ) -> Answer:
        """Get a URL, or post a form or some JSON to it. Raise `LmsError` unless that succeeds."""
        origin = origin_of(url)
        if origin not in self._origins:
            raise LmsError(
                phrase(
                    "The LMS named {address}, which is not one of its registered addresses. It "
                    "was not called.",
                    address=origin or url[:_MAX_QUOTED_LENGTH],
                )
            )

        method = "GET" if form is None and json is None else "POST"
        deadline = time.monotonic() + 2 * TIMEOUT_SECONDS
        try:
            with self._client.stream(method, url, headers=headers, data=form, json=json) as reply:
                content = b"".join(_within_limits(reply, deadline))
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            reason = phrase("{address} cannot be reached: {error}", address=origin, error=error)
            raise LmsUnavailable(reason) from error

        if not reply.is_success:
            raise _refusal(reply, content)
        return Answer(content, reply.links.get("next", {}).get("url", ""))


def _within_limits(reply: httpx.Response, deadline: float) -> Iterator[bytes]:
    """Yield a body's pieces. The library's timeout covers only the wait for each one."""
    size = 0
    for piece in reply.iter_bytes():
        size += len(piece)
        if size > _MAX_ANSWER_BYTES or time.monotonic() > deadline:
            raise LmsError(phrase("The LMS's answer is too large, or too slow."))
        yield piece


def _refusal(reply: httpx.Response, content: bytes) -> LmsError:
    """Return the error for an answer. Its text is quoted, unless that is a whole web page."""
    text = " ".join(content[:_MAX_QUOTED_LENGTH].decode(errors="replace").split())
    if text.startswith("<"):
        text = ""
    answer = f"{reply.status_code} {text or reply.reason_phrase}"
    error_type = LmsUnavailable if reply.status_code in _BUSY_OR_DOWN else LmsError
    return error_type(phrase("The LMS answered “{answer}”.", answer=answer), reply.status_code)
