"""Grade a job so that every outcome is a summary, even an error of the grader's own."""

from grader.errors import DisputedTests, Ungradable
from grader.gradebook.records import Summary
from grader.grading.result import Result
from grader.i18n import phrase
from grader.jobs.worker import Job, grade_job
from grader.logs import get_logger
from grader.sandbox.session import TooSlow

logger = get_logger(__name__)


def grade_and_summarize(job: Job) -> tuple[Summary, Result | None]:
    """Grade a job, and return its summary and its result, if it has one. Raise only `TooSlow`."""
    try:
        result = grade_job(job)
        return Summary.from_result(result), result
    except TooSlow:
        raise
    except DisputedTests as error:
        return Summary(problem=error.reason, evidence=error.evidence), None
    except Ungradable as error:
        return Summary(problem=error.reason), None
    except Exception as error:  # noqa: BLE001 (It is logged, and the rest of the class is graded.)
        return fault_summary(error), None


def fault_summary(error: BaseException) -> Summary:
    """Log an error of the grader's own, and return a summary that has no score."""
    logger.error("A submission could not be graded", exc_info=error)
    cause = str(error) or repr(error)
    problem = phrase("the grader failed ({cause}); run it again", cause=cause)
    return Summary(problem=problem, grader_fault=cause)
