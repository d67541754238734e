"""The commands and their options."""

import argparse
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from grader.errors import GraderError
from grader.i18n import LANGUAGES, _, joined, phrase

# Makes a command from its name, its handler in this package and its summary; and returns the
# function that adds an argument to it.
Command = Callable[..., Callable[..., Any]]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if slip := re.search(r"COMMAND.*?'(\w+)'(.*)", message):
            from difflib import get_close_matches

            for close in get_close_matches(slip[1], re.findall("[a-z]+", slip[2]), n=1):
                message = _("Did you mean {name}?", name=f"`grader {close}`")
        raise GraderError(
            joined([message, phrase("See `{command} --help`.", command=self.prog)], "\n")
        )


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_given: Any, **_named: Any) -> NoReturn:
        from importlib.metadata import version

        print("level-grader", version("level-grader"))
        parser.exit()


def chosen_language(typed: Sequence[str]) -> str | None:
    """Read ahead of the other options, since their help is translated."""
    early = _Parser(prog="grader", add_help=False, allow_abbrev=False)
    early.add_argument("--lang", choices=LANGUAGES)
    language: str | None = early.parse_known_args(typed)[0].lang
    return language


def parse(typed: Sequence[str]) -> argparse.Namespace:
    vars(argparse)["_"] = _  # Python ships no translations of argparse's own words.
    parser = _Parser(
        prog="grader",
        description=_("Grade Educoder-style Python levels."),
        epilog=_("New here? Run `grader start my-work`."),
    )
    which_language = _("the language; by default, your system's")
    parser.add_argument("--lang", choices=LANGUAGES, help=which_language)
    parser.add_argument("--version", action=_Version, nargs=0, help=_("show the version and exit"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, handler: str, summary: str, grades: bool = False) -> Callable[..., Any]:
        sub = commands.add_parser(name, help=summary, description=summary, add_help=name in typed)
        if name not in typed:  # Adding every command's options would delay each of them.
            return lambda *_names, **_options: None
        sub.set_defaults(handler=handler, refuse=sub.error, data=None, no_sandbox=False)
        shared = sub.add_argument_group(_("common options")).add_argument
        shared("--lang", choices=LANGUAGES, default=argparse.SUPPRESS, help=which_language)
        other = argparse.SUPPRESS if name == "new" else _("a course other than the bundled one")
        shared("--course", type=Path, metavar="DIR", help=other)
        if grades:
            shared("--data", type=Path, metavar="DIR", help=_("your own copies of the data files"))
            shared("--no-sandbox", action="store_true", help=_("run the code unconfined"))
        return sub.add_argument

    _for_students(command)
    _for_serving(command)
    _for_teachers(command)
    _for_authors(command)
    options, unknown = parser.parse_known_args(typed)
    if unknown:  # By the command's own parser, so that it points to that command's help.
        options.refuse(_("unrecognized arguments: %s") % " ".join(unknown))
    return options


def _for_students(command: Command) -> None:
    which = _("level3 or 3; by default, the first unfinished")
    level = {"metavar": "LEVEL", "nargs": "?", "help": which}
    add = command("start", "student_commands.start", _("lay out a workspace"))
    add("folder", metavar="DIR", nargs="?", type=Path, default=Path(), help=_("by default, here"))
    command("list", "student_commands.list_levels", _("list the course's levels"))
    command("show", "student_commands.show", _("print a level's task"))("level", **level)
    command("hint", "student_commands.hint", _("give one more hint"))("level", **level)

    add = command("run", "run.run", _("grade one file"), grades=True)
    add("level", **level)
    add("file", metavar="FILE", nargs="?", help=_("by default, the level's file in the workspace"))
    add("--json", action="store_true", help=_("print the result as JSON"))
    add("--report", type=_output_path, metavar="OUT.html", help=_("also write a report"))
    add("--junit", type=_output_path, metavar="OUT.xml", help=_("also write JUnit XML"))

    command("watch", "student_commands.watch", _("regrade on every save"), grades=True)(
        "level", **level
    )
    command("status", "student_commands.status", _("show the course at a glance"), grades=True)
    command("reset", "student_commands.reset", _("put a stub back, keeping a copy"))(
        "level", metavar="LEVEL"
    )
    add = command("pack", "student_commands.pack", _("make the zip to hand in"), grades=True)
    add("--id", help=_("your student id"))
    add("--name", help=_("your name"))


def _for_serving(command: Command) -> None:
    add = command("serve", "serve.serve", _("work in a browser, alone or as a class"), grades=True)
    add("folder", metavar="DIR", nargs="?", type=Path, help=_("your workspace; by default, here"))
    add(
        "--port", type=_within(int, 0, 65535), metavar="N", help=_("by default, 8000 if it is free")
    )
    add("--no-browser", action="store_true", help=_("do not open a browser"))
    add("--out", type=Path, metavar="DIR", help=_("serve a class, with its results in this folder"))
    _class_options(add)
    add(
        "--in-order",
        action=argparse.BooleanOptionalAction,
        help=_("open each level when the last is passed"),
    )
    add("--read-only", action="store_true", help=_("students may only read their feedback"))
    add("--host", default="127.0.0.1", help=_("the address to listen on; 0.0.0.0 is every one"))
    add("--certificate", type=Path, metavar="FILE", help=_("serve HTTPS with this certificate"))
    add("--key", type=Path, metavar="FILE", help=_("the certificate's private key"))
    add("--proxy", metavar="URL", help=_("the https:// address of a proxy in front"))
    add("--plain-http", action="store_true", help=_("serve a lab's network without encryption"))


def _for_teachers(command: Command) -> None:
    add = command("batch", "teacher_commands.batch", _("grade a whole class"), grades=True)
    download = _(
        "an LMS download: a zip or a folder. Without one, the results are brought up to date"
    )
    add("path", metavar="PATH", nargs="?", type=Path, help=download)
    add("--out", type=Path, required=True, metavar="DIR", help=_("the folder for the results"))
    _class_options(add)

    add = command("export", "teacher_commands.export", _("write a file for the LMS's gradebook"))
    add("folder", metavar="DIR", type=Path, help=_("the folder for the results"))
    add("--to", choices=["canvas", "moodle", "blackboard", "brightspace"])
    add("--feedback", action="store_true", help=_("write one zip of the students' pages instead"))
    add("--worksheet", type=Path, metavar="FILE", help=_("Moodle's grading worksheet"))
    add("--column", metavar="HEADER", help=_("the LMS's column to fill, as its export heads it"))
    add("--level", help=_("export this level's score, not the total"))
    add("--points", type=_within(float, 0.01, 1e6), help=_("scale full marks to this"))
    add("--out", type=Path, metavar="FILE", help=_("the file to write"))


def _class_options(add: Callable[..., Any]) -> None:
    several = {"action": "append", "default": []}
    add("--level", help=_("grade only this level; may be repeated"), **several)
    add("--roster", type=Path, metavar="FILE", help=_("the class list, as CSV or xlsx"))
    add("--jobs", type=_within(int, 1, 1024), metavar="N", help=_("how many to grade at once"))
    add("--scheduler", metavar="ADDRESS", help=_("grade on this Dask cluster"))
    late = _("taken off late work; 10/day is for each started day")
    add("--late-penalty", type=_penalty, metavar="PERCENT[/day]", help=late, **several)
    add("--due", type=_deadline, metavar="TIME", help=_("the deadline, as 2026-03-09 23:59"))
    add(
        "--keep",
        choices=["latest", "best"],
        help=_("which attempt counts; by default, the latest, or when served the best"),
    )
    weighs = _("a level's weight in the total; may be repeated")
    add("--weight", type=_weight, metavar="LEVEL=N", help=weighs, **several)


def _for_authors(command: Command) -> None:
    only = {"action": "append", "default": [], "help": _("only this level; may be repeated")}
    add = command("new", "author_commands.new", _("start a course, or add a level to one"))
    add("folder", metavar="DIR", type=Path, help=_("the course's folder"))
    add("--from", dest="solution", type=Path, metavar="FILE", help=_("a working solution"))
    files = {"nargs": "+", "action": "extend", "default": [], "type": Path, "metavar": "FILE"}
    add("--tests", help=_("pytest or unittest files that import it"), **files)
    add("--runner", type=Path, metavar="FILE", help=_("a script that imports it, as on Educoder"))
    add("--inputs", help=_("each is typed in for one case; or a folder of them"), **files)
    add("--hidden", help=_("further tests or inputs, which students never see"), **files)
    add("--writes", help=_("grade these files that it writes"), **files | {"type": str})
    inside = _("allow tests that only run beside the student's code, which could fool them")
    add("--inside", action="store_true", help=inside)
    add("--name", help=_("the level's name; by default, the next levelN"))

    add = command("check", "author_commands.check", _("prove that a course is sound"), grades=True)
    add("folder", metavar="DIR", nargs="?", type=Path, help=_("the course's folder"))
    add("--level", **only)
    add(
        "--seeds",
        type=_within(int, 1, 10_000),
        default=20,
        metavar="N",
        help=_("seeds to try; by default, 20"),
    )

    add = command("release", "author_commands.release", _("write the students' copy"), grades=True)
    add("folder", metavar="DIR", type=Path, help=_("a new folder for the copy"))

    add = command(
        "gradescope", "author_commands.gradescope", _("build an autograder zip"), grades=True
    )
    add("--out", type=Path, default="autograder.zip", metavar="FILE", help=_("the file to write"))
    add("--level", **only)


def _output_path(typed: str) -> Path:
    """Refuses the slip `--report level3.py`, which would overwrite the student's work."""
    path = Path(typed)
    taken = path.exists() or path.suffix.lower() in (".py", ".ipynb")
    if path.is_dir() or (taken and path.suffix.lower() not in (".html", ".htm", ".xml")):
        raise GraderError(phrase("{path} would be overwritten. Choose another name.", path=path))
    return path


def _within(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    def number(typed: str) -> float:
        with suppress(ValueError):
            if low <= (value := kind(typed.removesuffix("%"))) <= high:
                return value
        raise argparse.ArgumentTypeError(_("give {low} to {high}", low=low, high=high))

    return number


def _penalty(typed: str) -> tuple[float, bool]:
    share = re.sub(r"(?i)/(day|d|天)$", "", typed.strip())
    return _within(float, 0, 100)(share), share != typed.strip()


def _weight(typed: str) -> tuple[str, float]:
    level, _equals, weight = typed.rpartition("=")
    if not level:
        raise argparse.ArgumentTypeError(_("write the level and its weight, as level3=2"))
    return level, _within(float, 0, 1000)(weight) / (100 if weight.endswith("%") else 1)


def _deadline(typed: str) -> object:
    from grader.gradebook.dates import read_deadline

    return read_deadline(typed)
