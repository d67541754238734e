"""The contents of a download, once the owner of each file is known."""

from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path

from grader.gradebook import dates
from grader.gradebook.people import Person
from grader.lms.archives import Entry


@dataclass(frozen=True)
class Upload:
    """One file that someone handed in. `entry.path` is the name that they gave it."""

    owner: Person
    entry: Entry
    # These four, and `team`, are copied to the fields of the same names in `Attempt`.
    time: datetime | None = None
    late: bool = False
    serial: int = 0
    unreadable_time: str = ""
    # What a file's name must begin with for the LMS to hand it back.
    feedback_address: str = ""
    # The file's name in the download, if it ends in what may be a number that the LMS added.
    name_in_download: str = ""
    team: str = ""


@dataclass(frozen=True)
class Download:
    """The files of a class, from one folder or zip."""

    # The name of the LMS, or a description of how the files are arranged.
    layout: str
    uploads: list[Upload]
    # The files that have no known owner.
    unowned_files: list[Entry]
    # The time of its zip or folder. It cannot have work that reached the LMS later.
    made_at: datetime | None = None
    # The time of the worksheet that its uploads' times come from.
    worksheet_made_at: datetime | None = None
    # That worksheet's participants.
    participants: list[Person] = field(default_factory=list)
    # For Moodle's own zip, the time of its newest file, in an unknown zone.
    zip_time: datetime | None = None


def download_time(path: Path) -> datetime:
    """Return when a file or folder was downloaded, as far as its own time tells."""
    changed_at = datetime.fromtimestamp(path.stat().st_mtime, timezone.utc)
    return min(changed_at, dates.now())
