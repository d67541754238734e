"""One pytest session, whose tests are collected and run as the grader orders.

Starting a session takes longer than most levels' tests do. So the fork server starts one before it
has seen any test, and each child goes on with its own copy.
"""

import logging
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Generator
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import numpy as np
import pytest

from grader.remote.messages import Collect, Collected, CollectedTest, RunTest, TestResult
from grader.remote.work_dir import BYTECODE, PYTESTS, TEMPORARY, forget_modules_in
from grader.values import Failure

_UNUSED_PLUGINS = [
    "cacheprovider", "doctest", "faulthandler", "junitxml", "pastebin", "setuponly", "setupplan",
    "stepwise", "threadexception", "unraisableexception",
]  # fmt: skip
_WARM_UP_TESTS = """
import pytest, unittest

@pytest.fixture
def number(random):
    return 1

@pytest.mark.points(2)
@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_passes(n, number):
    with pytest.raises(ValueError):
        raise ValueError
    assert [n / 3] == pytest.approx([n / 3]) and len([number]) == 1

def test_fails():
    assert [1] == [2]

class Old(unittest.TestCase):
    def test_passes(self):
        self.assertEqual(1, 1)
"""


class Answer(Protocol):
    """The student's code, as the tests of one process reach it."""

    def owns(self, thing: object) -> bool:
        """Whether this is the student's, and so no test, whatever it is called."""

    def explain(self, error: BaseException) -> Failure:
        """Say what an error that ended a test means for the student."""


class _NoAnswer:
    def owns(self, thing: object) -> bool:
        return False

    def explain(self, error: BaseException) -> Failure:
        return Failure("assertion", str(error))


