"""Keep one pytest session open, and collect and run its tests at the grader's request.

Starting a session takes longer than most levels' tests do. So the fork server starts one before it
has seen any test, and each child goes on with its own copy.
"""

import inspect
import logging
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Generator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import numpy as np
import pytest

from grader.remote.assertion_messages import WrongOutput
from grader.remote.cell_tests.cell_runner import StartNotebook
from grader.remote.cell_tests.collector import CellTest, CellTestFile
from grader.remote.cell_tests.file_format import is_cell_test_file
from grader.remote.failed_checks.reader import CheckReader
from grader.remote.failed_checks.records import FailedCheck
from grader.remote.host_messages import (
    Collect,
    Collected,
    CollectedTest,
    RunTest,
    TestResult,
    TryTest,
)
from grader.remote.partial_credit import PartialCredit
from grader.remote.work_dir import BYTECODE_DIR, PYTEST_TEMP_DIR, TEMP_DIR
from grader.values import Failure

_UNUSED_PLUGINS = [
    "cacheprovider", "doctest", "faulthandler", "junitxml", "pastebin", "setuponly", "setupplan",
    "stepwise", "threadexception", "unraisableexception",
]  # fmt: skip


class StudentCode(Protocol):
    """What a session needs to know about the student's code, however its tests reach that code."""

    def owns(self, obj: object, /) -> bool:
        """Return whether an object is the student's. If so it is no test, whatever its name."""

    def explain(self, error: BaseException) -> Failure:
        """Return what an error that ended a test means for the student."""


