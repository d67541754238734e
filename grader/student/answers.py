"""Read the answers in a workspace. Every command and the page read them here, and so agree."""

import posixpath
from collections.abc import Container
from pathlib import Path

from grader.course.folders import Level
from grader.course.level_submissions import ReadFile, gather_for_level
from grader.errors import GraderError, UnreadableFile
from grader.i18n import phrase
from grader.student.workspace import Workspace
from grader.submission.reading import Submission, file_reader, read_submission
from grader.submission.source import Source

# A pointer lets Python import an earlier answer by its module's name. It holds no copy of that
# answer, and it is never graded or handed in.
_POINTER_HEADING = "# level-grader: pointer"
_POINTER = """{heading}
# {explanation}
import pathlib as _pathlib

__file__ = str(_pathlib.Path(__file__).parent / {target!r})
exec(compile(_pathlib.Path(__file__).read_bytes(), __file__, "exec"))
"""


def pointer_text(pointer: str, answer: str) -> str:
    """Return the code of a file that runs another. Both paths start from the workspace."""
    return _POINTER.format(
        heading=_POINTER_HEADING,
        explanation=phrase("Write your code in {path}. This file only runs that one.", path=answer),
        target=posixpath.relpath(f"/{answer}", posixpath.dirname(f"/{pointer}")),
    )


def is_pointer(source: Source) -> bool:
    """Say whether a file only points to an answer."""
    return source.text.startswith(_POINTER_HEADING)


def own_file_reader(workspace: Workspace, level: Level, must_read: Container[str] = ()) -> ReadFile:
    """Return a function that reads one of the student's files, by its path from a level's."""
    read_file = file_reader(workspace.level_folder(level), level.course.reference_folder, must_read)

    def read_own_file(path: str) -> Source | None:
        source = read_file(path)
        return None if source and is_pointer(source) else source

    return read_own_file


def read_answer(workspace: Workspace, level: Level) -> Submission | None:
    """Return the answer to a level, with the earlier ones that it uses. None if it has no file."""
    path = workspace.level_file(level)
    if not path.exists():
        return None

    main = None
    if not level.stub_files:
        alone = read_submission(path, exclude=level.course.reference_folder)
        if alone.unreadable_reason or not level.used_levels:
            return alone
        main = alone.main

    read_file = own_file_reader(workspace, level, must_read=level.stub_files)
    try:
        return gather_for_level(level, main, read_file, lambda one: read_answer(workspace, one))
    except UnreadableFile as error:
        return Submission([Source(level.main_path, "")], unreadable_reason=error.reason)


def require_answer(workspace: Workspace, level: Level) -> Submission:
    """Return the answer to a level, or raise GraderError if it has no file."""
    answer = read_answer(workspace, level)
    if not answer:
        raise missing_answer_error(workspace.level_file(level))
    return answer


def missing_answer_error(path: Path) -> GraderError:
    """Return the error for a level's file or folder that is not in the workspace."""
    return GraderError(
        phrase("{path} is missing. Run `grader start` to get its stub back.", path=path)
    )
