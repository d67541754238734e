"""One of a student's files from a download, and the attempts that are made of it."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from grader.digests import digest
from grader.errors import UnreadableFile
from grader.files import MB
from grader.gradebook.records import Attempt, Placement, Submitter
from grader.i18n import Wording
from grader.lms.archives import Entry
from grader.lms.download_records import Upload
from grader.logs import get_logger
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source

logger = get_logger(__name__)

_UNREADABLE_FILE_HASH_LENGTH = 24
_CODE_OR_ARCHIVE_SUFFIX = re.compile(r"(?i)\.(py|ipynb|zip|rar|7z|tar|gz|tgz)\b")
BACKUP_WORD = re.compile(
    r"(?i)(?<![a-z])(old|backups?|bak|copy|draft|orig)(?![a-z])|备份|副本|旧|草稿"
)


@dataclass(eq=False)
class StudentFile:
    """One of a student's files, which has either a `source` or a `problem`."""

    upload: Upload
    entry: Entry
    source: Source | None = None
    problem: Wording = ""
    # It is part of an attempt, as the main file or as a module that the main file imports.
    used: bool = field(default=False, init=False)

    @property
    def may_hold_code(self) -> bool:
        """Whether the file is named as Python code, a notebook or an archive."""
        return bool(_CODE_OR_ARCHIVE_SUFFIX.search(self.entry.name))

    @cached_property
    def outline(self) -> Outline:
        """The outline of the file's code, which is empty if the file cannot be read."""
        return Outline(self.source.text if self.source else "")

    def came_after(self, other: "StudentFile") -> bool:
        """Say whether the LMS gives this file a later time than the other."""
        return bool(self.upload.time and other.upload.time and self.upload.time > other.upload.time)

    def came_with(self, other: "StudentFile") -> bool:
        """Say whether the two files were handed in at one time, as far as the LMS says."""
        same_time = self.upload.time == other.upload.time
        return same_time and self.upload.unreadable_time == other.upload.unreadable_time

    def new_attempt(self, submitter: Submitter, level: str, how: Placement) -> Attempt:
        """Return an attempt at a level that was made with this file. It has no files yet."""
        upload = self.upload
        return Attempt(
            submitter_key=submitter.key,
            level=level,
            file=self.entry.path,
            how=how,
            normalized_hash=self.hash_of_bytes() if self.problem else "",
            problem=self.problem,
            time=upload.time,
            serial=upload.serial,
            late=upload.late,
            unreadable_time=upload.unreadable_time,
            team=upload.team,
        )

    def hash_of_bytes(self) -> str:
        """Return a hash of a file that is not graded, so that a new file of its name is noticed."""
        try:
            return digest(str(self.entry.size), self.entry.read(MB))[:_UNREADABLE_FILE_HASH_LENGTH]
        except UnreadableFile:
            logger.debug("%r could not be hashed", self.entry.path, exc_info=True)
            return ""
