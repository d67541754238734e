"""The grader's side of the two ways of running tests: through the proxy, and under plain pytest."""

import math
import re
from collections.abc import Sequence

import msgspec
from msgspec import Struct, msgpack
from msgspec.structs import replace

from grader.files import MB
from grader.remote import host_messages
from grader.remote.host_messages import Collected, Report, Request, RunTest, TestResult, ToStudent
from grader.remote.relay import Relay
from grader.runtime.protocol import Command, Limits, Message, Setup
from grader.sandbox.launcher import Sandbox
from grader.sandbox.session import Session
from grader.submission.source import Source
from grader.values import Failure

# The sandbox extension that runs tests under plain pytest, in the student's own process.
PLAIN_PYTEST_EXTENSION = "grader.remote.plain_pytest.main"
# The sandbox extension that runs tests on the proxy, in the test process.
_TEST_PROCESS_EXTENSION = "grader.remote.test_process.main"
# Matches a function with a parameter of its own name, as when a fixture extends another. In a
# process that is used again, such a fixture would find the one from an earlier run.
_EXTENDS_A_FIXTURE = re.compile(rb"def (\w+)\([^)]*\b\1\b")


def with_space_for_files(limits: Limits, files: dict[str, bytes]) -> Limits:
    """Add the disk space that a test process needs for its files. It writes each one twice."""
    size_mb = math.ceil(sum(map(len, files.values())) / MB)
    return replace(limits, disk_mb=limits.disk_mb + 2 * size_mb)


class Stop(Struct):
    """Why a process was ended. `calls` is how often the test had called the student's code."""

    failure: Failure
    calls: int = 0


class TestHost:
    """A confined process that runs tests. It starts when it is first given a request."""

    def __init__(
        self, sandbox: Sandbox, modules: Sequence[str], extension: str, *, abort_if_slow: bool
    ) -> None:
        self._abort_if_slow = abort_if_slow
        self.sandbox = sandbox
        self._modules = tuple(modules)
        self._extension = extension
        self._session: Session | None = None
        # The Python files that the present process has been given.
        self._code_seen: dict[str, bytes] = {}

    @property
    def session(self) -> Session:
        """The connection to the process. It exists once `load` has been called."""
        assert self._session
        return self._session

    @property
    def limits_exceeded(self) -> set[str]:
        """The causes of the stops that the grader has measured in this host."""
        return self._session.limits_exceeded if self._session else set()

    def warm(self) -> None:
        """Start loading the libraries that the process will need."""
        self.sandbox.start_host(self._modules, self._extension)

    def load(self, setup: Setup) -> None:
        """Use another setup: in the same process, unless pytest would remember earlier files."""
        code = {name: content for name, content in setup.files.items() if name.endswith(".py")}
        if self._needs_new_process(code):
            self.close()
        self._code_seen.update(code)

        if self._session:
            self._session.load(setup, counts_earlier_time=False)
        else:
            self._session = Session(
                self.sandbox,
                self._modules,
                setup,
                self._extension,
                abort_if_slow=self._abort_if_slow,
            )

    def _needs_new_process(self, code: dict[str, bytes]) -> bool:
        """Return whether what pytest remembers from one run could change another run."""
        if any(name.endswith("conftest.py") for name in [*code, *self._code_seen]):
            return True
        for name, old_content in self._code_seen.items():
            has_changed = name in code and code[name] != old_content
            if has_changed or _EXTENDS_A_FIXTURE.search(old_content):
                return True
        return False

    def ask(self, request: Request, seconds: float = math.inf) -> Report | Stop:
        """Send a request, and return its report. The student's code has `seconds` of own time."""
        self.session.begin_test(seconds)
        reply = self.session.send(Command(msgpack.encode(request)))
        return _decode_report(reply)

    def take_printed(self) -> str:
        """Return what the student's code has printed since this was last called."""
        return self.session.printed.take()

    def renew_time(self) -> None:
        """Give the process its whole time limit again."""
        self.session.renew_time()

    def close(self) -> None:
        """End the process. The next request starts another, with the time that is left."""
        self._code_seen = {}
        if self._session:
            self._session.close()


class ProxyHost(TestHost):
    """The test process, whose calls to the answer go through a `relay` to the student's process.

    One test's own code may take the `statement_seconds` of the limits.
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
        super().__init__(sandbox, modules, _TEST_PROCESS_EXTENSION, abort_if_slow=abort_if_slow)
        self._limits = limits
        # Whether a test or a student's code may have changed something in the process.
        self._is_tainted = False
        # Whether pytest still holds fixtures for a test that was to follow.
        self._holds_fixtures = False

    @property
    def is_reusable(self) -> bool:
        """Whether the host has been used, and only for plain tests on plain data, to their end."""
        return self._session is not None and not self._is_tainted and not self._holds_fixtures

    def load_files(self, files: dict[str, bytes], relay: Relay, *, is_plain: bool = False) -> None:
        """Use these files and this relay from now on.

        `is_plain` says that the code in the files only calls and compares.
        """
        self.relay = relay
        if not is_plain:
            self._is_tainted = True
            if self._session and self._session.setup.files is files:
                return

        limits = with_space_for_files(self._limits, files)
        # A process keeps the limits that it started with.
        if self._session and limits.disk_mb > self._session.setup.limits.disk_mb:
            self.close()
        self.load(Setup(sources=[Source("tests.py", "")], files=files, limits=limits))

    def ask(self, request: Request, seconds: float = math.inf) -> Report | Stop:
        """Send a request, relay the test's calls to the student's process, and return the report.

        The student's code has `seconds` of own time.
        """
        import_failure = self.relay.begin_test(seconds)
        if import_failure:
            return Stop(import_failure)

        was_tainted = self._is_tainted
        self._is_tainted = True  # This stays if the request does not run to its end.
        self.session.begin_test(self._limits.statement_seconds)
        report, calls = self._send_and_relay(request)

        if isinstance(report, Stop):
            # The student's code may be waiting for the result of a callback, which will never come.
            self.relay.end(report.failure)
        if self.relay.stop_reason:
            self.session.close()
            return Stop(self.relay.stop_reason, calls)

        self._is_tainted = was_tainted or not _is_free_of_doubt(report)
        self._holds_fixtures = isinstance(request, RunTest) and request.next_id is not None
        return report

    def _send_and_relay(self, request: Request) -> tuple[Report | Stop, int]:
        """Return the final report, and how many messages went to the student's process first."""
        reply = self.session.send(Command(msgpack.encode(request)))
        calls = 0
        while True:
            report = _decode_report(reply)
            if not isinstance(report, ToStudent):
                return report, calls
            assert isinstance(reply, Message)
            calls += 1
            reply = self.session.send(self.relay.forward(report, reply.bulk))

    def take_printed(self) -> str:
        """Return what the student's process has printed since this was last called."""
        return self.relay.session.printed.take()

    def renew_time(self) -> None:
        """Give the test process and the student's process their whole time limits again."""
        super().renew_time()
        self.relay.session.renew_time()


def _decode_report(reply: Message | Failure) -> Report | Stop:
    if isinstance(reply, Failure):
        return Stop(reply)
    try:
        return host_messages.report_decoder.decode(reply.body)
    except (msgspec.DecodeError, RecursionError, ValueError):
        return Stop(Failure("garbled"))


def _is_free_of_doubt(report: Report | Stop) -> bool:
    """Return whether the tests loaded without errors, or a test used the proxy only on data."""
    if isinstance(report, TestResult):
        return report.proxy_use is not None and not report.proxy_use.doubts
    return isinstance(report, Collected) and not report.errors
