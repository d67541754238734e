"""Find what a test has changed around the student's code: seeds, builtins, stdin and variables.

`CallEnvironment` makes the same changes in the student's process.
"""

import builtins
import logging
import os
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

from grader.remote.student_process.protocol import Seed
from grader.runtime import seeding

# The name of each module's function for setting a seed.
_SEED_FUNCTIONS = {"random": "seed", "numpy.random": "seed", "torch": "manual_seed"}
_PATCHABLE_BUILTINS = ("input", "print", "open")
_MAX_LOGGER_NAME_LENGTH = 200

# The seeds that have not yet been sent to the student's process.
_pending_seeds: list[Seed] = []


class EnvironmentChanges:
    """Compares the process with how it was before the tests, which are in `folder`, began."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._original_stdin = sys.stdin
        self._original_variables = dict(os.environ)
        self._original_sleep = time.sleep
        self._original_builtins = {name: getattr(builtins, name) for name in _PATCHABLE_BUILTINS}

    def variables(self) -> dict[str, str]:
        """Return the environment variables that the test has set.

        One that has a path in the tests' folder is left out: the student's code cannot reach it.
        """
        changed = {}
        for name, value in os.environ.items():
            if self._original_variables.get(name) == value:
                continue
            if not name.startswith("PYTEST_") and self._folder not in value:
                changed[name] = value
        return changed

    def reseed(self) -> None:
        """Reset the random number generators, and watch for the seeds that the test sets."""
        seeding.reseed()
        for module_name, function_name in _SEED_FUNCTIONS.items():
            module = sys.modules.get(module_name)
            if not module:
                continue
            set_seed = getattr(module, function_name)
            if "watched" not in dir(set_seed):
                setattr(module, function_name, _watched(module_name, function_name, set_seed))
        _pending_seeds.clear()

    def take_seeds(self) -> list[Seed]:
        """Return the seeds that the test has set since it last called the student's code."""
        seeds = _pending_seeds.copy()
        _pending_seeds.clear()
        return seeds

    def patches(self) -> dict[str, Any]:
        """Return the test's replacements for `sys.stdin`, `time.sleep` and builtins, by name."""
        patches: dict[str, Any] = {}
        if sys.stdin is not self._original_stdin:
            patches["stdin"] = sys.stdin
            patches["input"] = _as_callback(builtins.input)
        for name, original in self._original_builtins.items():
            function = getattr(builtins, name)
            if function is not original:
                patches[name] = _as_callback(function)
        if time.sleep is not self._original_sleep:
            patches["time.sleep"] = _as_callback(time.sleep)
        return patches


def _as_callback(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function in a lambda, which is always sent as a callback.

    A library's function would be sent by its name, and so would run in the student's process.
    """
    return lambda *args, **kwargs: function(*args, **kwargs)


def _watched(
    module_name: str, function_name: str, set_seed: Callable[..., Any]
) -> Callable[..., Any]:
    """Wrap a module's seeding function, so that each seed is also kept to be sent."""

    def watched(*args: Any, **kwargs: Any) -> Any:
        arguments = [*args, *kwargs.values()]
        seed = arguments[0] if arguments else None
        _pending_seeds.append((module_name, function_name, seed))
        return set_seed(*args, **kwargs)

    vars(watched)["watched"] = True
    return watched


def replay_warning_or_log(entry: Any) -> None:
    """Issue a warning or a log record of the student's code here, where the test can catch it."""
    match entry:
        case (type() as category, str(text)) if issubclass(category, Warning):
            warnings.warn(text, category, stacklevel=2)
        case (str(name), int(level), str(text)) if len(name) <= _MAX_LOGGER_NAME_LENGTH:
            logger = logging.getLogger(None if name == "root" else name)
            logger.log(level, "%s", text)
