"""The proctor's process. It runs the course's code, and never a student's."""

import faulthandler
import io
import os
import shutil
import signal
import sys
import tempfile
import unittest.case
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import numpy.random  # noqa: F401 (so that a test's seed is seen from the start)

from grader.proctor.bridge import Bridge
from grader.proctor.handles import StandIn, is_instance
from grader.proctor.messages import Done, Furnish, Inward, Outward, Task, Trial, receive, send
from grader.proctor.rooms import Room
from grader.proctor.snippets import run_snippet
from grader.proctor.surroundings import arm_backstop
from grader.sandbox.child import remote
from grader.sandbox.child.chance import SeedingFinder
from grader.values import Value


def main(linked: dict[str, str]) -> None:
    incoming, outgoing, scratch = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"), Path.cwd()
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    sys.stdin = io.StringIO()
    sys.meta_path.insert(2, SeedingFinder())
    vars(unittest.case)["isinstance"] = is_instance
    warnings.simplefilter("ignore")
    rooms: dict[str, Room] = {}

    def carry(inward: Inward) -> Outward:
        with _alarm_held():
            send(outgoing, inward)
            return receive(incoming) or leave()

    def leave() -> Outward:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)

    while message := receive(incoming):
        if isinstance(message, Furnish):
            rooms[message.room] = Room(scratch / str(len(rooms)), message.files, linked)
            continue
        room = rooms[message.room]
        tempfile.tempdir = str(room.temporary)
        arm_backstop()
        with room.entered():
            done = _do(message, room, Bridge(carry, room, message.precedents))
        faulthandler.cancel_dump_traceback_later()
        send(outgoing, done)
    leave()


def _do(task: Task, room: Room, bridge: Bridge) -> Done:
    trials, values = list[Trial](), list[Value]()
    with _standing_in(task.modules, bridge):
        if task.step:
            values = run_snippet(task.step, room, bridge)
        else:
            from grader.proctor.plugin import run_tests

            trials = run_tests(task, room, bridge)
    return Done(trials, values, sorted(bridge.precedents) if bridge.learning else [])


@contextmanager
def _standing_in(names: list[str], bridge: Bridge) -> Iterator[None]:
    """Under the first name, and under each other that no real module has."""

    def everything() -> list[str]:
        """A right answer's names, so that a student's `abs` cannot take the place of a test's."""
        for name in bridge.call(remote.own_names) if bridge.learning else ():
            bridge.allows(f"* {name}")
        return [action[2:] for action in sorted(bridge.precedents) if action.startswith("* ")]

    added: dict[str, ModuleType] = {}
    for name in [names[0], *(name for name in names[1:] if not find_spec(name))]:
        module: ModuleType = StandIn(name, bridge, everything)
        added[name] = module
        while "." in name:
            name, _dot, last = name.rpartition(".")
            vars(parent := added.setdefault(name, ModuleType(name))).update(
                {last: module, "__path__": []}
            )
            module = parent
    displaced = {name: sys.modules[name] for name in added if name in sys.modules}
    sys.modules.update(added)
    try:
        yield
    finally:
        for name in added:
            sys.modules.pop(name, None)
        sys.modules.update(displaced)


@contextmanager
def _alarm_held() -> Iterator[None]:
    """pytest-timeout's signal must not cut a message in half."""
    if sys.platform == "win32":
        yield
        return
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
