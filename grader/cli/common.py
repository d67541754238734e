"""What several commands make of their options."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from grader.i18n import _
from grader.render.console import warn
from grader.student.workspace import Workspace

if TYPE_CHECKING:
    from grader.api import Grader
    from grader.student.progress import Progress


def course_folder(options: Namespace) -> Path | None:
    """The course that was asked for, or else that of the workspace we are in."""
    workspace = None if options.course else Workspace.around(Path.cwd())
    return workspace.course if workspace else options.course


def own_code_grader(options: Namespace, course: Path | None) -> Grader:
    """For someone who runs their own code, and so can do without confinement."""
    from grader.api import Grader

    return Grader(
        course, data=options.data, confinement="off" if options.no_sandbox else "preferred"
    )


def say_if_unconfined(grader: Grader) -> None:
    if not grader.sandbox.confined:
        warn(_("No sandbox: the code runs with your own rights, under a time limit."))


def open_in_browser(address: str) -> None:
    import webbrowser

    # With no desktop, a text browser would take over this terminal.
    if sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        webbrowser.open(address)


@contextmanager
def open_progress(options: Namespace) -> Iterator[Progress]:
    from grader.student.progress import Progress

    workspace = Workspace.here()
    with own_code_grader(options, course_folder(options)) as grader:
        yield Progress(workspace, grader)
