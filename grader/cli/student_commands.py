"""A student's commands. Those that only read start quickly, without NumPy."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from grader.cli.common import course_folder, open_progress, warn_if_unconfined
from grader.course.folders import Course, Level
from grader.files import user_folder
from grader.i18n import _, verbatim
from grader.render.console import hints_text, say, tick_or_cross, waiting_sign
from grader.student.workspace import Workspace

if TYPE_CHECKING:
    from grader.student.progress import LevelProgress

_MIN_NAME_WIDTH = 8


def list_levels(options: Namespace) -> int:
    """Print the name and the title of each level."""
    course = Course(course_folder(options))
    width = max(map(len, course.level_names), default=0)
    for level in course.levels:
        say(f"{level.name:<{width}}  {verbatim(level.title)}")
    return 0


def _chosen_level(options: Namespace) -> Level:
    """Return the level that was named, or else the first unfinished one."""
    if options.level:
        return Course(course_folder(options)).level(options.level)
    with open_progress(options) as progress:
        return progress.current_level()


def show(options: Namespace) -> int:
    """Print a level's task."""
    from grader.render.task_markdown import print_task

    print_task(_chosen_level(options).task)
    return 0


def hint(options: Namespace) -> int:
    """Print the hints that the student has seen, and one more."""
    level = _chosen_level(options)
    workspace = Workspace.containing(Path.cwd()) or Workspace(user_folder())
    say(hints_text(workspace.reveal_hint(level), len(level.hints)))
    return 0


def reset(options: Namespace) -> int:
    """Put a level's stub back, and keep a copy of the student's work."""
    level = _chosen_level(options)
    workspace = Workspace.current()
    backups = [workspace.reset(level), workspace.back_up_other_format(level, level.suffix)]
    for backup in backups:
        if backup:
            say(_("Your work is kept in {path}", path=os.path.relpath(backup)))
    name = level.name + ("/" if level.stub_files else level.suffix)
    say(_("{file} is back to its starting code.", file=name))
    return 0


def start(options: Namespace) -> int:
    """Lay out a workspace, and say what to do next."""
    from grader.student.start import configure_workspace, write_workspace_files

    workspace, course = configure_workspace(options.folder, options.course, options.lang)
    added = write_workspace_files(workspace, course)

    say(
        _(
            "{path} is ready. New files: {added}. Your own files that were kept: {kept}.",
            path=workspace.root,
            added=added,
            kept=len(course.levels) - added,
        )
    )
    say(_("The tasks are in tasks/, and you can open them in a browser. Next:"))
    if workspace.root != Path.cwd():
        say(f'  cd "{options.folder}"')
    say("  grader show    " + _("read the first task"))
    say("  grader watch   " + _("see the result each time you save"))
    return 0


def _say_standing(standing: LevelProgress) -> None:
    """Print one level's line of the status: its score, or why it has none."""
    width = max(_MIN_NAME_WIDTH, *map(len, standing.level.course.level_names))
    level = f"{standing.level.name:<{width}} {verbatim(standing.level.title)}"
    if standing.problem:
        say((f"  {'?':9}  {level}: {standing.problem}", "yellow"))
    elif standing.score is None:
        say((f"  {'':9}  {level} ({_('not started')})", "dim"))
    elif standing.waiting_points:
        from grader.render.terminal import automatic_part

        sign = waiting_sign() if standing.passed else tick_or_cross(passed=False)
        part = automatic_part(standing.score, standing.waiting_points)
        say("  ", sign, f" {'':7}  {level}: {part}")
    else:
        say("  ", tick_or_cross(passed=standing.passed), f" {standing.score:>3}/100  {level}")


def status(options: Namespace) -> int:
    """Print the score on each level."""
    with open_progress(options) as progress:
        standings = list(progress.by_level())
        warn_if_unconfined(progress.grader)
    for standing in standings:
        _say_standing(standing)

    count = len(standings)
    unpassed = [standing.level.name for standing in standings if not standing.passed]
    if unpassed:
        tally = _("{passed} of {count} levels pass.", passed=count - len(unpassed), count=count)
        say(f"\n{tally} " + _("Next: `grader show {level}`.", level=unpassed[0]))
    else:
        say("\n" + _("Every level passes. `grader pack` makes the zip to hand in."))
    return 0


def watch(options: Namespace) -> int:
    """Grade each file when it is saved, until the student quits."""
    from grader.cli.watch import Watch

    with open_progress(options) as progress:
        level = progress.grader.course.level(options.level) if options.level else None
        Watch(progress, level).run()
    return 0


def pack(options: Namespace) -> int:
    """Write the zip that the student hands in."""
    from grader.student import pack as packing

    with open_progress(options) as progress:
        file_names = packing.files_to_pack(progress)
        standings = list(progress.by_level())

    workspace = progress.workspace
    state = workspace.state
    state["id"] = options.id or state.get("id") or _ask(_("Your student id: "))
    state["name"] = options.name or state.get("name") or _ask(_("Your name: "))
    workspace.save()
    path = packing.write_zip(workspace.root, file_names, [state["id"], state["name"]])

    for standing in standings:
        if standing.problem or standing.score is not None:
            _say_standing(standing)
    say("\n" + _("Hand in {path}", path=os.path.relpath(path)) + f" ({', '.join(file_names)})")
    return 0


def _ask(question: str) -> str:
    """Return what the student types, or an empty text if there is no terminal to ask on."""
    if not sys.stdin.isatty():
        return ""
    return input(question).strip()
