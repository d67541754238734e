"""Set up a workspace. Setting it up again loses no work."""

from pathlib import Path

from markupsafe import Markup

from grader.course.data_files import DataFiles
from grader.course.folders import Course, Level
from grader.errors import GraderError
from grader.files import write_atomic
from grader.i18n import phrase
from grader.render.html import PageRenderer
from grader.render.task_markdown import task_as_html
from grader.student.answers import pointer_text
from grader.student.workspace import Workspace


def configure_workspace(
    folder: Path, course_folder: Path | None, language: str | None
) -> tuple[Workspace, Course]:
    """Return the workspace for `folder`, and its course. The workspace is not saved yet.

    If a course or a language is given, it is put in the workspace's state.
    """
    workspace = Workspace(folder.resolve())
    enclosing = Workspace.containing(workspace.root)
    if enclosing and enclosing.root != workspace.root:
        raise GraderError(phrase("You are already in the workspace {path}.", path=enclosing.root))

    course = Course(course_folder or workspace.course_folder)
    if course_folder:
        workspace.set_course(course.root)
    if language:
        workspace.state["lang"] = language
    return workspace, course


def open_workspace(folder: Path, course_folder: Path | None, language: str | None) -> Workspace:
    """Return the workspace that `folder` is in. If there is none, set one up in `folder`."""
    existing = Workspace.containing(folder.resolve())
    root = existing.root if existing else folder
    workspace, course = configure_workspace(root, course_folder, language)
    if existing and not course_folder:
        workspace.save()
    else:
        write_workspace_files(workspace, course)
    return workspace


def write_workspace_files(workspace: Workspace, course: Course) -> int:
    """Write the stubs, data, helpers and task pages. Return how many levels got a fresh stub."""
    data = DataFiles(course.root / "data")
    pages = PageRenderer(course.root)
    workspace.save()

    untouched_levels = [level for level in course.levels if workspace.may_replace(level)]
    for level in untouched_levels:
        workspace.reset(level)

    for level in course.levels:
        for path, stub in level.stub_files.items():
            workspace.write_if_missing(_folder_of(level) + path, stub.encode())

    folders = {"", *map(_folder_of, course.levels)}
    for name, content in data.items():
        for folder in folders:
            workspace.write_if_missing(folder + name, content)
    workspace.write_if_missing("test_levels.py", pages.render("test_levels.py.txt").encode())

    for level in course.levels:
        _write_imported_modules(workspace, level)
        task = Markup(task_as_html(level.task))
        page = pages.render("task.html", level=level, task=task)
        write_atomic(workspace.root / "tasks" / f"{level.name}.html", page.encode())
    return len(untouched_levels)


def _folder_of(level: Level) -> str:
    """Return what the paths of a level's files begin with in a workspace."""
    return f"{level.name}/" if level.stub_files else ""


def _write_imported_modules(workspace: Workspace, level: Level) -> None:
    """Write what a level needs to be run by hand: helpers, and pointers to earlier answers."""
    folder = _folder_of(level)
    for earlier in level.used_levels:
        if earlier.suffix != ".py":
            continue  # Python cannot import a notebook.
        for path in earlier.own_paths:
            answer = _folder_of(earlier) + path if earlier.stub_files else f"{earlier.name}.py"
            workspace.write_if_missing(folder + path, pointer_text(folder + path, answer).encode())

    for one in [level, *level.used_levels]:
        for helper in one.helpers:
            workspace.write_if_missing(folder + helper.file, helper.text.encode())
