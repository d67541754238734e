"""Request bodies, and limits on the memory and the disk that they take while they arrive."""

import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from io import BytesIO, RawIOBase
from typing import IO

from werkzeug.exceptions import RequestEntityTooLarge

from grader.errors import LimitExceeded
from grader.files import MB
from grader.i18n import phrase
from grader.server.roles import TEACHER

# This is enough for the sign-in form.
_MAX_BYTES_SIGNED_OUT = 16 << 10
# A launch from an LMS has the activity's whole description in it.
_MAX_LAUNCH_BYTES = 128 << 10
_LAUNCH_PATH = "/lti/launch"
_MAX_BYTES = 26 * MB
# The teacher uploads a whole class's work, so their large bodies are kept on the disk.
MAX_TEACHERS_BYTES = 1024 * MB
_MAX_TEACHERS_BYTES_IN_MEMORY = MB
# How many of the largest bodies are kept for one user at a time.
_MAX_BODIES_HELD = 2


class RequestBody:
    """One request's body, which is kept only while it is within the limits.

    The rest of a refused body is read and dropped, because a client that is still sending would
    otherwise see a broken connection in place of the answer.

    `identify` returns the signed-in user, if any. `bytes_held` is shared by all requests, and
    counts the bytes that are kept for each user.
    """

    def __init__(self, identify: Callable[[], str | None], bytes_held: Counter[str]) -> None:
        self.size = 0
        # The path that the request is for, once its headers have arrived.
        self.path = ""
        self._identify = identify
        self._bytes_held = bytes_held
        # How many of this body's bytes are counted in `bytes_held`.
        self._bytes_counted = 0
        self._content: IO[bytes] = BytesIO()
        self._refusal: Exception | None = None

    @cached_property
    def _user(self) -> str | None:
        return self._identify()

    @property
    def is_teachers(self) -> bool:
        """Whether the teacher sends it."""
        return self._user == TEACHER

    def append(self, chunk: bytes) -> None:
        """Add the next piece of the body, and refuse the body if it passes a limit."""
        self.size += len(chunk)
        if self._refusal:
            return
        if self.size > (_MAX_LAUNCH_BYTES if self.path == _LAUNCH_PATH else _MAX_BYTES_SIGNED_OUT):
            self._count()
        if self._refusal:
            return
        try:
            if self.size > _MAX_TEACHERS_BYTES_IN_MEMORY and self.is_teachers:
                self._move_to_disk()
            self._content.write(chunk)
        except OSError as error:
            self.refuse(error)

    def _count(self) -> None:
        """Count the body against its user, and refuse it if it passes a limit."""
        limit = MAX_TEACHERS_BYTES if self.is_teachers else _MAX_BYTES
        if not self._user or self.size > limit:
            self.refuse(RequestEntityTooLarge())
            return

        self._bytes_held[self._user] += self.size - self._bytes_counted
        self._bytes_counted = self.size
        if self._bytes_held[self._user] > _MAX_BODIES_HELD * limit:
            self.refuse(LimitExceeded(phrase("Too many requests. Wait a moment.")))

    def _move_to_disk(self) -> None:
        in_memory = self._content
        if isinstance(in_memory, BytesIO):
            self._content = tempfile.TemporaryFile()  # noqa: SIM115 (`release` closes it.)
            self._content.write(in_memory.getvalue())

    def refuse(self, error: Exception) -> None:
        """Drop the body. The application gets `error` if it tries to read it."""
        self._refusal = error
        self.release()

    def release(self) -> None:
        """Free the memory or the file, and stop counting it against the user."""
        with suppress(OSError):  # On a full disk, the file's last bytes cannot be written.
            self._content.close()
        if self._bytes_counted and self._user:
            self._bytes_held[self._user] -= self._bytes_counted
            self._bytes_counted = 0

    def open(self) -> IO[bytes] | RawIOBase:
        """Return the stream from which the application reads the body."""
        if self._refusal:
            return _RefusedBody(self._refusal)
        self._content.seek(0)
        return self._content


class _RefusedBody(RawIOBase):
    """A stream that raises, so that the application words the refusal as it does any other."""

    def __init__(self, error: Exception) -> None:
        self._error = error

    def readinto(self, _buffer: object) -> int:
        raise self._error
