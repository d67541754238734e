"""A worker's part of writing a batch's outputs: render students' reports."""

from functools import lru_cache
from typing import NamedTuple

from grader.gradebook.student_grades import StudentGrades
from grader.jobs.worker import GraderConfig, grader_for
from grader.logs import get_logger
from grader.render.html import PageRenderer
from grader.store.result_table import decode_result

logger = get_logger(__name__)


class ReportJob(NamedTuple):
    """What a worker needs to render one student's report."""

    config: GraderConfig
    student: StudentGrades
    # The result that counts on each level, as MessagePack.
    results: dict[str, bytes]
    # A digest of all that the report is made from.
    made_from: str


class Report(NamedTuple):
    """A student's report. If the grader failed to render it, `fault` says how."""

    page: str
    html: bytes
    made_from: str
    fault: str = ""


def warm_up_worker(config: GraderConfig) -> None:
    """Start this worker's sandbox and load its templates, before there is any work."""
    grader_for(config).sandbox.start_host(())
    _pages(config)


def render_reports(jobs: list[ReportJob]) -> list[Report]:
    """Render several students' reports, one after another."""
    return [_render(job) for job in jobs]


def _render(job: ReportJob) -> Report:
    student = job.student
    try:
        results = [
            decode_result(encoded, student.marks[level].assignment)
            for level, encoded in job.results.items()
        ]
        html = _pages(job.config).report(results, student).encode()
    except Exception as error:  # One student's page must not stop the class.
        logger.exception("The page %s could not be rendered", student.page)
        return Report(student.page, b"", job.made_from, fault=str(error) or repr(error))
    return Report(student.page, html, job.made_from)


@lru_cache(1)
def _pages(config: GraderConfig) -> PageRenderer:
    return PageRenderer(grader_for(config).course.root)