class PytestSession:
    """A pytest plugin that takes control of the session, and provides the grader's fixtures."""

    def __init__(self) -> None:
        # The folder that holds the test files.
        self.folder = Path()
        # The modules of the tests that were last collected.
        self.modules: set[ModuleType] = set()
        self._solution_code = ""
        self._items_by_id: dict[str, pytest.Item] = {}
        self._collection_errors: dict[str, TestResult] = {}

        # These are about the test that is running.
        self._seed = "0"
        self._used_reference = False
        self._test_errors: list[BaseException] = []
        self._has_passed = False
        self._reads_check = False
        self._check: FailedCheck | None = None

    def host(self, folder: str, serve: Callable[[], None]) -> None:
        """Start the session, and call `serve` inside it. Raise any error that `serve` raises."""
        self.folder = Path(folder)
        self._serve = serve
        self._serve_error: BaseException | None = RuntimeError("pytest did not start")
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        pytest.main(_pytest_options(folder), plugins=[self])
        if self._serve_error:
            raise self._serve_error

    def collect(
        self, request: Collect, student_code: StudentCode, start_notebook: StartNotebook
    ) -> Collected:
        """Load the request's test files, in place of any that were loaded before."""
        self._student_code = student_code
        self._start_notebook = start_notebook
        self._solution_code = request.solution_code
        self._check_reader = CheckReader(
            self.folder, [*request.module_names, *request.other_modules]
        )
        self._collection_errors = {}
        self._items_by_id = {}

        bytecode_dir = self.folder / BYTECODE_DIR
        bytecode_dir.mkdir(exist_ok=True)
        if request.bytecode:
            for name, bytecode in request.bytecode.items():
                (bytecode_dir / name).write_bytes(bytecode)
        sys.dont_write_bytecode = request.bytecode is not None

        try:
            _make_hypothesis_repeatable()
            for plugin in request.plugins:
                self._session.config.pluginmanager.import_plugin(plugin)
            self._session.perform_collect([str(self.folder / name) for name in request.files])
            self._items_by_id = {item.nodeid: item for item in self._session.items}
        except BaseException as error:  # noqa: BLE001 (it is reported in `Collected.errors`)
            self._record_collection_error("", error)
        items = self._items_by_id.values()
        self.modules = {item.module for item in items if isinstance(item, pytest.Function)}
        sys.dont_write_bytecode = True

        tests = [_describe_test(item) for item in items]
        collected = Collected(tests=tests, errors=self._collection_errors)
        if request.bytecode is None:
            rewritten = bytecode_dir.glob("*-pytest-*.pyc")
            collected.bytecode = {path.name: path.read_bytes() for path in rewritten}
        return collected

    def run(self, request: RunTest) -> TestResult:
        """Run a collected test, and return its result with the request's token."""
        result = self._run_test(request)
        result.token = request.token
        return result

    def function_of(self, test_id: str) -> object:
        """Return a test's function, or None if it has none."""
        item = self._items_by_id.get(test_id)
        return inspect.unwrap(item.function) if isinstance(item, pytest.Function) else None

    def passes(self, request: TryTest) -> bool:
        """Run a collected test, and say only whether it passed."""
        item = self._items_by_id[request.id]
        try:
            if isinstance(item, CellTest):
                item.runtest()
                return True
            self._run_protocol(RunTest(id=request.id, seed=request.seed, next_id=None))
        except BaseException:  # noqa: BLE001 (A test can fail in any way.)
            return False
        return self._has_passed and not self._test_errors

    def restart_notebook(self) -> None:
        """Have the collected test cells begin again, with a new run of the notebook."""
        runners = {one.runner for one in self._items_by_id.values() if isinstance(one, CellTest)}
        for runner in runners:
            runner.restart()

    def _run_protocol(self, request: RunTest) -> None:
        """Have pytest set up, call and tear down a test. The hooks record how that went."""
        item = self._items_by_id[request.id]
        next_item = self._items_by_id[request.next_id] if request.next_id else None
        # Nobody reads pytest's own report of a failure, which is slow to write.
        vars(item)["repr_failure"] = _no_report
        self._seed = request.seed
        self._test_errors = []
        self._has_passed = False
        self._used_reference = False
        self._reads_check = request.reads_check
        self._check = None

        with warnings.catch_warnings():
            warnings.resetwarnings()
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_item)

    def _run_test(self, request: RunTest) -> TestResult:
        try:
            self._run_protocol(request)
        except BaseException as error:  # noqa: BLE001
            # pytest does not catch an exit or an interrupt: it lets one end the whole run.
            return TestResult(failure=Failure("exit", type(error).__name__))

        if self._test_errors:
            result = self._result_for_error(self._test_errors[0])
            result.check = self._check
        elif self._has_passed:
            result = TestResult(failure=None)
        else:
            result = TestResult(failure=Failure("skipped"))
        result.used_reference = self._used_reference
        return result

    def _record_collection_error(self, file: str, error: BaseException) -> None:
        """Keep the first error of each file. pytest wraps the real error in one of its own."""
        result = self._result_for_error(error.__cause__ or error)
        self._collection_errors.setdefault(file, result)

    def _result_for_error(self, error: BaseException) -> TestResult:
        """Return a failed result, with the last line in this folder that the error came through."""
        prefix = f"{self.folder}{os.sep}"
        frames = traceback.extract_tb(error.__traceback__)
        local_frames = [frame for frame in frames if frame.filename.startswith(prefix)]

        if isinstance(error, pytest.skip.Exception):
            failure = Failure("skipped")
        else:
            failure = self._student_code.explain(error)
        detail = failure.detail.replace(prefix, "")
        failure = Failure(cause=failure.cause, detail=detail, frames=failure.frames)

        result = TestResult(failure=failure)
        if type(error) is PartialCredit:
            result.share = error.share
        for frame in local_frames[:1] + local_frames[-1:]:
            result.places.append((frame.filename.removeprefix(prefix), frame.lineno or 0))
        if isinstance(error, WrongOutput):
            result.places = [(error.file.removeprefix(prefix), error.line)]
        if local_frames:
            last_frame = local_frames[-1]
            result.line = last_frame.line or ""
            result.location = f"{last_frame.filename.removeprefix(prefix)}:{last_frame.lineno}"
        return result

    # The fixtures that tests may use.

    @pytest.fixture
    def random(self) -> np.random.Generator:
        """Return a random generator with this test's seed."""
        return np.random.default_rng(int(self._seed, 16))

    @pytest.fixture
    def tmp_path(self, tmp_path_factory: pytest.TempPathFactory) -> Path:
        """Return a new folder.

        pytest's own fixture puts the test's name and parameters in the path, where the student's
        code would see them.
        """
        return tmp_path_factory.mktemp("test")

    @pytest.fixture(scope="session")
    def reference(self) -> ModuleType:
        """Return the solution as a module, or skip the test if this process may not have it."""
        self._used_reference = True
        if not self._solution_code:
            pytest.skip("the solution is not in this process")
        module = ModuleType("reference")
        sys.modules["reference"] = module
        module.__file__ = str(self.folder / "reference.py")
        exec(compile(self._solution_code, "solution.py", "exec"), vars(module))
        return module

    # The hooks that pytest calls.

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        """Keep pytest from printing a report."""
        config.pluginmanager.unregister(name="terminalreporter")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool:
        """Skip the collection at the start of the session. `collect` does it later."""
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        """Call `serve` in place of pytest's own loop over the tests."""
        self._session = session
        logging.root.handlers.clear()  # They write to a file that a child will have closed.

        # The frames that pytest has used so far must not count against the student's recursion.
        usual_limit = sys.getrecursionlimit()
        frames_in_use = len(list(traceback.walk_stack(sys._getframe())))
        sys.setrecursionlimit(usual_limit + frames_in_use)
        try:
            self._serve()
            self._serve_error = None
        except BaseException as error:  # noqa: BLE001 (`host` raises it, once pytest has ended)
            self._serve_error = error
        sys.setrecursionlimit(usual_limit)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(
        self, module_path: Path, parent: pytest.Collector
    ) -> pytest.File | None:
        """Collect a file of test cells. For any other file, None leaves the work to pytest."""
        if not is_cell_test_file(module_path.read_text("utf-8-sig", "replace")):
            return None
        return CellTestFile.from_parent(parent, path=module_path, start=self._start_notebook)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, obj: object) -> list[pytest.Item] | None:
        """Make no test from a student's object. For any other, None leaves the choice to pytest."""
        if self._student_code.owns(obj):
            return []
        return None

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        """Record an error that kept a test file from loading."""
        if isinstance(node, pytest.Collector) and call.excinfo:
            # The whole session has the id ".", which becomes the empty name.
            file = node.nodeid.partition("::")[0].strip(".")
            self._record_collection_error(file, call.excinfo.value)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        """Record the outcome of one phase of a test: its setup, its call or its teardown."""
        report = yield
        if report.failed:
            error = call.excinfo.value if call.excinfo else AssertionError(report.longrepr)
            if self._reads_check and not self._test_errors:
                # This is done before the fixtures end, which may change the values. If it fails,
                # the error's own text is shown.
                with suppress(BaseException):
                    self._check = self._check_reader.read(error, item)
            self._test_errors.append(error)
        elif not report.passed or hasattr(report, "wasxfail"):
            # A test that is expected to fail is never a pass, and nor is one that skips a part.
            self._test_errors.append(pytest.skip.Exception())
        elif call.when == "call":
            self._has_passed = True
        return report


