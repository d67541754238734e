"""Read a download from Gradescope, in which a YAML file says whose each folder is."""

import re
from dataclasses import replace
from datetime import datetime
from typing import Any

from grader.errors import UnreadableFile
from grader.files import MB
from grader.gradebook.people import Person
from grader.i18n import phrase
from grader.lms.archives import Entry
from grader.lms.download_records import Download, Upload

_METADATA_FILE = "submission_metadata.yml"
_MAX_METADATA_BYTES = 512 * MB


def download_from_gradescope(entries: list[Entry]) -> Download | None:
    """Return the download, or None if it has no Gradescope metadata."""
    metadata = next((entry for entry in entries if entry.path == _METADATA_FILE), None)
    if metadata is None:
        return None
    import yaml

    files = [entry for entry in entries if entry is not metadata]
    # The base loader builds only strings, so that an id keeps its leading zeros.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        records = yaml.load(metadata.read(_MAX_METADATA_BYTES), loader)
        return _assign_owners(files, records)
    except (yaml.YAMLError, AttributeError, TypeError) as error:
        # The last two mean that the YAML is valid, but has the wrong shape.
        raise UnreadableFile(phrase("its submission_metadata.yml is damaged")) from error


def _assign_owners(files: list[Entry], records: dict[str, Any]) -> Download:
    """Give each file to every submitter in its folder's record."""
    folders = {entry.path.partition("/")[0] for entry in files}
    # A student whose submission has no files must still be in the gradebook.
    empty_folders = [Entry(f"{name}/") for name in records if name not in folders]

    uploads = []
    strays = []
    for entry in files + empty_folders:
        folder, _slash, path = entry.path.partition("/")
        record = records.get(folder, {})
        time_text = record.get(":created_at", "")
        time = _parse_time(time_text)
        submitters = record.get(":submitters", [])
        team = folder if len(submitters) > 1 else ""
        for submitter in submitters:
            owner = _parse_submitter(submitter)
            uploads.append(
                Upload(
                    owner=owner,
                    entry=replace(entry, path=path),
                    time=time,
                    unreadable_time="" if time else time_text,
                    team=team,
                )
            )
        if not submitters:
            strays.append(entry)
    return Download(layout="Gradescope", uploads=uploads, unowned_files=strays)


def _parse_submitter(submitter: dict[str, str]) -> Person:
    name = submitter.get(":name", "")
    email = submitter.get(":email", "")
    student_id = submitter.get(":sid") or email or name
    return Person(id=student_id, name=name, aliases=(("email", email),), id_is_verified=True)


def _parse_time(text: str) -> datetime | None:
    """Return a time such as "2026-03-09 23:59:00.123456000 Z", or None if it cannot be read."""
    iso_text = re.sub(r"\.\d+| (?=[-+Z])", "", text).replace("Z", "+00:00")
    try:
        return datetime.fromisoformat(iso_text)
    except ValueError:
        return None  # The teacher is told, if there is a deadline.
