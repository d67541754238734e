"""The test process: it runs an author's tests, and cases' own code, on a proxy for the answer.

This is an extension of the sandbox's child. It is confined and limited as the student's process is.
The student's code never runs in it. `reuse` says when it may go on to another submission.
"""

import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy.random  # noqa: F401 (so that a test's seed is seen from the start)
from msgspec import msgpack

from grader.remote import messages
from grader.remote.messages import CaseCodeResult, Collect, Collected, RunCaseCode, RunTest
from grader.remote.student_process import object_server
from grader.remote.test_process.case_code import run_case_code
from grader.remote.test_process.connection import Connection
from grader.remote.test_process.proxies import (
    ModuleProxy,
    extend_libraries,
    is_instance,
    is_subclass,
)
from grader.remote.work_dir import WorkDir
from grader.runtime.step_runner import StepRunner
from grader.runtime.streams import Channel
from grader.values import Failure

if TYPE_CHECKING:
    from grader.remote.pytest_session import PytestSession

# There is a session only if the level has tests, since pytest is slow to load.
_pytest: "PytestSession | None" = None
# The connection that the collected tests hold.
_bridge: Connection
_room: WorkDir | None = None


def host(folder: str, serve: Callable[[], None]) -> None:
    global _pytest
    extend_libraries()
    if "pytest" not in sys.modules:
        serve()
        return
    from grader.remote.pytest_session import PytestSession

    _pytest = PytestSession()
    _pytest.host(folder, serve)


def warm_up() -> None:
    if _pytest:
        _pytest.warm_up()


def carry_out(command: bytes, runner: StepRunner, channel: Channel) -> bytes:
    global _bridge, _room
    order = messages.orders.decode(command)
    if isinstance(order, RunTest):
        return msgpack.encode(_run_test(order))
    room = WorkDir(Path(runner.folder), runner.setup.files, order.private_files, order.linked)
    if _room:
        room.remove_files_of(_room)
    _room = room
    room.enter()
    _bridge = Connection(channel, room, order.precedents)
    _stand_in(order.modules, _bridge)
    if isinstance(order, RunCaseCode):
        values = run_case_code(order.step, room, _bridge)
        _bridge.is_won_by_a_trick(has_passed=False)
        return msgpack.encode(CaseCodeResult(values, _bridge.learned(), _bridge.log.summary()))
    return msgpack.encode(_collect(order))


def _collect(order: Collect) -> Collected:
    assert _pytest
    _bridge.loading = True
    collected = _pytest.collect(order, _bridge)
    _bridge.loading = False
    for module in _pytest.modules:
        vars(module).update(isinstance=is_instance, issubclass=is_subclass)
    collected.precedents = _bridge.learned()
    return collected


def _run_test(order: RunTest) -> messages.TestResult:
    assert _pytest
    _bridge.begin()
    _bridge.log.records_calls = order.records_calls
    result = _pytest.run(order)
    result.failure = _bridge.halt or result.failure
    if _bridge.is_won_by_a_trick(result.passed) and result.passed:
        result.failure = Failure("assertion", "`==` is true of this object and anything at all")
    result.use = _bridge.log.summary()
    result.precedents = _bridge.learned()
    return result


def _stand_in(names: list[str], bridge: Connection) -> None:
    """Put the proxy in `sys.modules`: under the first name, and each other that no module has."""

    def everything() -> list[str]:
        """A right answer's names, so that a student's `abs` cannot take the place of a test's."""
        for name in bridge.call(object_server.own_names) if bridge.learning else ():
            bridge.allows(f"* {name}")
        return [action[2:] for action in sorted(bridge.precedents) if action.startswith("* ")]

    for name, module in list(sys.modules.items()):
        if type(module) is ModuleProxy:
            del sys.modules[name]
    free_names = [name for name in names[1:] if not find_spec(name)]
    added: dict[str, ModuleType] = {}
    for name in [names[0], *free_names]:
        module = added[name] = ModuleProxy(name, bridge, everything)
        while "." in name:
            name, _dot, last = name.rpartition(".")
            package = added.setdefault(name, ModuleType(name))
            vars(package).update({last: module, "__path__": []})
            module = package
    sys.modules.update(added)
