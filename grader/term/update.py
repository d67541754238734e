"""One change to a term, as `assign`, `batch` and `serve` make it: all of it, or none."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from grader.errors import GraderError
from grader.gradebook.records import Assignment, level_versions_of
from grader.gradebook.roster_changes import RosterRow
from grader.i18n import Phrase, phrase
from grader.store.apply_adjustments import apply_adjustments, read_folder_adjustments
from grader.store.enrolment import apply_roster, match_work
from grader.store.locks import LockHolder, is_locked
from grader.store.tables import Store
from grader.term.assignments import AssignmentEditor
from grader.term.course_versions import CourseFolders, CourseVersions, remember_course_folders
from grader.term.options import ClassOptions
from grader.term.publish import Publisher
from grader.term.server_attempts import count_draft


class TermUpdate:
    """Change the assignments through `editor`, and then use `committing`.

    All that takes time is done before the transaction, so that a running server never waits long.
    """

    def __init__(
        self, store: Store, courses: CourseVersions, folders: CourseFolders, *, regrade: bool
    ) -> None:
        self.store = store
        self._folders = folders
        self.publisher = Publisher(store, courses, regrade=regrade)
        self.editor = AssignmentEditor(store, self.publisher.grader.course)
        self._chosen: Assignment | None = None
        self._roster_changes: list[Phrase] = []

    @contextmanager
    def committing(
        self, chosen: Assignment | None, roster: list[RosterRow] | None
    ) -> Iterator[None]:
        """Store the assignments and the roster, run the block, and publish, in one transaction.

        `chosen` is the assignment that the command is about. The block may change its levels.
        """
        store = self.store
        self._chosen = chosen
        self._refuse_another_course(chosen)
        for assignment in self.editor.assignments:
            self.publisher.check(assignment)

        with store.transaction():
            last_seen_attempt = store.attempts.last_number()
            seen_assignments = store.assignments()
            remember_course_folders(store, self._folders)
            self.editor.save()
            if roster:
                self._roster_changes = apply_roster(store, roster)
            yield

            for assignment in self.editor.assignments:
                self.publisher.publish(assignment, last_seen_attempt)
            self.editor.save()
            for assignment in self.editor.assignments:
                match_work(store, assignment.id)
            apply_adjustments(
                store,
                read_folder_adjustments(store),
                partial(count_draft, store),
                last_seen_attempt=last_seen_attempt,
                seen_assignments=seen_assignments,
            )

    def _refuse_another_course(self, chosen: Assignment | None) -> None:
        """Raise if a new --course for one assignment would change the levels of the others."""
        folder = self._folders.course
        is_same = self.store.settings().course_folder == (str(folder.resolve()) if folder else "")
        if is_same or chosen is None:
            return
        for other in self.editor.assignments:
            names = self.publisher.grader.course.level_names
            changed = [level for level in self.publisher.changed_levels(other) if level in names]
            if changed and other is not chosen:
                raise GraderError(
                    phrase(
                        "This --course has another {level} than the assignment {name} was given. "
                        "A results folder has one course. To change it for every assignment, run "
                        "`grader batch` with --course and no --assignment. Nothing was changed.",
                        level=changed[0],
                        name=other.name,
                    )
                )

    @property
    def notices(self) -> list[Phrase]:
        """What the teacher should be told about the change."""
        about_course = [self._folders.notice] if self._folders.notice else []
        return about_course + self.publisher.notices + self._roster_changes + self.editor.notices

    def assignments_to_describe(self, options: ClassOptions) -> list[Assignment]:
        """Return the assignments whose policies the options have set."""
        weighted = {level for level, _weight in options.weights}
        return [
            assignment
            for assignment in self.editor.assignments
            if weighted.intersection(assignment.levels)
            or (options.changes_policy and assignment is self._chosen)
        ]

    def delete_what_is_unused(self, other_user: LockHolder) -> None:
        """Delete old versions' results and folders, unless another process may be using them."""
        if is_locked(self.store.folder, other_user):
            return
        assignments = self.store.assignments()
        self.store.courses.delete_checkouts_except(one.course_version for one in assignments)
        self.store.results.delete_versions_except(level_versions_of(assignments).values())
