"""A download, once we know whose each file is."""

from dataclasses import dataclass
from datetime import datetime

from grader.gradebook.people import Person
from grader.lms.archives import Entry


@dataclass(frozen=True)
class Upload:
    """One file that someone handed in. `entry.path` is the name that they gave it."""

    owner: Person
    entry: Entry
    time: datetime | None = None
    late: bool = False
    serial: int = 0
    time_unread: str = ""
    # What a file's name must begin with for the LMS to hand it back.
    address: str = ""
    # Its name in the download, where the LMS may have added a copy's number to it.
    renamed: str = ""
    team: str = ""


@dataclass(frozen=True)
class Download:
    layout: str
    uploads: list[Upload]
    strays: list[Entry]
