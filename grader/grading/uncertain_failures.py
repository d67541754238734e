"""Give no score where a failure does not show that the answer is wrong."""

from collections.abc import Iterator

from grader.course.folders import read_text
from grader.course.prepared_level import PreparedLevel
from grader.errors import Ungradable
from grader.grading.moved_tests import TestPlacement
from grader.grading.outcomes import SubmissionRun
from grader.i18n import phrase
from grader.remote.cell_tests.file_format import TestCell, is_cell_test_file, read_cells
from grader.runtime.notebook_cells import lines_in_master
from grader.submission.reading import read_source
from grader.submission.source import Source
from grader.submission.test_labels import label_comment
from grader.values import Printout


def require_only_one_answer(run: SubmissionRun) -> None:
    """Raise if the code has printed something else, on a case that has other right answers."""
    for outcome in run.outcomes:
        has_printed = isinstance(outcome.actual, Printout) and outcome.actual.text.strip()
        if outcome.case.has_other_answers and has_printed and not outcome.right:
            raise Ungradable(
                phrase(
                    "This work could not be graded: it does not print what the solution prints, "
                    "but other outputs may be right too. A teacher must look at it."
                )
            )


def require_tests_in_place(prepared: PreparedLevel, source: Source, run: SubmissionRun) -> None:
    """Raise if a test cell is out of its place, and may have failed for that reason alone."""
    failed = {outcome.name for outcome in run.test_outcomes if outcome.points and not outcome.right}
    if not failed or lines_in_master(source):
        return
    cells = [cell for cell in _test_cells(prepared) if cell.at and cell.name in failed]
    if not cells or prepared.level.stub_files:
        return

    level = prepared.level
    name = f"stub{level.suffix}"
    placement = TestPlacement(read_source(name, level.read_file(name, "en").encode()), source)
    for cell in cells:
        if placement.may_see_other_values(cell):
            raise Ungradable(
                phrase(
                    "This work could not be graded: the comment `{comment}` is missing or out of "
                    "its place, so that test may have run too early or too late. The comment must "
                    "appear once, just below the answer that it tests.",
                    comment=label_comment(cell.at),
                )
            )


def _test_cells(prepared: PreparedLevel) -> Iterator[TestCell]:
    for text in map(read_text, prepared.declaration.test_files):
        if is_cell_test_file(text):
            yield from read_cells(text)
