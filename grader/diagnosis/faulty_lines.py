"""Improve a result's findings with the lines that a repair proves to be at fault."""

from collections.abc import Sequence

from grader.course.prepared_level import PreparedLevel
from grader.grading.result import Finding, Result
from grader.submission.reading import Submission
from grader.submission.source import Source


def find_faulty_lines(
    prepared: PreparedLevel, submission: Submission, result: Result, right_answers: Sequence[Source]
) -> list[Finding]:
    """Return the result's findings, with what the search adds to them."""
    return result.findings
