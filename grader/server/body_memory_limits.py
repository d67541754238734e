"""Request bodies, and limits on the memory that they take while they arrive."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from io import BytesIO, RawIOBase

from werkzeug.exceptions import RequestEntityTooLarge

from grader.errors import LimitExceeded
from grader.files import MB
from grader.i18n import phrase

# This is enough for the sign-in form.
_MAX_BYTES_SIGNED_OUT = 16 << 10
_MAX_BYTES = 26 * MB
_MAX_BYTES_HELD_FOR_A_USER = 2 * _MAX_BYTES


class RequestBody:
    """One request's body, which is kept in memory only while it is within the limits.

    The rest of a refused body is read and dropped, because a client that is still sending would
    otherwise see a broken connection in place of the answer.

    `identify` returns the signed-in user, if any. `bytes_held` is shared by all requests, and
    counts the bytes that are kept for each user.
    """

    def __init__(self, identify: Callable[[], str | None], bytes_held: Counter[str]) -> None:
        self.size = 0
        self._identify = identify
        self._bytes_held = bytes_held
        # How many of this body's bytes are counted in `bytes_held`.
        self._bytes_counted = 0
        self._content = bytearray()
        self._refusal: Exception | None = None

    @cached_property
    def _user(self) -> str | None:
        return self._identify()

    def append(self, chunk: bytes) -> None:
        """Add the next piece of the body, and refuse the body if it passes a limit."""
        self.size += len(chunk)
        if self._refusal:
            return
        self._content += chunk
        if self.size <= _MAX_BYTES_SIGNED_OUT:
            return
        if not self._user or self.size > _MAX_BYTES:
            self.refuse(RequestEntityTooLarge())
            return

        self._bytes_held[self._user] += self.size - self._bytes_counted
        self._bytes_counted = self.size
        if self._bytes_held[self._user] > _MAX_BYTES_HELD_FOR_A_USER:
            self.refuse(LimitExceeded(phrase("Too many requests. Wait a moment.")))

    def refuse(self, error: Exception) -> None:
        """Drop the body. The application gets `error` if it tries to read it."""
        self._refusal = error
        self.release()

    def release(self) -> None:
        """Free the memory, and stop counting it against the user."""
        self._content = bytearray()
        if self._bytes_counted and self._user:
            self._bytes_held[self._user] -= self._bytes_counted
            self._bytes_counted = 0

    def open(self) -> BytesIO | RawIOBase:
        """Return the stream from which the application reads the body."""
        if self._refusal:
            return _RefusedBody(self._refusal)
        return BytesIO(self._content)


class _RefusedBody(RawIOBase):
    """A stream that raises, so that the application words the refusal as it does any other."""

    def __init__(self, error: Exception) -> None:
        self._error = error

    def readinto(self, _buffer: object) -> int:
        raise self._error
