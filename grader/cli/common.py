"""The steps that several commands share."""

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
    """Return the course of `--course` or of the current workspace. None is the bundled course."""
    course: Path | None = options.course
    if course:
        return course
    workspace = Workspace.containing(Path.cwd())
    return workspace.course_folder if workspace else None


def own_code_grader(options: Namespace, course: Path | None) -> Grader:
    """Return a grader for someone who runs their own code, and so can do without a sandbox."""
    from grader.api import Grader

    return Grader(
        course, data=options.data, confinement="off" if options.no_sandbox else "preferred"
    )


def warn_if_unconfined(grader: Grader) -> None:
    """Tell the user if their code runs without a sandbox."""
    if not grader.sandbox.is_confined:
        warn(
            _(
                "No sandbox: the code can do anything that you can do on this computer. It has a "
                "time limit."
            )
        )


def open_in_browser(address: str) -> None:
    """Open an address in the user's browser, if there is a desktop."""
    import webbrowser

    # With no desktop, a text browser would take over this terminal.
    if sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        webbrowser.open(address)


@contextmanager
def open_progress(options: Namespace) -> Iterator[Progress]:
    """Open the current workspace with a grader for its course."""
    from grader.student.progress import Progress

    workspace = Workspace.current()
    with own_code_grader(options, course_folder(options)) as grader:
        yield Progress(workspace, grader)
