"""The command line. Kept light: a command's code is imported only when it is called."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from grader.errors import GraderError
from grader.i18n import LANGUAGES, _, language, system_language
from grader.render import console


def main(arguments: Sequence[str] | None = None) -> int:
    console.prepare()
    # The grader's own arrays are tiny, and starting BLAS's threads costs more than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        language.set(_language(arguments))
        options = _parser().parse_args(arguments)
        module, function = options.handler.split(".")
        status: int = getattr(import_module(f"grader.commands.{module}"), function)(options)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        console.warn(_("Interrupted. Run the same command to carry on."))
    except BrokenPipeError:  # Piped into something like `head`, which has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except GraderError as error:
        console.warn(f"grader: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        advice = _("Mend that, then run the command again.")
        console.warn(f"grader: {place}{error.strerror or error}. {advice}")
    except Exception as error:
        if os.environ.get("GRADER_DEBUG"):
            raise
        advice = _("This is a fault in the grader. Set GRADER_DEBUG=1 to see where.")
        console.warn(f"grader: {type(error).__name__}: {error}\n{advice}")
    return 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise GraderError(f"{message}\n" + _("See `{command} --help`.", command=self.prog))


def _language(arguments: Sequence[str] | None) -> str:
    """Read ahead of the other options, since their help is translated."""
    early = _Parser(prog="grader", add_help=False)
    early.add_argument("--lang", choices=LANGUAGES)
    return early.parse_known_args(arguments)[0].lang or system_language()


def _output_path(typed: str) -> Path:
    """Refuses the slip `--report level3.py`, which would overwrite the student's work."""
    path = Path(typed)
    if path.is_dir() or (path.is_file() and path.suffix.lower() not in (".html", ".htm", ".xml")):
        raise GraderError(_("{path} would be overwritten. Choose another name.", path=path))
    return path


def _within(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    def number(typed: str) -> float:
        if not low <= (value := kind(typed.removesuffix("%"))) <= high:
            raise argparse.ArgumentTypeError(_("give {low} to {high}", low=low, high=high))
        return value

    return number


def _deadline(typed: str) -> object:
    """Year first, since 03/04 is two different days. What is left out runs to its end."""
    from datetime import datetime

    found = re.fullmatch(
        r"(\d{4})\D(\d\d?)\D(\d\d?)日?(?:[ T]+(\d\d?):(\d\d)(?::(\d\d))?)?", typed.strip()
    )
    with suppress(ValueError):
        if found:
            ends = (0, 0, 0, 23, 59, 59)
            parts = [int(part or end) for part, end in zip(found.groups(), ends, strict=True)]
            return datetime(*parts)  # type: ignore[arg-type]
    raise argparse.ArgumentTypeError(_("write the year first, as 2026-03-09 23:59"))


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="grader", description=_("Grade Educoder-style Python levels."))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, handler: str, summary: str, grades: bool = False) -> "_Parser":
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(handler=handler, data=None, no_sandbox=False)
        shared = sub.add_argument_group(_("common options")).add_argument
        shared("--lang", choices=LANGUAGES, help=_("the language; by default, your system's"))
        shared("--course", type=Path, metavar="DIR", help=_("a course other than the bundled one"))
        if grades:
            shared("--data", type=Path, metavar="DIR", help=_("your own copies of the data files"))
            shared("--no-sandbox", action="store_true", help=_("run the code unconfined"))
        return sub

    command("list", "study.list_levels", _("list the course's levels"))

    add = command("run", "run.run", _("grade one file"), grades=True).add_argument
    add("level", metavar="LEVEL")
    add("file", metavar="FILE", type=Path)
    add("--json", action="store_true", help=_("print the result as JSON"))
    add("--report", type=_output_path, metavar="OUT.html", help=_("also write a report"))

    add = command("batch", "teach.batch", _("grade a whole class"), grades=True).add_argument
    add("path", metavar="PATH", type=Path, help=_("an LMS download: a zip or a folder"))
    add("--out", type=Path, required=True, metavar="DIR", help=_("the folder for the results"))
    add("--level", action="append", default=[], help=_("grade only this level; may be repeated"))
    add("--roster", type=Path, metavar="FILE", help=_("the class list, as CSV or xlsx"))
    add("--jobs", type=_within(int, 1, 1024), metavar="N", help=_("how many to grade at once"))
    add(
        "--late-penalty",
        type=_within(float, 0, 100),
        metavar="PERCENT",
        help=_("taken off late work"),
    )
    add("--due", type=_deadline, metavar="TIME", help=_("the deadline, as 2026-03-09 23:59"))

    add = command("export", "teach.export", _("write a file for the LMS's gradebook")).add_argument
    add("folder", metavar="DIR", type=Path, help=_("the folder for the results"))
    add("--to", required=True, choices=["canvas", "moodle", "blackboard"])
    add("--worksheet", type=Path, metavar="FILE", help=_("Moodle's grading worksheet"))
    add("--column", metavar="HEADER", help=_("the LMS's column to fill, as its export heads it"))
    add("--level", help=_("export this level's score, not the total"))
    add("--points", type=_within(float, 0.01, 1e6), help=_("scale full marks to this"))
    add("--out", type=Path, metavar="FILE", help=_("the file to write"))
    return parser