class PytestSession:
    """The plugin that drives the session. The tests lie in `folder`."""

    def __init__(self) -> None:
        self.folder = Path()
        self.modules: set[ModuleType] = set()
        self._answer: Answer = _NoAnswer()
        self._items: dict[str, pytest.Item] = {}
        self._reference = ""
        self._seed = "0"
        self._used_reference = False
        self._collection_errors: dict[str, TestResult] = {}
        self._errors: list[BaseException] = []
        self._has_passed = False

    def host(self, folder: str, serve: Callable[[], None]) -> None:
        """Start the session, and call `serve` inside it."""
        self.folder = Path(folder)
        self._serve = serve
        self._crash: BaseException | None = RuntimeError("pytest did not start")
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        options = ["-s", "--tb=native", "-c", os.devnull]
        options += ["--rootdir", folder, "--confcutdir", folder]
        options += ["--basetemp", str(self.folder / TEMPORARY / PYTESTS)]
        options += ["-o", "tmp_path_retention_policy=all", "-o", "markers=points\ntimeout"]
        options += ["-o", "norecursedirs="]
        options += [f"-pno:{name}" for name in _UNUSED_PLUGINS]
        pytest.main(options, [self])
        if self._crash:
            raise self._crash

    def warm_up(self) -> None:
        """Run some tests in another session, since this one would remember their folder."""
        other = PytestSession()
        order = Collect(["test_warm_up.py"], modules=[], precedents=None)
        path = sys.path[:]

        def run_tests() -> None:
            for _round in range(3):
                for test in other.collect(order, _NoAnswer()).tests:
                    other.run(RunTest(test.id, seed="0", following=None))
                forget_modules_in(self.folder)

        (self.folder / "test_warm_up.py").write_text(_WARM_UP_TESTS)
        other.host(str(self.folder), run_tests)
        sys.path[:] = path
        sys.path_importer_cache.pop(str(self.folder), None)

    def collect(self, order: Collect, answer: Answer) -> Collected:
        self._answer = answer
        self._reference = order.reference
        self._collection_errors = {}
        self._items = {}
        cache = self.folder / BYTECODE
        cache.mkdir(exist_ok=True)
        for name, content in (order.compiled or {}).items():
            (cache / name).write_bytes(content)
        sys.dont_write_bytecode = order.compiled is not None
        try:
            for plugin in order.plugins:
                self._session.config.pluginmanager.import_plugin(plugin)
            self._session.perform_collect([str(self.folder / name) for name in order.files])
            self._items = {item.nodeid: item for item in self._session.items}
        except BaseException as error:
            self._collection_errors.setdefault("", self._failed(error.__cause__ or error))
        functions = [item for item in self._items.values() if isinstance(item, pytest.Function)]
        self.modules = {function.module for function in functions}
        sys.dont_write_bytecode = True
        collected = Collected(list(map(_describe, self._items.values())), self._collection_errors)
        if order.compiled is None:
            rewritten = cache.glob("*-pytest-*.pyc")
            collected.compiled = {path.name: path.read_bytes() for path in rewritten}
        return collected

    def run(self, order: RunTest) -> TestResult:
        result = self._run(order)
        result.token = order.token
        return result

    def _run(self, order: RunTest) -> TestResult:
        item = self._items[order.id]
        following = self._items[order.following] if order.following else None
        self._seed = order.seed
        self._errors = []
        self._has_passed = False
        self._used_reference = False
        try:
            with warnings.catch_warnings():
                warnings.resetwarnings()
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except BaseException as error:  # pytest lets an exit or an interrupt end the whole run.
            return TestResult(Failure("exit", type(error).__name__))
        if self._errors:
            result = self._failed(self._errors[0])
        else:
            result = TestResult(None if self._has_passed else Failure("skipped"))
        result.used_reference = self._used_reference
        return result

    def _failed(self, error: BaseException) -> TestResult:
        prefix = f"{self.folder}{os.sep}"
        frames = traceback.extract_tb(error.__traceback__)
        own_frames = [frame for frame in frames if frame.filename.startswith(prefix)]
        if isinstance(error, pytest.skip.Exception):
            failure = Failure("skipped")
        else:
            failure = self._answer.explain(error)
        result = TestResult(
            Failure(failure.cause, failure.detail.replace(prefix, ""), failure.frames)
        )
        if own_frames:
            result.line = own_frames[-1].line or ""
            result.place = f"{own_frames[-1].filename.removeprefix(prefix)}:{own_frames[-1].lineno}"
        return result

    @pytest.fixture
    def random(self) -> np.random.Generator:
        return np.random.default_rng(int(self._seed, 16))

    @pytest.fixture
    def tmp_path(self, tmp_path_factory: pytest.TempPathFactory) -> Path:
        """pytest's own is named after the test and its parameters, which the answer would see."""
        return tmp_path_factory.mktemp("test")

    @pytest.fixture(scope="session")
    def reference(self) -> ModuleType:
        self._used_reference = True
        if not self._reference:
            pytest.skip("the solution is not in this process")
        module = sys.modules["reference"] = ModuleType("reference")
        module.__file__ = str(self.folder / "reference.py")
        exec(compile(self._reference, "solution.py", "exec"), vars(module))
        return module

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.pluginmanager.unregister(name="terminalreporter")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool:
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._session = session
        logging.root.handlers.clear()  # They write to a file that a child will have closed.
        usual_depth = sys.getrecursionlimit()
        sys.setrecursionlimit(usual_depth + len(list(traceback.walk_stack(sys._getframe()))))
        try:
            self._serve()
            self._crash = None
        except BaseException as error:
            self._crash = error
        sys.setrecursionlimit(usual_depth)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, obj: object) -> list[pytest.Item] | None:
        return [] if self._answer.owns(obj) else None

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            error = call.excinfo.value
            file = node.nodeid.partition("::")[0].strip(".")
            self._collection_errors.setdefault(file, self._failed(error.__cause__ or error))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if report.failed:
            error = call.excinfo.value if call.excinfo else AssertionError(report.longrepr)
            self._errors.append(error)
        elif not report.passed or hasattr(report, "wasxfail"):
            # A test that is expected to fail is never a pass, and nor is one that skips a part.
            self._errors.append(pytest.skip.Exception())
        elif call.when == "call":
            self._has_passed = True
        return report


def _describe(item: pytest.Item) -> CollectedTest:
    fixtures = getattr(item, "fixturenames", ())
    return CollectedTest(
        id=item.nodeid,
        points=_number_in_mark(item, "points", default=1),
        timeout=_number_in_mark(item, "timeout", default=0),
        uses_reference="reference" in fixtures,
        uses_random="random" in fixtures,
    )


def _number_in_mark(item: pytest.Item, name: str, default: float) -> float:
    """Return the mark's first number; 0 if it has none; or `default` if the test has no mark."""
    mark = item.get_closest_marker(name)
    if mark is None:
        return default
    arguments = [*mark.args, *mark.kwargs.values()]
    return next((float(one) for one in arguments if type(one) in (int, float)), 0)
