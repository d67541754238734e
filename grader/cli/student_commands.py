"""A student's commands. Those that only read start quickly, without NumPy."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from grader.cli.common import course_folder, open_progress, say_if_unconfined
from grader.course.folders import Course, Level
from grader.files import user_folder
from grader.i18n import _, verbatim
from grader.render.console import hints_text, say, tick
from grader.student.workspace import Workspace

if TYPE_CHECKING:
    from grader.student.progress import Standing


def list_levels(options: Namespace) -> int:
    course = Course(course_folder(options))
    width = max(map(len, course.names), default=0)
    for level in course.levels:
        say(f"{level.name:<{width}}  {verbatim(level.title)}")
    return 0


def _level(options: Namespace) -> Level:
    if options.level:
        return Course(course_folder(options)).level(options.level)
    with open_progress(options) as progress:
        return progress.current()


def show(options: Namespace) -> int:
    from grader.render.task_markdown import print_task

    print_task(_level(options).text("task.md"))
    return 0


def hint(options: Namespace) -> int:
    level = _level(options)
    workspace = Workspace.around(Path.cwd()) or Workspace(user_folder())
    say(hints_text(workspace.more_hints(level), len(level.hints)))
    return 0


def reset(options: Namespace) -> int:
    level, workspace = _level(options), Workspace.here()
    for kept in filter(None, [workspace.reset(level), workspace.put_away(level, level.suffix)]):
        say(_("Your work is kept in {path}", path=os.path.relpath(kept)))
    say(_("{file} is back to its stub.", file=level.name + level.suffix))
    return 0


def start(options: Namespace) -> int:
    from grader.student.start import choose, lay_out

    workspace, course = choose(options.folder, options.course, options.lang)
    added = lay_out(workspace, course)
    counts = {"path": workspace.root, "added": added, "kept": len(course.levels) - added}
    say(_("{path} is ready. Fresh stubs: {added}; files of yours kept: {kept}.", **counts))
    say(_("The tasks are in tasks/, to open in a browser. Next:"))
    if workspace.root != Path.cwd():
        say(f'  cd "{options.folder}"')
    say("  grader show    " + _("read the first task"))
    say("  grader watch   " + _("see the verdict each time you save"))
    return 0


def _say_standing(standing: Standing) -> None:
    width = max(8, *map(len, standing.level.course.names))
    level = f"{standing.level.name:<{width}} {verbatim(standing.level.title)}"
    if standing.problem:
        say((f"  {'?':9}  {level}: {standing.problem}", "yellow"))
    elif standing.score is None:
        say((f"  {'':9}  {level} ({_('not started')})", "dim"))
    else:
        say("  ", tick(standing.passed), f" {standing.score:>3}/100  {level}")


def status(options: Namespace) -> int:
    with open_progress(options) as progress:
        standings = list(progress.standings())
        say_if_unconfined(progress.grader)
    for standing in standings:
        _say_standing(standing)
    count, left = len(standings), [s.level.name for s in standings if not s.passed]
    if left:
        done = _("{passed} of {count} levels pass.", passed=count - len(left), count=count)
        say(f"\n{done} " + _("Next: `grader show {level}`.", level=left[0]))
    else:
        say("\n" + _("Every level passes. `grader pack` makes the zip to hand in."))
    return 0


def watch(options: Namespace) -> int:
    from grader.cli.watch import Watch

    with open_progress(options) as progress:
        level = progress.grader.course.level(options.level) if options.level else None
        Watch(progress, level).run()
    return 0


def pack(options: Namespace) -> int:
    from grader.student import pack

    with open_progress(options) as progress:
        names, standings = pack.files_to_pack(progress), list(progress.standings())
    workspace = progress.workspace
    questions = {"id": _("Your student id: "), "name": _("Your name: ")}
    for key, question in questions.items():
        answer = getattr(options, key) or workspace.state.get(key)
        workspace.state[key] = answer or (input(question).strip() if sys.stdin.isatty() else "")
    workspace.save()
    path = pack.pack(workspace.root, names, [workspace.state[key] for key in questions])
    for standing in (s for s in standings if s.problem or s.score is not None):
        _say_standing(standing)
    say("\n" + _("Hand in {path}", path=os.path.relpath(path)) + f" ({', '.join(names)})")
    return 0
