"""`grader run`: grade one file."""

from argparse import Namespace
from pathlib import Path

from grader.api import Grader
from grader.files import MB, write_whole
from grader.i18n import _
from grader.render import console
from grader.sandbox.launch import Confinement, preloads


def run(options: Namespace) -> int:
    with student_grader(options) as grader:
        level, file = grader.course.level(options.level), options.file
        warm_for(grader, file)
        result = grader.grade(level.name, file)
        exam = grader.exam(level)
        say_if_unconfined(grader)
        if options.json:
            print(result.to_json())
        else:
            from grader.render import terminal

            print(terminal.render(exam, result))
        if options.report:
            from grader.render.html import Pages

            write_whole(options.report, Pages(grader.course).report([(exam, result)]).encode())
    return 0 if result.passed else 1


def student_grader(options: Namespace) -> Grader:
    confinement: Confinement = "off" if options.no_sandbox else "preferred"
    return Grader(options.course, data=options.data, confinement=confinement)


def warm_for(grader: Grader, file: Path) -> None:
    """Have the sandbox load its libraries while we load ours. A wrong guess only costs time."""
    if file.is_file():
        with file.open("rb") as stream:
            grader.sandbox.warm(preloads(stream.read(MB).decode("latin-1")))


def say_if_unconfined(grader: Grader) -> None:
    if not grader.sandbox.confined:
        console.warn(_("No sandbox: the code runs with your own rights, under a time limit."))
