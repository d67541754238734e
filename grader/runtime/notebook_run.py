"""Run a student's notebook as Jupyter does, a cell at a time, with tests between the cells."""

import ast
import os
import sys
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.runtime import library_patches, seeding
from grader.runtime.cell_timer import CellTimer
from grader.runtime.data_flow import walk_outside_functions
from grader.runtime.failures import NoValue
from grader.runtime.global_names import global_names_of
from grader.runtime.module_runner import ModuleRunner, Scope
from grader.runtime.notebook_cells import TestPlaces, split_at_tests
from grader.values import Failure

_MISSING = object()
active: "NotebookRun | None" = None


def start(modules: ModuleRunner, places: TestPlaces) -> "NotebookRun":
    """Begin a new run of the graded file, on the files that the last run began with."""
    global active
    end()
    seeding.reseed()
    active = NotebookRun(modules, places)
    seeding.pause()
    return active


def end() -> None:
    """End the run that is going on, if there is one."""
    global active
    if active:
        active.close()
    active = None
    seeding.resume()


class _ExportedMagics:
    """Takes the place of IPython in a script that Jupyter has made of a notebook."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def run_cell_magic(self, name: str, _line: str, cell: str) -> None:
        if name in ("time", "capture"):
            exec(cell, self._scope)

    def run_line_magic(self, name: str, line: str) -> None:
        self.run_cell_magic(name, "", line)

    def system(self, _command: str) -> None:
        """Do nothing, because the sandbox has no shell."""


class NotebookRun:
    """One run of the graded file. With no `places`, it is simply imported before all the tests."""

    def __init__(self, modules: ModuleRunner, places: TestPlaces) -> None:
        self._modules = modules
        self._setup = modules.setup
        self._folder = Path.cwd()
        self._first_files = self._file_states()
        library_patches.redirect_reading(str(self._folder), self._first_files)
        self._reported_files = self._first_files
        self.student_files = modules.failure_classifier.student_files
        self._timer = CellTimer(self._setup.limits.cell_seconds, self.student_files)
        self._saved_scopes: dict[str, Scope] = {}

        source = self._setup.sources[0]
        statements = modules.statements_of(source.file)
        self._cells, self._counts_before = split_at_tests(source, statements, places)
        self._cells_run = 0
        if places or source.cell_start_lines:
            self.scope = modules.new_module("__main__")
            self.scope["get_ipython"] = partial(_ExportedMagics, self.scope)
        else:
            self.scope = modules.import_afresh()
            self._cells_run = len(self._cells)
        # How many cells had run when the names were as they are now.
        self._names_are_after = self._cells_run

    def run_up_to(self, label: str) -> None:
        """Run the cells that come before a label's tests, and begin a test's cell.

        If the student has moved the label up, the names go back to what they were there.
        """
        count = self._counts_before.get(label, len(self._cells))
        if count != self._names_are_after:
            self.save_names(f"after {self._names_are_after}")
            self._set_names(f"after {min(count, self._cells_run)}")
        while self._cells_run < count:
            self._begin_cell()
            self._cells_run += 1
            self._modules.run_cell(self._cells[self._cells_run - 1], self.scope)
            if self._cells_run in self._counts_before.values():
                self.save_names(f"after {self._cells_run}")
        self._names_are_after = count
        self._begin_cell()

    def _begin_cell(self) -> None:
        """Close the last cell's figures, as Jupyter does, and seed the new cell."""
        helpers = sys.modules.get("matplotlib._pylab_helpers")
        if helpers:
            helpers.Gcf.destroy_all()
        exec(self._setup.code_before_each_cell, self.scope)
        self._timer.begin_cell()

    def save_names(self, key: str) -> None:
        """Remember what each name is now, so that a test can be repeated later."""
        self._saved_scopes[key] = dict(self.scope)

    def restore_names(self, key: str) -> None:
        """Go back to the names that were saved, and begin a test's cell."""
        self._set_names(key)
        self._begin_cell()

    def _set_names(self, key: str) -> None:
        self.scope.clear()
        self.scope.update(self._saved_scopes[key])

    def read(self, name: str) -> Any:
        """Return the value of a name, or raise `NoValue` with the reason that there is none."""
        scope = self._modules.scope_with(self.scope, name)
        if name not in scope:
            self._modules.failure_classifier.raise_if_lost(self._modules.main_file, name)
            raise NoValue(Failure("missing", name))
        return scope[name]

    def all_names(self) -> list[str]:
        """Return the names that the notebook has now."""
        return list(self.scope)

    def write(self, name: str, value: Any) -> None:
        """Give a name a test's value."""
        self.scope[name] = value

    def delete(self, name: str) -> bool:
        """Remove a name, and return whether it was there."""
        return self.scope.pop(name, _MISSING) is not _MISSING

    def names(self) -> dict[str, list[str]]:
        """Return the names that the cells mention, that they assign, and that are `global`."""
        by_statement = [global_names_of(statement) for cell in self._cells for statement in cell]
        return {
            "mentioned": sorted({name for one in by_statement for name in one.mentioned}),
            "assigned": sorted({name for one in by_statement for name in one.assigned}),
            "global": sorted({name for one in by_statement for name in one.declared_global}),
        }

    def import_origins(self, names: list[str]) -> dict[str, str]:
        """Return `module` or `module:name` for each of these names that the notebook imported."""
        origins = {}
        for name in names:
            value = self.scope.get(name, _MISSING)
            if isinstance(value, ModuleType):
                origins[name] = value.__name__
            elif callable(value):
                for module, original in self._possible_imports(name):
                    if getattr(sys.modules.get(module), original, _MISSING) is value:
                        origins[name] = f"{module}:{original}"
        return origins

    def _possible_imports(self, name: str) -> list[tuple[str, str]]:
        """Return the module and the original name of each `from` import that may bind a name."""
        return [
            (node.module, name if alias.name == "*" else alias.name)
            for node in self._from_imports
            for alias in node.names
            if node.module and (alias.asname or alias.name) in (name, "*")
        ]

    @cached_property
    def _from_imports(self) -> list[ast.ImportFrom]:
        nodes = [statement.node for cell in self._cells for statement in cell]
        parts = [part for node in nodes for part in walk_outside_functions(node)]
        return [part for part in parts if isinstance(part, ast.ImportFrom)]

    def changed_files(self, wanted: list[str] | None) -> dict[str, bytes | None]:
        """Return the files that changed since the last call, or those of them that are `wanted`."""
        before = self._reported_files
        now = self._file_states()
        self._reported_files = now

        changed: dict[str, bytes | None] = {}
        for name in before.keys() | now.keys():
            if before.get(name) != now.get(name) and (wanted is None or name in wanted):
                changed[name] = (self._folder / name).read_bytes() if name in now else None
        return changed

    def _file_states(self) -> dict[str, tuple[int, int]]:
        """Return the time and the size of each data file in the working folder."""
        states = {}
        for folder, subfolders, names in os.walk(self._folder):
            subfolders[:] = [one for one in subfolders if not one.startswith((".", "__"))]
            for path in (Path(folder, name) for name in names):
                if not path.is_symlink() and path.suffix != ".py":
                    status = path.stat()
                    name = path.relative_to(self._folder).as_posix()
                    states[name] = (status.st_mtime_ns, status.st_size)
        return states

    def close(self) -> None:
        """Stop the timer, and put the files back as they were."""
        self._timer.stop()
        os.chdir(self._folder)
        for name in self._file_states().keys() - self._first_files.keys():
            (self._folder / name).unlink()
        for name, state in self._first_files.items():
            original = self._setup.files.get(name) or self._setup.files.get(name[len("data/") :])
            path = self._folder / name
            if original and (not path.exists() or path.stat().st_mtime_ns != state[0]):
                path.write_bytes(original)