def _no_report(*_arguments: object, **_options: object) -> str:
    return "failed"


def _make_hypothesis_repeatable() -> None:
    """Keep Hypothesis, if the tests use it, from failing an answer because the machine is busy."""
    hypothesis = sys.modules.get("hypothesis")
    if hypothesis:
        hypothesis.settings.register_profile(
            "default",
            deadline=None,
            database=None,
            derandomize=True,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        hypothesis.settings.load_profile("default")


def _pytest_options(folder: str) -> list[str]:
    """Return the command line of a session that reads no configuration from outside `folder`."""
    options = ["-s", "--tb=native", "-c", os.devnull]
    options += ["--rootdir", folder, "--confcutdir", folder]
    options += ["--basetemp", str(Path(folder, TEMP_DIR, PYTEST_TEMP_DIR))]
    options += ["-o", "tmp_path_retention_policy=all", "-o", "markers=points\ntimeout"]
    options += ["-o", "norecursedirs="]
    options += [f"-pno:{name}" for name in _UNUSED_PLUGINS]
    return options


def _describe_test(item: pytest.Item) -> CollectedTest:
    fixtures = getattr(item, "fixturenames", ())
    return CollectedTest(
        id=item.nodeid,
        points=_number_in_marker(item, "points", default=1),
        timeout=_number_in_marker(item, "timeout", default=0),
        uses_reference="reference" in fixtures,
        uses_random="random" in fixtures,
    )


def _number_in_marker(item: pytest.Item, name: str, default: float) -> float:
    """Return a marker's first number; 0 if it has none; or `default` if the test has no marker."""
    marker = item.get_closest_marker(name)
    if marker is None:
        return default
    for argument in [*marker.args, *marker.kwargs.values()]:
        if type(argument) in (int, float):
            return float(argument)
    return 0
