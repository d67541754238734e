"""Unpack a course from a zip, and pack a stored version into one."""

import zipfile
from pathlib import Path

from grader.errors import GraderError, UnreadableFile
from grader.files import MB, files_in
from grader.i18n import phrase
from grader.lms.archives import Entry, zip_entries

_MAX_UNPACKED_MB = 2048


def unpack_course(archive: Path, target: Path) -> None:
    """Write the course that a zip holds into a new folder. Folders that wrap it are left out."""
    try:
        entries = zip_entries(archive)
    except UnreadableFile as error:
        raise cannot_be_used(archive.name, error.reason) from None
    prefix = _course_prefix(entries, archive.name)
    entries = [entry for entry in entries if entry.path.startswith(prefix)]
    if sum(entry.size for entry in entries) > _MAX_UNPACKED_MB * MB:
        raise GraderError(
            phrase(
                "The course is too large. The limit is {size} MB after unzipping.",
                size=_MAX_UNPACKED_MB,
            )
        )

    for entry in entries:
        path = target / entry.path.removeprefix(prefix)
        if entry.problem:
            raise cannot_be_used(entry.path, entry.problem)
        try:
            # On Windows, a part of a path can name a drive.
            if not path.resolve().is_relative_to(target.resolve()):
                raise UnreadableFile(phrase("its path leads out of the archive"))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(entry.read(entry.size))
        except UnreadableFile as error:
            raise cannot_be_used(entry.path, error.reason) from None
        except OSError as error:
            raise cannot_be_used(entry.path, error.strerror) from error


def _course_prefix(entries: list[Entry], archive_name: str) -> str:
    """Return the path of the folder that has `levels/`, with its slash. The highest one counts."""
    prefixes = set()
    for entry in entries:
        folders = entry.path.split("/")[:-2]
        if "levels" in folders:
            prefixes.add(tuple(folders[: folders.index("levels")]))
    highest = [one for one in prefixes if len(one) == min(map(len, prefixes))]
    if len(highest) != 1:
        raise GraderError(
            phrase(
                "{path} must hold one course: a folder that has levels/ and reference/.",
                path=archive_name,
            )
        )
    return "".join(f"{folder}/" for folder in highest[0])


def cannot_be_used(path: str, reason: object) -> GraderError:
    """Return the error for one of a course's files, or for its zip."""
    return GraderError(phrase("{path} cannot be used: {reason}.", path=path, reason=reason))


def pack_course(root: Path, target: Path) -> None:
    """Write a zip of a stored version's folder, which `unpack_course` takes."""
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in files_in(root):
            archive.write(path, f"course/{path.relative_to(root).as_posix()}")
