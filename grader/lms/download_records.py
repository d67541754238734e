"""The contents of a download, once the owner of each file is known."""

from dataclasses import dataclass
from datetime import datetime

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
