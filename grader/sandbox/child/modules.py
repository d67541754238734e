"""Run the student's modules, statement by statement, carrying on past those that fail."""

import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from grader.sandbox.child import forbidden
from grader.sandbox.child.capture import NoValue, failure_of
from grader.sandbox.child.statements import Statement, split
from grader.sandbox.protocol import Noted, Reply, Running, Setup
from grader.submission.outline import loose
from grader.values import Failure


class Modules:
    """The submission and its siblings. As an import hook, it serves the siblings."""

    def __init__(self, setup: Setup, send: Callable[[Reply], None]) -> None:
        self._setup = setup
        self._send = send
        self._sources = {source.file: source for source in setup.sources}
        self._statements: dict[str, list[Statement]] = {}
        self._functions: dict[str, Any] = {}
        self._running: tuple[str, int] | None = None
        self.files = set(self._sources)
        self.main = setup.sources[0].file
        self._importable = {
            file.removesuffix(".py").removesuffix("/__init__").replace("/", "."): file
            for file in sorted(self.files - {self.main})
        }

    def vet(self) -> Failure | None:
        """What stops the submission from running at all."""
        try:
            self._parsed(self.main)
            if self._setup.forbidden:
                every = [statement for file in self._sources for statement in self._parsed(file)]
                if use := forbidden.first_use(every, self._setup.forbidden):
                    return use
                forbidden.guard(self._setup.forbidden, self.files)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return failure_of(error, self.files)
        return None

    def imported(self) -> ModuleType:
        module = self._fresh("submission")
        self._run(self._parsed(self.main), module, needed=0)
        return module

    def as_script(self, names: list[str]) -> ModuleType:
        """Run as `__main__`. Statements up to the last to mention one of `names` are needed."""
        statements, wanted = self._parsed(self.main), set(map(loose, names))
        needed = max((n for n, s in enumerate(statements, 1) if s.mentions(wanted)), default=0)
        module = self._fresh("__main__")
        self._run(statements, module, needed)
        return module

    def as_program(self) -> None:
        """Run as `__main__`, stopping at the first error as Python would."""
        module = self._fresh("__main__")
        for statement in self._parsed(self.main):
            exec(statement.code, vars(module))

    def look_up(self, module: ModuleType, name: str) -> Any:
        # A function outranks its own result: `total = total(values)`.
        members = vars(module) | {
            key: function
            for key, function in self._functions.items()
            if not callable(vars(module).get(key))
        }
        if name in members:
            return members[name]
        alike = [key for key in members if loose(key) == loose(name)]
        if not alike:
            raise NoValue("missing", name)
        return members[alike[-1]]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package = any(other.startswith(f"{name}.") for other in self._importable)
        if package or name in self._importable:
            return ModuleSpec(name, self, is_package=package)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """Asks for an ordinary module."""

    def exec_module(self, module: ModuleType) -> None:
        if file := self._importable.get(module.__name__):
            module.__file__ = os.path.abspath(file)
            self._run(self._parsed(file), module, needed=0)

    def _parsed(self, file: str) -> list[Statement]:
        if file not in self._statements:
            self._statements[file], errors = split(self._sources[file])
            for error in errors:
                self._send(Noted("statement", failure_of(error, self.files)))
        return self._statements[file]

    def _fresh(self, name: str) -> ModuleType:
        for loaded, module in list(sys.modules.items()) if self._importable else ():
            if getattr(module, "__dict__", {}).get("__loader__") is self:
                del sys.modules[loaded]
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = os.path.abspath(self.main)
        sys.argv = [self.main]
        return module

    def _run(self, statements: list[Statement], module: ModuleType, needed: int) -> None:
        outer = self._running
        for position, statement in enumerate(statements):
            if statement.guarded and module.__name__ != "__main__":
                continue
            optional = position >= needed and not statement.defines
            if optional and (
                self._setup.definitions_only or statement.place in self._setup.skipped
            ):
                continue
            self._announce(statement.place if optional else outer)
            try:
                exec(statement.code, vars(module))
            except BaseException as error:
                self._send(Noted("statement", failure_of(error, self.files)))
            name = getattr(statement.node, "name", None)
            if statement.place[0] == self.main and name in vars(module):
                self._functions[name] = vars(module)[name]
        self._announce(outer)

    def _announce(self, place: tuple[str, int] | None) -> None:
        if place != self._running:
            self._running = place
            self._send(Running(place))
