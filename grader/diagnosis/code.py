"""What can be told from the student's text alone."""

import re
from contextlib import suppress
from difflib import get_close_matches

from grader.course import Level
from grader.declaration import Declaration
from grader.errors import GraderError
from grader.exam import Exam
from grader.i18n import _
from grader.markers import Outline, Span, loose
from grader.placement import defined_names, levels_answered, supplied_by
from grader.result import Finding
from grader.submission import Submission
from grader.values import Failure


def refusal(exam: Exam, submission: Submission, outline: Outline) -> Finding | None:
    """Why the file is not to be run at all."""
    if submission.unreadable:
        message = _("This file could not be read.") + f" {submission.unreadable}"
        return Finding("unreadable", message)
    needs = exam.declaration.needs
    donors = [supplied_by(exam.level.course, outline, name) for name in needs]
    donor = next((level for level in donors if level and level is not exam.level), None)
    if donor and (all(donors) or not set(map(loose, needs)) <= defined_names(outline)):
        return _wrong_level(donor, exam)
    if exam.declaration.enforce_markers and (line := edit_outside(exam.level.stub, outline)):
        message = _(
            "This level allows changes only between the begin and end markers."
            " Put the rest of the file back as it was."
        )
        return Finding("edited-outside", message, line)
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
        return Finding("unfilled", _("This file has no code in it. Save your work and try again."))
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
        message = _("`{name}` is not filled in yet. Write it between the markers.", name=function)
    else:
        message = _("A region is not filled in yet. Write your code between its markers.")
    return Finding("unfilled", message, line)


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
        message = _(
            "There is no `{name}`, but there is `{found}`. Rename it.", name=name, found=found
        )
        return Finding("missing-function", message, outline.definitions[found].first)
    declarations = []
    for level in exam.level.course.levels:
        with suppress(GraderError):  # Another level's fault is no reason to stop grading this one.
            declarations.append(Declaration(level, exam.declaration.data))
    answered = levels_answered(outline, declarations)
    if answered and exam.level not in answered:
        return _wrong_level(answered[0], exam)
    if span := outline.definition(name):
        message = _("`{name}` is never defined when the file is imported. Unindent it.", name=name)
        return Finding("missing-function", message, span.first)
    message = _("The file does not define `{name}`. Keep the names that the task gives.", name=name)
    return Finding("missing-function", message)


def _wrong_level(likely: Level, exam: Exam) -> Finding:
    message = _(
        "This looks like a file for {likely}, not for {level}. Check which file you handed in.",
        likely=likely.name,
        level=exam.level.name,
    )
    return Finding("wrong-level", message)
