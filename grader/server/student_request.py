"""What a student's request is about: who they are, their level, and the text that they sent."""

import msgspec
from flask import abort, g, request

from grader.course.folders import Level
from grader.gradebook.records import Student
from grader.i18n import _
from grader.server.route_helpers import (
    MAX_CODE_KB,
    current_site,
    current_term,
)
from grader.server.student_access import StudentAccess, attempts_left
from grader.store.draft_text import join_files, split_files
from grader.student.drafts import Drafts
from grader.submission.level_names import level_named


class EditorText(msgspec.Struct):
    """The JSON body in which the page sends the editor's text."""

    code: str
    # The version of the draft that this one was typed over.
    base: str = ""


class _Files(msgspec.Struct):
    """The JSON body in which a program sends the files of a level that has several."""

    files: dict[str, str] | None = None


def current_student() -> Student:
    """Return the signed-in student."""
    return current_term().students[g.user]


def student_access(level: str, *, reload: bool = False) -> StudentAccess:
    """Return the student's access to a level's assignment. `reload` reads their grades again."""
    if reload or "access" not in g:
        levels = current_term().levels
        in_assignment = [levels[name] for name in levels[level].assignment.levels]
        g.access = StudentAccess(current_site(), current_student(), in_assignment)
    access: StudentAccess = g.access
    return access


def current_drafts() -> Drafts:
    """Return the drafts of the signed-in student."""
    return current_site().drafts_of(g.user)


def open_level(name: str) -> Level:
    """Return the level of this name. Refuse the request unless the student may work on it."""
    levels = current_term().levels
    served = levels.get(name) or levels.get(level_named(name, levels) or "")
    if not served:
        abort(404)
    student_access(served.level.name).require_readable(served.level)
    return served.level


def sent_editor_text(level: Level) -> EditorText:
    """Return the request's body. Refuse the request if that is malformed or too large."""
    try:
        sent = _sent_files(level) or msgspec.json.decode(request.get_data(), type=EditorText)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        abort(400)
    sent.code = sent.code.replace("\r\n", "\n")
    if level.stub_files:
        sent.code = join_files(split_files(level, sent.code))
    require_small(sent.code)
    return sent


def _sent_files(level: Level) -> EditorText | None:
    """Return a body of several files as the editor's text, or None if it is no such body."""
    if not level.stub_files:
        return None
    files = msgspec.json.decode(request.get_data(), type=_Files).files
    if files is None:
        return None
    if not files or not files.keys() <= level.stub_files.keys():
        abort(422, _("This level's files are {names}.", names=", ".join(level.stub_files)))
    return EditorText(join_files(files))


def require_small(code: str) -> None:
    """Refuse the request if code is too large for the editor."""
    if len(code.encode()) > MAX_CODE_KB * 1024:
        abort(413)


def progress_context(level: Level) -> dict[str, object]:
    """Return the template variables that show the student's progress, as seen from one level."""
    access = student_access(level.name)
    open_levels = [standing.level for standing in access.standings if standing.is_open]
    later_levels = open_levels[[one.name for one in open_levels].index(level.name) + 1 :]
    return {
        "level": level,
        "standings": access.standings,
        "following": later_levels[0] if later_levels else None,
        "attempts_left": attempts_left(access.grades.marks[level.name]),
    }
