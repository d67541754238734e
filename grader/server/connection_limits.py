"""Limits on how many connections are open, and on how long the server waits for a client."""

import sys
import time

from tornado.iostream import IOStream

# A client has this long to send its headers, and as long for each further step.
TIMEOUT_SECONDS = 30
# A step is this much of a body or a response. Smaller pieces do not restart the timeout.
STEP_BYTES = 32 << 10
_MAX_CONNECTIONS = 2000
# Python's select() takes 512 sockets on Windows.
_MAX_CONNECTIONS_ON_WINDOWS = 480


def reserve_connections() -> int:
    """Raise this process's limit on open files, and return how many connections it can hold.

    Half of the files are left for the databases, the workers' pipes and the pages.
    """
    if sys.platform == "win32":
        return _MAX_CONNECTIONS_ON_WINDOWS
    import resource

    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    files = 2 * _MAX_CONNECTIONS
    if hard_limit != resource.RLIM_INFINITY:
        files = min(files, hard_limit)
    if soft_limit != resource.RLIM_INFINITY and soft_limit < files:
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard_limit))
    return files // 2


class ConnectionTable:
    """The open connections, and since when each has kept the server waiting.

    A connection whose request is with the application is never closed here.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._addresses: dict[IOStream, str] = {}
        # By the client's address. In each, the connection that has waited longest comes first.
        self._waiting_since: dict[str, dict[IOStream, float]] = {}

    def add(self, stream: IOStream, address: str) -> None:
        """Add a new connection, and close a waiting one if the table is full.

        The address with the most waiting connections loses one, so that a machine which floods the
        server displaces only its own.
        """
        self._addresses[stream] = address
        self.restart_timeout(stream)
        if len(self._addresses) > self._capacity:
            busiest_address = max(self._waiting_since.values(), key=len)
            longest_waiting = next(iter(busiest_address))
            self.close(longest_waiting)

    def restart_timeout(self, stream: IOStream) -> None:
        """Note that the server waits for this client from now on."""
        if stream in self._addresses:
            self.stop_timeout(stream)
            waiting = self._waiting_since.setdefault(self._addresses[stream], {})
            waiting[stream] = time.monotonic()

    def stop_timeout(self, stream: IOStream) -> None:
        """Note that the server no longer waits for this client."""
        address = self._addresses.get(stream, "")
        waiting = self._waiting_since.get(address, {})
        waiting.pop(stream, None)
        if not waiting:
            self._waiting_since.pop(address, None)

    def close(self, stream: IOStream) -> None:
        """Close a connection, and remove it from the table."""
        self.stop_timeout(stream)
        self._addresses.pop(stream, None)
        stream.close()

    def close_timed_out(self) -> None:
        """Close each connection that has kept the server waiting for too long."""
        cutoff = time.monotonic() - TIMEOUT_SECONDS
        for waiting in list(self._waiting_since.values()):
            for stream, since in list(waiting.items()):
                if since < cutoff:
                    self.close(stream)
