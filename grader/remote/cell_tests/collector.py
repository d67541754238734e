"""Offer the cells of a file of test cells to pytest as its tests."""

import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from grader.remote.cell_tests.cell_runner import CannotRun, CellInFile, CellRunner, StartNotebook
from grader.remote.cell_tests.file_format import TESTS_MODULE, read_cells

# The hidden file that goes with `test_a.py` is `test_a_hidden.py`.
_HIDDEN_ENDING = "_hidden"


class CellTestFile(pytest.File):
    """A file of test cells. `start` begins a run of the student's notebook."""

    def __init__(self, *, start: StartNotebook, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._start = start

    def collect(self) -> Iterator[pytest.Item]:
        """Yield a test for each of the file's cells."""
        # The functions that the cells define belong to this module, and so are known as the tests'.
        sys.modules[TESTS_MODULE] = ModuleType(TESTS_MODULE)
        sys.modules[TESTS_MODULE].__file__ = str(self.path)

        is_hidden = self.path.stem.endswith(_HIDDEN_ENDING)
        own = _cells_in(self.path, is_hidden=is_hidden, is_own=True)
        public = []
        public_file = self.path.with_stem(self.path.stem.removesuffix(_HIDDEN_ENDING))
        if is_hidden and public_file.exists():
            public = _cells_in(public_file, is_hidden=False, is_own=False)

        runner = CellRunner([*public, *own], self._start)
        for one in own:
            if not one.cell.helpers:
                yield CellTest.from_parent(self, name=one.cell.name, runner=runner, cell=one)


def _cells_in(path: Path, *, is_hidden: bool, is_own: bool) -> list[CellInFile]:
    cells = read_cells(path.read_text("utf-8-sig"))
    return [CellInFile(cell, str(path), is_hidden, is_own) for cell in cells]


class CellTest(pytest.Item):
    """One test cell. All the cells of a file have the same `runner`."""

    def __init__(self, *, runner: CellRunner, cell: CellInFile, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.runner = runner
        self._cell = cell
        self.add_marker(pytest.mark.points(cell.cell.points))

    def runtest(self) -> None:
        """Run the cell, after those above it that have not run yet."""
        try:
            self.runner.run(self._cell)
        except CannotRun as reason:
            pytest.skip(str(reason))
