"""The grader's side of the two ways of running tests: through the proxy, and under plain pytest."""

import math
import re
from collections.abc import Sequence

import msgspec
from msgspec import Struct, msgpack
from msgspec.structs import replace

from grader.files import MB
from grader.remote import messages
from grader.remote.messages import Collected, Report, Request, RunTest, TestResult, ToStudent
from grader.remote.relay import Relay
from grader.runtime.protocol import Command, Limits, Message, Setup
from grader.sandbox.launcher import Sandbox
from grader.sandbox.session import Session
from grader.submission.source import Source
from grader.values import Failure

OUTSIDE, INSIDE = "grader.remote.test_process.main", "grader.remote.plain_pytest.main"
# A fixture that extends another of its own name would find an earlier run's.
_EXTENDS_A_FIXTURE = re.compile(rb"def (\w+)\([^)]*\b\1\b")


def with_room_for_files(limits: Limits, files: dict[str, bytes]) -> Limits:
    """Add the disk space that a test process needs for its files. It writes each one twice."""
    size_mb = math.ceil(sum(map(len, files.values())) / MB)
    return replace(limits, disk_mb=limits.disk_mb + 2 * size_mb)


class Stop(Struct):
    """A process was ended. `calls` is how often the test had called the student's code."""

    failure: Failure
    calls: int = 0


class TestHost:
    """A confined process that runs tests, started when it is first asked to."""

    def __init__(
        self, sandbox: Sandbox, modules: Sequence[str], extension: str, *, abort_if_slow: bool
    ) -> None:
        self._abort_if_slow = abort_if_slow
        self.sandbox = sandbox
        self._modules = tuple(modules)
        self._extension = extension
        self._session: Session | None = None
        # The Python files that the present process has had.
        self._code_seen: dict[str, bytes] = {}

    @property
    def session(self) -> Session:
        assert self._session
        return self._session

    @property
    def limits_passed(self) -> set[str]:
        return self._session.limits_passed if self._session else set()

    def warm(self) -> None:
        self.sandbox.warm(self._modules, self._extension)

    def load(self, setup: Setup) -> None:
        """Turn to other files: in the same process, unless pytest would remember the last ones."""
        code = {name: content for name, content in setup.files.items() if name.endswith(".py")}
        if self._would_remember(code):
            self.close()
        self._code_seen |= code
        if self._session:
            self._session.load(setup, keeps_time=False)
        else:
            self._session = Session(
                self.sandbox,
                self._modules,
                setup,
                self._extension,
                abort_if_slow=self._abort_if_slow,
            )

    def _would_remember(self, code: dict[str, bytes]) -> bool:
        if any(name.endswith("conftest.py") for name in code | self._code_seen):
            return True
        return any(
            code.get(name, content) != content or _EXTENDS_A_FIXTURE.search(content)
            for name, content in self._code_seen.items()
        )

    def ask(self, order: Request, seconds: float = math.inf) -> Report | Stop:
        """Have an order carried out, in at most `seconds` of the student's own time."""
        self.session.begin_test(seconds)
        return self._read(self.session.converse(Command(msgpack.encode(order))))

    def _read(self, reply: Message | Failure) -> Report | Stop:
        if isinstance(reply, Failure):
            return Stop(reply)
        try:
            return messages.reports.decode(reply.body)
        except (msgspec.DecodeError, RecursionError, ValueError):
            return Stop(Failure("garbled"))

    def renew_time(self) -> None:
        self.session.renew_time()

    def close(self) -> None:
        """End the process. The next order starts another, with the time that is left."""
        self._code_seen = {}
        if self._session:
            self._session.close()


class ProxyHost(TestHost):
    """The test process, whose calls to the answer go through a `relay` to the student's process.

    One test's own code may take the `statement_seconds` of its limits.
    """

    relay: Relay

    def __init__(
        self,
        sandbox: Sandbox,
        modules: Sequence[str],
        limits: Limits,
        *,
        abort_if_slow: bool = False,
    ) -> None:
        super().__init__(sandbox, modules, OUTSIDE, abort_if_slow=abort_if_slow)
        self._limits = limits
        self._is_spoilt = False
        self._keeps_fixtures = False

    @property
    def is_unspoilt(self) -> bool:
        """Whether it has started, and has only run plain tests on plain data, each to its end."""
        return bool(self._session) and not self._is_spoilt and not self._keeps_fixtures

    def use(self, files: dict[str, bytes], relay: Relay, is_plain: bool = False) -> None:
        """Turn to these files. `is_plain` says that their code only calls and compares."""
        self.relay = relay
        self._is_spoilt |= not is_plain
        if self._session and self._session.setup.files is files and not is_plain:
            return
        limits = with_room_for_files(self._limits, files)
        # A process keeps the limits that it started with.
        if self._session and limits.disk_mb > self._session.setup.limits.disk_mb:
            self.close()
        self.load(Setup([Source("tests.py", "")], files, limits))

    def ask(self, order: Request, seconds: float = math.inf) -> Report | Stop:
        obstacle = self.relay.begin(seconds)
        if obstacle:
            return Stop(obstacle)
        was_spoilt = self._is_spoilt
        self._is_spoilt = True  # Until the order has been carried out to its end.
        self.session.begin_test(self._limits.statement_seconds)
        reply = self.session.converse(Command(msgpack.encode(order)))
        calls = 0
        while isinstance(report := self._read(reply), ToStudent):
            assert isinstance(reply, Message)
            calls += 1
            reply = self.session.converse(self.relay.carry(report, reply.bulk))
        if isinstance(report, Stop):
            # The student's code may be waiting for an answer that will never come.
            self.relay.end(report.failure)
        if self.relay.loss:
            self.session.close()
            return Stop(self.relay.loss, calls)
        self._is_spoilt = was_spoilt or not _is_free_of_doubt(report)
        self._keeps_fixtures = isinstance(order, RunTest) and order.following is not None
        return report

    def renew_time(self) -> None:
        super().renew_time()
        self.relay.session.renew_time()


def _is_free_of_doubt(report: Report | Stop) -> bool:
    if isinstance(report, TestResult):
        return report.use is not None and not report.use.doubts
    return isinstance(report, Collected) and not report.errors
