"""Find a level's files in a zip that a student uploads to the editor."""

from io import BytesIO

from grader.course.folders import Level
from grader.errors import UnreadableFile
from grader.i18n import phrase
from grader.lms.archives import Entry, zip_entries
from grader.student.drafts import editor_text
from grader.submission.reading import size_limit


def files_in_zip(level: Level, content: bytes) -> dict[str, str]:
    """Return the text of each of the level's files that a zip has. Nothing else is unpacked."""
    entries = zip_entries(BytesIO(content))
    files = {}
    for path in level.stub_files:
        entry = _entry_for(level, path, entries)
        if entry:
            files[path] = editor_text(path, entry.read(size_limit(path)))
    if not files:
        names = ", ".join(level.stub_files)
        raise UnreadableFile(phrase("This zip has none of {names}.", names=names))
    return files


def _entry_for(level: Level, path: str, entries: list[Entry]) -> Entry | None:
    """Return the entry that is one of the level's files. One in the level's own folder wins."""
    longer_paths = tuple(f"/{other}" for other in level.stub_files if other.endswith(f"/{path}"))
    found = [
        entry
        for entry in entries
        if f"/{entry.path}".endswith(f"/{path}") and not f"/{entry.path}".endswith(longer_paths)
    ]
    in_own_folder = [one for one in found if f"/{one.path}".endswith(f"/{level.name}/{path}")]
    found = in_own_folder or found
    if len(found) > 1 or any(entry.problem for entry in found):
        raise UnreadableFile(
            phrase("{path} cannot be read from this zip. Upload that file by itself.", path=path)
        )
    return found[0] if found else None
