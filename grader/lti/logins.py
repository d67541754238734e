"""Launches that have begun, and that have yet to sign someone in."""

import threading
from collections.abc import Mapping
from secrets import token_urlsafe
from typing import NamedTuple
from urllib.parse import urlencode

from cachetools import TTLCache
from itsdangerous import BadData, URLSafeTimedSerializer

from grader.i18n import phrase
from grader.lti.errors import LaunchRefused
from grader.lti.id_tokens import IdTokenReader, wrong_audience, wrong_issuer
from grader.lti.messages import Launch
from grader.lti.records import Platform

_LIFETIME_SECONDS = 15 * 60
_MAX_USED_STATES = 1_000_000
_MAX_TICKETS = 2000


class VerifiedLaunch(NamedTuple):
    """A launch, and the name of the browser that began it."""

    launch: Launch
    browser: str


class Logins:
    """Begins and ends a platform's launches.

    Anyone can begin one, so its state is signed and not stored. The key is new at each start, and
    so the used states need not outlast the process.
    """

    def __init__(self, platform: Platform, tokens: IdTokenReader) -> None:
        self._platform = platform
        self._tokens = tokens
        self._states = URLSafeTimedSerializer(token_urlsafe(32))
        self._lock = threading.Lock()
        self._used: TTLCache[str, bool] = TTLCache(_MAX_USED_STATES, 2 * _LIFETIME_SECONDS)
        self._tickets: TTLCache[str, VerifiedLaunch] = TTLCache(_MAX_TICKETS, _LIFETIME_SECONDS)

    def require_own_platform(self, login: Mapping[str, str]) -> None:
        """Raise unless the parameters of a login name the registered platform."""
        if login.get("iss") != self._platform.issuer:
            raise wrong_issuer(login.get("iss", ""))
        if login.get("client_id") not in (None, self._platform.client_id):
            raise wrong_audience()

    def begin(self, login: Mapping[str, str], browser: str, launch_url: str) -> str:
        """Return the URL at which the platform answers a login with an id token."""
        nonce = token_urlsafe(16)
        query = {
            "scope": "openid",
            "response_type": "id_token",
            "response_mode": "form_post",
            "prompt": "none",
            "client_id": self._platform.client_id,
            "redirect_uri": launch_url,
            "nonce": nonce,
            "state": self._states.dumps([nonce, browser]),
        }
        query |= {name: login[name] for name in ("login_hint", "lti_message_hint") if name in login}
        separator = "&" if "?" in self._platform.auth_url else "?"
        return f"{self._platform.auth_url}{separator}{urlencode(query)}"

    def finish(self, state: str, id_token: str) -> VerifiedLaunch:
        """Verify the platform's answer, and use its state up."""
        try:
            nonce, browser = self._states.loads(state, max_age=_LIFETIME_SECONDS)
        except BadData as error:
            raise LaunchRefused(
                phrase(
                    "The launch's state is unknown, or too old. Open the activity in the LMS again."
                )
            ) from error

        self._require_unused(nonce)
        launch = self._tokens.read(id_token, nonce)
        self._require_unused(nonce, use_up=True)
        return VerifiedLaunch(launch, browser)

    def _require_unused(self, nonce: str, *, use_up: bool = False) -> None:
        with self._lock:
            if nonce in self._used:
                raise LaunchRefused(
                    phrase(
                        "The launch's state and nonce have been used already. Open the activity "
                        "in the LMS again."
                    )
                )
            if use_up:
                self._used[nonce] = True

    def issue_ticket(self, verified: VerifiedLaunch) -> str:
        """Keep a launch for the next requests of its browser, and return a secret name for it."""
        ticket = token_urlsafe(24)
        with self._lock:
            self._tickets[ticket] = verified
        return ticket

    def find_ticket(self, ticket: str) -> VerifiedLaunch:
        """Return the launch of a ticket, or raise."""
        with self._lock:
            verified = self._tickets.get(ticket)
        if not verified:
            raise LaunchRefused(phrase("This launch is over. Open the activity in the LMS again."))
        return verified

    def end_ticket(self, ticket: str) -> None:
        """Make a ticket useless."""
        with self._lock:
            self._tickets.pop(ticket, None)
