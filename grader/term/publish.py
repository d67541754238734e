"""Publish the teacher's course: make assignments grade by a stored copy of it as it is now."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from grader.course.engine_fingerprint import engine_fingerprint
from grader.digests import digest
from grader.errors import GraderError
from grader.gradebook import dates
from grader.gradebook.attempt_policy import terms_for
from grader.gradebook.records import Assignment
from grader.i18n import Phrase, phrase, verbatim
from grader.store.course_table import Manifest
from grader.store.tables import Store
from grader.term.course_versions import CourseVersions


class Publisher:
    """Stores the teacher's folder as a version, and moves assignments to it.

    With a `version`, they move to that stored one instead, and the folder is not read.
    With `regrade`, a closed assignment is graded by this version of the grader too.
    """

    def __init__(
        self, store: Store, courses: CourseVersions, *, regrade: bool, version: int | None = None
    ) -> None:
        self._store = store
        self._regrade = regrade
        # What stands in an error's message before the path of one of the course's files.
        self._shown_folder = "" if version else f"{courses.source.course.root}{os.sep}"
        self._seed = store.settings().seed
        self.version = version or courses.store_source()
        self.grader = courses.grader(self.version)
        self._checked_levels: set[str] = set()
        self.notices: list[Phrase] = []

    def check(self, assignment: Assignment) -> None:
        """Raise if a level that would be published is broken.

        This runs the reference, which takes time. So call it before the transaction that publishes.
        """
        if not self._lacks(assignment.levels):
            with self.errors_about_source():
                for level in self._levels_to_renew(assignment):
                    self._check_level(assignment, level)

    def check_edited_levels(self, old_version: int) -> None:
        """Raise if a level that differs from an older version is broken, even an unassigned one."""
        old = self._store.courses.manifest(old_version)
        new = self._store.courses.manifest(self.version)
        edited = {_level_of(path) for path in _changed_paths(old, new)}
        with self.errors_about_source():
            for level in self.grader.course.levels:
                if level.name in edited:
                    self.grader.prepare(level, self._seed).require_reference()

    def _check_level(self, assignment: Assignment, level: str) -> None:
        if level in self._checked_levels:
            return
        prepared = self.grader.prepare(self.grader.course.level(level), self._seed)
        before = self._store.results.digest_of_version(assignment.level_versions.get(level, 0))
        if prepared.fingerprint != before:
            prepared.require_reference()
        self._checked_levels.add(level)

    def publish(self, assignment: Assignment, last_attempt: int) -> None:
        """Move an assignment to the new version, in memory. Raise if a level is broken.

        Attempts after `last_attempt` come with the new version, and so pass nothing under the old.
        """
        missing = self._lacks(assignment.levels)
        if missing:
            self._keep_old_version(assignment, missing)
            return

        self.check(assignment)
        course = self.grader.course
        versions = dict(assignment.level_versions)
        questions = dict(assignment.questions)
        with self.errors_about_source():
            renewed = self._levels_to_renew(assignment)
            for level in renewed:
                prepared = self.grader.prepare(course.level(level), self._seed)
                versions[level] = self._store.results.level_version(prepared.fingerprint)
                questions[level] = {
                    str(question.name): float(question.points)
                    for question in prepared.declaration.questions
                }
            titles = {level: verbatim(course.level(level).title) for level in assignment.levels}

        self._note_regrades(assignment, versions, last_attempt)
        if len(renewed) == len(assignment.levels):
            assignment.published_with = self._stamp
        assignment.level_versions = {level: versions[level] for level in assignment.levels}
        assignment.titles = titles
        assignment.questions = {
            level: questions[level] for level in assignment.levels if questions.get(level)
        }
        assignment.course_version = self.version

    def _note_regrades(
        self, assignment: Assignment, versions: dict[str, int], last_attempt: int
    ) -> None:
        """Tell the teacher of each edited level that has work. No regrade locks a level again."""
        old = assignment.level_versions
        regraded = [
            one for one in assignment.levels if old.get(one, versions[one]) != versions[one]
        ]
        if assignment.policy.in_order:
            for level in regraded:
                self._store.students.record_passes(level, old[level], last_attempt=last_attempt)

        edited = [level for level in self.changed_levels(assignment) if level in regraded]
        with_work = self._store.attempts.levels_with_work(assignment.id) if edited else set()
        for level in edited:
            if level in with_work:
                self.notices.append(
                    phrase(
                        "{level} has changed in the course, so its attempts in {name} are graded "
                        "again.",
                        level=level,
                        name=assignment.name,
                    )
                )

    def changed_levels(self, assignment: Assignment) -> list[str]:
        """Return the levels whose files, or the files that levels share, differ in the new version.

        Prose does not count, and neither does a shared file or a data file that is new.
        """
        if assignment.course_version in (0, self.version):
            return []
        old = self._store.courses.manifest(assignment.course_version)
        new = self._store.courses.manifest(self.version)
        changed = {_level_of(path) for path in _changed_paths(old, new)}
        return [level for level in assignment.levels if changed & {level, ""}]

    def _levels_to_renew(self, assignment: Assignment) -> list[str]:
        """Return the levels whose results may be out of date.

        A closed assignment keeps its results when only the grader or a library has changed.
        """
        stale: Iterable[str] = assignment.levels
        if assignment.published_with == self._stamp and assignment.course_version == self.version:
            stale = []
        elif _is_closed(assignment) and assignment.course_version and not self._regrade:
            stale = self.changed_levels(assignment)
        new = set(assignment.levels) - assignment.level_versions.keys()
        return [level for level in assignment.levels if level in stale or level in new]

    @property
    def _stamp(self) -> str:
        """A digest of all that decides the levels' versions."""
        libraries = self.grader.course.libraries.versions
        return digest(engine_fingerprint(), libraries, str(self.version))[:16]

    def _lacks(self, levels: list[str]) -> list[str]:
        return [level for level in levels if level not in self.grader.course.level_names]

    def _keep_old_version(self, assignment: Assignment, missing: list[str]) -> None:
        if not assignment.course_version or set(assignment.levels) - set(assignment.level_versions):
            self.grader.course.level(missing[0])  # This raises, and suggests a close name.
        self.notices.append(
            phrase(
                "The course no longer has {levels}, so {name} stays as it was last published.",
                levels=", ".join(missing),
                name=assignment.name,
            )
        )

    @contextmanager
    def errors_about_source(self) -> Iterator[None]:
        """Make an error that names a file of the stored copy name the teacher's own file."""
        try:
            yield
        except GraderError as error:
            copy = str(self.grader.course.root)
            if copy not in str(error):
                raise
            message = str(error).replace(copy + os.sep, self._shown_folder)
            message = message.replace(copy, self._shown_folder.removesuffix(os.sep) or ".")
            raise GraderError(verbatim(message)) from error


def _is_closed(assignment: Assignment) -> bool:
    closes = terms_for(assignment.policy, []).closes
    return bool(closes and dates.now() > closes)


def _changed_paths(old: Manifest, new: Manifest) -> Iterator[str]:
    for path in old.keys() | new.keys():
        is_prose = path.startswith("templates/") or (path.endswith(".md") and _level_of(path))
        may_be_in_use = path in old or _level_of(path) or path.startswith("replacements/")
        if old.get(path) != new.get(path) and may_be_in_use and not is_prose:
            yield path


def _level_of(path: str) -> str:
    """Return the level whose folder has this file, or an empty text for a file that all share."""
    top, *rest = path.split("/")
    if top in ("levels", "reference") and rest[1:] and not rest[0].startswith("_"):
        return rest[0]
    return ""
