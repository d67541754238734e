"""Keep one test process from one submission to the next, where that is safe.

Starting one takes longer than most levels' tests do. It is kept only after plain tests that passed
no callback, so that no student's code can have made it do anything but compare data.
"""

from grader.remote.hosts import ProxyHost
from grader.runtime.protocol import Limits
from grader.sandbox.launcher import Sandbox

# pytest's session grows with each run, and the kernel's limit on time counts all the runs.
_MAX_USES = 50
_MAX_SECONDS = 1
_MAX_GROWTH_BYTES = 8 << 20


class ProxyHostCache:
    """Provides the test processes of one sandbox, and keeps at most one that is idle."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self._idle_host: ProxyHost | None = None
        # What the latest host was made for, and how often it has been used.
        self._key: object = None
        self._uses = 0

    def acquire(
        self, level: str, modules: tuple[str, ...], limits: Limits, *, abort_if_slow: bool
    ) -> ProxyHost:
        """Return the idle host if it was made with the same arguments, or else a new host."""
        key = (level, modules, limits, abort_if_slow)
        if self._idle_host and key == self._key:
            host = self._idle_host
            self._idle_host = None
            return host

        self.close()
        self._key = key
        self._uses = 0
        return ProxyHost(self.sandbox, modules, limits, abort_if_slow=abort_if_slow)

    def release(self, host: ProxyHost) -> None:
        """Keep the host that was last taken, if it may be used again. Otherwise end it."""
        self._uses += 1
        if host.is_reusable and self._uses < _MAX_USES and _has_used_little(host):
            self._idle_host = host
        else:
            host.close()

    def close(self) -> None:
        """End the idle host, if there is one."""
        if self._idle_host:
            self._idle_host.close()
        self._idle_host = None


def _has_used_little(host: ProxyHost) -> bool:
    """Return whether the host's last run took little time and little memory."""
    session = host.session
    return session.seconds_used < _MAX_SECONDS and session.peak_bytes < _MAX_GROWTH_BYTES
