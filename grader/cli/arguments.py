"""The commands and their options."""

import argparse
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from grader.cli.argument_types import (
    attempt_that_counts,
    deadline,
    late_penalty,
    level_weight,
    opening,
    or_none,
    report_path,
    time_zone,
)
from grader.errors import GraderError
from grader.i18n import LANGUAGES, _, joined, phrase
from grader.term.typed_values import attempt_limit, exam_minutes, export_points, number_between

# The `add_argument` method of one command's parser.
AddArgument = Callable[..., Any]


def chosen_language(arguments: Sequence[str]) -> str | None:
    """Return the value of `--lang`. It is read first, because the options' help is translated."""
    parser = _Parser(prog="grader", add_help=False, allow_abbrev=False)
    parser.add_argument("--lang", choices=LANGUAGES)
    options, _others = parser.parse_known_args(arguments)
    language: str | None = options.lang
    return language


def parse_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    """Return the options. Their `handler` names the command's function, as `module.function`."""
    vars(argparse)["_"] = _  # Python ships no translations of argparse's own words.
    parser = _Parser(
        prog="grader",
        description=_("Grade Educoder-style Python levels."),
        epilog=_("New here? Run `grader start my-work`."),
    )
    parser.add_argument("--lang", choices=LANGUAGES, help=_language_help())
    parser.add_argument(
        "--version", action=_ShowVersion, nargs=0, help=_("show the version and exit")
    )

    commands = _Commands(parser, arguments)
    _add_student_commands(commands)
    _add_serve_command(commands)
    _add_teacher_commands(commands)
    _add_author_commands(commands)

    options, unknown = parser.parse_known_args(arguments)
    if unknown:
        # The command's own parser reports this, so that the message points to that command's help.
        options.command_parser.error(_("unrecognized arguments: %s") % " ".join(unknown))
    return options


class _Parser(argparse.ArgumentParser):
    """A parser that raises a short error, and suggests a command for one that is misspelled."""

    def error(self, message: str) -> NoReturn:
        unknown_command = re.search(r"COMMAND.*?'(\w+)'(.*)", message)
        if unknown_command:
            from difflib import get_close_matches

            typed, choices = unknown_command.groups()
            closest = get_close_matches(typed, re.findall("[a-z]+", choices), n=1)
            if closest:
                message = _("Did you mean {name}?", name=f"`grader {closest[0]}`")

        see_help = phrase("See `{command} --help`.", command=self.prog)
        raise GraderError(joined([message, see_help], "\n"))


class _ShowVersion(argparse.Action):
    """Prints the version. Unlike argparse's own action, it looks the version up only if asked."""

    def __call__(self, parser: argparse.ArgumentParser, *_args: Any, **_kwargs: Any) -> NoReturn:
        from importlib.metadata import version

        print("level-grader", version("level-grader"))
        parser.exit()


class _Commands:
    """Adds commands to a parser. Only a command that is among `arguments` gets its options.

    Adding every command's options would delay each of them.
    """

    def __init__(self, parser: argparse.ArgumentParser, arguments: Sequence[str]) -> None:
        self._subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
        self._arguments = arguments

    def add(self, name: str, handler: str, summary: str, *, grades: bool = False) -> AddArgument:
        """Add a command with the common options, and return the function that adds its own.

        `handler` is `module.function` in this package. A command that `grades` has more options.
        """
        is_typed = name in self._arguments
        parser = self._subparsers.add_parser(
            name, help=summary, description=summary, add_help=is_typed
        )
        if not is_typed:
            return lambda *_args, **_kwargs: None

        parser.set_defaults(handler=handler, command_parser=parser, data=None, no_sandbox=False)
        add = parser.add_argument_group(_("common options")).add_argument
        add("--lang", choices=LANGUAGES, default=argparse.SUPPRESS, help=_language_help())
        course_help = _("a course other than the bundled one")
        if name == "new":
            course_help = argparse.SUPPRESS
        add("--course", type=Path, metavar="DIR", help=course_help)
        if grades:
            add("--data", type=Path, metavar="DIR", help=_("your own copies of the data files"))
            add("--no-sandbox", action="store_true", help=_("run the code unconfined"))
        return parser.add_argument


def _language_help() -> str:
    return _("the language; by default, your system's")


