"""Graders for the stored versions of a class's course, and for the teacher's own folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from grader.api import Grader
from grader.course.folders import Course
from grader.course.snapshot import course_files, replacements_in
from grader.errors import GraderError
from grader.gradebook.records import Assignment
from grader.i18n import Phrase, phrase
from grader.jobs.worker import GraderConfig
from grader.store.database import STORE_FILE, open_store
from grader.store.tables import Store

# The value of an option that clears its setting.
_CLEARED = Path("none")


class CourseFolders(NamedTuple):
    """Where the teacher keeps the course, and their own data. None means the bundled ones."""

    course: Path | None
    data: Path | None
    # Why the course is the last stored version instead, if it is.
    notice: Phrase | None = None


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
            if not course and settings.course_folder:
                course = Path(settings.course_folder)
                if not course.exists() and not data:
                    return _last_stored_version(store, course)
            if not data and settings.data_folder:
                data = Path(settings.data_folder)
    return CourseFolders(course=_unless_cleared(course), data=_unless_cleared(data))


def _unless_cleared(path: Path | None) -> Path | None:
    return None if path == _CLEARED and not _CLEARED.exists() else path


def _last_stored_version(store: Store, missing: Path) -> CourseFolders:
    """Return the stored course, for a results folder that has been moved to another machine."""
    copy = published_course(store, store.assignments()[-1]).root
    notice = phrase(
        "{path} is not there, so the course stays as it was last published. If it has moved, give "
        "--course.",
        path=missing,
    )
    return CourseFolders(course=copy, data=replacements_in(copy), notice=notice)


def remember_course_folders(store: Store, folders: CourseFolders) -> None:
    """Store where the course is, so that later commands need no --course or --data."""
    if folders.notice:
        return
    settings = store.settings()
    settings.course_folder = str(folders.course.resolve()) if folders.course else ""
    settings.data_folder = str(folders.data.resolve()) if folders.data else ""
    settings.options_to_repeat = []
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
        """Stop the graders' processes. They start again if they are needed."""
        for grader in self._graders.values():
            grader.close()
