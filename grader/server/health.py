"""Find out whether the server is working, for `GET /health` and for the watchdog."""

import errno
import os
import shutil
import threading
import time
from dataclasses import dataclass, field

from grader.files import MB
from grader.server.shared_store import Connections
from grader.store import server_database
from grader.store.database import STORE_FILE

# This is well over the minute for which a write may wait for another process.
_MAX_QUICK_TASK_SECONDS = 120
_MIN_FREE_BYTES = 10 * MB


@dataclass
class BackgroundTask:
    """A task that a thread repeats. The thread records here how each round has ended.

    Only a quick task is judged by its rounds. Any other may rightly take an hour, as a regrade
    does, or fail through no fault of the server's, as a call to the LMS does.
    """

    name: str
    is_quick: bool
    thread: threading.Thread | None = None
    has_failed: bool = False
    round_ended_at: float = field(default_factory=time.monotonic)

    def end_round(self, *, has_failed: bool) -> None:
        """Record that a round has just ended."""
        self.has_failed = has_failed
        self.round_ended_at = time.monotonic()

    @property
    def is_stuck(self) -> bool:
        """Whether the thread has died, or a quick task's round has taken far too long."""
        if self.thread and not self.thread.is_alive():
            return True
        return self.is_quick and time.monotonic() - self.round_ended_at > _MAX_QUICK_TASK_SECONDS


class Health:
    """The state of the server's background tasks. Reading it takes no lock, and so cannot hang."""

    def __init__(self) -> None:
        self.tasks: list[BackgroundTask] = []

    def stuck_tasks(self) -> list[str]:
        """Return the names of the tasks that only a restart will bring back."""
        return [task.name for task in self.tasks if task.is_stuck]

    @property
    def is_good(self) -> bool:
        """Whether no task is stuck, and each quick task's last round has succeeded."""
        has_failure = any(task.is_quick and task.has_failed for task in self.tasks)
        return not has_failure and not self.stuck_tasks()


def check_store(connections: Connections, database: server_database.ServerDatabase) -> None:
    """Raise if the databases cannot be used. If a thread holds one for ever, this hangs too."""
    for connection in (connections.writer, connections.reader):
        with connection as store:
            store.revision()
    database.sign_in_hashes()

    # SQLite goes on using a file that has been deleted, and all that it writes there is lost.
    for name in (STORE_FILE, server_database.FILE):
        (connections.folder / name).stat()
    if shutil.disk_usage(connections.folder).free < _MIN_FREE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
