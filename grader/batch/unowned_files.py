"""Give each file whose name shows no student to the student that the teacher has chosen."""

from collections.abc import Mapping
from dataclasses import replace

from grader.digests import digest
from grader.errors import UnreadableFile
from grader.files import MB
from grader.gradebook.people import Person
from grader.gradebook.records import Student, Submitter
from grader.lms.archives import Entry
from grader.lms.download_records import Download, Upload
from grader.store.enrolment import give_work
from grader.store.tables import Store

_CODE_SUFFIXES = (".py", ".ipynb", ".zip")
_MAX_BYTES_COMPARED = 32 * MB


class UnownedFiles:
    """A download's code files whose names show no student, and the owners chosen for them.

    A decision is kept for the file's path and content, and so holds in a later download too.
    `chosen` has new decisions: a student's id in the store, by the file's path.
    """

    def __init__(
        self, store: Store, assignment: int, download: Download, chosen: Mapping[str, int]
    ) -> None:
        self._store = store
        self._assignment = assignment
        self._download = download
        remembered = store.settings().file_owners
        students = {student.id: student for student in store.students.everyone()}
        # Each file's owner, or None if the teacher has not chosen one.
        self.owners: dict[Entry, Student | None] = {}
        self._decisions: dict[str, int] = {}
        for entry in download.unowned_files:
            key = self._key_of(entry)
            if not key:
                continue
            owner = students.get(chosen.get(entry.path, remembered.get(key, 0)))
            self.owners[entry] = owner
            if owner:
                self._decisions[key] = owner.id

    def _key_of(self, entry: Entry) -> str:
        """Return what a decision about a file is kept under, or "" if it cannot be graded."""
        if entry.problem or entry.suffix not in _CODE_SUFFIXES:
            return ""
        try:
            return digest(str(self._assignment), entry.path, entry.read(_MAX_BYTES_COMPARED))
        except UnreadableFile:
            return ""

    def with_owners(self) -> Download:
        """Return the download, with each file that has an owner now among the uploads."""
        download = self._download
        uploads = [
            Upload(owner=self._person(owner), entry=entry)
            for entry, owner in self.owners.items()
            if owner
        ]
        unowned = [entry for entry in download.unowned_files if not self.owners.get(entry)]
        return replace(download, uploads=download.uploads + uploads, unowned_files=unowned)

    def _person(self, student: Student) -> Person:
        """Return the student as the download names them, or else as the roster does."""
        person = Person(id=student.person.id, name=student.person.name, id_is_verified=True)
        key = Submitter(person).key
        owners = (upload.owner for upload in self._download.uploads)
        return next((owner for owner in owners if Submitter(owner).key == key), person)

    def record(self) -> None:
        """Store the decisions, within the transaction that has stored the download's submitters."""
        for owner in self.owners.values():
            if owner:
                key = Submitter(self._person(owner)).key
                give_work(self._store, self._assignment, key, [owner.id])
        settings = self._store.settings()
        settings.file_owners |= self._decisions
        self._store.save_settings(settings)
