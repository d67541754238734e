"""Let the student's modules import each other."""

import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from grader.submission.source import Source

# The package that the graded file is in, for `from .helper import f`.
OWN_FOLDER = "own_folder"


class SiblingFinder:
    """An import hook. `run` fills a module from one of the `siblings`' files."""

    def __init__(self, siblings: list[Source], run: Callable[[str, ModuleType], None]) -> None:
        self._run = run
        self._files: dict[str, str] = {}
        for source in siblings:
            path = (source.imported_as or source.file).removesuffix(".py")
            name = path.removesuffix("/__init__").replace("/", ".")
            self._files |= {name: source.file, f"{OWN_FOLDER}.{name}": source.file}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package = any(other.startswith(f"{name}.") for other in self._files)
        if package or name in self._files:
            return ModuleSpec(name, self, is_package=package)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """Asks for an ordinary module."""

    def exec_module(self, module: ModuleType) -> None:
        if file := self._files.get(module.__name__):
            module.__file__ = os.path.abspath(file)
            self._run(file, module)

    def forget(self) -> None:
        """So that the next run imports them afresh."""
        for name, module in list(sys.modules.items()) if self._files else ():
            if getattr(module, "__dict__", {}).get("__loader__") is self:
                del sys.modules[name]
