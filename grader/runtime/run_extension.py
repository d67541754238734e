"""The extension with which a child runs a student's file as a script: see child_plugins.py."""

import os
import sys
import warnings
from collections.abc import Callable
from itertools import count

from msgspec import msgpack

from grader.runtime import library_patches, restore_old_numpy, seeding
from grader.runtime.channel import Channel
from grader.runtime.failures import FailureClassifier
from grader.runtime.run_case import StepRunner
from grader.runtime.run_figures import FigureSender
from grader.runtime.run_file import FileRunner
from grader.runtime.run_messages import MAX_CELL_FAILURES, CellFailed, Ended, RunRequest
from grader.runtime.run_terminal import Terminal
from grader.values import Failure


def host(folder: str, serve: Callable[[], None]) -> None:
    """Serve at once: the children share nothing but the libraries."""
    serve()


def handle_command(command: bytes, runner: StepRunner, channel: Channel) -> bytes:
    """Run the file that a `RunRequest` names, and return the `Ended` event."""
    request = msgpack.decode(command, type=RunRequest)
    terminal = Terminal(channel, request.stdin, runner.setup.limits.output_kb * 1024)
    figures = FigureSender(terminal)
    classifier = FailureClassifier([source.file for source in request.sources])
    failed_cells = count(1)

    def report_cell_error(error: Exception) -> None:
        if next(failed_cells) > MAX_CELL_FAILURES:
            raise error
        terminal.report(CellFailed(classifier.classify(error)))

    files = FileRunner(request, figures.show_open_figures, report_cell_error)

    library_patches.redirect_reading(runner.folder, os.listdir(runner.folder))
    restore_old_numpy.on_array_as_number = None
    seeding.reseed()
    _show_runtime_warnings()

    failure = None
    for step in (files.run_as_script, _wait_for_threads, figures.show_open_figures):
        try:
            step()
        except SystemExit as error:
            failure = failure or _failure_of_exit(error)
        except BaseException as error:  # noqa: BLE001 - It is reported to the grader.
            failure = failure or classifier.classify(error)
    terminal.flush()
    return msgpack.encode(Ended(failure))


def _show_runtime_warnings() -> None:
    """Print warnings such as NumPy's of an overflow, which often explain a wrong number."""

    def without_location(message: object, category: type[Warning], *_location: object) -> str:
        # A notebook's line numbers here are not those that the student sees.
        return f"{category.__name__}: {message}\n"

    warnings.simplefilter("default", RuntimeWarning)
    vars(warnings)["formatwarning"] = without_location


def _wait_for_threads() -> None:
    """Wait for the threads that Python would wait for. Its own function also ends idle pools."""
    threading = sys.modules.get("threading")
    if threading and threading.active_count() > 1:
        threading._shutdown()


def _failure_of_exit(error: SystemExit) -> Failure | None:
    """Return the failure for an exit status that is not 0. A message is printed, as in Python."""
    if isinstance(error.code, int) and error.code != 0:
        return Failure("exit", str(error.code))
    if isinstance(error.code, str):
        print(error.code, file=sys.stderr)
    return None
