"""What a pool's workers are sent, as plain data, and what they do with it."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from grader.api import Grader
from grader.course import PRACTICE_SEED
from grader.errors import GraderError
from grader.i18n import language, phrase
from grader.sandbox.launcher import Confinement

if TYPE_CHECKING:
    from grader.author import Limits
    from grader.grading.result import Result
    from grader.submission.reading import Submission


class GraderConfig(NamedTuple):
    """What a worker needs to make a grader like its parent's."""

    course: Path
    # The course's fingerprint, by which a worker notices that the course has been edited.
    fingerprint: str
    data: Path | None
    confinement: Confinement
    private: tuple[Path, ...]
    # The language of the pages that the worker renders.
    language: str

    @classmethod
    def of(cls, grader: Grader) -> GraderConfig:
        """Return a grader's config, with the current language."""
        return cls(
            course=grader.course.root,
            fingerprint=grader.course.fingerprint,
            data=grader.data_folder,
            confinement=grader.sandbox.confinement,
            private=grader.private,
            language=language.get(),
        )


class Job(NamedTuple):
    """One submission to grade on one level."""

    recipe: GraderConfig
    level: str
    submission: Submission
    seed: int = PRACTICE_SEED
    limits: Limits | None = None
    explained: bool = True
    # Whether to raise TooSlow, so that slow code can be graded elsewhere.
    abort_if_slow: bool = False


def grade_job(job: Job) -> Result:
    """Grade a job with this worker's grader."""
    grader = workers_grader(job.recipe)
    prepared = grader.exam(grader.course.level(job.level), job.seed, job.limits)
    return grader.grade_submission(
        prepared, job.submission, explained=job.explained, abort_if_slow=job.abort_if_slow
    )


def prove_sandbox(config: GraderConfig) -> None:
    """Raise unless this worker can confine a child as the config asks."""
    sandbox = workers_grader(config).sandbox
    sandbox.warm(())
    # This import runs while the sandbox loads its own libraries.
    from grader.sandbox.session import prove

    prove(sandbox)


def workers_grader(config: GraderConfig) -> Grader:
    """Return this process's grader for a config, and switch to the config's language."""
    language.set(config.language)
    return _cached_grader(config)


@cache
def _cached_grader(config: GraderConfig) -> Grader:
    """Make one grader for each config. An edited course has another config, so another grader."""
    grader = Grader(
        config.course, data=config.data, confinement=config.confinement, private=config.private
    )
    if grader.course.fingerprint != config.fingerprint:
        raise GraderError(phrase("The course was edited during grading. Run the command again."))
    return grader
