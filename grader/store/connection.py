"""One connection to an SQLite file, with its transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Connection:
    """The SQL that the store's parts share. A statement outside a transaction commits at once."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.execute = database.execute

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        """Make all of the block's changes or none. Use DEFERRED to read one state of the store.

        Inside another transaction, the block is simply a part of that one.
        """
        if self._database.in_transaction:
            yield
            return
        self.execute(f"BEGIN {mode}")
        with self._database:
            yield

    @contextmanager
    def durable_transaction(self) -> Iterator[None]:
        """Like `transaction`, but the changes are on the disk when the block ends."""
        self.execute("PRAGMA synchronous = FULL")
        try:
            with self.transaction():
                yield
        finally:
            self.execute("PRAGMA synchronous = NORMAL")

    def fetch_value(self, query: str, *parameters: object) -> Any:
        """Return the first value of a query's first row, or None if it has no rows."""
        row = self.execute(query, parameters).fetchone()
        return row[0] if row else None

    def insert(self, query: str, *parameters: object) -> int:
        """Run an INSERT, and return the new row's id."""
        return self.execute(query, parameters).lastrowid or 0
