"""The command line. Kept light: a command's code is imported only when it is called."""

import argparse
import os
import sys
from collections.abc import Sequence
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
    if path.is_file() and path.suffix.lower() not in (".html", ".htm", ".xml"):
        raise GraderError(_("{path} would be overwritten. Choose another name.", path=path))
    return path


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
    return parser
