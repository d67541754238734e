"""Work out a student's score on each level, from the present state of their files."""

from collections.abc import Iterator
from typing import NamedTuple

from grader.api import Grader
from grader.course.folders import Level
from grader.errors import Ungradable
from grader.grading.result import MAX_SCORE, Result
from grader.logs import get_logger
from grader.student.workspace import Workspace
from grader.submission.reading import Submission
from grader.submission.regions_and_definitions import Outline

logger = get_logger(__name__)


class LevelProgress(NamedTuple):
    """A student's progress on one level."""

    level: Level
    # None if the level has not been started, or if there is a `problem`.
    score: float | None
    # Why the level's file cannot be graded.
    problem: str = ""

    @property
    def passed(self) -> bool:
        """Whether the level has the full score."""
        return self.score == MAX_SCORE


class Progress:
    """Grades the files in a workspace, and keeps their results in its store.

    The store only saves time here. If it is damaged or read-only, files are simply graded again.
    """

    def __init__(self, workspace: Workspace, grader: Grader) -> None:
        self.workspace = workspace
        self.grader = grader
        # The scores that the store did not take, by the level and the hash of the files.
        self._unstored_scores: dict[tuple[Level, str], float] = {}

    def started_submission(self, level: Level) -> Submission | None:
        """Return the level's submission, or None if its file is missing or holds only the stub."""
        file = self.workspace.level_file(level)
        if not file.exists():
            return None
        submission = self.grader.read(file)
        is_untouched = Outline(submission.main.text).is_untouched(level.stub)
        if is_untouched and not submission.unreadable_reason:
            return None
        return submission

    def by_level(self) -> Iterator[LevelProgress]:
        """Yield the progress on each level. A file is graded again only if it has changed."""
        for level in self.grader.course.levels:
            yield self._standing(level)

    def _standing(self, level: Level) -> LevelProgress:
        submission = self.started_submission(level)
        if not submission:
            return LevelProgress(level=level, score=None)
        if submission.unreadable_reason:
            return LevelProgress(level=level, score=None, problem=str(submission.unreadable_reason))

        try:
            score = self._known_score(level, submission)
            if score is None:
                score = self.grade(level, submission).score
        except Ungradable as error:
            return LevelProgress(level=level, score=None, problem=str(error))
        return LevelProgress(level=level, score=score)

    def current_level(self) -> Level:
        """Return the first level that does not pass, or the last level if all of them pass."""
        unfinished = (standing.level for standing in self.by_level() if not standing.passed)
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
            self._unstored_scores[level, submission.fingerprint] = result.score

    def _known_score(self, level: Level, submission: Submission) -> float | None:
        """Return the score of these very files, or None if they have yet to be graded."""
        from grader.student.workspace_store import stored_summary

        if (level, submission.fingerprint) in self._unstored_scores:
            return self._unstored_scores[level, submission.fingerprint]
        prepared = self.grader.prepare(level)
        try:
            summary = stored_summary(self.workspace, prepared, submission)
        except Exception as error:  # noqa: BLE001 (A damaged store can raise almost anything.)
            logger.warning("Could not read the result of %s: %s", level.name, error)
            return None
        # A problem, such as a missing package, may have been fixed since.
        if not summary or summary.problem:
            return None
        return summary.score
