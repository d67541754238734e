"""Give one call the surroundings that its test has set up, and note what it warns of and logs."""

import os
import sys
import time
import warnings
from contextlib import ExitStack
from typing import Any

_MOST_SAID = 100


class CallEnvironment(ExitStack):
    def __init__(self, scope: dict[str, Any], environment: dict[str, str]) -> None:
        super().__init__()
        self.said: list[Any] = []
        self._scope = scope
        for name, value in environment.items():
            self.callback(os.environ.update, {name: os.environ[name]} if name in os.environ else {})
            self.callback(os.environ.pop, name, None)
            os.environ[name] = value
        self.enter_context(warnings.catch_warnings())
        warnings.simplefilter("always")
        warnings.showwarning = lambda message, kind, *_rest: self._say(kind, str(message))
        if logging := sys.modules.get("logging"):
            handler = logging.Handler()
            handler.emit = lambda record: self._say(
                record.name, record.levelno, record.getMessage()
            )
            logging.root.setLevel(0)
            logging.root.addHandler(handler)
            self.callback(logging.root.removeHandler, handler)

    def _say(self, *words: Any) -> None:
        self.said += [words][: _MOST_SAID - len(self.said)]

    def patch(self, patches: dict[str, Any]) -> None:
        self.callback(setattr, sys, "stdin", sys.stdin)
        sys.stdin = patches.pop("stdin", sys.stdin)
        self.callback(setattr, time, "sleep", time.sleep)
        time.sleep = patches.pop("time.sleep", time.sleep)
        for name in patches.keys() - self._scope.keys():
            self._scope[name] = patches[name]
            self.callback(self._scope.pop, name, None)
