"""`grader run`: grade one file, or the files of one level."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from grader.api import Grader
from grader.cli.common import course_folder, own_code_grader, warn_if_unconfined
from grader.course.folders import Course, Level
from grader.errors import GraderError
from grader.files import write_atomic
from grader.i18n import phrase
from grader.render.console import say
from grader.student.workspace import Workspace
from grader.submission.level_detection import levels_answered
from grader.submission.level_names import level_in_path
from grader.submission.regions_and_definitions import Outline

if TYPE_CHECKING:
    from grader.grading.result import Result
    from grader.submission.reading import Submission


def run(options: Namespace) -> int:
    """Grade one file and show the result. Return 0 if it passes, and 1 if it does not."""
    with own_code_grader(options, course_folder(options)) as grader:
        grader.sandbox.spare_server = options.fork_server
        level, file = _level_and_file(grader, options.level, options.file)
        grader.preload_libraries_for_file(file)
        level = level or _detect_level(grader, file)
        submission = _read(grader, level, file)

        result = grader.grade_submission(grader.prepare(level), submission)
        warn_if_unconfined(grader)
        _report(result, grader, options)
        if not options.course:
            _remember_in_workspace(grader, level, file, submission, result)
    return 0 if result.passed else 1


def _read(grader: Grader, level: Level, file: Path) -> Submission:
    """Read the submission. A workspace's own answer is read as its other commands read it."""
    if level.stub_files or level.used_levels:
        from grader.student.answers import require_answer

        workspace = Workspace.containing(file.resolve())
        if workspace and _is_answer_in(workspace, level, file):
            return require_answer(workspace, level)
    return grader.read(file, level)


def _is_answer_in(workspace: Workspace, level: Level, file: Path) -> bool:
    """Say whether a path is a level's file in the workspace, its folder, or one of its files."""
    own = workspace.level_file(level)
    paths = [own / path for path in level.stub_files]
    return file.resolve() in {own, *paths, *(path.parent for path in paths)}


def _remember_in_workspace(
    grader: Grader, level: Level, file: Path, submission: Submission, result: Result
) -> None:
    """Store the result of a workspace's file. The verdict is printed first, so it never waits."""
    workspace = Workspace.containing(Path.cwd())
    if not workspace:
        return
    if file.resolve().parent == workspace.root or _is_answer_in(workspace, level, file):
        from grader.student.progress import Progress

        Progress(workspace, grader).remember(level, submission, result)


def _report(result: Result, grader: Grader, options: Namespace) -> None:
    """Write the reports that were asked for, and print the result."""
    if options.report:
        from grader.render.html import PageRenderer

        write_atomic(options.report, PageRenderer(grader.course.root).report([result]).encode())

    if options.junit:
        from grader.render import junit

        write_atomic(options.junit, junit.render(result))

    if options.json:
        say(result.to_json())
    else:
        from grader.render import terminal

        say(*terminal.render(result))


def _level_and_file(
    grader: Grader, first: str | None, second: str | None
) -> tuple[Level | None, Path]:
    """Return the level and the file that the arguments mean. They may come in either order.

    The level is None if only a file is given.
    """
    course = grader.course
    if not first:
        return _file_in_workspace(grader, None)

    first_is_level = course.find_level(first) is not None
    if second:
        if not first_is_level and course.find_level(second):
            return course.find_level(second), Path(first)
        return course.level(first), Path(second)

    if not first_is_level and (Path(first).suffix or Path(first).exists()):
        return None, Path(first)
    level = course.level(first)
    if level.stub_files and Path(first).is_dir() and not Workspace.containing(Path.cwd()):
        return level, Path(first)
    return _file_in_workspace(grader, level)


def _file_in_workspace(grader: Grader, level: Level | None) -> tuple[Level, Path]:
    """Return a level and its file in the workspace. The default is the first unfinished level."""
    workspace = Workspace.containing(Path.cwd())
    if not workspace:
        raise GraderError(
            phrase("Say which file to grade, or make a workspace with `grader start`.")
        )
    if not level:
        from grader.student.progress import Progress

        level = Progress(workspace, grader).current_level()

    file = workspace.level_file(level)
    if not file.exists():
        from grader.student.answers import missing_answer_error

        raise missing_answer_error(file)
    return level, file


def _detect_level(grader: Grader, file: Path) -> Level:
    """Return the level that a file or a folder answers, by its name or else by its code."""
    course = grader.course
    question = phrase("Which level does {file} answer? Run `grader run LEVEL {file}`.", file=file)
    owners = _levels_with_files_at(course, file.resolve())
    if len(owners) == 1:
        return owners[0]
    if owners:
        raise GraderError(question)

    text = grader.read(file).main.text
    named = course.find_level(level_in_path(file.name, course.level_names) or "")
    if named:
        return named

    answered = levels_answered(Outline(text), grader.required_names_by_level, course.stubs)
    if answered:
        return course.level(answered[0])
    raise GraderError(question)


def _levels_with_files_at(course: Course, path: Path) -> list[Level]:
    """Return the levels of several files that fit a path best: one of their files or folders.

    A folder with the level's name fits best, and then one that has the most of its files.
    """
    fits: dict[Level, tuple[bool, float]] = {}
    for level in course.levels:
        for folder in _folders_above(path, level):
            found = sum((folder / name).is_file() for name in level.stub_files)
            if found:
                fit = (folder.name == level.name, found / len(level.stub_files))
                fits[level] = max(fit, fits.get(level, fit))
    return [level for level, fit in fits.items() if fit == max(fits.values())]


def _folders_above(path: Path, level: Level) -> list[Path]:
    """Return each folder that the level's paths may start from, if `path` is among them."""
    folders = []
    for name in map(PurePosixPath, level.stub_files):
        for inner in (name, *name.parents):
            outer_count = len(path.parts) - len(inner.parts)
            if outer_count > 0 and path.parts[outer_count:] == inner.parts:
                folders.append(Path(*path.parts[:outer_count]))
    return folders
