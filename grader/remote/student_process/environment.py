"""Give one call the environment that its test has set up, and record its warnings and logs."""

import os
import sys
import time
import warnings
from contextlib import ExitStack
from typing import Any

_MAX_WARNINGS_AND_LOGS = 100


class CallEnvironment(ExitStack):
    """The changes that are made for one call. Leaving the `with` block undoes them.

    `scope` is the student's module's scope. `variables` are the environment variables to set.
    """

    def __init__(self, scope: dict[str, Any], variables: dict[str, str]) -> None:
        super().__init__()
        # A warning is a class and a text. A log record is a logger's name, a level and a text.
        self.warnings_and_logs: list[Any] = []
        self._scope = scope
        self._set_variables(variables)
        self._record_warnings()
        self._record_logs()

    def patch(self, patches: dict[str, Any]) -> None:
        """Put in place the test's replacements for `sys.stdin`, `time.sleep` and builtins."""
        self.callback(setattr, sys, "stdin", sys.stdin)
        sys.stdin = patches.pop("stdin", sys.stdin)
        self.callback(setattr, time, "sleep", time.sleep)
        time.sleep = patches.pop("time.sleep", time.sleep)

        # The rest are builtins. One that the student's module defines itself is not replaced.
        for name in patches.keys() - self._scope.keys():
            self._scope[name] = patches[name]
            self.callback(self._scope.pop, name, None)

    def _set_variables(self, variables: dict[str, str]) -> None:
        for name, value in variables.items():
            # These run in reverse order: the variable is removed, and then its old value is set.
            if name in os.environ:
                self.callback(os.environ.update, {name: os.environ[name]})
            self.callback(os.environ.pop, name, None)
            os.environ[name] = value

    def _record_warnings(self) -> None:
        self.enter_context(warnings.catch_warnings())
        warnings.simplefilter("always")
        warnings.showwarning = lambda message, category, *_: self._record(category, str(message))

    def _record_logs(self) -> None:
        # `logging` must not be imported here, so it is watched only if it is loaded already.
        logging = sys.modules.get("logging")
        if not logging:
            return
        handler = logging.Handler()
        handler.emit = lambda record: self._record(record.name, record.levelno, record.getMessage())
        logging.root.setLevel(0)  # Let every level through.
        logging.root.addHandler(handler)
        self.callback(logging.root.removeHandler, handler)

    def _record(self, *entry: Any) -> None:
        if len(self.warnings_and_logs) < _MAX_WARNINGS_AND_LOGS:
            self.warnings_and_logs.append(entry)
