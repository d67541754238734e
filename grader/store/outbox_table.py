"""The scores that are on their way to an LMS, and those that have arrived."""

from collections.abc import Iterable

from msgspec import json

from grader.i18n import Wording
from grader.lti.records import OutboxEntry, Score
from grader.store.connection import Connection

SCHEMA = [
    # A newer score takes the place of the older, so an older one can never arrive after it.
    # The times are seconds since 1970.
    """CREATE TABLE IF NOT EXISTS outbox (
        position INTEGER PRIMARY KEY AUTOINCREMENT, lti_column INTEGER, subject TEXT, score BLOB,
        sent_at REAL, next_try REAL NOT NULL DEFAULT 0, failed_tries INTEGER NOT NULL DEFAULT 0,
        problem BLOB NOT NULL DEFAULT '""', UNIQUE (lti_column, subject)
    )""",
    "CREATE INDEX IF NOT EXISTS outbox_unsent ON outbox (position) WHERE sent_at IS NULL",
]
# A cell of the LMS's gradebook: a column's id, and a user's subject.
Cell = tuple[int, str]

_decode_score = json.Decoder(Score).decode
_decode_problem = json.Decoder(Wording).decode


class OutboxTable:
    """The outbox of a class. It has a row for each cell that was ever given a number."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def scores(self) -> dict[Cell, Score]:
        """Return the newest score of each cell, whether or not it has arrived."""
        rows = self._connection.execute("SELECT lti_column, subject, score FROM outbox")
        return {(column, subject): _decode_score(score) for column, subject, score in rows}

    def add(self, scores: Iterable[tuple[Cell, Score]]) -> None:
        """Put scores at the end of the queue."""
        query = "REPLACE INTO outbox (lti_column, subject, score) VALUES (?,?,?)"
        with self._connection.transaction():
            for cell, score in scores:
                self._connection.execute(query, [*cell, json.encode(score)])

    def unsent(self, due_by: float = float("inf")) -> list[OutboxEntry]:
        """Return the scores that have not arrived and may be tried by this time.

        The oldest come first. But one that has failed goes behind the others, or a few that always
        fail could hold them all up.
        """
        rows = self._connection.execute(
            "SELECT position, lti_column, subject, score, failed_tries, problem FROM outbox"
            " WHERE sent_at IS NULL AND next_try <= ? ORDER BY failed_tries, position",
            [due_by],
        )
        return [
            OutboxEntry(
                position, column, subject, _decode_score(score), tries, _decode_problem(problem)
            )
            for position, column, subject, score, tries, problem in rows
        ]

    def record_arrival(self, entry: OutboxEntry, now: float) -> None:
        """Record that the LMS has taken a score."""
        query = (
            """UPDATE outbox SET sent_at = ?, failed_tries = 0, problem = '""' WHERE position = ?"""
        )
        self._connection.execute(query, [now, entry.position])

    def record_failure(self, entry: OutboxEntry, problem: Wording, next_try: float) -> None:
        """Record why a score did not arrive, and when to try it again."""
        self._connection.execute(
            "UPDATE outbox SET failed_tries = failed_tries + 1, problem = ?, next_try = ?"
            " WHERE position = ?",
            [json.encode(problem), next_try, entry.position],
        )

    def send_again(self, subject: str, column: int | None = None) -> None:
        """Make a user's numbers due now, in one column or in all, even if they have arrived."""
        self._connection.execute(
            "UPDATE outbox SET sent_at = NULL, next_try = 0 WHERE subject = ?1"
            " AND lti_column IN (SELECT id FROM lti_column WHERE id = coalesce(?2, id))"
            " AND json_extract(CAST(score AS TEXT), '$.points') IS NOT NULL",
            [subject, column],
        )
