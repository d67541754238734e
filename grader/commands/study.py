"""Reading the course, and laying out a workspace. These start quickly, without NumPy."""

import os
from argparse import Namespace
from pathlib import Path

from grader.commands.common import course_folder, open_progress
from grader.course import Course, Level
from grader.errors import GraderError
from grader.files import user_folder, write_whole
from grader.i18n import _
from grader.render.console import hints_text
from grader.student.workspace import Workspace


def list_levels(options: Namespace) -> int:
    levels = Course(course_folder(options)).levels
    width = max((len(level.name) for level in levels), default=0)
    for level in levels:
        print(f"{level.name:<{width}}  {level.title}")
    return 0


def _level(options: Namespace) -> Level:
    if options.level:
        return Course(course_folder(options)).level(options.level)
    with open_progress(options) as progress:
        return progress.current()


def show(options: Namespace) -> int:
    from grader.render.tasks import for_terminal

    print(for_terminal(_level(options).text("task.md")))
    return 0


def hint(options: Namespace) -> int:
    level = _level(options)
    workspace = Workspace.around(Path.cwd()) or Workspace(user_folder())
    print(hints_text(workspace.more_hints(level), len(level.hints)))
    return 0


def reset(options: Namespace) -> int:
    level = _level(options)
    if kept := Workspace.here().reset(level):
        print(_("Your work is kept in {path}", path=os.path.relpath(kept)))
    print(_("{level}.py is back to its stub.", level=level.name))
    return 0


def start(options: Namespace) -> int:
    from markupsafe import Markup

    from grader.datafiles import Data
    from grader.render.html import Pages
    from grader.render.tasks import as_html

    workspace = Workspace(options.folder.resolve())
    if (outer := Workspace.around(workspace.root)) and outer.root != workspace.root:
        raise GraderError(_("You are already in the workspace {path}.", path=outer.root))
    course = Course(options.course or workspace.course)
    data, pages = Data(course.root / "data", options.data), Pages(course)
    if options.course:
        workspace.adopt(course.root)
    if options.lang:
        workspace.state["lang"] = options.lang
    workspace.save()
    blank = list(filter(workspace.is_blank, course.levels))
    for level in blank:
        workspace.reset(level)
    for name, content in data.files.items():
        workspace.add(name, content)
    workspace.add("test_levels.py", pages.render("test_levels.py.txt").encode())
    for level in course.levels:
        page = pages.render("task.html", level=level, task=Markup(as_html(level.text("task.md"))))
        write_whole(workspace.root / "tasks" / f"{level.name}.html", page.encode())
    print(
        _(
            "{path} is ready. Fresh stubs: {added}; files of yours kept: {kept}.",
            path=workspace.root,
            added=len(blank),
            kept=len(course.levels) - len(blank),
        )
    )
    print(_("The tasks are in tasks/, to open in a browser. Next:"))
    if workspace.root != Path.cwd():
        print(f'  cd "{options.folder}"')
    print("  grader show    " + _("read the first task"))
    print("  grader watch   " + _("see the verdict each time you save"))
    return 0
