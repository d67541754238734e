"""Let the student's modules import each other."""

import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from grader.submission.source import Source, module_name_of

# The package that the graded file is in, for `from .helper import f`.
OWN_FOLDER = "own_folder"


class SiblingFinder:
    """An import hook, both finder and loader, for the student's modules beside the graded file.

    `run_file` is given a sibling's file name and an empty module, and runs the file in the module.
    """

    def __init__(self, siblings: list[Source], run_file: Callable[[str, ModuleType], None]) -> None:
        self._run_file = run_file
        # This is called with each sibling's module, after its file has run.
        self.on_import: Callable[[ModuleType], None] | None = None
        self._files_by_module: dict[str, str] = {}
        for source in siblings:
            name = module_name_of(source.import_path)
            self._files_by_module[name] = source.file
            self._files_by_module[f"{OWN_FOLDER}.{name}"] = source.file

    def file_of(self, module_name: str) -> str | None:
        """Return the file of the sibling with this name, if there is one."""
        return self._files_by_module.get(module_name)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Return the spec of a sibling or of a package that holds one, or else None."""
        is_package = any(other.startswith(f"{name}.") for other in self._files_by_module)
        is_package = is_package or (self.file_of(name) or "").endswith("/__init__.py")
        if is_package or name in self._files_by_module:
            return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """Return None, which makes Python create an ordinary module."""

    def exec_module(self, module: ModuleType) -> None:
        """Run the module's file. A package without an `__init__.py` stays empty."""
        file = self._files_by_module.get(module.__name__)
        if file:
            module.__file__ = os.path.abspath(file)
            self._run_file(file, module)
            if self.on_import:
                self.on_import(module)

    def unload_modules(self) -> None:
        """Remove the siblings from `sys.modules`, so that the next run imports them afresh."""
        if not self._files_by_module:
            return
        for name, module in list(sys.modules.items()):
            if getattr(module, "__dict__", {}).get("__loader__") is self:
                del sys.modules[name]
