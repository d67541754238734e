"""Run a level's tests under plain pytest, in the student's own process, as a second opinion.

This is an extension of the sandbox's child. Its reports are exact for an honest answer, but a
dishonest answer can forge them. So it never decides a pass alone, unless the level's author allows
that.
"""

import builtins
import io
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import msgpack

from grader.remote import host_messages
from grader.remote.cell_tests.local_notebook import LocalNotebook
from grader.remote.host_messages import Collect, Collected, RestartNotebook, RunTest, TryTest
from grader.remote.plain_pytest.fake_subprocess import InProcessPython
from grader.remote.plain_pytest.submission_importer import SubmissionImporter
from grader.remote.pytest_session import PytestSession
from grader.remote.student_process import callback_proxies
from grader.remote.test_process.allowed_proxy_operations import AllowedOperations
from grader.remote.work_dir import WorkDir
from grader.runtime import seeding
from grader.runtime.channel import Channel
from grader.runtime.run_case import StepRunner
from grader.runtime.streams import OutputBuffer, read_from_nobody

_session = PytestSession()
_real_input = builtins.input
# What the test cells that were last collected may do with the notebook's names.
_cell_operations: AllowedOperations


class _CopiedOutput(io.FileIO):
    """A standard stream whose output also goes to `copy_to`, while that is set."""

    copy_to: OutputBuffer | None = None

    @classmethod
    def text_stream(cls, descriptor: int) -> io.TextIOWrapper:
        raw = cls(descriptor, "w", closefd=False)
        return io.TextIOWrapper(io.BufferedWriter(raw), encoding="utf-8", line_buffering=True)

    def write(self, data: Any) -> int:
        if self.copy_to:
            self.copy_to.write(bytes(data))
        return super().write(data)


def host(folder: str, serve: Callable[[], None]) -> None:
    """Start the pytest session that all children share, and call `serve` inside it."""
    callback_proxies.extend_dataclasses()
    _session.host(folder, serve)


def handle_command(command: bytes, runner: StepRunner, channel: Channel) -> bytes:
    """Load test files or run one test, as the command says, and return the encoded report."""
    request = host_messages.request_decoder.decode(command)
    seeding.reseed()
    if isinstance(request, RunTest):
        _CopiedOutput.copy_to = runner.output_buffer if request.sends_output else None
        result = _session.run(request)
        _CopiedOutput.copy_to = None
        runner.output_buffer.send_pending()
        result.allowed_operations = _cell_operations.learned()
        return msgpack.encode(result)
    if isinstance(request, TryTest):
        return msgpack.encode(_session.passes(request))
    if isinstance(request, RestartNotebook):
        _session.restart_notebook()
        return b""
    assert isinstance(request, Collect)
    return msgpack.encode(_collect(request, runner))


def _collect(request: Collect, runner: StepRunner) -> Collected:
    """Make this process look like an ordinary pytest run, then load the test files."""
    global _cell_operations
    _cell_operations = AllowedOperations(request.allowed_operations, runner.folder, lambda: None)
    folder = Path(runner.folder)
    WorkDir(folder, runner.setup.files, request.private_files, request.linked).enter()
    _set_up_streams()
    vars(subprocess)["Popen"] = InProcessPython
    importer = SubmissionImporter(runner, request)
    importer.install()

    start_notebook = partial(LocalNotebook, runner.modules, _cell_operations)
    collected = _session.collect(request, importer, start_notebook)
    importer.is_collecting = False
    collected.allowed_operations = importer.learn_allowed_names()
    return collected


def _set_up_streams() -> None:
    """Send output to the real descriptors, where `capfd` looks, and provide no input.

    `input` returns an empty line, unless a test has replaced `sys.stdin`.
    """
    empty_stdin = io.StringIO()
    sys.stdin = empty_stdin

    def read_line(prompt: object = "") -> str:
        if sys.stdin is empty_stdin:
            return read_from_nobody(prompt)
        return _real_input(prompt)

    builtins.input = read_line
    sys.stdout = _CopiedOutput.text_stream(1)
    sys.stderr = _CopiedOutput.text_stream(2)
    vars(sys).update(__stdout__=sys.stdout, __stderr__=sys.stderr)
