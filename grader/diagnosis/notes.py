"""What a student gains from knowing, at no cost in marks."""

import re
from collections.abc import Iterator

from grader.course.folders import Level
from grader.course.prepared_level import PreparedLevel
from grader.diagnosis.line_finder import LineFinder, edit_outside
from grader.diagnosis.runtime_errors import explain
from grader.grading.outcomes import SubmissionRun
from grader.grading.result import Finding
from grader.i18n import LANGUAGES, phrase, verbatim
from grader.runtime.removed_numpy_names import RENAMED_IN_NUMPY
from grader.submission.outline import Outline

_OLD_NUMPY = re.compile(rf"\b(?:np|numpy)\.({'|'.join(RENAMED_IN_NUMPY)})\b|(?<![\w.])(mat)\(")
_MAX_STUMBLES = 3
_Note = tuple[Finding, int | None]


def notes(
    exam: PreparedLevel, lines: LineFinder, sitting: SubmissionRun, faults: list[Finding]
) -> list[Finding]:
    every = [
        *_on_stumbles(exam, lines, sitting, faults),
        *_on_the_run(exam, lines, sitting, faults),
        *_on_old_names(lines.outline),
        *_on_the_stub(exam.level, lines, faults),
    ]
    return [Finding(message.id, message.phrase, line, note=True) for message, line in every]


def _on_stumbles(
    exam: PreparedLevel, lines: LineFinder, sitting: SubmissionRun, faults: list[Finding]
) -> list[_Note]:
    """The failed top-level statements that no fault accounts for."""
    if any(fault.id == "unfilled" for fault in faults):
        return []
    told = [outcome.failure for outcome in sitting.all_outcomes if outcome.cause]
    failed = [note.failure for note in sitting.notes if note.topic in ("statement", "needed")]
    # We pass over `files = !ls`, so it is not their doing that `files` is unset.
    unset = re.findall(r"pass  # (\w+) *= *[!%]", lines.outline.text)
    failed = [f for f in failed if not any(f"name '{name}' is not" in f.detail for name in unset)]
    others = [f for n, f in enumerate(failed) if f not in told and f not in failed[:n]]
    return [
        (
            Finding(
                "top-level",
                phrase("A top-level statement was skipped, and the rest was graded."),
            ).followed_by(explain(failure, exam.limits).phrase),
            lines.of(failure),
        )
        for failure in others[:_MAX_STUMBLES]
        if not any(fault.line and fault.line == lines.of(failure) for fault in faults)
    ]


def _on_the_run(
    exam: PreparedLevel, lines: LineFinder, sitting: SubmissionRun, faults: list[Finding]
) -> Iterator[_Note]:
    by_topic = {note.topic: note.failure for note in sitting.notes}
    if failure := by_topic.get("array-as-number"):
        yield (
            Finding(
                "array-as-number",
                phrase(
                    "A one-element array is used as a number. The grader accepts that, "
                    "but under NumPy 2.4 or later it fails when you run it. Take the "
                    "number out with `.item()`."
                ),
            ),
            lines.of(failure),
        )
    if "extra-results" in by_topic and not faults:
        yield (
            Finding(
                "extra-results",
                phrase(
                    "More values are returned than the task asks for. The first ones were graded."
                ),
            ),
            None,
        )
    for output in [] if faults else sitting.read_early:
        yield (
            Finding(
                "changed-later",
                phrase(
                    "`{name}` was graded as it was made. The script changes it afterwards.",
                    name=output,
                ),
            ),
            None,
        )
    for subject, form in sitting.forms.items():
        if form:
            name = verbatim(exam.declaration.form_names[form])
            yield (
                Finding(
                    "array-form",
                    phrase("`{name}` was called with {form}, to suit it.", name=subject, form=name),
                ),
                None,
            )


def _on_old_names(outline: Outline) -> Iterator[_Note]:
    first_uses: dict[str, int] = {}
    for line, text in enumerate(outline.lines, 1):
        for match in _OLD_NUMPY.finditer(text.split("#")[0]):
            first_uses.setdefault(match[1] or match[2], line)
    for old, line in first_uses.items():
        yield (
            Finding(
                "numpy-renamed",
                phrase(
                    "Newer NumPy has dropped `np.{old}`. It works here; elsewhere write `{new}`.",
                    old=old,
                    new=RENAMED_IN_NUMPY[old],
                ),
            ),
            line,
        )


def _on_the_stub(level: Level, lines: LineFinder, faults: list[Finding]) -> Iterator[_Note]:
    outline = lines.outline
    if not outline.regions or lines.source.cells or not (line := edit_outside(level.stub, outline)):
        return
    # Another course's stub has markers too. Ours is known by its comments.
    stubs = [Outline(level.stub_code(code)) for code in LANGUAGES]
    comments = {comment for stub in stubs for comment in _comments(stub)}
    if comments and not comments & _comments(outline):
        return
    if not faults:
        yield (
            Finding(
                "edited-outside",
                phrase("The code outside the markers differs from the stub's. That costs nothing."),
            ),
            line if line in lines.own else None,
        )
    elif line in lines.own:
        yield (
            Finding(
                "edited-outside",
                phrase("The code outside the markers differs from the stub's here. Is that meant?"),
            ),
            line,
        )
    else:
        yield (
            Finding(
                "edited-outside",
                phrase("A line that the stub had outside the markers is missing. Is that meant?"),
            ),
            None,
        )


def _comments(outline: Outline) -> set[str]:
    unmarked = (text.strip() for n, text in enumerate(outline.lines, 1) if n not in outline.markers)
    return {text for text in unmarked if text.startswith("#") and "coding" not in text}
