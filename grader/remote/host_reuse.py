"""Keep one test process from one submission to the next, where that is safe.

Starting one takes longer than most levels' tests do. It is kept only after plain tests that lent
nothing, so that no student's code can have made it do anything but compare data.
"""

from grader.remote.hosts import ProxyHost
from grader.runtime.protocol import Limits
from grader.sandbox.launcher import Sandbox

# pytest's session grows with each run, and the kernel's limit on time counts them all.
_MOST_USES = 50
_MOST_SECONDS = 1
_MOST_GROWTH_BYTES = 8 << 20


class ProxyHostCache:
    """Hands out the test processes of one sandbox."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self._idle: ProxyHost | None = None
        self._idle_key: object = None
        self._uses = 0

    def take(
        self, level: str, modules: tuple[str, ...], limits: Limits, *, abort_if_slow: bool
    ) -> ProxyHost:
        key = (level, modules, limits, abort_if_slow)
        if self._idle and key == self._idle_key:
            host = self._idle
            self._idle = None
            return host
        self.close()
        self._idle_key = key
        self._uses = 0
        return ProxyHost(self.sandbox, modules, limits, abort_if_slow=abort_if_slow)

    def give_back(self, host: ProxyHost) -> None:
        """Keep the host that was last taken, or end it."""
        self._uses += 1
        if host.is_unspoilt and self._uses < _MOST_USES and _has_done_little(host):
            self._idle = host
        else:
            host.close()

    def close(self) -> None:
        if self._idle:
            self._idle.close()
        self._idle = None


def _has_done_little(host: ProxyHost) -> bool:
    session = host.session
    return session.seconds_used < _MOST_SECONDS and session.peak_bytes < _MOST_GROWTH_BYTES
