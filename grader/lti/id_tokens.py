"""Check the id token of a launch against the platform that the teacher registered."""

from typing import Any

import jwt
import msgspec
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey

from grader.i18n import Phrase, phrase
from grader.lti import messages
from grader.lti.errors import LaunchRefused, LmsError
from grader.lti.http_client import HttpClient
from grader.lti.messages import Launch
from grader.lti.records import Platform
from grader.lti.shared_call import SharedCall
from grader.lti.tool_key import ALGORITHM, KEY_BITS

_LEEWAY_SECONDS = 5
_MAX_QUOTED_LENGTH = 100


def wrong_issuer(issuer: object) -> LaunchRefused:
    """Return the refusal of a launch that another LMS has sent."""
    return LaunchRefused(
        phrase(
            "The launch's issuer is “{issuer}”, which is not the LMS that this class has "
            "registered.",
            issuer=str(issuer)[:_MAX_QUOTED_LENGTH],
        )
    )


def wrong_audience() -> LaunchRefused:
    """Return the refusal of a launch that is meant for another tool."""
    return LaunchRefused(
        phrase("The launch's audience is not the client ID that this class has registered.")
    )


class IdTokenReader:
    """Verifies a platform's tokens. Its keys are fetched again if none of them fits."""

    def __init__(self, platform: Platform, http: HttpClient) -> None:
        self._platform = platform
        self._http = http
        self._keys: list[RSAPublicKey] = []
        self._key_fetch = SharedCall(self.fetch_keys)

    def fetch_keys(self) -> None:
        """Replace the keys with those that the platform has now."""
        key_set = self._http.call(self._platform.keys_url).decode(dict[str, Any])
        try:
            keys = [entry.key for entry in jwt.PyJWKSet.from_dict(key_set).keys]
        except jwt.PyJWTError as error:
            reason = phrase("The LMS's answer cannot be read: {error}", error=error)
            raise LmsError(reason) from error
        rsa_keys = [key for key in keys if isinstance(key, RSAPublicKey)]
        self._keys = [key for key in rsa_keys if key.key_size >= KEY_BITS]

    def read(self, token: str, nonce: str) -> Launch:
        """Return a token's claims. Raise unless it is the platform's answer to this `nonce`."""
        try:
            claims = self._verified_claims(token)
        except jwt.PyJWTError as error:
            raise _refusal(error, token) from error

        has_several_audiences = isinstance(claims["aud"], list) and len(claims["aud"]) > 1
        needs_party = has_several_audiences or "azp" in claims
        if needs_party and claims.get("azp") != self._platform.client_id:
            raise wrong_audience()
        if claims["nonce"] != nonce:
            raise LaunchRefused(
                phrase(
                    "The launch's nonce has been used already, or is that of another launch. Open "
                    "the activity in the LMS again."
                )
            )
        return _as_launch(claims)

    def _verified_claims(self, token: str) -> dict[str, Any]:
        if jwt.get_unverified_header(token).get("alg") != ALGORITHM:
            raise jwt.InvalidAlgorithmError
        try:
            return self._decode(token)
        except jwt.InvalidSignatureError:
            self._refresh_keys()
        return self._decode(token)

    def _refresh_keys(self) -> None:
        try:
            self._key_fetch.run_and_wait()
        except LmsError as error:
            raise LaunchRefused(
                phrase(
                    "The launch's signature cannot be checked without the LMS's keys. {why}",
                    why=error.reason,
                )
            ) from error

    def _decode(self, token: str) -> dict[str, Any]:
        """Try each key. A platform has only a few, and may give a new one an old one's id."""
        for key in self._keys:
            try:
                return jwt.decode(
                    token,
                    key,
                    [ALGORITHM],
                    issuer=[self._platform.issuer],
                    audience=self._platform.client_id,
                    leeway=_LEEWAY_SECONDS,
                    # The nonce shows that a token is new, whatever the LMS's clock says.
                    options={"require": ["exp", "nonce"], "verify_iat": False},
                )
            except jwt.InvalidSignatureError:
                continue
        raise jwt.InvalidSignatureError


def _refusal(error: jwt.PyJWTError, token: str) -> LaunchRefused:
    if isinstance(error, jwt.InvalidIssuerError):
        return wrong_issuer(jwt.decode(token, options={"verify_signature": False})["iss"])
    if isinstance(error, jwt.InvalidAudienceError):
        return wrong_audience()

    reasons: dict[type[jwt.PyJWTError], Phrase] = {
        jwt.InvalidAlgorithmError: phrase(
            "The launch is signed with the wrong algorithm. Only RS256 is accepted."
        ),
        jwt.InvalidSignatureError: phrase("The launch's signature fits none of the LMS's keys."),
        jwt.ExpiredSignatureError: phrase(
            "The launch's token has expired. Open the activity in the LMS again. If this goes on, "
            "the clock of this server or of the LMS is wrong."
        ),
    }
    return LaunchRefused(reasons.get(type(error)) or _unreadable(error))


def _unreadable(error: Exception) -> Phrase:
    return phrase("The launch's token cannot be used: {error}", error=error)


def _as_launch(claims: dict[str, Any]) -> Launch:
    present = {name: value for name, value in claims.items() if value is not None}
    try:
        launch = msgspec.convert(present, Launch)
    except msgspec.ValidationError as error:
        raise LaunchRefused(_unreadable(error)) from error

    expected_type = messages.DEEP_LINKING if launch.deep_linking else messages.RESOURCE_LINK
    if launch.version != messages.VERSION or launch.message_type != expected_type:
        raise LaunchRefused(
            phrase("This server takes only the launch of a link, and deep linking, in LTI 1.3.")
        )
    if not launch.context.id:
        raise LaunchRefused(phrase("The launch names no course. Open it from inside a course."))
    return launch
