"""The browsers that are signed in to a class."""

import time
from secrets import token_urlsafe

from grader.digests import digest
from grader.store.server_database import ServerDatabase

# A user may have this many sessions. Signing in once more ends their oldest.
MAX_SESSIONS = 20
# An open page asks about its session more often than this, even in a hidden tab.
CLOSING_SECONDS = 75


class SessionStore:
    """The open sessions. Each has a random token in its cookie, and only a hash is stored here.

    The server keeps this list because a signed cookie alone stays valid after signing out.
    """

    def __init__(self, database: ServerDatabase) -> None:
        self._database = database
        # When each session ends unless one of its pages is heard from, by its token.
        self._closing: dict[str, float] = {}

    def begin(self, user: str) -> str:
        """Start a session, and return its token."""
        token = token_urlsafe(24)
        self._database.execute("INSERT INTO sessions VALUES (?,?)", digest(token), user)
        oldest = "SELECT rowid FROM sessions WHERE who = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?"
        self._database.execute(
            f"DELETE FROM sessions WHERE rowid IN ({oldest})", user, MAX_SESSIONS
        )
        return token

    def owner(self, token: str) -> str | None:
        """Return the user whose session has this token, if any."""
        query = "SELECT who FROM sessions WHERE hash = ?"
        user: str | None = self._database.fetch_value(query, digest(token))
        return user

    def end(self, token: str) -> None:
        """End the session that has this token, if any."""
        self._database.execute("DELETE FROM sessions WHERE hash = ?", digest(token))

    def end_soon(self, token: str) -> None:
        """End a session after `CLOSING_SECONDS`, unless another of its pages calls `keep`."""
        self._closing[token] = time.monotonic() + CLOSING_SECONDS

    def keep(self, token: str) -> None:
        """Let a session go on, since one of its pages is open."""
        self._closing.pop(token, None)

    def end_closed(self) -> None:
        """End each session that `end_soon` was called for, once its time is up."""
        for token, ends_at in self._closing.copy().items():
            if ends_at < time.monotonic():
                self.end(token)
                self._closing.pop(token, None)

    def end_all(self, user: str) -> None:
        """End all of a user's sessions."""
        self._database.execute("DELETE FROM sessions WHERE who = ?", user)
