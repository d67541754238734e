"""The functions with which the test process runs a student's notebook, and uses its names."""

from typing import Any

from grader.remote.student_process import current
from grader.runtime import notebook_run


def control(method: str, *arguments: Any) -> Any:
    """Start a run, or call a method of it that takes and gives none of the student's values."""
    if method == "start":
        notebook_run.start(current.server.modules, *arguments)
        return None
    return getattr(notebook_run.active, method)(*arguments)


def read(name: str) -> Any:
    """Return the value of one of the notebook's names."""
    assert notebook_run.active
    return notebook_run.active.read(name)


def change(method: str, *arguments: Any) -> Any:
    """Write or delete one of the notebook's names. A proxy may not carry that exactly."""
    return getattr(notebook_run.active, method)(*arguments)
