"""The test process: it runs an author's tests, and case code, on a proxy for the answer.

This is an extension of the sandbox's child. It is confined and limited as the student's process is.
The student's code never runs in it. `host_reuse.py` says when it may go on to another submission.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy.random  # noqa: F401 (so that a test's seed is seen from the start)
from msgspec import msgpack

from grader.remote import host_messages
from grader.remote.cell_tests.remote_notebook import RemoteNotebook
from grader.remote.host_messages import CaseCodeResult, Collect, Collected, RunCaseCode, RunTest
from grader.remote.test_process.case_code import run_case_code
from grader.remote.test_process.memory_checks import inspects_memory
from grader.remote.test_process.module_proxy import install_module_proxies
from grader.remote.test_process.proxies import is_instance, is_subclass
from grader.remote.test_process.proxy_type_patches import extend_libraries
from grader.remote.test_process.remote_submission import RemoteSubmission
from grader.remote.test_process.trick_check import check_for_trick
from grader.remote.work_dir import WorkDir
from grader.runtime import seeding
from grader.runtime.channel import Channel
from grader.runtime.run_case import StepRunner
from grader.values import Failure

if TYPE_CHECKING:
    from grader.remote.pytest_session import PytestSession

# There is a session only if the level has tests, since pytest is slow to load.
_pytest: "PytestSession | None" = None
# The submission whose proxies the collected tests hold.
_submission: RemoteSubmission
_work_dir: WorkDir | None = None


def host(folder: str, serve: Callable[[], None]) -> None:
    """Call `serve`, inside a pytest session if pytest has been loaded."""
    global _pytest
    extend_libraries()
    if "pytest" not in sys.modules:
        serve()
        return

    from grader.remote.pytest_session import PytestSession

    _pytest = PytestSession()
    _pytest.host(folder, serve)


def handle_command(command: bytes, runner: StepRunner, channel: Channel) -> bytes:
    """Do one of the grader's encoded requests, and return the encoded report."""
    global _submission
    request = host_messages.request_decoder.decode(command)
    if isinstance(request, RunTest):
        return msgpack.encode(_run_test(request))

    assert isinstance(request, Collect | RunCaseCode)
    seeding.resume()
    work_dir = _enter_work_dir(request, runner)
    _submission = RemoteSubmission(channel, work_dir, request.allowed_operations)
    install_module_proxies(request.module_names, request.other_modules, _submission)
    if isinstance(request, RunCaseCode):
        return msgpack.encode(_run_case_code(request, work_dir))
    return msgpack.encode(_collect(request))


def _enter_work_dir(request: Collect | RunCaseCode, runner: StepRunner) -> WorkDir:
    """Start to use the request's files, and remove those that only the last request had."""
    global _work_dir
    folder = Path(runner.folder)
    work_dir = WorkDir(folder, runner.setup.files, request.private_files, request.linked)
    if _work_dir:
        work_dir.remove_files_of(_work_dir)
    _work_dir = work_dir
    work_dir.enter()
    return work_dir


def _run_case_code(request: RunCaseCode, work_dir: WorkDir) -> CaseCodeResult:
    values = run_case_code(request.step, work_dir, _submission)
    check_for_trick(_submission, has_passed=False)  # The log's summary reports what it finds.
    return CaseCodeResult(
        values=values,
        allowed_operations=_submission.allowed_operations.learned(),
        proxy_use=_submission.log.summary(),
    )


def _collect(request: Collect) -> Collected:
    assert _pytest
    _submission.is_collecting = True
    collected = _pytest.collect(request, _submission, partial(RemoteNotebook, _submission))
    _submission.is_collecting = False

    for module in _pytest.modules:
        vars(module).update(isinstance=is_instance, issubclass=is_subclass)
    collected.allowed_operations = _submission.allowed_operations.learned()
    return collected


def _run_test(request: RunTest) -> host_messages.TestResult:
    assert _pytest
    _submission.is_only_run = request.is_only_run
    if request.is_only_run:
        _submission.inspects_memory = inspects_memory(_pytest.function_of(request.id))
    _submission.begin_test()
    _submission.log.records_calls = request.records_calls
    result = _pytest.run(request)
    result.failure = _submission.failures.halt_failure or result.failure

    has_trick = check_for_trick(_submission, has_passed=result.passed)
    if has_trick and result.passed:
        result.failure = Failure("assertion", "your object says that it equals everything")

    _submission.check_missed_changes()
    result.proxy_use = _submission.log.summary()
    result.allowed_operations = _submission.allowed_operations.learned()
    return result
