"""The functions with which the test process runs a student's notebook, and uses its names."""

import sys
from typing import Any

from grader.remote.student_process import current
from grader.remote.student_process.request_functions import is_library
from grader.runtime import notebook_run


def control(method: str, *arguments: Any) -> Any:
    """Start a run, or call a method of it that takes and gives none of the student's values."""
    if method == "start":
        with current.server.output_buffer.loading():
            notebook_run.start(current.server.modules, *arguments)
        return None
    with current.server.output_buffer.loading(continues=True):
        return getattr(notebook_run.active, method)(*arguments)


def read(name: str) -> Any:
    """Return the value of one of the notebook's names."""
    assert notebook_run.active
    return notebook_run.active.read(name)


def change(method: str, *arguments: Any) -> Any:
    """Write or delete one of the notebook's names. A proxy may not carry that exactly."""
    return getattr(notebook_run.active, method)(*arguments)


def class_origin(obj: Any) -> str:
    """Return `module:name` for the class of a library's object, or else an empty text."""
    cls = type(obj)
    module = sys.modules.get(cls.__module__)
    if module and is_library(module) and getattr(module, cls.__qualname__, None) is cls:
        return f"{cls.__module__}:{cls.__qualname__}"
    return ""