def _add_student_commands(commands: _Commands) -> None:
    level_help = _("level3 or 3; by default, the first unfinished")
    optional_level = {"metavar": "LEVEL", "nargs": "?", "help": level_help}

    add = commands.add("start", "student_commands.start", _("lay out a workspace"))
    add("folder", metavar="DIR", nargs="?", type=Path, default=Path(), help=_("by default, here"))

    commands.add("list", "student_commands.list_levels", _("list the course's levels"))

    add = commands.add("show", "student_commands.show", _("print a level's task"))
    add("level", **optional_level)

    add = commands.add("hint", "student_commands.hint", _("give one more hint"))
    add("level", **optional_level)

    add = commands.add("run", "run.run", _("grade one answer"), grades=True)
    add("level", **optional_level)
    add("file", metavar="FILE", nargs="?", help=_("by default, the level's file in the workspace"))
    add("--json", action="store_true", help=_("print the result as JSON"))
    add("--report", type=report_path, metavar="OUT.html", help=_("also write a report"))
    add("--junit", type=report_path, metavar="OUT.xml", help=_("also write JUnit XML"))

    add = commands.add("watch", "student_commands.watch", _("regrade on every save"), grades=True)
    add("level", **optional_level)

    commands.add("status", "student_commands.status", _("show the course at a glance"), grades=True)

    add = commands.add(
        "reset", "student_commands.reset", _("put the starting code back, and keep a copy of yours")
    )
    add("level", metavar="LEVEL")

    add = commands.add("pack", "student_commands.pack", _("make the zip to hand in"), grades=True)
    add("--id", help=_("your student id"))
    add("--name", help=_("your name"))


def _add_serve_command(commands: _Commands) -> None:
    add = commands.add(
        "serve", "serve.serve", _("work in a browser, alone or as a class"), grades=True
    )
    add("folder", metavar="DIR", nargs="?", type=Path, help=_("your workspace; by default, here"))
    add(
        "--port",
        type=number_between(int, 0, 65535),
        metavar="N",
        help=_("by default, 8000 if it is free"),
    )
    add("--no-browser", action="store_true", help=_("do not open a browser"))
    add("--out", type=Path, metavar="DIR", help=_("serve a class, with its results in this folder"))
    add("--assignment", metavar="NAME", help=_("the assignment that the other options change"))
    _add_class_options(add)
    add(
        "--read-only",
        action=argparse.BooleanOptionalAction,
        help=_("students may only read their feedback"),
    )
    resume_help = _("serve the class as it is, and do not publish the course's folder")
    add("--resume", action="store_true", help=resume_help)
    add("--host", default="127.0.0.1", help=_("the address to listen on; 0.0.0.0 is every one"))
    add("--certificate", type=Path, metavar="FILE", help=_("serve HTTPS with this certificate"))
    add("--key", type=Path, metavar="FILE", help=_("the certificate's private key"))
    add("--proxy", metavar="URL", help=_("the https:// address of a proxy in front"))
    add("--plain-http", action="store_true", help=_("serve a lab's network without encryption"))


def _add_teacher_commands(commands: _Commands) -> None:
    dry_run = {"action": "store_true", "help": _("only say whose grades would change")}
    add = commands.add(
        "assign", "teacher_commands.assign", _("make, change or list assignments"), grades=True
    )
    add("assignment", metavar="NAME", nargs="?", help=_("without a name, they are listed"))
    add("--out", type=Path, required=True, metavar="DIR", help=_("the folder for the results"))
    _add_class_options(add)
    add("--dry-run", **dry_run)

    add = commands.add("batch", "teacher_commands.batch", _("grade a whole class"), grades=True)
    path_help = _(
        "an LMS download: a zip or a folder. Without one, the results are brought up to date"
    )
    add("path", metavar="PATH", nargs="?", type=Path, help=path_help)
    add("--out", type=Path, required=True, metavar="DIR", help=_("the folder for the results"))
    add("--assignment", metavar="NAME", help=_("the assignment that the other options change"))
    add("--worksheet", type=Path, metavar="FILE", help=_("Moodle's grading worksheet"))
    _add_class_options(add)
    add("--dry-run", **dry_run)

    add = commands.add("export", "export.export", _("write a file for the LMS's gradebook"))
    add("folder", metavar="DIR", type=Path, help=_("the folder for the results"))
    add("--to", choices=["canvas", "moodle", "blackboard", "brightspace"])
    add("--feedback", action="store_true", help=_("write one zip of the students' pages instead"))
    add("--worksheet", type=Path, metavar="FILE", help=_("Moodle's grading worksheet"))
    add("--column", metavar="HEADER", help=_("the LMS's column to fill, as its export names it"))
    add("--assignment", metavar="NAME", help=_("only this assignment"))
    add("--level", action="append", default=[], help=_("only this level; may be repeated"))
    add("--points", type=export_points, help=_("scale full marks to this"))
    add("--out", type=Path, metavar="FILE", help=_("the file to write"))

    add = commands.add("backup", "teacher_commands.backup", _("copy a term's records to one file"))
    add("folder", metavar="DIR", type=Path, help=_("the folder for the results"))
    target_help = _("the file to write; with --keep-last, a folder")
    add("target", metavar="TARGET", type=Path, help=target_help)
    add(
        "--keep-last",
        type=number_between(int, 1, 10_000),
        metavar="N",
        help=_("name the backup by its date, and keep only the last N"),
    )


