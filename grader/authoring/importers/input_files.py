"""Read a program's inputs, each with the output that its author expects, if there is one."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from grader.authoring.authors_files import read_text_file
from grader.authoring.importers.settings_files import settings_in_file
from grader.errors import GraderError
from grader.files import files_in
from grader.i18n import phrase

_OUTPUT_SUFFIXES = (".ans", ".out")
_HIDDEN_FOLDER = re.compile(r"(?i)secret|hidden|private")
_TOLERANCE = re.compile(r"float_(relative_|absolute_|)tolerance\s+(\S+)")
# An author's file often has fewer digits than the solution prints.
_TOLERANCE_FOR_SOLUTION = 1e-6


class ProgramInput(NamedTuple):
    """What is typed in for one case."""

    text: str
    hidden: bool
    expected_file: Path | None = None


def read_inputs(paths: list[Path], *, hidden: bool) -> list[ProgramInput]:
    """Return the inputs in some files or folders.

    In a folder that has `.in` files, only those are inputs. Those under `secret/` are hidden.
    """
    inputs = []
    for path in paths:
        files = files_in(path) if path.is_dir() else [path]
        for file in [one for one in files if one.suffix == ".in"] or files:
            if file.suffix in _OUTPUT_SUFFIXES:
                continue
            is_secret = path.is_dir() and _HIDDEN_FOLDER.search(
                str(file.parent.relative_to(path.parent))
            )
            outputs = [file.with_suffix(suffix) for suffix in _OUTPUT_SUFFIXES]
            expected_file = next((one for one in outputs if one.is_file()), None)
            inputs.append(
                ProgramInput(read_text_file(file), hidden or bool(is_secret), expected_file)
            )
    return inputs


def is_as_expected(printed: str, expected: str, tolerance: float) -> bool:
    """Say whether a solution has printed the words and numbers of its author's file."""
    words = printed.split()
    wanted = expected.split()
    bound = max(tolerance, _TOLERANCE_FOR_SOLUTION)
    pairs = zip(words, wanted, strict=False)
    return len(words) == len(wanted) and all(_is_same(*pair, bound) for pair in pairs)


def _is_same(word: str, wanted: str, bound: float) -> bool:
    if word == wanted or "." not in word + wanted:
        return word == wanted
    try:
        return math.isclose(float(word), float(wanted), rel_tol=bound, abs_tol=bound)
    except ValueError:
        return False


def read_problem_options(folder: Path) -> dict[str, object]:
    """Return the options of a case that compare as a folder's problem.yaml says.

    That file is Kattis's and DOMjudge's.
    """
    path = folder / "problem.yaml"
    if not path.exists():
        return {}
    settings = settings_in_file(path)
    kind = f"{settings.get('validation', '')} {settings.get('type', '')}"
    if "interactive" in kind or "scor" in kind:
        raise GraderError(
            phrase("{path}: an interactive or scored problem cannot be imported.", path=path)
        )

    flags = str(settings.get("validator_flags", ""))
    options: dict[str, object] = {"by_words": True}
    if "space_change_sensitive" in flags:
        options["same_spacing"] = True
    if "case_sensitive" not in flags and "custom" not in kind:
        options["any_case"] = True
    for which, value in _TOLERANCE.findall(flags):
        if which != "absolute_":
            options["rtol"] = float(value)
        if which != "relative_":
            options["atol"] = float(value)
    if "custom" in kind or (folder / "output_validator").is_dir():
        options["has_other_answers"] = True
    return options
