"""Start the processes in which a level's tests run, each with the libraries and limits it needs."""

from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from grader.course.suites import ReferenceRun, Suite
from grader.remote.host_reuse import ProxyHostCache
from grader.remote.hosts import INSIDE, ProxyHost, TestHost, with_room_for_files
from grader.remote.suite_run import SuiteRun
from grader.runtime.protocol import Limits, Setup
from grader.sandbox.session import Session

# The tests' own temporary files.
_EXTRA_DISK_MB = 256


def with_room_for_tests(limits: Limits, proofs: Iterable[ReferenceRun]) -> Limits:
    """Add to a level's limits what its tests' own code needs."""
    proofs = list(proofs)
    seconds = limits.cpu_seconds + max((proof.extra_seconds for proof in proofs), default=0)
    megabytes = limits.memory_mb + max((proof.extra_megabytes for proof in proofs), default=0)
    return replace(
        limits,
        cpu_seconds=seconds,
        memory_mb=megabytes,
        disk_mb=limits.disk_mb + _EXTRA_DISK_MB,
        statement_seconds=seconds,
    )


class SubmissionProcesses:
    """The processes for one answer, none of which starts before it is needed.

    `session` has the answer. `outside` runs tests on its proxy. `inside` runs plain pytest in a new
    process, on the same fork server as `session`: so `session` must be closed first.
    """

    def __init__(
        self,
        proxy_hosts: ProxyHostCache,
        level: str,
        setup: Setup,
        answer_libraries: tuple[str, ...],
        test_libraries: tuple[str, ...],
        test_limits: Limits,
        *,
        abort_if_slow: bool,
    ) -> None:
        self.abort_if_slow = abort_if_slow
        sandbox = proxy_hosts.sandbox
        extension = INSIDE if "pytest" in test_libraries else ""
        self._proxy_hosts = proxy_hosts
        self._take_outside = partial(
            proxy_hosts.take, level, test_libraries, test_limits, abort_if_slow=abort_if_slow
        )
        self._outside: ProxyHost | None = None
        self._test_limits = test_limits
        self._limits_passed_outside: set[str] = set()
        self.session = Session(
            sandbox, answer_libraries, setup, extension, abort_if_slow=abort_if_slow
        )
        self.inside = TestHost(sandbox, answer_libraries, INSIDE, abort_if_slow=abort_if_slow)
        if extension:  # The two fork servers load side by side.
            self.inside.warm()
            self.outside.warm()

    @property
    def outside(self) -> ProxyHost:
        if not self._outside:
            self._outside = self._take_outside()
        return self._outside

    def plain_pytest(
        self, suite: Suite, precedents: list[str] | None, with_held_back_data: bool
    ) -> SuiteRun:
        self.session.close()
        files = self.session.setup.files | suite.files_inside(with_held_back_data)
        limits = with_room_for_files(self._test_limits, files)
        setup = replace(self.session.setup, files=files, limits=limits)
        main, *others = setup.sources
        # A test may look for the module's own file name in a frame.
        usual_name = f"{setup.name.replace('.', '/')}.py"
        if all(other.file != usual_name for other in others):
            setup.sources = [replace(main, file=usual_name), *others]
        self.inside.load(setup)
        return SuiteRun(self.inside, replace(suite.order(precedents), answer_file=main.file))

    @property
    def limits_passed(self) -> set[str]:
        """Once closed, the causes of the stops that the grader measured while it asked cases."""
        passed = self.session.limits_passed | self._limits_passed_outside
        return {"timeout" if cause == "slow" else cause for cause in passed}

    def close(self) -> None:
        """End the answer's processes. They start again if they are needed."""
        self.inside.close()
        self.session.close()
        if self._outside:
            self._limits_passed_outside |= self._outside.limits_passed
            self._proxy_hosts.give_back(self._outside)
        self._outside = None
