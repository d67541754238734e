"""A worker's part of a batch: grade each student's submissions, and render their page."""

from functools import cache
from typing import NamedTuple

from msgspec import json, msgpack

from grader.gradebook.records import Summary
from grader.gradebook.student_grades import StudentGrades
from grader.grading.result import Result
from grader.jobs.grade_and_summarize import grade_and_summarize
from grader.jobs.worker import GraderConfig, Job, grader_for
from grader.logs import get_logger
from grader.render.html import PageRenderer
from grader.submission.reading import Submission

logger = get_logger(__name__)

# A level's name, and the hash of some files that answer it.
AnswerKey = tuple[str, str]


class StudentJob(NamedTuple):
    """What a worker needs to grade one student."""

    config: GraderConfig
    seed: int
    # The student's position in the gradebook.
    student_index: int
    student: StudentGrades
    # The results that are already stored, as MessagePack.
    stored_results: dict[AnswerKey, bytes]
    # The submissions that have no result yet, as JSON.
    submissions: dict[AnswerKey, bytes]


class GradedStudent(NamedTuple):
    """What a worker sends back for one student."""

    student_index: int
    # Each new summary, with its result as MessagePack. The bytes are empty if there is no result.
    new_results: dict[AnswerKey, tuple[Summary, bytes]]
    # The student's report. It is empty if there is a `fault`.
    page: bytes
    # The text of an error of the grader's own, if there was one.
    fault: str


def warm_up_worker(config: GraderConfig) -> None:
    """Start this worker's sandbox and load its templates, before there is any work."""
    grader_for(config).sandbox.start_host(())
    _pages(config)


def grade_students(jobs: list[StudentJob]) -> list[GradedStudent]:
    """Grade several students, one after another."""
    return [_grade_student(job) for job in jobs]


def _grade_student(job: StudentJob) -> GradedStudent:
    pages = _pages(job.config)
    student = job.student

    results: dict[AnswerKey, Result] = {}
    encoded_results: dict[AnswerKey, tuple[Summary, bytes]] = {}
    fault = ""
    for (level, files_hash), encoded_submission in job.submissions.items():
        submission = json.decode(encoded_submission, type=Submission)
        summary, result = grade_and_summarize(Job(job.config, level, submission, job.seed))
        encoded_result = b""
        if result:
            results[level, files_hash] = result
            encoded_result = msgpack.encode(result)
        encoded_results[level, files_hash] = summary, encoded_result
        student.marks[level].summaries[files_hash] = summary
        fault = fault or summary.grader_fault
    student.settle()

    page = b""
    try:
        shown = _results_that_count(job, results)
        if not fault:
            page = pages.report(shown, student).encode()
    except Exception as error:  # One student's page must not stop the class.
        logger.exception("The page %s could not be rendered", student.page)
        fault = str(error) or repr(error)
    return GradedStudent(
        student_index=job.student_index, new_results=encoded_results, page=page, fault=fault
    )


def _results_that_count(job: StudentJob, new_results: dict[AnswerKey, Result]) -> list[Result]:
    """Return the result, new or stored, of each attempt that counts and has one."""
    results = []
    for level, grade in job.student.marks.items():
        if not grade.attempt or not grade.summary:
            continue
        key = level, grade.attempt.code
        if key in new_results:
            results.append(new_results[key])
        else:
            results.append(msgpack.decode(job.stored_results[key], type=Result))
    return results


@cache
def _pages(config: GraderConfig) -> PageRenderer:
    return PageRenderer(grader_for(config).course.root)
