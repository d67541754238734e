"""Run a solution with its test cells once, and record what an import needs to know.

This runs in the sandbox, as the code of a case.
"""

import builtins
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct, json

from grader.remote.assertion_messages import failure_from_test_error
from grader.remote.cell_tests.cell_runner import CellInFile, CellRunner, as_score
from grader.remote.cell_tests.file_format import TestCell
from grader.remote.cell_tests.local_notebook import LocalNotebook
from grader.remote.plain_pytest.fake_subprocess import InProcessPython
from grader.remote.plain_pytest.source_files import main_path, write_sources
from grader.remote.test_process.allowed_proxy_operations import AllowedOperations
from grader.runtime.failures import NoValue
from grader.runtime.module_runner import ModuleRunner
from grader.runtime.protocol import ChildMessage, Note, Setup

if TYPE_CHECKING:
    from doctest import Example

# A cell calls this to have texts recorded. See `_record_texts`.
RECORD_FUNCTION = "__record__"


class Recording(Struct):
    """What a solution did. The first three are by a test cell's number."""

    # Why a cell failed.
    errors: dict[int, str] = {}
    # What each example of a cell's doctest showed.
    outputs: dict[int, list[str]] = {}
    # The number on a cell's last line.
    scores: dict[int, float] = {}
    # The texts that the cells asked to have recorded, by their keys.
    texts: dict[str, list[str]] = {}
    # The files that were opened for writing before they were read.
    written_files: list[str] = []
    # The packages that the solution or the tests could not import.
    missing_packages: list[str] = []
    seconds: float = 0
    # The memory to allow an answer, if the usual limit is too low for this solution.
    memory_mb: int = 0


class _RecordingRunner(CellRunner):
    """Records outputs and scores. The cells numbered in `unchecked` are not compared."""

    recording: Recording
    unchecked: list[int]

    def use_output(self, cell: TestCell, example: "Example", shown: str) -> None:
        self.recording.outputs.setdefault(cell.number, []).append(shown)
        if cell.number not in self.unchecked:
            super().use_output(cell, example, shown)

    def use_last_value(self, cell: TestCell, value: Any) -> None:
        score = as_score(value)
        if score is not None:
            self.recording.scores[cell.number] = score


def record(
    setup: Setup, public: list[TestCell], hidden: list[TestCell], unchecked: list[int]
) -> str:
    """Run all the cells on the setup's solution, and return the `Recording` as JSON."""
    recording = Recording()
    vars(builtins)[RECORD_FUNCTION] = partial(_record_texts, recording)
    sys.addaudithook(partial(_note_opened_file, recording, set()))

    # The surroundings are those of plain pytest.
    vars(subprocess)["Popen"] = InProcessPython
    setup.sources[0].file = main_path(setup)
    write_sources(setup, Path.cwd())

    modules = ModuleRunner(setup, partial(_note_missing_package, recording))
    sys.meta_path.insert(0, modules.sibling_finder)
    sys.path.insert(0, os.getcwd())
    cells = [CellInFile(cell, "tests", is_hidden=False, is_own=True) for cell in public]
    cells += [CellInFile(cell, "tests", is_hidden=True, is_own=True) for cell in hidden]
    operations = AllowedOperations(None, os.getcwd(), on_refusal=lambda: None)
    runner = _RecordingRunner(cells, partial(LocalNotebook, modules, operations))
    runner.recording = recording
    runner.unchecked = unchecked

    for one in runner.cells:
        try:
            runner.run(one)
        except BaseException as error:  # noqa: BLE001 (It is recorded.)
            recording.errors[one.cell.number] = _describe(error)
            if isinstance(error, ModuleNotFoundError) and error.name:
                recording.missing_packages.append(error.name.partition(".")[0])
    recording.seconds = time.process_time()
    return json.encode(recording).decode()


def _record_texts(
    recording: Recording,
    key: str,
    kind: object,
    texts_by_kind: dict[str, Callable[[], list[object]]],
) -> None:
    """Record a kind's name, or else "default", and then the texts that its function gives."""
    if isinstance(kind, type):
        kind = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
    name = str(kind) if str(kind) in texts_by_kind else "default"
    recording.texts[key] = [name, *map(str, texts_by_kind[name]())]


def _describe(error: BaseException) -> str:
    if not isinstance(error, NoValue):
        return failure_from_test_error(error).detail
    failure = error.args[0]
    if failure.cause == "missing":
        return f"NameError: {failure.detail}"
    if failure.cause == "no-package":
        return f"ModuleNotFoundError: {failure.detail}"
    return str(failure.detail)


def _note_missing_package(recording: Recording, message: ChildMessage) -> None:
    if isinstance(message, Note) and message.failure.cause == "no-package":
        recording.missing_packages.append(message.failure.detail)


def _note_opened_file(recording: Recording, seen: set[str], event: str, arguments: Any) -> None:
    if event != "open" or not isinstance(arguments[0], str | os.PathLike):
        return
    name = os.path.normpath(arguments[0]).replace(os.sep, "/")
    if name not in seen and arguments[2] & os.O_TRUNC:
        recording.written_files.append(name)
    seen.add(name)
