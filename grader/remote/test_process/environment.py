"""What a test may change around the student's code: seeds, builtins, stdin and environment."""

import builtins
import logging
import os
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

from grader.runtime import seeding

_SEEDERS = {"random": "seed", "numpy.random": "seed", "torch": "manual_seed"}
_PATCHABLE = ("input", "print", "open")
_seeds: list[tuple[str, str, Any]] = []


class EnvironmentChanges:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._stdin = sys.stdin
        self._environment = dict(os.environ)
        self._sleep = time.sleep
        self._usual = {name: getattr(builtins, name) for name in _PATCHABLE}

    def environment(self) -> dict[str, str]:
        """What the test has set, less any path in our folder, which the student cannot reach."""
        return {
            name: value
            for name, value in os.environ.items()
            if self._environment.get(name) != value
            if not name.startswith("PYTEST_") and self._folder not in value
        }

    def reseed(self) -> None:
        seeding.reseed()
        for name, function in _SEEDERS.items():
            if (module := sys.modules.get(name)) and "watched" not in dir(
                getattr(module, function)
            ):
                setattr(module, function, _watched(name, function, getattr(module, function)))
        _seeds.clear()

    def take_seeds(self) -> list[tuple[str, str, Any]]:
        """Those that the test has set since it last called the student's code."""
        taken, _seeds[:] = _seeds[:], []
        return taken

    def patches(self) -> dict[str, Any]:
        now = {name: getattr(builtins, name) for name in _PATCHABLE}
        patched = {name: now[name] for name in _PATCHABLE if now[name] is not self._usual[name]}
        if sys.stdin is not self._stdin:
            patched = {"stdin": sys.stdin, "input": now["input"], **patched}
        if time.sleep is not self._sleep:
            patched["time.sleep"] = time.sleep
        lent = {name: _by_proxy(one) for name, one in patched.items() if name != "stdin"}
        return patched | lent


def _by_proxy(function: Callable[..., Any]) -> Callable[..., Any]:
    """A local function is always lent, where a library's would be looked up inside."""
    return lambda *args, **kwargs: function(*args, **kwargs)


def _watched(module: str, name: str, seed: Callable[..., Any]) -> Callable[..., Any]:
    def watched(*args: Any, **kwargs: Any) -> Any:
        _seeds.append((module, name, next(iter([*args, *kwargs.values()]), None)))
        return seed(*args, **kwargs)

    vars(watched)["watched"] = True
    return watched


def repeat(said: Any) -> None:
    """A warning or a log record of the student's code, where the test can catch it."""
    match said:
        case (type() as kind, str(text)) if issubclass(kind, Warning):
            warnings.warn(text, kind, stacklevel=2)
        case (str(name), int(level), str(text)) if name[:200] == name:
            logging.getLogger(None if name == "root" else name).log(level, "%s", text)
