"""Work out a student's score on each level, from the present state of their files."""

from collections.abc import Iterator
from typing import NamedTuple

from grader.api import Grader
from grader.course.folders import Level
from grader.course.level_submissions import is_untouched
from grader.errors import Ungradable
from grader.gradebook.records import Summary
from grader.grading.result import Result
from grader.logs import get_logger
from grader.student.answers import read_answer
from grader.student.workspace import Workspace
from grader.submission.reading import Submission

logger = get_logger(__name__)


class LevelProgress(NamedTuple):
    """A student's progress on one level."""

    level: Level
    # None if the level has not been started, or if there is a `problem`.
    score: float | None
    # Why the level's file cannot be graded.
    problem: str = ""
    # Every case and test passes. Some questions may still wait for the teacher.
    passed: bool = False
    # The share of the full score that waits for the teacher. `score` is the automatic part.
    waiting_points: float = 0


class Progress:
    """Grades the files in a workspace, and keeps their results in its store.

    The store only saves time here. If it is damaged or read-only, files are simply graded again.
    """

    def __init__(self, workspace: Workspace, grader: Grader) -> None:
        self.workspace = workspace
        self.grader = grader
        # What the store did not take, by the level and the hash of the files.
        self._unstored: dict[tuple[Level, str], LevelProgress] = {}

    def started_submission(self, level: Level) -> Submission | None:
        """Return the level's submission, or None if its file is missing or holds only the stub."""
        submission = read_answer(self.workspace, level)
        if submission and not submission.unreadable_reason and is_untouched(level, submission):
            return None
        return submission

    def by_level(self) -> Iterator[LevelProgress]:
        """Yield the progress on each level. A file is graded again only if it has changed."""
        for level in self.grader.course.levels:
            yield self._progress_on(level)

    def _progress_on(self, level: Level) -> LevelProgress:
        submission = self.started_submission(level)
        if not submission:
            return LevelProgress(level=level, score=None)
        if submission.unreadable_reason:
            return LevelProgress(level=level, score=None, problem=str(submission.unreadable_reason))

        try:
            known = self._known_progress(level, submission)
            return known or _progress_of(level, Summary.from_result(self.grade(level, submission)))
        except Ungradable as error:
            return LevelProgress(level=level, score=None, problem=str(error))

    def current_level(self) -> Level:
        """Return the first level that does not pass, or the last level if all of them pass."""
        unfinished = (progress.level for progress in self.by_level() if not progress.passed)
        return next(unfinished, self.grader.course.levels[-1])

    def grade(self, level: Level, submission: Submission) -> Result:
        """Grade a submission, and store its result."""
        result = self.grader.grade_submission(self.grader.prepare(level), submission)
        self.remember(level, submission, result)
        return result

    def remember(self, level: Level, submission: Submission, result: Result) -> None:
        """Store a result, so that the page and the other commands show it."""
        from grader.student.workspace_store import store_result

        prepared = self.grader.prepare(level)
        try:
            store_result(self.workspace, prepared, submission, result)
        except Exception as error:  # noqa: BLE001 (A damaged store can raise almost anything.)
            logger.warning("Could not store the result of %s: %s", level.name, error)
            summary = Summary.from_result(result)
            self._unstored[level, submission.fingerprint] = _progress_of(level, summary)

    def _known_progress(self, level: Level, submission: Submission) -> LevelProgress | None:
        """Return the progress with exactly these files, or None if they have yet to be graded."""
        from grader.student.workspace_store import stored_summary

        if (level, submission.fingerprint) in self._unstored:
            return self._unstored[level, submission.fingerprint]
        prepared = self.grader.prepare(level)
        try:
            summary = stored_summary(self.workspace, prepared, submission)
        except Exception as error:  # noqa: BLE001 (A damaged store can raise almost anything.)
            logger.warning("Could not read the result of %s: %s", level.name, error)
            return None
        # A problem, such as a missing package, may have been fixed since.
        if not summary or summary.problem:
            return None
        return _progress_of(level, summary)


def _progress_of(level: Level, summary: Summary) -> LevelProgress:
    return LevelProgress(
        level, summary.score, passed=summary.passed, waiting_points=summary.waiting_points
    )
