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
    """How a worker makes a grader like ours. `language` is for the pages that it renders."""

    course: Path
    fingerprint: str
    data: Path | None
    confinement: Confinement
    private: tuple[Path, ...]
    language: str

    @classmethod
    def of(cls, grader: Grader) -> GraderConfig:
        course, confinement = grader.course, grader.sandbox.confinement
        data, private = grader.data_folder, grader.private
        return cls(course.root, course.fingerprint, data, confinement, private, language.get())


class Job(NamedTuple):
    recipe: GraderConfig
    level: str
    submission: Submission
    seed: int = PRACTICE_SEED
    limits: Limits | None = None
    explained: bool = True
    # Whether to raise TooSlow, so that slow code can be graded elsewhere.
    abort_if_slow: bool = False


def grade_job(job: Job) -> Result:
    grader = workers_grader(job.recipe)
    exam = grader.exam(grader.course.level(job.level), job.seed, job.limits)
    return grader.grade_submission(
        exam, job.submission, explained=job.explained, abort_if_slow=job.abort_if_slow
    )


def prove_sandbox(recipe: GraderConfig) -> None:
    """Raise unless this worker can confine a child as the recipe asks."""
    sandbox = workers_grader(recipe).sandbox
    sandbox.warm(())
    from grader.sandbox.session import prove  # Now, while the sandbox loads its own libraries.

    prove(sandbox)


def workers_grader(recipe: GraderConfig) -> Grader:
    language.set(recipe.language)
    return _kept_warm(recipe)


@cache
def _kept_warm(recipe: GraderConfig) -> Grader:
    """A recipe names the course's content, so an edited course is another grader."""
    grader = Grader(
        recipe.course, data=recipe.data, confinement=recipe.confinement, private=recipe.private
    )
    if grader.course.fingerprint != recipe.fingerprint:
        raise GraderError(phrase("The course was edited during grading. Run the command again."))
    return grader
