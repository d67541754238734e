"""What a student gains from knowing, at no cost in marks."""

import re
from collections.abc import Iterator

from grader.course.exam import Exam
from grader.grading.diagnosis import code, failures
from grader.grading.outcomes import Sitting
from grader.grading.result import Finding
from grader.i18n import joined, phrase, phrase_of
from grader.sandbox.renamed import RENAMED_IN_NUMPY
from grader.submission.outline import Outline
from grader.values import Failure

_OLD_NUMPY = re.compile(rf"\b(?:np|numpy)\.({'|'.join(RENAMED_IN_NUMPY)})\b|(?<![\w.])(mat)\(")
_MAX_SKIPPED = 3


def on_the_run(
    exam: Exam, file: str, outline: Outline, sitting: Sitting, stumbles: list[Failure]
) -> Iterator[Finding]:
    """`stumbles` are the failed top-level statements that no other finding has explained."""
    unfinished = any(not outline.code_in(region) for region in outline.regions)
    for stumble in [] if unfinished else stumbles[:_MAX_SKIPPED]:
        message = joined([phrase("top-level"), failures.explain(stumble, exam.limits)])
        yield Finding.of(message, code.line_of(stumble, file, outline), note=True)
    for note in (note for note in sitting.notes if note.topic == "array-as-number"):
        yield Finding.of(phrase(note.topic), code.line_of(note.failure, file, outline), note=True)
    for subject, form in sitting.forms.items():
        if form:
            name = phrase_of(exam.declaration.form_names[form])
            yield Finding.of(phrase("array-form", name=subject, form=name), note=True)


def on_the_text(stub: Outline, outline: Outline, passed: bool) -> Iterator[Finding]:
    seen = set()
    for line, text in enumerate(outline.lines, 1):
        for match in _OLD_NUMPY.finditer(text.split("#")[0]):
            if (old := match[1] or match[2]) not in seen:
                seen.add(old)
                message = phrase("numpy-renamed", old=old, new=RENAMED_IN_NUMPY[old])
                yield Finding.of(message, line, note=True)
    if outline.regions and (edited := code.edit_outside(stub, outline)):
        key = "edited-outside.harmless" if passed else "edited-outside.suspect"
        yield Finding.of(phrase(key), edited, note=True)
