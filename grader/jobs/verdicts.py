"""Grade a job so that every outcome is a summary, even an error of the grader's own."""

from grader.errors import DisputedTests, Ungradable
from grader.gradebook.records import Summary
from grader.grading.result import Result
from grader.i18n import Phrase, phrase
from grader.jobs.worker import Job, grade_job


def graded(job: Job) -> tuple[Summary, Result | None]:
    try:
        return Summary.of(result := grade_job(job)), result
    except DisputedTests as error:
        return Summary(problem=error.reason, evidence=error.evidence), None
    except Ungradable as error:
        return Summary(problem=error.reason), None
    except Exception as error:  # No reason to stop the class.
        return faulty(error), None


def faulty(error: BaseException) -> Summary:
    return Summary(problem=phrase("concern.grader-fault", cause=str(error) or repr(error)))


def fault_in(summary: Summary) -> str:
    """What went wrong, if that was our doing."""
    return (
        str(summary.problem.fields.get("cause", "")) if isinstance(summary.problem, Phrase) else ""
    )
