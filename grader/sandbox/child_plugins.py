"""Load an extension: a module that lets a child do more than answer cases, such as run pytest."""

from collections.abc import Callable
from importlib import import_module
from typing import Protocol, cast

from grader.runtime.channel import Channel
from grader.runtime.run_case import StepRunner


class Extension(Protocol):
    """The functions that an extension module defines.

    The module is imported before any child is confined, since a child cannot read the grader's
    files.
    """

    def host(self, folder: str, serve: Callable[[], None]) -> None:
        """Prepare what all children share, then call `serve`. The children work in `folder`."""

    def handle_command(self, command: bytes, runner: StepRunner, channel: Channel) -> bytes:
        """Do what a `Command` says, and return the body of the reply."""


def load_extension(module_name: str) -> Extension | None:
    """Import an extension module. Return None if the name is empty."""
    if not module_name:
        return None
    return cast(Extension, import_module(module_name))
