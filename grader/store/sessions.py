"""The browsers that are signed in to a class."""

from secrets import token_urlsafe

from grader.files import digest
from grader.store.server_database import ServerDatabase

# For each person. Signing in once more ends their oldest session.
MAX_SESSIONS = 20


class SessionStore:
    """Each session has a random token, which its cookie holds. Only the token's hash is stored.

    The server keeps this list because a signed cookie alone stays valid after signing out.
    """

    def __init__(self, lockers: ServerDatabase) -> None:
        self._lockers = lockers

    def begin(self, who: str) -> str:
        """Start a session, and return its token."""
        token = token_urlsafe(24)
        self._lockers.sql("INSERT INTO sessions VALUES (?,?)", digest(token), who)
        oldest = "SELECT rowid FROM sessions WHERE who = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?"
        self._lockers.sql(f"DELETE FROM sessions WHERE rowid IN ({oldest})", who, MAX_SESSIONS)
        return token

    def owner(self, token: str) -> str | None:
        query = "SELECT who FROM sessions WHERE hash = ?"
        who: str | None = self._lockers.one(query, digest(token))
        return who

    def end(self, token: str) -> None:
        self._lockers.sql("DELETE FROM sessions WHERE hash = ?", digest(token))

    def end_all(self, who: str) -> None:
        self._lockers.sql("DELETE FROM sessions WHERE who = ?", who)
