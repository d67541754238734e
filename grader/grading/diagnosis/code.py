"""What can be told from the student's text alone."""

import re
from difflib import get_close_matches

from grader.course.exam import Exam
from grader.grading.result import Finding
from grader.i18n import joined, phrase
from grader.submission.outline import Outline, Span, loose
from grader.submission.placement import levels_answered, supplied_by
from grader.submission.reading import Submission
from grader.values import Failure


def refusal(exam: Exam, submission: Submission, outline: Outline) -> Finding | None:
    """Why the file is not to be run at all."""
    if submission.unreadable:
        return Finding.of(joined([phrase("unreadable"), submission.unreadable]))
    needs = exam.declaration.needs
    donors = [supplied_by(outline, name, exam.level.course.stubs) for name in needs]
    donor = next((level for level in donors if level and level != exam.level.name), None)
    if donor and (all(donors) or not all(map(outline.defines, needs))):
        return Finding.of(phrase("wrong-level", likely=donor, level=exam.level.name))
    if exam.declaration.enforce_markers and (line := edit_outside(exam.level.stub, outline)):
        return Finding.of(phrase("edited-outside.enforced"), line)
    return None


def edit_outside(stub: Outline, outline: Outline) -> int | None:
    """The first line outside the regions that departs from the stub."""
    ours, theirs = outline.outside_regions(), stub.outside_regions()
    for (line, code), (_line, original) in zip(ours, theirs, strict=False):
        if code != original:
            return line
    if len(ours) > len(theirs):
        return ours[len(theirs)][0]
    return len(outline.text.rstrip().split("\n")) if len(ours) < len(theirs) else None


def locate(outline: Outline, function: str | None, near: str = "") -> int | None:
    """The line to point at in a function or, for None, at the top level."""
    span = outline.definition(function) if function else Span(1, len(outline.lines))
    if span is None:
        return None
    regions = outline.regions_of(function)
    marked = [line for region in regions for line, _code in outline.code_in(region)]
    body = [line for line, _code in outline.code_in(span) if function or not outline.owner(line)]
    for line in [*reversed(marked), *reversed(body)] if near else ():
        if re.search(near, outline.lines[line - 1][:500]):
            return line
    return next(iter(marked or [r.first for r in regions]), span.first if function else None)


def line_of(failure: Failure, file: str, outline: Outline) -> int | None:
    """The failure's innermost line in the graded file. The child may have made it up."""
    own = [frame.line for frame in failure.frames if frame.file == file]
    return own[-1] if own and 1 <= own[-1] <= len(outline.lines) else None


def unfilled(stub: Outline, outline: Outline, function: str | None) -> Finding | None:
    """If the student has written nothing yet in this function or, for None, at the top level."""
    if not outline.code_in(Span(1, len(outline.lines))):
        return Finding.of(phrase("unfilled.file"))
    if not stub.regions_of(function):
        return None
    ours, theirs = _body(outline, function), _body(stub, function)
    empty = [region for region in outline.regions_of(function) if not outline.code_in(region)]
    only_a_heading = bool(function) and len(ours) == 1 and ours[0].endswith((":", ":pass"))
    if ours == theirs or only_a_heading or (empty and len(ours) <= len(theirs)):
        return unfilled_at(empty[0].first if empty else locate(outline, function), function)
    return None


def unfilled_at(line: int | None, function: str | None) -> Finding:
    if function:
        return Finding.of(phrase("unfilled.function", name=function), line)
    return Finding.of(phrase("unfilled.region"), line)


def _body(outline: Outline, function: str | None) -> list[str]:
    if function:
        return outline.code_of(function)
    whole = outline.code_in(Span(1, len(outline.lines)))
    return [code for line, code in whole if not outline.owner(line) and "import" not in code]


def missing_name(exam: Exam, outline: Outline, name: str) -> Finding:
    spellings = {loose(defined): defined for defined in outline.definitions}
    others = [key for key in spellings if key not in map(loose, exam.declaration.needs)]
    if close := get_close_matches(loose(name), others, n=1, cutoff=0.75):
        found = spellings[close[0]]
        line = outline.definitions[found].first
        return Finding.of(phrase("missing-function.misspelt", name=name, found=found), line)
    needs = exam.declaration.neighbours_needs()
    answered = levels_answered(outline, needs, exam.level.course.stubs)
    if answered and exam.level.name not in answered:
        return Finding.of(phrase("wrong-level", likely=answered[0], level=exam.level.name))
    if span := outline.definition(name):
        return Finding.of(phrase("missing-function.nested", name=name), span.first)
    return Finding.of(phrase("missing-function", name=name))
