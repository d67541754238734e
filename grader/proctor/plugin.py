"""Run a room's tests under pytest, and note how each went."""

import os
import signal
import sys
import traceback
from collections import Counter
from collections.abc import Generator
from types import ModuleType
from typing import Any

import numpy as np
import pytest

from grader.files import digest
from grader.proctor.bridge import Bridge
from grader.proctor.handles import is_handle, is_instance, is_subclass
from grader.proctor.messages import Task, Trial
from grader.proctor.rooms import Room
from grader.proctor.surroundings import TEST_SECONDS, arm_backstop
from grader.values import Failure

_UNUSED = """
    cacheprovider doctest faulthandler junitxml pastebin setuponly setupplan stepwise
    threadexception unraisableexception warnings legacypath
""".split()  # noqa: SIM905


def run_tests(task: Task, room: Room, bridge: Bridge) -> list[Trial]:
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    here, plugin = str(room.folder), _Plugin(task, room, bridge)
    options = ["-s", "-c", os.devnull, "--rootdir", here, "--confcutdir", here, "--tb=native"]
    options += ["--basetemp", str(room.temporary / "t"), "--continue-on-collection-errors"]
    options += ["-p", "pytest_timeout", f"--timeout={TEST_SECONDS}", "--no-header", "--no-summary"]
    bridge.loading = True
    status = pytest.main([*options, *(f"-pno:{name}" for name in _UNUSED), *task.files], [plugin])
    if not plugin.trials and status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        return [
            Trial("conftest.py", failure=bridge.halt or Failure("assertion", "pytest cannot start"))
        ]
    return list(plugin.trials.values())


class _Plugin:
    def __init__(self, task: Task, room: Room, bridge: Bridge) -> None:
        self._task, self._room, self._bridge = task, room, bridge
        self.trials: dict[str, Trial] = {}

    @pytest.fixture
    def random(self, request: pytest.FixtureRequest) -> np.random.Generator:
        """By a digest, since a generator that is passed to the student's code shows its seed."""
        return np.random.default_rng(int(digest(str(self._task.seed), request.node.nodeid), 16))

    @pytest.fixture(scope="session")
    def reference(self) -> ModuleType:
        module = sys.modules["reference"] = ModuleType("reference")
        module.__file__ = str(self._room.folder / "reference.py")
        exec(compile(self._task.reference, "solution.py", "exec"), vars(module))
        return module

    def pytest_configure(self, config: pytest.Config) -> None:
        config.pluginmanager.unregister(name="terminalreporter")

    @pytest.hookimpl(tryfirst=True, optionalhook=True)
    def pytest_timeout_set_timer(self, settings: Any) -> bool | None:
        arm_backstop(max(settings.timeout or 0, TEST_SECONDS))
        # Without signals it would end this process, for what may be the student's slowness.
        return None if hasattr(signal, "SIGALRM") else True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, obj: object) -> list[pytest.Item] | None:
        return [] if is_handle(obj) or type(obj).__name__ == "_Absent" else None

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            error = call.excinfo.value
            self._fail(
                self.trials.setdefault(node.nodeid, Trial(node.nodeid)), error.__cause__ or error
            )

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        self._bridge.loading = False
        if self._task.only is not None:
            wanted = set(self._task.only)
            items[:] = [item for item in items if item.nodeid in wanted]
        names, titles = Counter(item.name for item in items), set[str]()
        for item in items:
            mark = item.get_closest_marker("points")
            points = next(iter([*mark.args, *mark.kwargs.values()]), 0) if mark else 1
            title = item.name if names[item.name] == 1 else item.nodeid.partition("::")[2]
            title = item.nodeid if title in titles else title
            titles.add(title)
            refers = "reference" in getattr(item, "fixturenames", ())
            points = float(points) if isinstance(points, int | float) else 0
            self.trials[item.nodeid] = Trial(item.nodeid, title, points, refers, Failure("skipped"))
        for module in {getattr(item, "module", None) for item in items} - {None}:
            vars(module).update(isinstance=is_instance, issubclass=is_subclass)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self._bridge.begin()
        self._errors: list[BaseException] = []
        self._has_passed = False
        finished, trial = (yield), self.trials[item.nodeid]
        trial.failure = self._bridge.halt or (None if self._has_passed else Failure("skipped"))
        for error in self._errors[:1]:
            self._fail(trial, error)
        return finished

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if report.failed:
            self._errors.append(
                call.excinfo.value if call.excinfo else AssertionError(report.longrepr)
            )
        # One that is expected to fail is never a pass, and nor is one that skips a part.
        is_plain = report.passed and not hasattr(report, "wasxfail")
        self._errors += [pytest.skip.Exception()] if not is_plain and not report.failed else []
        self._has_passed |= is_plain and call.when == "call"
        return report

    def _fail(self, trial: Trial, error: BaseException) -> None:
        folder = str(self._room.folder)
        frames = [
            f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(folder)
        ]
        for frame in frames[-1:]:
            trial.line, trial.place = (
                frame.line or "",
                f"{frame.filename[len(folder) + 1 :]}:{frame.lineno}",
            )
        trial.failure = self._bridge.halt or self._bridge.failure_of(error)
        if isinstance(error, pytest.skip.Exception) and not self._bridge.halt:
            trial.failure = Failure("skipped")
        trial.failure.detail = trial.failure.detail.replace(folder + os.sep, "")
