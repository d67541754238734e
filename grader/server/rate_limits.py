"""Limit how many requests each user makes, so that one cannot slow the server for the rest."""

import time

from grader.errors import LimitExceeded
from grader.files import MB
from grader.i18n import phrase

_MAX_REQUESTS_IN_A_BURST = 300
_REQUESTS_PER_SECOND = 20
# Uploads have a limit of their own, so that a large one never holds up the saving of a draft.
_UPLOAD_ENDPOINT = "levels.upload"
_MAX_UPLOAD_MB_IN_A_BURST = 100
_UPLOAD_MB_PER_SECOND = 1
# These take more work than others, and count as this many requests.
_COSTS = {"history.history": 10, "levels.typeset": 5}


class RateLimiter:
    """The limits on all users' requests."""

    def __init__(self) -> None:
        self._requests = _TokenBuckets(_MAX_REQUESTS_IN_A_BURST, _REQUESTS_PER_SECOND)
        self._uploads = _TokenBuckets(_MAX_UPLOAD_MB_IN_A_BURST, _UPLOAD_MB_PER_SECOND)

    def take(self, user: str, endpoint: str, body_size: int) -> None:
        """Count one request, or raise. Each MB of a body counts as a second's requests."""
        cost: float = _COSTS.get(endpoint, 1)
        megabytes = body_size / MB
        if endpoint == _UPLOAD_ENDPOINT:
            self._uploads.take(user, megabytes)
        else:
            cost += min(megabytes, 1) * _REQUESTS_PER_SECOND  # A larger body is not read.
        self._requests.take(user, cost)


class _TokenBuckets:
    """A bucket of tokens for each user. Requests take tokens, and tokens come back steadily."""

    def __init__(self, size: float, per_second: float) -> None:
        self._size = size
        self._per_second = per_second
        # For each user, the tokens that were left and the time at which they were counted.
        self._buckets: dict[str, tuple[float, float]] = {}

    def take(self, user: str, count: float) -> None:
        """Take some tokens, or raise if less than one is left."""
        now = time.monotonic()
        tokens, counted_at = self._buckets.get(user, (self._size, now))
        tokens = min(self._size, tokens + (now - counted_at) * self._per_second)
        if tokens < 1:
            raise LimitExceeded(phrase("Too many requests. Wait a moment."))
        self._buckets[user] = (tokens - count, now)
