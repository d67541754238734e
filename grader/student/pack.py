"""Make the zip that a student hands in."""

import io
import re
import zipfile
from pathlib import Path

from grader.course.folders import Level
from grader.errors import GraderError
from grader.files import write_atomic
from grader.i18n import phrase
from grader.student.answers import own_file_reader, read_answer
from grader.student.progress import Progress
from grader.student.workspace import Workspace

# A zip ends with its comment. Only a file that ends with this one may be overwritten.
_ZIP_COMMENT = b"level-grader"
_UNSAFE_IN_FILE_NAME = r'[\\/:*?"<>|\0-\x1f]'
_MAX_STEM_LENGTH = 60


def files_to_pack(progress: Progress) -> list[str]:
    """Return the paths of the started levels' files, and of all that they import or use."""
    names = set()
    for level in progress.grader.course.levels:
        if progress.started_submission(level):
            for one in [level, *level.used_levels]:
                names.update(_files_of(progress.workspace, one))

    if not names:
        raise GraderError(
            phrase("There is nothing to hand in yet. Run `grader show` to see the first task.")
        )
    return sorted(names)


def _files_of(workspace: Workspace, level: Level) -> list[str]:
    """Return the paths in the workspace of a level's files, and of the modules beside them."""
    submission = read_answer(workspace, level)
    if not submission:
        return []
    folder = workspace.level_folder(level)
    paths = [
        path for path in level.stub_files or [submission.main.file] if (folder / path).exists()
    ]

    read_file = own_file_reader(workspace, level)
    for source in submission.sources[1:]:
        # A module that a notebook writes is already inside that notebook.
        if source.file not in submission.main.written_modules and read_file(source.file):
            paths.append(source.file)
    return [(folder / path).relative_to(workspace.root).as_posix() for path in paths]


def write_zip(root: Path, names: list[str], id_and_name: list[str]) -> Path:
    """Zip these files of the workspace, and return the zip's path.

    The zip has a name like `2024010101-张三.zip`, which tells `grader batch` whose it is.
    """
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.comment = _ZIP_COMMENT
        for name in names:
            archive.write(root / name, name)

    path = root / _zip_name(id_and_name)
    if path.exists() and not path.read_bytes().endswith(_ZIP_COMMENT):
        raise GraderError(phrase("{path} would be overwritten. Choose another name.", path=path))
    write_atomic(path, stream.getvalue())
    return path


def _zip_name(id_and_name: list[str]) -> str:
    stem = "-".join(part for part in id_and_name if part)
    stem = re.sub(_UNSAFE_IN_FILE_NAME, " ", stem).strip(" .")
    stem = stem[:_MAX_STEM_LENGTH] or "submission"
    return f"{stem}.zip"
