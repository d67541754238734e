"""What a pool's workers are sent, as plain data, and what they do with it."""

from __future__ import annotations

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
    def from_grader(cls, grader: Grader) -> GraderConfig:
        """Return a grader's config, with the current language."""
        return cls(
            course=grader.course.root,
            fingerprint=grader.course.fingerprint,
            data=grader.data_folder,
            confinement=grader.sandbox.confinement,
            private=grader.private_paths,
            language=language.get(),
        )


class Job(NamedTuple):
    """One submission to grade on one level."""

    config: GraderConfig
    level: str
    submission: Submission
    seed: int = PRACTICE_SEED
    limits: Limits | None = None
    explained: bool = True
    # Whether to raise TooSlow, so that slow code can be graded elsewhere.
    abort_if_slow: bool = False
    # Whether the hidden cases and tests are left out.
    public_only: bool = False
    # Whether the search for the faulty line follows at once. A class leaves it for later.
    with_line_search: bool = True


def grade_job(job: Job) -> Result:
    """Grade a job with this worker's grader."""
    grader = grader_for(job.config)
    level = grader.course.level(job.level)
    prepared = grader.prepare(level, job.seed, job.limits, public_only=job.public_only)
    return grader.grade_submission(
        prepared,
        job.submission,
        with_diagnosis=job.explained,
        with_line_search=job.with_line_search,
        abort_if_slow=job.abort_if_slow,
    )


def verify_worker_sandbox(config: GraderConfig) -> None:
    """Raise unless this worker can confine a child as the config asks."""
    sandbox = grader_for(config).sandbox
    sandbox.start_host(())
    # This import runs while the sandbox loads its own libraries.
    from grader.sandbox.session import verify_sandbox

    verify_sandbox(sandbox)


# The config that this process last graded by, with its grader.
_current: dict[GraderConfig, Grader] = {}


def grader_for(config: GraderConfig) -> Grader:
    """Return this process's grader for a config, and switch to the config's language.

    Only one grader is kept, since a long-lived worker sees many versions of the course.
    """
    language.set(config.language)
    if config not in _current:
        grader = new_grader(config)
        if _current:
            _old_config, old_grader = _current.popitem()
            grader.take_over_from(old_grader)
        _current[config] = grader
    return _current[config]


def new_grader(config: GraderConfig) -> Grader:
    """Make a grader from a config. Raise if its course has been edited since."""
    grader = Grader(
        config.course,
        data=config.data,
        confinement=config.confinement,
        private_paths=config.private,
    )
    if grader.course.fingerprint != config.fingerprint:
        raise GraderError(phrase("The course was edited during grading. Run the command again."))
    return grader
