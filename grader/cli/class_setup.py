"""What `assign`, `batch` and `serve` set up for a class: its course, its workers and its store."""

from __future__ import annotations

import sys
from argparse import Namespace
from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grader.errors import GraderError
from grader.i18n import _, phrase
from grader.render.console import warn

if TYPE_CHECKING:
    from grader.api import Grader
    from grader.gradebook.gradebook import Gradebook
    from grader.jobs.dask_versions import VersionedCluster
    from grader.sandbox.launcher import Confinement
    from grader.store.load_grades import GradeLoader
    from grader.term.course_versions import CourseFolders, CourseVersions
    from grader.term.options import ClassOptions
    from grader.term.pending import ShowProgress, Workers
    from grader.term.update import TermUpdate

# These options have the names of a policy's fields. One that was not typed is absent.
POLICY_OPTIONS = (
    "opens",
    "due",
    "closes",
    "zone",
    "keep",
    "max_attempts",
    "in_order",
    "minutes",
    "feedback",
    "line_search",
)


def class_options(options: Namespace) -> ClassOptions:
    """Return the options that say how a class is graded."""
    from grader.term.options import ClassOptions

    typed = vars(options)
    changes: dict[str, Any] = {name: typed[name] for name in POLICY_OPTIONS if name in typed}
    if options.late_penalty:
        # Giving either kind of penalty replaces both.
        changes.update(late_penalty=0, daily_penalty=0)
        for share, is_daily in options.late_penalty:
            changes["daily_penalty" if is_daily else "late_penalty"] = share
    return ClassOptions(
        assignment=options.assignment,
        levels=options.level,
        roster=options.roster,
        policy_changes=changes,
        weights=options.weight,
        regrade=options.regrade,
    )


def class_grader(
    stack: ExitStack, options: Namespace, folders: CourseFolders, private: list[Path]
) -> tuple[Grader, VersionedCluster | None]:
    """Return the grader of the teacher's course folder, and the cluster that `--scheduler` names.

    With a cluster, no student's code runs on this machine, so this machine needs no sandbox.
    """
    from grader.api import Grader

    confinement: Confinement = "off" if options.no_sandbox else "required"
    local_confinement: Confinement = "off" if options.scheduler else confinement
    if folders.superseded:
        private = [*private, folders.superseded / "reference"]
    grader = Grader(
        folders.course, data=folders.data, confinement=local_confinement, private_paths=private
    )
    stack.enter_context(grader)
    if not options.scheduler:
        return grader, None

    if not find_spec("distributed"):
        raise GraderError(
            phrase(
                "--scheduler needs Dask. Install it with: {python} -m pip install "
                '"level-grader[cluster]"',
                python=sys.executable,
            )
        )
    from grader.jobs.dask_versions import VersionedCluster

    return grader, stack.enter_context(
        VersionedCluster(options.scheduler, grader, confinement, warn)
    )


def job_count(options: Namespace, cluster: VersionedCluster | None) -> int:
    """Return how many submissions of a class to grade at a time."""
    from grader.jobs.pool import core_count

    if options.jobs:
        return int(options.jobs)
    return cluster.size if cluster else core_count()


class ClassRun:
    """One run of `assign` or `batch`. All that it opens stays open until `stack` closes.

    With `--dry-run`, `folder` is a copy of the results folder, and `grades_before` is set.
    """

    # `begin_update` sets these.
    courses: CourseVersions
    grades_before: Gradebook | None = None

    def __init__(self, stack: ExitStack, options: Namespace, download: Path | None = None) -> None:
        from grader.jobs.pool import Pool
        from grader.jobs.worker import GraderConfig, verify_worker_sandbox
        from grader.term.course_versions import find_course_folders

        self._stack = stack
        self._options = options
        self.folder: Path = options.out.resolve()
        private = [self.folder, *([download.resolve()] if download else [])]
        if options.dry_run:
            from grader.term.dry_run import scratch_copy

            self.folder = stack.enter_context(scratch_copy(self.folder))
            private.append(self.folder)

        self._folders = find_course_folders(self.folder, options.course, options.data)
        self.source, cluster = class_grader(stack, options, self._folders, private)
        self._size = job_count(options, cluster)
        self._pool = cluster or stack.enter_context(Pool(self._size))
        config = GraderConfig.from_grader(self.source)
        self._sandbox_check = self._pool.submit(verify_worker_sandbox, config)

    @property
    def workers(self) -> Workers:
        """The pool that grades."""
        from grader.term.pending import Workers

        return Workers(self._pool, self._size)

    def require_sandbox(self) -> None:
        """Raise unless a worker can confine code. Call this before anything is written."""
        self._sandbox_check.result()

    def begin_update(self, *, create: bool) -> TermUpdate:
        """Lock the folder, open its store, and store the course as it is now."""
        from grader.store.database import open_store
        from grader.store.locks import exclusive_lock
        from grader.term.course_versions import CourseVersions
        from grader.term.dry_run import whole_gradebook
        from grader.term.update import TermUpdate

        stack = self._stack
        stack.enter_context(exclusive_lock(self.folder, "batch"))
        self._store = stack.enter_context(open_store(self.folder, create=create))
        if self._options.dry_run:
            self.grades_before = whole_gradebook(self._store)
        self.courses = stack.enter_context(closing(CourseVersions(self._store, self.source)))
        return TermUpdate(self._store, self.courses, self._folders, regrade=self._options.regrade)

    def loader(self) -> GradeLoader:
        """Return a loader of the grades on every assignment."""
        from grader.store.load_grades import GradeLoader

        return GradeLoader(self._store, self._store.assignments())

    def grade_pending(self, show_progress: ShowProgress) -> set[tuple[str, str]]:
        """Grade all that is pending, and return the level and the files' hash of each."""
        from grader.term.pending import grade_pending

        self.courses.close()  # The workers have processes of their own.
        assignments = self._store.assignments()
        configs = self.courses.configs(assignments)
        return grade_pending(self._store, assignments, configs, self.workers, show_progress)

    def search_pending(self, show_progress: ShowProgress) -> None:
        """Search for the faulty lines of what has been graded. A failure is only a warning."""
        from grader.term.pending_searches import search_pending

        assignments = self._store.assignments()
        configs = self.courses.configs(assignments)
        count = search_pending(self._store, assignments, configs, self.workers, show_progress)
        if count:
            warn(
                _(
                    "Answers that could not be searched for their faulty line: {count}. No grade "
                    "depends on that. The next `grader batch` tries again.",
                    count=count,
                )
            )
