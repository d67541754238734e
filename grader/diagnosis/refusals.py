"""Why a file is not to be run at all."""

from grader.course.prepared_level import PreparedLevel
from grader.diagnosis.line_finder import edit_outside, respaced_outside
from grader.grading.result import Finding
from grader.i18n import phrase
from grader.submission.level_detection import supplied_by
from grader.submission.outline import Outline
from grader.submission.reading import Submission


def refusal(exam: PreparedLevel, submission: Submission, outline: Outline) -> Finding | None:
    if submission.unreadable:
        return Finding("unreadable", phrase("This file could not be read.")).followed_by(
            submission.unreadable
        )
    needs = exam.declaration.needs
    donors = [supplied_by(outline, name, exam.level.course.stubs) for name in needs]
    donor = next((level for level in donors if level and level != exam.level.name), None)
    if donor and outline.regions and (all(donors) or not all(map(outline.defines, needs))):
        return Finding(
            "wrong-level",
            phrase(
                "This looks like a file for {likely}, not for {level}. Check which "
                "file you handed in.",
                likely=donor,
                level=exam.level.name,
            ),
        )
    if donor and all(donors):
        return Finding(
            "wrong-level",
            phrase(
                "`{name}` is the one that {likely}'s stub supplies, so it earns "
                "nothing here. Write your own.",
                name=needs[0],
                likely=donor,
            ),
        )
    if exam.declaration.enforce_markers:
        stub = exam.level.stub
        if line := edit_outside(stub, outline) or respaced_outside(stub, outline):
            return Finding(
                "edited-outside",
                phrase(
                    "This level allows changes only between the begin and end markers. "
                    "Put the rest of the file back as it was."
                ),
                line,
            )
    return None
