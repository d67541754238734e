"""Graders for the stored versions of a class's course, and for the teacher's own folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from grader.api import Grader
from grader.course.data_files import DataFiles
from grader.course.folders import Course
from grader.course.snapshot import course_files, replacements_in
from grader.digests import digest
from grader.errors import GraderError
from grader.gradebook.records import Assignment, Settings
from grader.i18n import Phrase, phrase
from grader.jobs.worker import GraderConfig
from grader.store.course_table import Manifest
from grader.store.database import STORE_FILE, open_store
from grader.store.tables import Store

# The value of an option that clears its setting.
_CLEARED = Path("none")
# It stands for the digest of a folder that is gone, or is no course.
_UNREADABLE = "unreadable"


class CourseFolders(NamedTuple):
    """Where the teacher keeps the course, and their own data. None means the bundled ones."""

    course: Path | None
    data: Path | None
    # Why the course is the last stored version instead, if it is.
    notice: Phrase | None = None
    # The teacher's own folder, if the last stored version stands in for it.
    superseded: Path | None = None


def find_course_folders(folder: Path, course: Path | None, data: Path | None) -> CourseFolders:
    """Return the folders that were typed, or else those that the results folder remembers."""
    if (folder / STORE_FILE).exists():
        with open_store(folder, create=False) as store:
            settings = store.settings()
            for option in settings.options_to_repeat:
                if not {"--course": course, "--data": data}[option]:
                    raise GraderError(
                        phrase(
                            "These results were graded with {option}. Give it again.", option=option
                        )
                    )
            if _is_superseded(settings, course, data):
                notice = phrase(
                    "The course stays as it was last published in the browser. To use the "
                    "course's folder again, publish the folder on the Course page."
                )
                stored = _last_stored_version(store, notice)
                return stored._replace(superseded=remembered_folders(settings).course)
            if not course and settings.course_folder:
                course = Path(settings.course_folder)
                if not course.exists() and not data:
                    notice = phrase(
                        "{path} is not there, so the course stays as it was last published. If it "
                        "has moved, give --course.",
                        path=course,
                    )
                    return _last_stored_version(store, notice)
            if not data and settings.data_folder:
                data = Path(settings.data_folder)
    return CourseFolders(course=_unless_cleared(course), data=_unless_cleared(data))


def _unless_cleared(path: Path | None) -> Path | None:
    return None if path == _CLEARED and not _CLEARED.exists() else path


def _is_superseded(settings: Settings, course: Path | None, data: Path | None) -> bool:
    """Say whether the page has published over the course's folder, which is unchanged since.

    The bundled course changes only with the grader, which is no reason to publish it again.
    """
    if not settings.superseded_course:
        return False
    remembered = remembered_folders(settings)
    for typed, known in [(course, remembered.course), (data, remembered.data)]:
        folder = _unless_cleared(typed)
        if typed and (folder and folder.resolve()) != known:
            return False
    return not remembered.course or _digest_of_folders(remembered) in (
        settings.superseded_course,
        _UNREADABLE,
    )


def _last_stored_version(store: Store, notice: Phrase) -> CourseFolders:
    """Return the stored course, in the place of a folder that is gone or is not to be published."""
    version = published_version(store)
    copy = store.courses.check_out(version) if version else Course().root
    return CourseFolders(course=copy, data=replacements_in(copy), notice=notice)


def remembered_folders(settings: Settings) -> CourseFolders:
    """Return where the teacher keeps the course, as a command last gave it."""
    return CourseFolders(
        course=Path(settings.course_folder) if settings.course_folder else None,
        data=Path(settings.data_folder) if settings.data_folder else None,
    )


def files_of(folders: CourseFolders) -> dict[str, Path]:
    """Return the files that a stored version of this course would have."""
    course = Course(folders.course)
    return course_files(course, DataFiles(course.root / "data", folders.data))


def _digest_of_folders(folders: CourseFolders) -> str:
    try:
        manifest = {name: digest(path.read_bytes()) for name, path in files_of(folders).items()}
    except (GraderError, OSError):
        return _UNREADABLE
    return _digest_of_manifest(manifest)


def _digest_of_manifest(manifest: Manifest) -> str:
    return digest(repr(sorted(manifest.items())))


def superseded_by(store: Store, version: int) -> str:
    """Return a digest of the course's folder, or "" if the folder is just this version."""
    folder = _digest_of_folders(remembered_folders(store.settings()))
    return "" if folder == _digest_of_manifest(store.courses.manifest(version)) else folder


def published_version(store: Store) -> int:
    """Return the version of the course that was published last, or 0 if none was."""
    versions = [assignment.course_version for assignment in store.assignments()]
    return store.settings().published_version or max(versions, default=0)


def remember_course_folders(store: Store, folders: CourseFolders) -> None:
    """Store where the course is, so that later commands need no --course or --data."""
    if folders.notice:
        return
    settings = store.settings()
    settings.course_folder = str(folders.course.resolve()) if folders.course else ""
    settings.data_folder = str(folders.data.resolve()) if folders.data else ""
    settings.options_to_repeat = []
    settings.superseded_course = ""
    store.save_settings(settings)


def published_course(store: Store, assignment: Assignment) -> Course:
    """Return the course that grades an assignment. If an older release stored none, the bundled."""
    if not assignment.course_version:
        return Course()
    return Course(store.courses.check_out(assignment.course_version))


class CourseVersions:
    """A grader for each stored version of the course. It is confined as the `source` is.

    `source` is the grader of the teacher's folder. It stands for version 0, which only a workspace
    grades by.
    """

    def __init__(self, store: Store, source: Grader) -> None:
        self._store = store
        self.source = source
        self._graders = {0: source}

    def store_source(self) -> int:
        """Store the teacher's folder as a version, which nothing uses yet, and return its id."""
        with self._store.transaction():
            return self._store.courses.add(course_files(self.source.course, self.source.data_files))

    def grader(self, version: int) -> Grader:
        """Return the grader of a version."""
        if version not in self._graders:
            copy = self._store.courses.check_out(version)
            self._graders[version] = Grader(
                copy,
                data=replacements_in(copy),
                confinement=self.source.sandbox.confinement,
                private_paths=[self.source.course.reference_folder, *self.source.private_paths],
            )
        return self._graders[version]

    def configs(self, assignments: Sequence[Assignment]) -> dict[str, GraderConfig]:
        """Return what a worker needs for each level of these assignments."""
        configs = {}
        for assignment in assignments:
            config = GraderConfig.from_grader(self.grader(assignment.course_version))
            configs.update(dict.fromkeys(assignment.levels, config))
        return configs

    def close(self) -> None:
        """Stop the stored versions' processes. They start again if they are needed."""
        for grader in self._graders.values():
            if grader is not self.source:
                grader.close()
