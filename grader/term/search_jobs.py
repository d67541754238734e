"""Make the job that searches a stored result for its faulty line, with classmates' answers."""

from dataclasses import dataclass, field
from typing import NamedTuple

from grader.diagnosis.right_answers import RightAnswers
from grader.jobs.line_search import SearchJob
from grader.jobs.worker import GraderConfig, Job
from grader.store.tables import Store

# The right answers to this many levels are kept in memory.
_MAX_LEVELS_KEPT = 12
# Most right answers repeat an earlier one's approach, so only this many are read for a level.
_MAX_FILES_READ = 2000


class StoredResult(NamedTuple):
    """Where the store has the result of some files. `version` is that of the level."""

    level: str
    version: int
    files_hash: str

    @property
    def is_public_only(self) -> bool:
        """Whether it is what a student is told while the results are withheld."""
        return self.version < 0


@dataclass
class _LevelAnswers:
    """The right answers that have been read for one version of a level."""

    answers: RightAnswers = field(default_factory=RightAnswers)
    files_read: int = 0
    # The results up to this position in the store have been looked at.
    position: int = 0


class SearchJobMaker:
    """Makes search jobs for one class. Only one thread may use it at a time.

    Each right answer is read once, and a later job looks only at the results that are new.
    """

    def __init__(self) -> None:
        # By the version of the level. The one that was used last comes last.
        self._levels: dict[int, _LevelAnswers] = {}

    def job(self, store: Store, stored: StoredResult, config: GraderConfig) -> SearchJob | None:
        """Return the job for a result, or None if it does not await a search."""
        with store.transaction("DEFERRED"):
            if not store.results.awaits_search(stored.version, stored.files_hash):
                return None
            submission = store.attempts.submission(stored.files_hash)
            seed = store.settings().seed
            graded = Job(config, stored.level, submission, seed, public_only=stored.is_public_only)
            encoded_result = store.results.encoded(stored.version, stored.files_hash)

            # During an exam, nothing that a student is told may depend on a classmate's work.
            nearest = []
            if not stored.is_public_only:
                nearest = self._right_answers(store, stored.version).nearest_to(submission.main)
        return SearchJob(graded, encoded_result, nearest)

    def _right_answers(self, store: Store, version: int) -> RightAnswers:
        """Return the right answers to a level, with those that have been stored since last time."""
        known = self._levels.pop(version, None) or _LevelAnswers()
        self._levels[version] = known
        if len(self._levels) > _MAX_LEVELS_KEPT:
            del self._levels[next(iter(self._levels))]

        room = _MAX_FILES_READ - known.files_read
        for files_hash in store.results.passing_files(version, after=known.position, limit=room):
            if known.answers.is_full:
                break
            known.answers.add(store.attempts.submission(files_hash).main)
            known.files_read += 1
        known.position = store.results.last_position()
        return known.answers
