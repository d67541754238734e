"""Lay out a workspace. Doing so again loses no work."""

from pathlib import Path

from markupsafe import Markup

from grader.course.data_files import DataFiles
from grader.course.folders import Course
from grader.errors import GraderError
from grader.files import write_atomic
from grader.i18n import phrase
from grader.render.html import Pages
from grader.render.task_markdown import as_html
from grader.student.workspace import Workspace


def choose(folder: Path, course: Path | None, language: str | None) -> tuple[Workspace, Course]:
    """The workspace to lay out there, which remembers what it is given."""
    workspace = Workspace(folder.resolve())
    if (outer := Workspace.around(workspace.root)) and outer.root != workspace.root:
        raise GraderError(phrase("You are already in the workspace {path}.", path=outer.root))
    chosen = Course(course or workspace.course)
    if course:
        workspace.adopt(chosen.root)
    if language:
        workspace.state["lang"] = language
    return workspace, chosen


def open_workspace(folder: Path, course: Path | None, language: str | None) -> Workspace:
    """The one that `folder` is in, or else a new one."""
    existing = Workspace.around(folder.resolve())
    workspace, chosen = choose(existing.root if existing else folder, course, language)
    workspace.save() if existing and not course else lay_out(workspace, chosen)
    return workspace


def lay_out(workspace: Workspace, course: Course) -> int:
    """Returns how many levels got a fresh stub."""
    data, pages = DataFiles(course.root / "data"), Pages(course.root)
    workspace.save()
    fresh = list(filter(workspace.may_replace, course.levels))
    for level in fresh:
        workspace.reset(level)
    for name, content in data.items():
        workspace.add(name, content)
    workspace.add("test_levels.py", pages.render("test_levels.py.txt").encode())
    for level in course.levels:
        for helper in level.helpers:
            workspace.add(helper.file, helper.text.encode())
        page = pages.render("task.html", level=level, task=Markup(as_html(level.text("task.md"))))
        write_atomic(workspace.root / "tasks" / f"{level.name}.html", page.encode())
    return len(fresh)
