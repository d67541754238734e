"""Write a class's grades, or its students' pages, for an LMS."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from grader.gradebook.attempt_policy import withholds_results
from grader.gradebook.records import Assignment
from grader.i18n import Wording, phrase
from grader.lms.grade_export import ExportRequest, export_grades
from grader.term.course_versions import published_course
from grader.term.finished_gradebook import open_finished_gradebook


class Selection(NamedTuple):
    """The part of a results folder to export. With no assignment and no levels, it is all."""

    folder: Path
    assignment: str | None
    levels: list[str]


def write_grades(
    selection: Selection, request: ExportRequest, target: Path
) -> tuple[list[str], list[Wording]]:
    """Write the table for an LMS. Return the levels that it is from, and warnings."""
    with open_finished_gradebook(*selection) as (store, gradebook):
        levels, warnings = export_grades(store, gradebook, request, target)
    exported = [one for one in gradebook.assignments if set(one.levels).intersection(levels)]
    return levels, _unpublished_warnings(exported) + warnings


def write_feedback(selection: Selection, target: Path) -> tuple[int, list[Wording]]:
    """Write the zip of the students' pages. Return how many it holds, and warnings."""
    # These are slow to import, and an export of grades needs neither.
    from grader.lms.feedback_export import export_feedback
    from grader.render.html import PageRenderer

    with open_finished_gradebook(*selection) as (store, gradebook):
        pages = PageRenderer(published_course(store, gradebook.assignments[0]).root)
        return export_feedback(store, gradebook, pages, target)


def _unpublished_warnings(assignments: Sequence[Assignment]) -> list[Wording]:
    return [
        phrase(
            "The results of {name} are not published. If you put this file in the LMS, students "
            "can see them there.",
            name=assignment.name,
        )
        for assignment in assignments
        if withholds_results(assignment)
    ]


def advice_on_moodle_upload() -> Wording:
    """Return what a teacher must know before uploading a worksheet to Moodle."""
    return phrase(
        "If you have uploaded grades from this worksheet before, Moodle will update none. "
        "Tick “Allow updating records that have been modified more recently in Moodle "
        "than in the spreadsheet”, or export into a newly downloaded worksheet."
    )
