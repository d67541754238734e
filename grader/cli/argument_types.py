"""Check and convert the text of an option. Each function here is an argparse `type`."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

from grader.errors import GraderError
from grader.i18n import _, phrase
from grader.term.typed_values import percentage, weight


def report_path(typed: str) -> Path:
    """Return the path of a report to write, unless that may overwrite something else.

    The small mistake `--report level3.py` would otherwise destroy the student's work.
    """
    path = Path(typed)
    suffix = path.suffix.lower()
    is_taken = path.exists() or suffix in (".py", ".ipynb")
    is_report = suffix in (".html", ".htm", ".xml")
    if path.is_dir() or (is_taken and not is_report):
        raise GraderError(phrase("{path} would be overwritten. Choose another name.", path=path))
    return path


def late_penalty(typed: str) -> tuple[float, bool]:
    """Return the percentage in a penalty such as `10/day`, and whether it is for each day."""
    typed = "0" if _is_none(typed) else typed.strip()
    share = re.sub(r"(?i)/(day|d|天)$", "", typed)
    return percentage(share), share != typed


def level_weight(typed: str) -> tuple[str, float]:
    """Return the level and the weight in a text such as `level3=2` or `level3=50%`."""
    level, _equals, number = typed.rpartition("=")
    if not level:
        raise argparse.ArgumentTypeError(_("write the level and its weight, as level3=2"))

    if _is_none(number):
        return level, 1
    return level, weight(number)


def deadline(typed: str) -> object:
    """Return the date and time that ends a period."""
    from grader.gradebook.dates import read_deadline

    return read_deadline(typed)


def opening(typed: str) -> object:
    """Return the date and time that begins a period."""
    from grader.gradebook.dates import read_opening

    return read_opening(typed)


def time_zone(typed: str) -> str:
    """Return the exact name of a time zone. It is empty for `none`."""
    from grader.gradebook.dates import read_zone

    return "" if _is_none(typed) else read_zone(typed)


def or_none(convert: Callable[[str], object]) -> Callable[[str], object]:
    """Return a type that also takes `none`, which clears a setting."""
    return lambda typed: None if _is_none(typed) else convert(typed)


def attempt_that_counts(typed: str) -> str:
    """Return `latest` or `best`."""
    if typed not in ("latest", "best"):
        raise argparse.ArgumentTypeError(_("give latest, best or none"))
    return typed


def _is_none(typed: str) -> bool:
    return typed.strip().lower() == "none"
