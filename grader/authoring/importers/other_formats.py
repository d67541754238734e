"""Refuse, by its name, a format that cannot be imported."""

import re
from pathlib import Path

from grader.errors import GraderError
from grader.i18n import phrase

_NAMES_BY_SUFFIX = {
    ".r": "R", ".rmd": "R Markdown", ".qmd": "Quarto", ".md": "Markdown", ".java": "Java",
    ".c": "C", ".cc": "C++", ".cpp": "C++", ".js": "JavaScript", ".m": "MATLAB", ".jl": "Julia",
    ".sh": "shell", ".sql": "SQL", ".scm": "Scheme", ".zip": "zip", ".xml": "XML",
    ".yml": "YAML", ".yaml": "YAML", ".json": "JSON", ".docx": "Word", ".pdf": "PDF",
}  # fmt: skip
_NAMES_BY_PACKAGE = {
    "check50": "check50", "pl_unit_test": "PrairieLearn", "code_feedback": "PrairieLearn",
    "tmc": "TestMyCode", "pedal": "Pedal", "pythonwhat": "pythonwhat", "ipytest": "ipytest",
    "graderUtil": "graderUtil", "unitgrade": "Unitgrade", "pybryt": "PyBryt",
}  # fmt: skip
_PYTHON_2 = re.compile(r"Missing parentheses in call|multiple exception types must be")


def unknown_format_error(path: Path, name: str) -> GraderError:
    """Return the error for a file in a format that cannot be imported."""
    return GraderError(
        phrase(
            "{path} is in the format of {name}, which cannot be imported. The manual lists the "
            "formats that can be imported, under “Importing a course”.",
            path=path,
            name=name,
        )
    )


def format_of(path: Path) -> str | None:
    """Return the name of the other format that a file's suffix stands for, if it does."""
    return _NAMES_BY_SUFFIX.get(path.suffix.lower())


def require_known_suffix(path: Path) -> None:
    """Raise if a file's name says that it is in another language."""
    name = format_of(path)
    if name:
        raise unknown_format_error(path, name)


def require_known_framework(path: Path, code: str) -> None:
    """Raise if some code is written for a grader whose tests cannot be imported."""
    for package in re.findall(r"(?m)^\s*(?:from|import) (\w+)", code):
        if package in _NAMES_BY_PACKAGE:
            raise unknown_format_error(path, _NAMES_BY_PACKAGE[package])


def syntax_error(path: Path, error: SyntaxError) -> GraderError:
    """Return the error for a file that is not Python 3."""
    if _PYTHON_2.search(error.msg):
        return unknown_format_error(path, "Python 2")
    return GraderError(
        phrase(
            "{path}:{line}: this is not valid Python: {reason}.",
            path=path,
            line=error.lineno,
            reason=error.msg,
        )
    )
