"""Find a reason not to run a file at all."""

from grader.course.prepared_level import PreparedLevel
from grader.diagnosis.common_findings import wrong_level
from grader.diagnosis.stub_edits import first_edit_outside_regions, spacing_edit_outside
from grader.grading.result import Finding
from grader.i18n import phrase
from grader.submission.level_detection import level_that_supplied
from grader.submission.reading import Submission
from grader.submission.regions_and_definitions import Outline


def find_refusal(
    prepared: PreparedLevel, submission: Submission, outline: Outline
) -> Finding | None:
    """Return why the submission must not be run, or None if it may be."""
    if submission.unreadable_reason:
        unreadable = Finding(id="unreadable", phrase=phrase("This file could not be read."))
        return unreadable.followed_by(submission.unreadable_reason)
    return _copied_from_another_stub(prepared, outline) or _forbidden_edit(prepared, outline)


def _copied_from_another_stub(prepared: PreparedLevel, outline: Outline) -> Finding | None:
    """Report a file whose functions for this level are those that another level's stub supplies."""
    level = prepared.level
    needed_names = prepared.declaration.required_names
    suppliers = [level_that_supplied(outline, name, level.course.stubs) for name in needed_names]
    other_levels = [supplier for supplier in suppliers if supplier and supplier != level.name]
    if not other_levels:
        return None

    is_all_supplied = all(suppliers)
    if outline.regions and (is_all_supplied or not all(map(outline.defines, needed_names))):
        return wrong_level(other_levels[0], level.name)
    if is_all_supplied:
        message = phrase(
            "`{name}` is the same as in the stub of {likely}, so it earns nothing here. Write "
            "your own.",
            name=needed_names[0],
            likely=other_levels[0],
        )
        return Finding(id="wrong-level", phrase=message)
    return None


def _forbidden_edit(prepared: PreparedLevel, outline: Outline) -> Finding | None:
    """Report a change outside the markers, if the level does not allow one."""
    if not prepared.declaration.enforce_markers:
        return None
    stub = prepared.level.stub
    line = first_edit_outside_regions(stub, outline) or spacing_edit_outside(stub, outline)
    if not line:
        return None
    message = phrase(
        "This level allows changes only between the begin and end markers. "
        "Put the rest of the file back as it was."
    )
    return Finding(id="edited-outside", phrase=message, line=line)
