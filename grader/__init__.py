"""An autograder for Educoder-style Python levels."""

from importlib import import_module

TYPE_CHECKING = False  # Importing `typing` would delay every process that we start.
if TYPE_CHECKING:
    from grader.api import Grader, grade
    from grader.errors import GraderError
    from grader.grading.result import CaseResult, Finding, Result

__all__ = ["CaseResult", "Finding", "Grader", "GraderError", "Result", "grade"]
_DEFINING_MODULES = {
    "CaseResult": "grader.grading.result",
    "Finding": "grader.grading.result",
    "Grader": "grader.api",
    "GraderError": "grader.errors",
    "Result": "grader.grading.result",
    "grade": "grader.api",
}


def __getattr__(name: str) -> object:
    """Import a public name on first use, so that `--help` and the fork server load no extras."""
    if name not in _DEFINING_MODULES:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    return getattr(import_module(_DEFINING_MODULES[name]), name)
