"""Work out a student's score on each level, from the present state of their files."""

from collections.abc import Iterator
from typing import NamedTuple

from grader.api import Grader
from grader.course.folders import Level
from grader.digests import digest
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
    """Grades the files in a workspace, and remembers their scores there."""

    def __init__(self, workspace: Workspace, grader: Grader) -> None:
        self.workspace = workspace
        self.grader = grader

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
        saved_scores = self.workspace.state.get("scores", {})
        saved_fingerprint, score = saved_scores.get(level.name, ("", None))
        if not submission:
            return LevelProgress(level=level, score=None)
        if submission.unreadable_reason:
            return LevelProgress(level=level, score=None, problem=str(submission.unreadable_reason))

        try:
            if saved_fingerprint != self._fingerprint(level, submission):
                score = self.grade(level, submission).score
        except Ungradable as error:
            return LevelProgress(level=level, score=None, problem=str(error))
        return LevelProgress(level=level, score=score)

    def current_level(self) -> Level:
        """Return the first level that does not pass, or the last level if all of them pass."""
        unfinished = (standing.level for standing in self.by_level() if not standing.passed)
        return next(unfinished, self.grader.course.levels[-1])

    def grade(self, level: Level, submission: Submission) -> Result:
        """Grade a submission, and save its score in the workspace."""
        result = self.grader.grade_submission(self.grader.prepare(level), submission)

        # Read the state again, because another command may have changed it during the grading.
        latest = Workspace(self.workspace.root)
        scores = latest.state.setdefault("scores", {})
        scores[level.name] = (self._fingerprint(level, submission), result.score)
        self.workspace.state = latest.state
        try:
            latest.save()
        except OSError as error:
            logger.warning("Could not save the score of %s: %s", level.name, error)
        return result

    def _fingerprint(self, level: Level, submission: Submission) -> str:
        """Return a digest that changes when either the level or the submission changes."""
        return digest(self.grader.prepare(level).fingerprint, submission.fingerprint)
