"""All that a server serves, for a class or for a workspace."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.course.folders import Level
from grader.digests import digest
from grader.errors import UnreadableFile
from grader.grading.result import MAX_SCORE, round_score
from grader.render.html import PageRenderer
from grader.server.attempt_service import AttemptService
from grader.server.sign_in_codes import SignInCodes
from grader.store.server_database import ServerDatabase
from grader.student.drafts import Drafts, as_submission
from grader.student.workspace import Workspace
from grader.submission.regions_and_definitions import Outline


class CachedPage(NamedTuple):
    """One of the teacher's pages, with the version of the data that it shows."""

    version: object
    rendered_at: float
    html: str


@dataclass
class Site:
    """The state that the routes share.

    A class has `codes` and a `server_database`. A workspace has neither, and its `secret` is also
    the token that its student signs in with.
    """

    attempts: AttemptService
    pages: PageRenderer
    secret: str
    drafts_of: Callable[[str], Drafts]
    codes: SignInCodes | None = None
    server_database: ServerDatabase | None = None
    read_only: bool = False
    # A student's lock is held while one of their drafts is compared and written.
    draft_locks: dict[str, threading.Lock] = field(
        default_factory=lambda: defaultdict(threading.Lock)
    )
    page_cache: dict[str, CachedPage] = field(default_factory=dict)

    def score(self, user: str, level: Level) -> float | None:
        """Return a student's score on a level, or None if they have not tried it.

        In a workspace, this is the score of the file as it is now, if that is known.
        """
        grade = self.attempts.students[user].marks[level.name]
        if not self.codes:
            try:
                drafts = self.drafts_of(user)
                submission = as_submission(level, drafts.read(level) or "", drafts)
                if Outline(submission.main.text).is_untouched(level.stub):
                    return None
                file_score = self._score_in_workspace(level, submission.fingerprint)
                if file_score is not None:
                    return file_score
            except UnreadableFile:
                pass  # The level's own page reports this. The last attempt's score is shown.

        if grade.attempts or grade.adjustments:
            return grade.score
        return None

    def _score_in_workspace(self, level: Level, files_hash: str) -> float | None:
        """Return the score that a command such as `grader status` has noted for these files."""
        scores = Workspace(self.attempts.folder.parent).state.get("scores", {})
        scored_digest, score = scores.get(level.name, ("", 0))
        level_fingerprint = self.attempts.gradebook.settings.levels[level.name]
        if scored_digest == digest(level_fingerprint, files_hash):
            return round_score(score)
        return None

    def has_passed(self, user: str, level: Level) -> bool:
        """Return whether a student has passed a level, on time or late."""
        # This is a copy, because another thread may add a summary.
        summaries = list(self.attempts.students[user].marks[level.name].summaries.values())
        if self.codes and any(summary.status == "passed" for summary in summaries):
            return True
        return (self.score(user, level) or 0) >= MAX_SCORE

    @property
    def levels(self) -> list[Level]:
        """The levels that are served, in the course's order."""
        names = self.attempts.level_names
        return [level for level in self.attempts.course.levels if level.name in names]

    def open_levels(self, user: str) -> list[Level]:
        """Return the levels that a student may work on."""
        levels = self.levels
        if self.attempts.gradebook.settings.levels_open_in_order:
            for index, level in enumerate(levels):
                if not self.has_passed(user, level):
                    return levels[: index + 1]
        return levels
