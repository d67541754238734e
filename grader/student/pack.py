"""The zip that a student hands in."""

import io
import re
import zipfile
from pathlib import Path

from grader.errors import GraderError
from grader.files import write_atomic
from grader.i18n import phrase
from grader.student.progress import Progress

_OUR_ZIP = b"level-grader"


def files_to_pack(progress: Progress) -> list[str]:
    started = filter(None, map(progress.started, progress.grader.course.levels))
    files = {s.file for one in started for s in one.sources if s.file not in one.main.written}
    if names := sorted(files):
        return names
    raise GraderError(
        phrase("There is nothing to hand in yet. `grader show` gives the first task.")
    )


def pack(root: Path, names: list[str], owner: list[str]) -> Path:
    """Named `2024010101-张三.zip`, which is how `grader batch` knows whose it is."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.comment = _OUR_ZIP
        for name in names:
            archive.write(root / name, name)
    stem = re.sub(r'[\\/:*?"<>|\0-\x1f]', " ", "-".join(filter(None, owner))).strip(" .")[:60]
    path = root / f"{stem or 'submission'}.zip"
    if path.exists() and not path.read_bytes().endswith(_OUR_ZIP):
        raise GraderError(phrase("{path} would be overwritten. Choose another name.", path=path))
    write_atomic(path, stream.getvalue())
    return path
