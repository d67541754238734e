"""Lay out a workspace. Doing so again loses no work."""

from markupsafe import Markup

from grader.course.data import DataFiles
from grader.course.folders import Course
from grader.files import write_whole
from grader.render.html import Pages
from grader.render.tasks import as_html
from grader.student.workspace import Workspace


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
        write_whole(workspace.root / "tasks" / f"{level.name}.html", page.encode())
    return len(fresh)
