"""A worker's part of a batch: grade one student, and render their page."""

from functools import cache
from typing import NamedTuple

from msgspec import json, msgpack

from grader.classroom.gradebook import Row
from grader.classroom.store import Summary
from grader.errors import Ungradable
from grader.grading.jobs import Job, Recipe, grade_job, workers_grader
from grader.grading.result import Result
from grader.i18n import Phrase, joined
from grader.render.html import Pages
from grader.submission.reading import Submission


class Bundle(NamedTuple):
    """A student, with each level's stored result or else its submission, both encoded."""

    recipe: Recipe
    seed: int
    place: int
    row: Row
    results: dict[str, bytes]
    submissions: dict[str, bytes]


class Marked(NamedTuple):
    place: int
    results: dict[str, tuple[Summary, bytes]]
    page: bytes
    ungradable: list[Phrase]
    fault: str = ""


def mark_student(bundle: Bundle) -> Marked:
    pages, results, fresh = _pages(bundle.recipe), [], {}
    ungradable: list[Phrase] = []
    try:
        for level, mark in bundle.row.marks.items():
            if level in bundle.results:
                results.append(msgpack.decode(bundle.results[level], type=Result))
            elif level in bundle.submissions:
                submission = json.decode(bundle.submissions[level], type=Submission)
                try:
                    results.append(grade_job(Job(bundle.recipe, level, submission, bundle.seed)))
                except Ungradable as problem:
                    ungradable.append(joined([f"{level}:", problem.reason]))
                    continue
                mark.summary = Summary.of(results[-1])
                fresh[level] = mark.summary, msgpack.encode(results[-1])
        return Marked(
            bundle.place, fresh, pages.report(results, row=bundle.row).encode(), ungradable
        )
    except Exception as error:  # Ours, not the student's; and no reason to stop the class.
        return Marked(bundle.place, fresh, b"", ungradable, str(error) or repr(error))


@cache
def _pages(recipe: Recipe) -> Pages:
    return Pages(workers_grader(recipe).course.root)
