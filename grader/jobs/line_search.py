"""Search for the faulty line in a worker, for a result that has been stored without it."""

from typing import NamedTuple

from msgspec import msgpack

from grader.gradebook.records import Summary
from grader.grading.result import Result
from grader.jobs.worker import Job, grader_for
from grader.submission.source import Source


class SearchJob(NamedTuple):
    """A job that has been graded, its result as MessagePack, and classmates' right answers."""

    graded: Job
    encoded_result: bytes
    right_answers: list[Source]


class Searched(NamedTuple):
    """A result with its final findings, in the form in which it is stored."""

    summary: Summary
    encoded_result: bytes


def run_search(search: SearchJob) -> Searched:
    """Do a result's pending search with this worker's grader."""
    from grader.pipeline import search_for_faulty_lines

    job = search.graded
    grader = grader_for(job.config)
    level = grader.course.level(job.level)
    prepared = grader.prepare(level, job.seed, job.limits, public_only=job.public_only)
    result = msgpack.decode(search.encoded_result, type=Result)
    result = search_for_faulty_lines(prepared, job.submission, result, search.right_answers)
    return Searched(Summary.from_result(result), msgpack.encode(result))
