"""Run a student's file from the top: a script up to its first error, or each cell of a notebook.

Grading leaves statements out. A run does not, since the student wants to see what their file does.
"""

import __future__

import ast
import builtins
import os
import sys
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from grader.runtime import library_patches
from grader.runtime.notebook_cells import checker_nodes
from grader.runtime.run_messages import RunRequest
from grader.runtime.sibling_imports import OWN_FOLDER, SiblingFinder
from grader.submission.imports import RUN_FILE_FUNCTION, local_paths
from grader.submission.source import Source

# A module's global variables.
_Scope = dict[str, Any]
# The built-in function that is given the value of a cell's last expression.
_SHOW_VALUE = "__show_value__"


class FileRunner:
    """Runs the files of one request. Creating it takes over this process's imports.

    `after_cell` is called after each cell of the notebook that is run. `on_cell_error` is given
    the error that ends such a cell. The next cell then runs, as it does in grading.
    """

    def __init__(
        self,
        request: RunRequest,
        after_cell: Callable[[], None],
        on_cell_error: Callable[[Exception], None],
    ) -> None:
        self._on_cell_error = on_cell_error
        self._file = request.file
        self._sources = {source.file: source for source in request.sources}
        self._after_cell = after_cell

        importable = [
            source
            for source in request.sources
            if request.is_importable or source.file != request.file
        ]
        finder = SiblingFinder(importable, self._import)
        sys.meta_path.insert(library_patches.BEFORE_PATH_FINDER, finder)
        vars(builtins)[RUN_FILE_FUNCTION] = self._run_magic
        vars(builtins)[_SHOW_VALUE] = sys.displayhook

    def run_as_script(self) -> None:
        """Run the request's file as `__main__`."""
        module = ModuleType("__main__")
        module.__file__ = os.path.abspath(self._file)
        # As under `python -m`, a file in a package can import its neighbours by a relative name.
        module.__package__ = os.path.dirname(self._file).replace("/", ".") or OWN_FOLDER
        sys.modules["__main__"] = module
        sys.argv = [self._file]
        self._run(self._sources[self._file], vars(module))

    def _import(self, file: str, module: ModuleType) -> None:
        self._run(self._sources[file], vars(module))

    def _run_magic(self, typed_path: str, *, shares_names: bool) -> None:
        """Do the work of a notebook's `%run`, which leaves the file's names with its caller."""
        files = [path for path in local_paths(typed_path) if path in self._sources]
        if not files:
            raise FileNotFoundError(typed_path)
        caller_scope = sys._getframe(1).f_globals
        scope = caller_scope if shares_names else {"__name__": caller_scope["__name__"]}
        self._run(self._sources[files[0]], scope)
        caller_scope.update(scope)

    def _run(self, source: Source, scope: _Scope) -> None:
        """Run a file's cells, without the statements that load or call otter and the like."""
        is_notebook = bool(source.cell_start_lines)
        shows_cells = is_notebook and source.file == self._file
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT if is_notebook else 0
        cells = _parse_cells(source)
        left_out = checker_nodes([node for cell in cells for node in cell.nodes])

        for text, nodes, syntax_error in cells:
            if shows_cells and nodes and not text.rstrip().endswith(";"):
                _show_value_of(nodes[-1])
            kept = ast.Module([node for node in nodes if node not in left_out], type_ignores=[])
            try:
                if syntax_error:
                    raise syntax_error
                code = compile(kept, source.file, "exec", flags, dont_inherit=True)
                flags |= code.co_flags & __future__.annotations.compiler_flag
                _run_code(code, scope)
            except Exception as error:
                if not shows_cells:
                    raise
                self._on_cell_error(error)
            if shows_cells:
                self._after_cell()


class _Cell(NamedTuple):
    text: str
    nodes: list[ast.stmt]
    syntax_error: SyntaxError | None = None


def _parse_cells(source: Source) -> list[_Cell]:
    cells = []
    for lines_before, text in source.cell_texts():
        try:
            # The blank lines give each statement its line number in the whole source.
            cells.append(_Cell(text, ast.parse("\n" * lines_before + text, source.file).body))
        except SyntaxError as error:
            cells.append(_Cell(text, [], error))
    return cells


def _run_code(code: CodeType, scope: _Scope) -> None:
    # A cell with a top-level `await` gives a coroutine. Any other gives None.
    coroutine = eval(code, scope)
    if coroutine:
        import asyncio

        asyncio.run(coroutine)


def _show_value_of(node: ast.stmt) -> None:
    """If a statement is an expression, make it print its value, as Jupyter does."""
    if isinstance(node, ast.Expr):
        node.value = ast.Call(ast.Name(_SHOW_VALUE, ast.Load()), [node.value], [])
        ast.fix_missing_locations(node)
