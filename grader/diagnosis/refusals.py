"""Why a file is not to be run at all."""

from grader.course.prepared_level import PreparedLevel
from grader.diagnosis.line_finder import edit_outside, respaced_outside
from grader.grading.result import Finding
from grader.i18n import joined, phrase
from grader.submission.level_detection import supplied_by
from grader.submission.outline import Outline
from grader.submission.reading import Submission


def refusal(exam: PreparedLevel, submission: Submission, outline: Outline) -> Finding | None:
    if submission.unreadable:
        return Finding.of(joined([phrase("unreadable"), submission.unreadable]))
    needs = exam.declaration.needs
    donors = [supplied_by(outline, name, exam.level.course.stubs) for name in needs]
    donor = next((level for level in donors if level and level != exam.level.name), None)
    if donor and outline.regions and (all(donors) or not all(map(outline.defines, needs))):
        return Finding.of(phrase("wrong-level", likely=donor, level=exam.level.name))
    if donor and all(donors):
        return Finding.of(phrase("wrong-level.supplied", name=needs[0], likely=donor))
    if exam.declaration.enforce_markers:
        stub = exam.level.stub
        if line := edit_outside(stub, outline) or respaced_outside(stub, outline):
            return Finding.of(phrase("edited-outside.enforced"), line)
    return None
