"""The proctor's side of the line to the grader: take a task, set it up, and report on it."""

import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import IO, Any

from grader.proctor.bridge import Bridge
from grader.proctor.handles import StandIn
from grader.proctor.messages import Done, Furnish, Inward, Outward, Task, receive, send
from grader.proctor.rooms import Room
from grader.proctor.snippets import run_snippet
from grader.sandbox.child import remote


class Desk:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes], linked: dict[str, str]) -> None:
        self._incoming, self._outgoing, self._linked = incoming, outgoing, linked
        self._rooms: dict[str, Room] = {}
        self.folder, self.temporary = Path.cwd(), Path.cwd() / "tmp"
        self.temporary.mkdir()
        tempfile.tempdir = str(self.temporary)

    def next_tests(self) -> Task:
        """Whatever else comes first is done here."""
        while True:
            message: Task | Furnish = self._receive()
            if isinstance(message, Furnish):
                folder = self.folder / f"room{len(self._rooms)}"
                self._rooms[message.room] = Room(
                    folder, self.temporary, message.files, self._linked
                )
            elif message.step:
                with self.doing(message) as (room, bridge, done):
                    done.values = run_snippet(message.step, room, bridge)
            else:
                return message

    @contextmanager
    def doing(self, task: Task) -> Iterator[tuple[Room, Bridge, Done]]:
        room, done = self._rooms[task.room], Done([], [], [])
        bridge = Bridge(self._carry, room, task.precedents)
        with room.entered(), _standing_in(task.modules, bridge):
            yield room, bridge, done
        done.precedents = sorted(bridge.precedents) if bridge.learning else []
        send(self._outgoing, done)

    def _carry(self, inward: Inward) -> Outward:
        with _clock_stopped():
            send(self._outgoing, inward)
            outward: Outward = self._receive()
        return outward

    def _receive(self) -> Any:
        if message := receive(self._incoming):
            return message
        shutil.rmtree(self.folder, ignore_errors=True)
        os._exit(0)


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
def _clock_stopped() -> Iterator[None]:
    """pytest-timeout's, which is for the author's code. The student's has limits of its own."""
    if sys.platform == "win32":
        yield
        return
    left, _interval = signal.setitimer(signal.ITIMER_REAL, 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, left)
