"""`grader run`: grade one file."""

from argparse import Namespace
from pathlib import Path

from grader.api import Grader
from grader.cli.common import course_folder, own_code_grader, say_if_unconfined
from grader.course.folders import Level
from grader.errors import GraderError
from grader.files import MB, write_atomic
from grader.i18n import phrase
from grader.render.console import say
from grader.student.workspace import Workspace
from grader.submission.level_detection import level_in_name, levels_answered
from grader.submission.outline import Outline


def run(options: Namespace) -> int:
    with own_code_grader(options, course_folder(options)) as grader:
        grader.sandbox.spare = options.head_start
        level, file = _level_and_file(grader, options.level, options.file)
        _warm_for(grader, file)
        submission = grader.read(file)
        level = level or _level_of(grader, file, submission.main.text)
        result = grader.grade_submission(grader.exam(level), submission)
        say_if_unconfined(grader)
        if options.report:
            from grader.render.html import Pages

            write_atomic(options.report, Pages(grader.course.root).report([result]).encode())
        if options.junit:
            from grader.render import junit

            write_atomic(options.junit, junit.render(result))
        if options.json:
            say(result.to_json())
        else:
            from grader.render import terminal

            say(*terminal.render(result))
    return 0 if result.passed else 1


def _level_and_file(
    grader: Grader, first: str | None, second: str | None
) -> tuple[Level | None, Path]:
    course = grader.course
    if first and second:
        swapped = not course.find(first) and course.find(second)
        return (swapped, Path(first)) if swapped else (course.level(first), Path(second))
    if first and not course.find(first) and (Path(first).suffix or Path(first).exists()):
        return None, Path(first)
    level = course.level(first) if first else None
    workspace = Workspace.around(Path.cwd())
    if not workspace:
        raise GraderError(
            phrase("Say which file to grade, or make a workspace with `grader start`.")
        )
    if not level:
        from grader.student.progress import Progress

        level = Progress(workspace, grader).current()
    if not (file := workspace.file(level)).exists():
        raise GraderError(
            phrase("{path} is missing. `grader start` puts its stub back.", path=file)
        )
    return level, file


def _level_of(grader: Grader, file: Path, text: str) -> Level:
    if named := grader.course.find(level_in_name(file.name, grader.course.names) or ""):
        return named
    if answered := levels_answered(Outline(text), grader.needs, grader.course.stubs):
        return grader.course.level(answered[0])
    raise GraderError(
        phrase("Which level does {file} answer? Run `grader run LEVEL {file}`.", file=file)
    )


def _warm_for(grader: Grader, file: Path) -> None:
    """Have the sandbox load its libraries while we load ours. A wrong guess only costs time."""
    if file.is_file():
        with file.open("rb") as stream:
            grader.warm_for(stream.read(MB).decode("latin-1"))
