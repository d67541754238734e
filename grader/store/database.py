"""Open a results folder's store, and make it or bring it up to date if need be."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from secrets import randbits

from grader.errors import GraderError
from grader.gradebook.records import Settings
from grader.i18n import phrase
from grader.logs import get_logger
from grader.store import schema
from grader.store.connection import Connection
from grader.store.errors import database_error, unknown_format_error
from grader.store.migrate_stopped_attempts import prepare_for_stopped_attempts
from grader.store.private_files import connect_private
from grader.store.tables import Store

logger = get_logger(__name__)

FORMAT_VERSION = 8
# The first version that has the tables of a whole term.
_TERM_VERSION = 5
STORE_FILE = "store.sqlite"
_APPLICATION_ID = int.from_bytes(b"LvGr", "big")
_SEED_BITS = 62
_WAIT_FOR_WRITER_SECONDS = 60


def require_store(folder: Path) -> None:
    """Raise unless the folder has a store."""
    if not (folder / STORE_FILE).exists():
        raise GraderError(
            phrase(
                "{path} holds no results. Grade a download into it first: `grader "
                "batch DOWNLOAD --out DIR`.",
                path=folder,
            )
        )


@contextmanager
def open_store(folder: Path, *, create: bool) -> Iterator[Store]:
    """Open a folder's store. An SQLite error while it is open becomes a `GraderError`."""
    path = folder / STORE_FILE
    if not create:
        require_store(folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(connect_private(path, timeout=_WAIT_FOR_WRITER_SECONDS)) as database:
            yield store_on(folder, database)
    except sqlite3.Error as error:
        raise database_error(path, error) from error


def store_on(folder: Path, database: sqlite3.Connection) -> Store:
    """Return the store on an open file. An older one is upgraded in a single transaction."""
    connection = Connection(database)
    store = Store(folder, connection)
    version = _format_version(store)
    if version != FORMAT_VERSION:
        with connection.transaction():
            # The version is read again, because another process may have upgraded the store.
            _upgrade(store, _format_version(store))
    if 0 < version < _TERM_VERSION:
        _free_unused_space(connection)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")
    return store


def _free_unused_space(connection: Connection) -> None:
    """Shrink the file, most of which held the older tables. The store works without this."""
    try:
        connection.execute("VACUUM")
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.OperationalError as error:
        logger.warning("The upgraded store could not be made smaller: %s", error)


def _format_version(store: Store) -> int:
    """Return the file's format, or 0 for an empty file. Raise for an unknown format."""
    fetch_value = store.connection.fetch_value
    if not fetch_value("SELECT 1 FROM sqlite_master"):
        return 0
    version: int = fetch_value("PRAGMA user_version")
    if (
        fetch_value("PRAGMA application_id") != _APPLICATION_ID
        or not 1 <= version <= FORMAT_VERSION
    ):
        raise unknown_format_error(store.folder / STORE_FILE)
    return version


def _upgrade(store: Store, version: int) -> None:
    execute = store.connection.execute
    if version == _TERM_VERSION:
        prepare_for_stopped_attempts(store.connection)
    for statement in schema.statements():
        execute(statement)
    if version == 0:
        store.save_settings(Settings(seed=randbits(_SEED_BITS)))
    elif version < _TERM_VERSION:
        from grader.store.migrate_to_term import migrate

        migrate(store, version)
    execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    execute(f"PRAGMA user_version = {FORMAT_VERSION}")
