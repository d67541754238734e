"""Hold the `ObjectServer` that received the latest request.

Callback proxies and the functions that requests call are reached through a pickle, so the server
cannot be passed to them as an argument. They use `current.server` instead.
"""

from collections import deque
from typing import Any, Protocol

from grader.remote.student_process.library_objects import LibraryObjects
from grader.remote.student_process.shared_data import SharedData
from grader.remote.student_process.unshared_data import UnsharedData
from grader.runtime.module_runner import ModuleRunner, Scope
from grader.runtime.streams import OutputBuffer


class Server(Protocol):
    """The parts of `ObjectServer` that are used by the modules that it imports."""

    modules: ModuleRunner
    output_buffer: OutputBuffer
    scope: Scope
    objects: dict[int, Any]
    recent_objects: deque[Any]
    callback_proxies: dict[int, Any]
    shared: SharedData
    unshared_data: UnsharedData
    library_objects: LibraryObjects
    has_cut_gradient: bool

    def ask(self, number: int, action: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Ask the test process to do something to a callback, and return the result."""


server: Server
