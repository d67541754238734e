"""An autograder for Educoder-style Python levels."""

from importlib import import_module

TYPE_CHECKING = False  # Importing it would delay every process that we start.
if TYPE_CHECKING:
    from grader.api import Grader, grade
    from grader.errors import GraderError
    from grader.grading.result import CaseResult, Finding, Result

__all__ = ["CaseResult", "Finding", "Grader", "GraderError", "Result", "grade"]
_HOMES = {"Grader": "api", "grade": "api", "GraderError": "errors"}


def __getattr__(name: str) -> object:
    # Lazy, so that `grader --help` and the sandbox's server import only what they use.
    if name not in __all__:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    return getattr(import_module(f"grader.{_HOMES.get(name, 'grading.result')}"), name)
