"""Run a room's tests under pytest, and note how each went."""

import os
import re
import signal
import sys
import traceback
from collections import Counter
from collections.abc import Generator
from itertools import zip_longest
from types import ModuleType
from typing import Any

import numpy as np
import pytest

from grader.files import digest
from grader.proctor.desk import Desk
from grader.proctor.handles import is_handle, is_instance, is_subclass
from grader.proctor.messages import Task, Trial
from grader.proctor.rooms import PYTESTS
from grader.values import Failure

TEST_SECONDS = 120
_UNUSED = """
    cacheprovider doctest faulthandler junitxml pastebin setuponly setupplan stepwise
    threadexception unraisableexception warnings legacypath
""".split()  # noqa: SIM905


# Starting a session takes longer than most levels' tests do, so one serves many submissions.
_RUNS_IN_A_SESSION = 50
# But it would keep a conftest.py, and let a fixture that extends its namesake find an old one.
_EXTENDS = re.compile(rb"def (\w+)\([^)]*\b\1\b")


def run_session(desk: Desk, first: Task) -> None:
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    os.chdir(here := str(desk.folder))
    options = ["-s", "-c", os.devnull, "--rootdir", here, "--confcutdir", here, "--tb=native"]
    options += ["--basetemp", str(desk.temporary / PYTESTS), "-o", "tmp_path_retention_policy=all"]
    options += ["-p", "pytest_timeout", f"--timeout={TEST_SECONDS}"]
    plugin = _Plugin(desk, first)
    pytest.main([*options, *(f"-pno:{name}" for name in _UNUSED)], [plugin])
    if not plugin.is_finished:
        raise RuntimeError("pytest has stopped")


class _Plugin:
    def __init__(self, desk: Desk, first: Task) -> None:
        self._desk, self._task, self.is_finished = desk, first, False

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        for number in range(_RUNS_IN_A_SESSION):
            self._task = self._desk.next_tests() if number else self._task
            with self._desk.doing(self._task) as (self._room, self._bridge, done):
                self.trials: dict[str, Trial] = {}
                is_fit = self._run(session)
                done.trials = list(self.trials.values())
            code = {name: text for name, text in self._room.files.items() if name.endswith(".py")}
            if not is_fit or "conftest.py" in code or any(map(_EXTENDS.search, code.values())):
                break
        self.is_finished = True
        return True

    def _run(self, session: pytest.Session) -> bool:
        """False if it was cut short."""
        self._bridge.loading = True
        try:
            session.perform_collect([str(self._room.folder / name) for name in self._task.files])
            items = session.items
            for item, following in zip_longest(items, items[1:]):
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except BaseException as error:
            unloaded = next((trial for trial in self.trials.values() if not trial.title), None)
            self._fail(unloaded or self.trials.setdefault("", Trial("")), error.__cause__ or error)
            return False
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool:
        return True

    @pytest.fixture
    def random(self, request: pytest.FixtureRequest) -> np.random.Generator:
        """By a digest, since a generator that is passed to the student's code shows its seed."""
        return np.random.default_rng(int(digest(str(self._task.seed), _id(request.node)), 16))

    @pytest.fixture(scope="session")
    def reference(self) -> ModuleType:
        module = sys.modules["reference"] = ModuleType("reference")
        module.__file__ = str(self._room.folder / "reference.py")
        exec(compile(self._task.reference, "solution.py", "exec"), vars(module))
        return module

    def pytest_configure(self, config: pytest.Config) -> None:
        config.pluginmanager.unregister(name="terminalreporter")

    @pytest.hookimpl(tryfirst=True, optionalhook=True)
    def pytest_timeout_set_timer(self) -> bool | None:
        # Without signals it would end this process, for what may be the student's slowness.
        return None if hasattr(signal, "SIGALRM") else True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, obj: object) -> list[pytest.Item] | None:
        return [] if is_handle(obj) or type(obj).__name__ == "_Absent" else None

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            error = call.excinfo.value
            self._fail(
                self.trials.setdefault(_id(node), Trial(_id(node))), error.__cause__ or error
            )

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        self._bridge.loading = False
        if self._task.only is not None:
            wanted = set(self._task.only)
            items[:] = [item for item in items if _id(item) in wanted]
        names, titles = Counter(item.name for item in items), set[str]()
        for item in items:
            mark = item.get_closest_marker("points")
            points = next(iter([*mark.args, *mark.kwargs.values()]), 0) if mark else 1
            title = item.name if names[item.name] == 1 else _id(item).partition("::")[2]
            title = _id(item) if title in titles else title
            titles.add(title)
            refers = "reference" in getattr(item, "fixturenames", ())
            points = float(points) if isinstance(points, int | float) else 0
            self.trials[_id(item)] = Trial(_id(item), title, points, refers, Failure("skipped"))
        for module in {getattr(item, "module", None) for item in items} - {None}:
            vars(module).update(isinstance=is_instance, issubclass=is_subclass)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self._bridge.begin()
        self._errors: list[BaseException] = []
        self._has_passed = False
        finished, trial = (yield), self.trials[_id(item)]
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
            trial.line = frame.line or ""
            trial.place = f"{frame.filename[len(folder) + 1 :]}:{frame.lineno}"
        trial.failure = self._bridge.halt or self._bridge.failure_of(error)
        if isinstance(error, pytest.skip.Exception) and not self._bridge.halt:
            trial.failure = Failure("skipped")
        trial.failure.detail = trial.failure.detail.replace(folder + os.sep, "")


def _id(node: pytest.Item | pytest.Collector) -> str:
    """Less its room."""
    return node.nodeid.partition("/")[2]
