"""Start the processes in which a level's tests run, each with the libraries and limits it needs."""

from functools import partial

from msgspec.structs import replace

from grader.course.suites import ReferenceRun, Suite
from grader.remote.host_reuse import ProxyHostCache
from grader.remote.hosts import PLAIN_PYTEST_EXTENSION, ProxyHost, TestHost, with_space_for_files
from grader.remote.suite_run import SuiteRun
from grader.runtime.protocol import Limits, Setup
from grader.sandbox.session import Session

# Disk space for the tests' own temporary files.
_EXTRA_DISK_MB = 256


def limits_for_tests(limits: Limits, reference_runs: list[ReferenceRun]) -> Limits:
    """Return a level's limits, raised by what its tests' own code needs."""
    seconds = limits.cpu_seconds + max((run.extra_seconds for run in reference_runs), default=0)
    megabytes = limits.memory_mb + max((run.extra_megabytes for run in reference_runs), default=0)
    return replace(
        limits,
        cpu_seconds=seconds,
        memory_mb=megabytes,
        disk_mb=limits.disk_mb + _EXTRA_DISK_MB,
        statement_seconds=seconds,
    )


class SubmissionProcesses:
    """The processes for one answer, none of which starts before it is needed.

    `session` holds the answer. `proxy_host` runs tests on a proxy of it. `pytest_host` runs plain
    pytest in a new process on the same fork server as `session`, so `session` must be closed first.
    """

    def __init__(
        self,
        proxy_hosts: ProxyHostCache,
        level_name: str,
        setup: Setup,
        answer_libraries: tuple[str, ...],
        test_libraries: tuple[str, ...],
        test_limits: Limits,
        *,
        abort_if_slow: bool,
    ) -> None:
        self.abort_if_slow = abort_if_slow
        sandbox = proxy_hosts.sandbox
        extension = PLAIN_PYTEST_EXTENSION if "pytest" in test_libraries else ""
        self._proxy_hosts = proxy_hosts
        self._take_proxy_host = partial(
            proxy_hosts.acquire,
            level_name,
            test_libraries,
            test_limits,
            abort_if_slow=abort_if_slow,
        )
        self._proxy_host: ProxyHost | None = None
        self._test_limits = test_limits
        self._limits_exceeded_on_proxy: set[str] = set()
        self.session = Session(
            sandbox, answer_libraries, setup, extension, abort_if_slow=abort_if_slow
        )
        self.pytest_host = TestHost(
            sandbox, answer_libraries, PLAIN_PYTEST_EXTENSION, abort_if_slow=abort_if_slow
        )
        if extension:  # Start both fork servers now, so that they load at the same time.
            self.pytest_host.warm()
            self.proxy_host.warm()

    @property
    def proxy_host(self) -> ProxyHost:
        """The test process, which runs tests on a proxy of the answer."""
        if not self._proxy_host:
            self._proxy_host = self._take_proxy_host()
        return self._proxy_host

    def start_plain_pytest(
        self, suite: Suite, allowed_operations: list[str] | None, *, with_held_back_data: bool
    ) -> SuiteRun:
        """Close `session`, and return a run of the suite in one process with the answer."""
        self.session.close()
        files = self.session.setup.files | suite.files_inside(
            with_held_back_data=with_held_back_data
        )
        limits = with_space_for_files(self._test_limits, files)
        setup = replace(self.session.setup, files=files, limits=limits)

        # A test may look for the module's own file name in a frame.
        main, *others = setup.sources
        usual_name = f"{setup.module_name.replace('.', '/')}.py"
        if not setup.level_files and all(other.file != usual_name for other in others):
            setup.sources = [replace(main, file=usual_name), *others]

        self.pytest_host.load(setup)
        request = replace(suite.collect_request(allowed_operations), answer_file=main.file)
        return SuiteRun(self.pytest_host, request)

    @property
    def limits_exceeded(self) -> set[str]:
        """The limits that the grader saw the cases exceed, as causes. Read this after `close`."""
        causes = self.session.limits_exceeded | self._limits_exceeded_on_proxy
        if "slow" in causes:
            causes.remove("slow")
            causes.add("timeout")
        return causes

    def close(self) -> None:
        """End the answer's processes. They start again if they are needed."""
        self.pytest_host.close()
        self.session.close()
        if self._proxy_host:
            self._limits_exceeded_on_proxy.update(self._proxy_host.limits_exceeded)
            self._proxy_hosts.release(self._proxy_host)
        self._proxy_host = None
