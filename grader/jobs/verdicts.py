"""Grade a job so that every outcome is a summary, even an error of the grader's own."""

from grader.errors import DisputedTests, Ungradable
from grader.gradebook.records import Summary
from grader.grading.result import Result
from grader.i18n import phrase
from grader.jobs.worker import Job, grade_job
from grader.logs import get_logger
from grader.sandbox.session import TooSlow

logger = get_logger(__name__)


def graded(job: Job) -> tuple[Summary, Result | None]:
    try:
        return Summary.of(result := grade_job(job)), result
    except TooSlow:
        raise
    except DisputedTests as error:
        return Summary(problem=error.reason, evidence=error.evidence), None
    except Ungradable as error:
        return Summary(problem=error.reason), None
    except Exception as error:  # No reason to stop the class.
        return faulty(error), None


def faulty(error: BaseException) -> Summary:
    """Log an error of the grader's own, and return a summary that has no number."""
    logger.error("A submission could not be graded", exc_info=error)
    cause = str(error) or repr(error)
    problem = phrase("the grader failed ({cause}); run it again", cause=cause)
    return Summary(problem=problem, grader_fault=cause)
