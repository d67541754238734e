"""Plain pytest, in the student's own process: the second opinion on a level's tests.

This is an extension of the sandbox's child. What it reports is exact for an honest answer, and can
be forged by any other. So it never decides a pass alone, unless the level's author allows that.
"""

import builtins
import io
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from msgspec import msgpack

from grader.remote import messages
from grader.remote.messages import Collect, Collected, RunTest
from grader.remote.plain_pytest.fake_subprocess import InProcessPython
from grader.remote.plain_pytest.submission_importer import SubmissionImporter
from grader.remote.pytest_session import PytestSession
from grader.remote.student_process import object_server
from grader.remote.work_dir import WorkDir
from grader.runtime import seeding
from grader.runtime.step_runner import StepRunner
from grader.runtime.streams import Channel

_pytest = PytestSession()
_real_input = builtins.input


def host(folder: str, serve: Callable[[], None]) -> None:
    object_server.extend_dataclasses()
    _pytest.host(folder, serve)


def warm_up() -> None:
    _pytest.warm_up()


def carry_out(command: bytes, runner: StepRunner, channel: Channel) -> bytes:
    order = messages.orders.decode(command)
    seeding.reseed()
    if isinstance(order, RunTest):
        return msgpack.encode(_pytest.run(order))
    assert isinstance(order, Collect)
    return msgpack.encode(_collect(order, runner))


def _collect(order: Collect, runner: StepRunner) -> Collected:
    WorkDir(Path(runner.folder), runner.setup.files, order.private_files, order.linked).enter()
    _set_up_streams()
    vars(subprocess)["Popen"] = InProcessPython
    answer = SubmissionImporter(runner, order)
    answer.install()
    collected = _pytest.collect(order, answer)
    answer.is_collecting = False
    collected.precedents = answer.learned()
    return collected


def _set_up_streams() -> None:
    """Send output to the real descriptors, where `capfd` looks, and let nobody type."""
    nothing_typed = sys.stdin = io.StringIO()

    def read_line(prompt: object = "") -> str:
        return "" if sys.stdin is nothing_typed else _real_input(prompt)

    builtins.input = read_line
    sys.stdout = os.fdopen(1, "w", buffering=1, encoding="utf-8", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, encoding="utf-8", closefd=False)
    vars(sys).update(__stdout__=sys.stdout, __stderr__=sys.stderr)
