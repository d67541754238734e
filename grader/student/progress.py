"""Where a student stands on each level, by their files as they are now."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from grader.api import Grader
from grader.course.folders import Level
from grader.errors import Ungradable
from grader.files import digest
from grader.grading.result import MAX_SCORE, Result
from grader.student.workspace import Workspace
from grader.submission.outline import Outline
from grader.submission.reading import Submission


class Standing(NamedTuple):
    """`score` is None for a level that has not been started, or that has a `problem`."""

    level: Level
    score: float | None
    problem: str = ""

    @property
    def passed(self) -> bool:
        return self.score == MAX_SCORE


class Progress:
    def __init__(self, workspace: Workspace, grader: Grader) -> None:
        self.workspace = workspace
        self.grader = grader

    def started(self, level: Level) -> Submission | None:
        """The level's file, if it holds more than the stub."""
        file = self.workspace.file(level)
        if not file.exists():
            return None
        submission = self.grader.read(file)
        is_untouched = Outline(submission.main.text).is_untouched(level.stub)
        return submission if submission.unreadable or not is_untouched else None

    def standings(self) -> Iterator[Standing]:
        """Grades only the files that have changed since they were last graded."""
        for level in self.grader.course.levels:
            submission = self.started(level)
            known, score = self.workspace.state.get("scores", {}).get(level.name, ("", None))
            if submission and submission.unreadable:
                yield Standing(level, None, str(submission.unreadable))
                continue
            try:
                if submission and known != self._fingerprint(level, submission):
                    score = self.grade(level, submission).score
                yield Standing(level, score if submission else None)
            except Ungradable as problem:
                yield Standing(level, None, str(problem))

    def current(self) -> Level:
        """The first unfinished level; the last, when all are finished."""
        unfinished = (standing.level for standing in self.standings() if not standing.passed)
        return next(unfinished, self.grader.course.levels[-1])

    def grade(self, level: Level, submission: Submission) -> Result:
        result = self.grader.grade_submission(self.grader.exam(level), submission)
        latest = Workspace(self.workspace.root)  # Another command may have changed it meanwhile.
        scores = latest.state.setdefault("scores", {})
        scores[level.name] = self._fingerprint(level, submission), result.score
        self.workspace.state = latest.state
        with suppress(OSError):
            latest.save()
        return result

    def _fingerprint(self, level: Level, submission: Submission) -> str:
        return digest(self.grader.exam(level).fingerprint, submission.fingerprint)
