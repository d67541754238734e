"""One change to a term, as a command or a page makes it: all of it, or none."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from grader.api import Grader
from grader.errors import GraderError
from grader.gradebook.records import Assignment, level_versions_of
from grader.gradebook.roster_changes import RosterRow
from grader.i18n import Phrase, phrase
from grader.store.apply_adjustments import apply_adjustments, read_folder_adjustments
from grader.store.change_table import Author, command_author
from grader.store.enrolment import apply_roster, match_all_work
from grader.store.locks import LockHolder, is_locked
from grader.store.tables import Store
from grader.term.assignments import AssignmentEditor
from grader.term.course_versions import (
    CourseFolders,
    CourseVersions,
    published_version,
    remember_course_folders,
    superseded_by,
)
from grader.term.exams import hand_in_due_drafts
from grader.term.logged_change import logged_change
from grader.term.options import ClassOptions
from grader.term.publish import Publisher
from grader.term.server_attempts import count_draft


class TermUpdate:
    """Change the assignments through `editor`, and then use `committing`.

    All that takes time is done before the transaction, so that a running server never waits long.
    The `course` to publish is the teacher's folders, or else the id of a stored version.
    """

    def __init__(
        self,
        store: Store,
        courses: CourseVersions,
        course: CourseFolders | int,
        *,
        regrade: bool = False,
        author: Author | None = None,
    ) -> None:
        self.store = store
        self._author = author or command_author()
        version = course if isinstance(course, int) else None
        self._folders = None if isinstance(course, int) else course
        self.publisher = Publisher(store, courses, regrade=regrade, version=version)
        self._seen_assignments = store.assignments()
        self.editor = AssignmentEditor(store, self.publisher.grader.course)
        self._superseded_course = None
        if version and version != published_version(store):
            self._superseded_course = superseded_by(store, version)
        self._chosen: Assignment | None = None
        self._roster_changes: list[Phrase] = []
        # The id of the change in the log, once it is committed. It is 0 if nothing was changed.
        self.change_id = 0

    @contextmanager
    def committing(
        self, chosen: Assignment | None, roster: list[RosterRow] | None, *, imports: bool = False
    ) -> Iterator[None]:
        """Store the assignments and the roster, run the block, and publish, as one logged change.

        `chosen` is the assignment that the command is about. The block may change its levels, and
        with `imports` its downloaded work.
        """
        self._chosen = chosen
        self._refuse_another_course(chosen)
        self.check()
        with_downloads = [chosen] if chosen and imports else []
        with logged_change(self.store, self._author, with_downloads) as change, self.saving(roster):
            yield
        self.change_id = change.id
        hand_in_due_drafts(self.store)

    def commit(
        self, chosen: Assignment | None = None, roster: list[RosterRow] | None = None
    ) -> int:
        """Like `committing` with nothing to add. Return the id of the change."""
        with self.committing(chosen, roster):
            pass
        return self.change_id

    def check(self) -> None:
        """Raise if a level that would be published is broken."""
        for assignment in self.editor.assignments:
            self.publisher.check(assignment)

    @contextmanager
    def saving(self, roster: list[RosterRow] | None) -> Iterator[None]:
        """Do the writing of `committing`, within a transaction that logs it."""
        store = self.store
        if store.assignments() != self._seen_assignments:
            raise GraderError(
                phrase("Someone has just changed the assignments. Nothing was changed. Try again.")
            )
        last_seen_attempt = store.attempts.last_number()
        self._remember_course()
        self.editor.save()
        if roster:
            self._roster_changes = apply_roster(store, roster)
        yield

        for assignment in self.editor.assignments:
            self.publisher.publish(assignment, last_seen_attempt)
        self.editor.save()
        match_all_work(store)
        apply_adjustments(
            store,
            read_folder_adjustments(store),
            partial(count_draft, store),
            last_seen_attempt=last_seen_attempt,
            seen_assignments=self._seen_assignments,
        )

    def _remember_course(self) -> None:
        if self._folders:
            remember_course_folders(self.store, self._folders)
        settings = self.store.settings()
        settings.published_version = self.publisher.version
        if self._superseded_course is not None:
            settings.superseded_course = self._superseded_course
        self.store.save_settings(settings)

    def _refuse_another_course(self, chosen: Assignment | None) -> None:
        """Raise if a new --course for one assignment would change the levels of the others."""
        if not self._folders or self._folders.notice:
            return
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
                        "This --course would also change {level}, which is in the assignment "
                        "{name}. All assignments in a results folder use the same course. To "
                        "change the course for all of them, run `grader batch` with --course and "
                        "without --assignment. Nothing was changed.",
                        level=changed[0],
                        name=other.name,
                    )
                )

    @property
    def notices(self) -> list[Phrase]:
        """What the teacher should be told about the change."""
        about_course = [self._folders.notice] if self._folders and self._folders.notice else []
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


@contextmanager
def stored_course_update(
    store: Store, source: Grader, author: Author, version: int | None = None
) -> Iterator[TermUpdate]:
    """Yield an update that publishes a stored version of the course, by default the present one.

    The teacher's folder may be half edited, so it is left alone. `source` is its grader, and only
    says how code is confined.
    """
    with closing(CourseVersions(store, source)) as courses:
        yield TermUpdate(store, courses, version or published_version(store), author=author)
