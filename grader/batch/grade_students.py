"""A worker's part of a batch: grade one student, and render their page."""

from functools import cache
from typing import NamedTuple

from msgspec import json, msgpack

from grader.gradebook.records import Summary
from grader.gradebook.student_grades import StudentGrades
from grader.grading.result import Result
from grader.jobs.verdicts import graded
from grader.jobs.worker import GraderConfig, Job, workers_grader
from grader.render.html import Pages
from grader.submission.reading import Submission

# A level, and the digest of some code for it.
Piecework = tuple[str, str]


class Bundle(NamedTuple):
    """A student, with their stored results and the submissions that have none, both encoded."""

    recipe: GraderConfig
    seed: int
    place: int
    row: StudentGrades
    results: dict[Piecework, bytes]
    submissions: dict[Piecework, bytes]


class Marked(NamedTuple):
    """A `fault` is ours, not the student's. Without one there is a `page`."""

    place: int
    results: dict[Piecework, tuple[Summary, bytes]]
    page: bytes
    fault: str


def get_ready(recipe: GraderConfig) -> None:
    workers_grader(recipe).sandbox.warm(())
    _pages(recipe)


def mark_students(bundles: list[Bundle]) -> list[Marked]:
    return list(map(_mark, bundles))


def _mark(bundle: Bundle) -> Marked:
    pages, row, fault = _pages(bundle.recipe), bundle.row, ""
    results, fresh = dict[Piecework, Result](), {}
    for (level, code), stored in bundle.submissions.items():
        job = Job(bundle.recipe, level, json.decode(stored, type=Submission), bundle.seed)
        summary, result = graded(job)
        fresh[level, code] = summary, msgpack.encode(result) if result else b""
        results |= {(level, code): result} if result else {}
        fault = fault or summary.grader_fault
        row.marks[level].summaries[code] = fresh[level, code][0]
    for mark in row.marks.values():
        mark.settle()
    counted = [(lv, m.attempt.code) for lv, m in row.marks.items() if m.attempt and m.summary]
    try:
        shown = [results.get(k) or msgpack.decode(bundle.results[k], type=Result) for k in counted]
        return Marked(
            bundle.place, fresh, b"" if fault else pages.report(shown, row).encode(), fault
        )
    except Exception as error:
        return Marked(bundle.place, fresh, b"", str(error) or repr(error))


@cache
def _pages(recipe: GraderConfig) -> Pages:
    return Pages(workers_grader(recipe).course.root)
