"""The server's connections to the store, which its threads take turns to use."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from grader.store.database import open_store
from grader.store.tables import Store


class SharedStore:
    """One connection, with the lock that guards it. Use it in a `with` statement."""

    def __init__(self, store: Store) -> None:
        self.unguarded = store
        self.lock = threading.RLock()

    def __enter__(self) -> Store:
        self.lock.acquire()
        return self.unguarded

    def __exit__(self, *_error: object) -> None:
        self.lock.release()


class Connections:
    """Three connections, so that a page never waits for a write or for a read of the class."""

    def __init__(self, writer: Store, reader: Store, class_reader: Store) -> None:
        self.folder = writer.folder
        self.writer = SharedStore(writer)
        self.reader = SharedStore(reader)
        self.class_reader = SharedStore(class_reader)


@contextmanager
def open_connections(writer: Store) -> Iterator[Connections]:
    """Open two more connections to a store."""
    with ExitStack() as stack:
        readers = [stack.enter_context(open_store(writer.folder, create=False)) for _ in range(2)]
        yield Connections(writer, *readers)
