"""What a student gains from knowing, at no cost in marks."""

import re
from collections.abc import Iterator

from grader.checks import Attempt
from grader.diagnosis import code, failures
from grader.exam import Exam
from grader.i18n import _, local
from grader.markers import Outline
from grader.renamed import RENAMED_IN_NUMPY
from grader.result import Finding
from grader.values import Failure

_OLD_NUMPY = re.compile(rf"\b(?:np|numpy)\.({'|'.join(RENAMED_IN_NUMPY)})\b|(?<![\w.])(mat)\(")
_MAX_SKIPPED = 3


def on_the_run(
    exam: Exam, file: str, outline: Outline, tried: Attempt, stumbles: list[Failure]
) -> Iterator[Finding]:
    """`stumbles` are the failed top-level statements that no other finding has explained."""
    unfinished = any(not outline.code_in(region) for region in outline.regions)
    for stumble in [] if unfinished else stumbles[:_MAX_SKIPPED]:
        message = _("A top-level statement was skipped, and the rest was graded.")
        message += " " + failures.explain(stumble, exam.declaration.limits)
        yield Finding("top-level", message, code.line_of(stumble, file, outline), note=True)
    for note in tried.notes:
        if note.topic == "array-as-number":
            message = _(
                "A one-element array is used as a number. The grader accepts that, but under"
                " NumPy 2.4 or later it fails when you run it. Take the number out with `.item()`."
            )
            yield Finding(note.topic, message, code.line_of(note.failure, file, outline), note=True)
    for subject, form in tried.forms.items():
        if form:
            name = local(exam.declaration.form_names[form])
            message = _("`{name}` was called with {form}, to suit it.", name=subject, form=name)
            yield Finding("array-form", message, note=True)


def on_the_text(stub: Outline, outline: Outline, passed: bool) -> Iterator[Finding]:
    seen = set()
    for line, text in enumerate(outline.lines, 1):
        for match in _OLD_NUMPY.finditer(text.split("#")[0]):
            if (old := match[1] or match[2]) not in seen:
                seen.add(old)
                message = _(
                    "Newer NumPy has dropped `np.{old}`. It works here; elsewhere write `{new}`.",
                    old=old,
                    new=RENAMED_IN_NUMPY[old],
                )
                yield Finding("numpy-renamed", message, line, note=True)
    if outline.regions and (edited := code.edit_outside(stub, outline)):
        message = _("The code outside the markers differs from the stub's. That costs nothing.")
        if not passed:
            message = _("The code outside the markers differs from the stub's here. Is that meant?")
        yield Finding("edited-outside", message, edited, note=True)