def _add_class_options(add: AddArgument) -> None:
    """Add the options that `assign`, `batch` and `serve` share."""
    repeatable = {"action": "append", "default": []}
    add("--level", help=_("grade only this level; may be repeated"), **repeatable)
    add("--roster", type=Path, metavar="FILE", help=_("the class list, as CSV or xlsx"))
    add(
        "--jobs",
        type=number_between(int, 1, 1024),
        metavar="N",
        help=_("how many to grade at once"),
    )
    add("--scheduler", metavar="ADDRESS", help=_("grade on this Dask cluster"))
    penalty_help = _("taken off late work; 10/day is for each started day")
    add(
        "--late-penalty",
        type=late_penalty,
        metavar="PERCENT[/day]",
        help=penalty_help,
        **repeatable,
    )
    _add_policy_options(partial(add, default=argparse.SUPPRESS))
    add("--regrade", action="store_true", help=_("grade closed assignments again too"))
    weight_help = _("a level's weight in the total; may be repeated")
    add("--weight", type=level_weight, metavar="LEVEL=N", help=weight_help, **repeatable)


def _add_policy_options(add: AddArgument) -> None:
    """Add the options that each set one field of a policy. The value `none` clears it."""
    add("--opens", type=or_none(opening), metavar="TIME", help=_("when students first see it"))
    add(
        "--due", type=or_none(deadline), metavar="TIME", help=_("the deadline, as 2026-03-09 23:59")
    )
    add("--closes", type=or_none(deadline), metavar="TIME", help=_("when late work stops counting"))
    add("--zone", type=time_zone, help=_("the zone of these times, as Asia/Shanghai"))
    add(
        "--keep",
        type=or_none(attempt_that_counts),
        metavar="{latest,best}",
        help=_("which attempt counts; by default, the latest, or when served the best"),
    )
    add(
        "--attempts",
        dest="max_attempts",
        type=or_none(attempt_limit),
        metavar="N",
        help=_("how often a student may evaluate each level"),
    )
    add(
        "--in-order",
        action=argparse.BooleanOptionalAction,
        help=_("open each level when the last is passed"),
    )
    add(
        "--minutes",
        type=or_none(exam_minutes),
        metavar="N",
        help=_("make it an exam: each student has this long from their own start"),
    )
    add(
        "--feedback",
        choices=["all", "public", "none"],
        help=_("which cases students are told about; all publishes the results"),
    )
    add(
        "--line-search",
        action=argparse.BooleanOptionalAction,
        help=_("search wrong answers for their faulty line; by default, on"),
    )


def _add_author_commands(commands: _Commands) -> None:
    level_help = _("only this level; may be repeated")
    chosen_levels = {"action": "append", "default": [], "help": level_help}

    add = commands.add("new", "author_commands.new", _("start a course, or add a level to one"))
    add("folder", metavar="DIR", type=Path, help=_("the course's folder"))
    add(
        "--from",
        dest="solution",
        type=Path,
        metavar="PATH",
        help=_("a working solution, or its folder"),
    )
    files = {"nargs": "+", "action": "extend", "default": [], "type": Path, "metavar": "FILE"}
    add("--tests", help=_("test files that import it, or their folder"), **files)
    add("--runner", type=Path, metavar="FILE", help=_("a script that imports it, as on Educoder"))
    add("--inputs", help=_("each is typed in for one case; or a folder of them"), **files)
    add("--hidden", help=_("further tests or inputs, which students never see"), **files)
    add("--writes", help=_("grade these files that it writes"), **(files | {"type": str}))
    inside_help = _("allow tests that only run beside the student's code, which could fool them")
    add("--inside", action="store_true", help=inside_help)
    add(
        "--by-hand", action="store_true", help=_("a person marks each function that students write")
    )
    add("--name", help=_("the level's name; by default, the next levelN"))

    add = commands.add("check", "author_commands.check", _("check a course"), grades=True)
    add("folder", metavar="DIR", nargs="?", type=Path, help=_("the course's folder"))
    add("--level", **chosen_levels)
    add(
        "--seeds",
        type=number_between(int, 1, 10_000),
        default=20,
        metavar="N",
        help=_("seeds to try; by default, 20"),
    )

    add = commands.add(
        "release", "author_commands.release", _("write the students' copy"), grades=True
    )
    add("folder", metavar="DIR", type=Path, help=_("a new folder for the copy"))
    add("--level", **chosen_levels)
    add("--assignment", metavar="NAME", help=_("only this assignment"))
    add("--out", type=Path, metavar="DIR", help=_("the results folder that has the assignment"))

    add = commands.add(
        "gradescope", "author_commands.gradescope", _("build an autograder zip"), grades=True
    )
    add("--out", type=Path, default="autograder.zip", metavar="FILE", help=_("the file to write"))
    add("--level", **chosen_levels)
