"""Upgrade a store of version 5, in which no attempt could be stopped."""

from grader.store.connection import Connection


def prepare_for_stopped_attempts(connection: Connection) -> None:
    """Add the new column, and drop the triggers. The schema then makes them as they are now."""
    connection.execute("ALTER TABLE attempt ADD COLUMN stopped INTEGER NOT NULL DEFAULT 0")
    triggers = connection.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
    for (name,) in triggers.fetchall():
        connection.execute(f'DROP TRIGGER "{name}"')
