"""The services of an LMS: its list of members, its gradebook's columns, and scores."""

import threading
import time
from collections.abc import Iterator
from datetime import datetime, timezone
from http import HTTPStatus
from secrets import token_urlsafe
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from msgspec import Struct

from grader.i18n import phrase
from grader.lti import messages
from grader.lti.errors import LmsError, LmsUnavailable
from grader.lti.http_client import Answer, HttpClient
from grader.lti.messages import LineItem, Member, MembersPage
from grader.lti.records import LmsCourse, Platform, Score
from grader.lti.tool_key import ToolKey

_MEMBERS_TYPE = "application/vnd.ims.lti-nrps.v2.membershipcontainer+json"
_COLUMNS_TYPE = "application/vnd.ims.lis.v2.lineitemcontainer+json"
_SCORE_TYPE = "application/vnd.ims.lis.v1.score+json"
_CANVAS_SUBMISSION = "https://canvas.instructure.com/lti/submission"
_MAX_PAGES = 1000


class _TokenAnswer(Struct):
    access_token: str
    expires_in: float = 3600


class _AccessToken(NamedTuple):
    text: str
    replace_at: float


class LmsServices:
    """Calls a platform's services, from any number of threads."""

    def __init__(self, platform: Platform, key: ToolKey, http: HttpClient) -> None:
        self._platform = platform
        self._key = key
        self._http = http
        # Each scope has a token of its own. Canvas refuses them all if one is not granted.
        self._tokens: dict[str, _AccessToken] = {}
        self._token_lock = threading.Lock()

    def members(self, course: LmsCourse) -> list[Member]:
        """Return all of a course's members, or raise. A part would drop the other students."""
        pages = self._pages(course.members_url, messages.MEMBERS_SCOPE, _MEMBERS_TYPE)
        members = [member for page in pages for member in page.decode(MembersPage).members]
        if not members:
            raise LmsError(phrase("The LMS listed nobody, not even a teacher."))
        return members

    def columns(self, course: LmsCourse) -> list[LineItem]:
        """Return all the columns that a course's gradebook has for this tool."""
        pages = self._pages(course.columns_url, course.columns_scope, _COLUMNS_TYPE)
        return [column for page in pages for column in page.decode(list[LineItem])]

    def prepare_to_post(self) -> None:
        """Get the token for scores now, so that a score does not grow old while it is fetched."""
        self._access_token(messages.SCORE_SCOPE)

    def post_score(self, column_url: str, subject: str, score: Score) -> None:
        """Put a user's score in a column, or empty their cell."""
        body: dict[str, object] = {
            "userId": subject,
            # Moodle compares this with the time at which it stored the last score.
            "timestamp": datetime.now(timezone.utc).isoformat(timespec="milliseconds"),
            "activityProgress": "Completed" if score.has_work else "Initialized",
            "gradingProgress": "Pending",
            # Otherwise Canvas counts each score as a new attempt, and a regrade as a late one.
            _CANVAS_SUBMISSION: {"new_submission": False},
        }
        if score.points is not None:
            body["gradingProgress"] = "FullyGraded"
            body["scoreGiven"] = score.points
            body["scoreMaximum"] = score.out_of

        parts = urlsplit(column_url)
        url = parts._replace(path=f"{parts.path.rstrip('/')}/scores").geturl()
        self._call(url, messages.SCORE_SCOPE, {"Content-Type": _SCORE_TYPE}, body)

    def _pages(self, url: str, scope: str, media_type: str) -> Iterator[Answer]:
        for _page in range(_MAX_PAGES):
            answer = self._read(url, scope, media_type)
            yield answer
            if not answer.next_url:
                return
            url = urljoin(url, answer.next_url)
        raise LmsError(phrase("The LMS's answer is too large, or too slow."))

    def _read(self, url: str, scope: str, media_type: str) -> Answer:
        """Get a page. If the LMS no longer takes our token, try once with a new one."""
        try:
            return self._call(url, scope, {"Accept": media_type})
        except LmsError as error:
            if error.status != HTTPStatus.UNAUTHORIZED:
                raise
        return self._call(url, scope, {"Accept": media_type})

    def _call(self, url: str, scope: str, headers: dict[str, str], body: object = None) -> Answer:
        token = self._access_token(scope)
        try:
            return self._http.call(url, headers | {"Authorization": f"Bearer {token}"}, json=body)
        except LmsError as error:
            if error.status == HTTPStatus.UNAUTHORIZED:
                self._tokens.pop(scope, None)
            raise

    def _access_token(self, scope: str) -> str:
        with self._token_lock:
            token = self._tokens.get(scope)
            if not token or time.monotonic() > token.replace_at:
                token = self._tokens[scope] = self._new_access_token(scope)
            return token.text

    def _new_access_token(self, scope: str) -> _AccessToken:
        platform = self._platform
        claims = {
            "iss": platform.client_id,
            "sub": platform.client_id,
            "aud": platform.token_url,
            "jti": token_urlsafe(16),
        }
        form = {
            "grant_type": "client_credentials",
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            "client_assertion": self._key.sign(claims),
            "scope": scope,
        }
        try:
            answer = self._http.call(platform.token_url, form=form).decode(_TokenAnswer)
        except LmsUnavailable:
            raise
        except LmsError as error:
            raise LmsUnavailable(
                phrase(
                    "The LMS gave this server no access token. Check that it has this server's "
                    "public key, and that the tool's services are turned on. {why}",
                    why=error.reason,
                )
            ) from error
        return _AccessToken(answer.access_token, time.monotonic() + answer.expires_in / 2)
