"""A class's LMS: its registration, its people, and its gradebook's columns."""

from msgspec import json

from grader.lti.records import Column, LmsUser, LtiSetup
from grader.store.connection import Connection

SCHEMA = [
    "CREATE TABLE IF NOT EXISTS lti (record BLOB)",
    # A subject means something only to the platform that issued it.
    """CREATE TABLE IF NOT EXISTS lti_user (
        issuer TEXT, subject TEXT, record BLOB, PRIMARY KEY (issuer, subject)
    )""",
    """CREATE TABLE IF NOT EXISTS lti_column (
        id INTEGER PRIMARY KEY AUTOINCREMENT, url TEXT UNIQUE, assignment INTEGER, label TEXT,
        resource_id TEXT, is_forgotten INTEGER NOT NULL DEFAULT 0
    )""",
]
_decode_user = json.Decoder(LmsUser).decode


class LtiTable:
    """The LTI records of a class. Only a server writes them."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def setup(self) -> LtiSetup | None:
        """Return the setup, if the teacher has ever opened its page."""
        record = self._connection.fetch_value("SELECT record FROM lti")
        return json.decode(record, type=LtiSetup) if record else None

    def save_setup(self, setup: LtiSetup) -> None:
        """Replace the setup."""
        query = "REPLACE INTO lti (rowid, record) VALUES (1, ?)"
        self._connection.execute(query, [json.encode(setup)])

    def users(self, issuer: str) -> dict[str, LmsUser]:
        """Return a platform's users, by their subjects."""
        query = "SELECT subject, record FROM lti_user WHERE issuer = ? ORDER BY subject"
        rows = self._connection.execute(query, [issuer])
        return {subject: _decode_user(record) for subject, record in rows}

    def save_user(self, issuer: str, user: LmsUser) -> None:
        """Add or replace a user."""
        row = [issuer, user.person.subject, json.encode(user)]
        self._connection.execute("REPLACE INTO lti_user VALUES (?,?,?)", row)

    def delete_users(self) -> None:
        """Forget every user. An LMS that is installed again gives their subjects to others."""
        self._connection.execute("DELETE FROM lti_user")

    def columns(self) -> list[Column]:
        """Return the columns, in the order in which they became known."""
        query = (
            "SELECT id, url, assignment, label, resource_id FROM lti_column"
            " WHERE NOT is_forgotten ORDER BY id"
        )
        return [Column(*row) for row in self._connection.execute(query)]

    def save_column(self, column: Column) -> None:
        """Add a column, or change the one that has its URL. Its `id` is not used."""
        self._connection.execute(
            "INSERT INTO lti_column (url, assignment, label, resource_id) VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT (url) DO UPDATE"
            " SET assignment = ?2, label = ?3, resource_id = ?4, is_forgotten = 0",
            [column.url, column.assignment, column.label, column.resource_id],
        )

    def forget_column(self, column: Column) -> None:
        """Stop using a column. If it comes back, the outbox still says what it may hold."""
        self._connection.execute("UPDATE lti_column SET is_forgotten = 1 WHERE id = ?", [column.id])
