"""Find the notes on a submission: what is useful for a student to know, but costs no points."""

import re
from collections.abc import Iterator

from grader.course.folders import Level
from grader.course.prepared_level import PreparedLevel
from grader.diagnosis.line_finder import LineFinder, strip_comment
from grader.diagnosis.runtime_errors import explain_failure
from grader.diagnosis.stub_edits import first_edit_outside_regions
from grader.diagnosis.typed_input import advice_on_input, line_at_fault
from grader.grading.outcomes import STUB_FORM, SubmissionRun
from grader.grading.result import Finding
from grader.i18n import LANGUAGES, Phrase, joined, phrase, verbatim
from grader.runtime.numpy_rename_table import RENAMED_IN_NUMPY
from grader.submission.regions_and_definitions import Outline
from grader.values import Failure

_OLD_NUMPY = re.compile(rf"\b(?:np|numpy)\.({'|'.join(RENAMED_IN_NUMPY)})\b|(?<![\w.])(mat)\(")
# What the grader leaves of a notebook's line such as `files = !ls`, which it does not run.
_DISABLED_ASSIGNMENT = re.compile(r"pass  # (\w+) *= *[!%]")
_MAX_FAILED_STATEMENTS = 3


def find_notes(
    prepared: PreparedLevel, line_finder: LineFinder, run: SubmissionRun, problems: list[Finding]
) -> list[Finding]:
    """Return all the notes. `problems` are the findings that explain the lost points."""
    notes = list(_failed_statements(prepared, line_finder, run, problems))
    notes += _array_used_as_number(line_finder, run)
    if not problems:
        notes += _forgiven_outputs(run)
    notes += _other_array_forms(prepared, run)
    notes += _old_numpy_names(line_finder.outline)
    notes += _edit_outside_markers(prepared.level, line_finder, problems)
    return notes


def _note(finding_id: str, message: Phrase, line: int | None = None) -> Finding:
    return Finding(id=finding_id, phrase=message, line=line, note=True)


def _failed_statements(
    prepared: PreparedLevel, line_finder: LineFinder, run: SubmissionRun, problems: list[Finding]
) -> Iterator[Finding]:
    """Yield a note on each failed top-level statement that none of `problems` accounts for."""
    if any(problem.id == "unfilled" for problem in problems):
        return
    reported_lines = {problem.line for problem in problems if problem.line}
    for failure in _unreported_failures(line_finder.outline, run)[:_MAX_FAILED_STATEMENTS]:
        line = line_at_fault(failure, line_finder)
        if line not in reported_lines:
            skipped = phrase("A top-level statement was skipped, and the rest was graded.")
            reason = explain_failure(failure, prepared.limits).phrase
            note = _note("top-level", joined([skipped, reason]), line)
            advice = advice_on_input(failure.detail, line_finder.raising_code(failure))
            yield note.followed_by(advice, gap="\n") if advice else note


def _unreported_failures(outline: Outline, run: SubmissionRun) -> list[Failure]:
    """Return the distinct failures of top-level statements that no case or test also shows."""
    reported = [outcome.failure for outcome in run.all_outcomes if outcome.failure]
    # It is the grader's doing, and not the student's, that these names have no value.
    unset_names = _DISABLED_ASSIGNMENT.findall(outline.text)

    failures = []
    for note in run.notes:
        failure = note.failure
        if note.topic not in ("statement", "needed"):
            continue
        if any(f"name '{name}' is not" in failure.detail for name in unset_names):
            continue
        if failure not in reported and failure not in failures:
            failures.append(failure)
    return failures


def _array_used_as_number(line_finder: LineFinder, run: SubmissionRun) -> Iterator[Finding]:
    failures = [note.failure for note in run.notes if note.topic == "array-as-number"]
    if failures:
        message = phrase(
            "A one-element array is used as a number. The grader accepts that, "
            "but under NumPy 2.4 or later it fails when you run it. Take the "
            "number out with `.item()`."
        )
        yield _note("array-as-number", message, line_finder.failure_line(failures[-1]))


def _forgiven_outputs(run: SubmissionRun) -> Iterator[Finding]:
    """Yield notes on extra results, and on variables that the script changes after making them."""
    if any(note.topic == "extra-results" for note in run.notes):
        message = phrase(
            "More values are returned than the task asks for. The first ones were graded."
        )
        yield _note("extra-results", message)

    for output in run.outputs_read_early:
        message = phrase(
            "The script changes `{name}` after computing it. Its earlier value was graded.",
            name=output,
        )
        yield _note("changed-later", message)


def _other_array_forms(prepared: PreparedLevel, run: SubmissionRun) -> Iterator[Finding]:
    for subject, form in run.forms.items():
        if form != STUB_FORM:
            message = phrase(
                "`{name}` was called with {form}, because that suits your code.",
                name=subject,
                form=verbatim(prepared.declaration.form_names[form]),
            )
            yield _note("array-form", message)


def _old_numpy_names(outline: Outline) -> Iterator[Finding]:
    first_uses: dict[str, int] = {}
    for line, text in enumerate(outline.lines, 1):
        for match in _OLD_NUMPY.finditer(strip_comment(text)):
            first_uses.setdefault(match[1] or match[2], line)

    for old_name, line in first_uses.items():
        message = phrase(
            "Newer versions of NumPy do not have `np.{old}`. It works in this grader, but "
            "elsewhere write `{new}`.",
            old=old_name,
            new=RENAMED_IN_NUMPY[old_name],
        )
        yield _note("numpy-renamed", message, line)


def _edit_outside_markers(
    level: Level, line_finder: LineFinder, problems: list[Finding]
) -> Iterator[Finding]:
    outline = line_finder.outline
    if not outline.regions or line_finder.source.cell_start_lines:
        return
    line = first_edit_outside_regions(level.stub, outline)
    if not line or not _is_made_from_stub(level, outline):
        return

    own_line = line if line in line_finder.own_lines else None
    if not problems:
        message = phrase(
            "The code outside the markers differs from the stub's. That costs nothing."
        )
    elif own_line:
        message = phrase(
            "The code outside the markers differs from the stub's here. Did you mean to change it?"
        )
    else:
        message = phrase(
            "A line that the stub had outside the markers is missing. Did you mean to delete it?"
        )
    yield _note("edited-outside", message, own_line)


def _is_made_from_stub(level: Level, outline: Outline) -> bool:
    """Return whether a file has any of the stub's comments, since other stubs have markers too."""
    stub_comments: set[str] = set()
    for language in LANGUAGES:
        stub_comments |= _comments(Outline(level.stub_code(language)))
    return not stub_comments or bool(stub_comments & _comments(outline))


def _comments(outline: Outline) -> set[str]:
    """Return the lines that are only a comment, apart from markers and an encoding declaration."""
    comments = set()
    for line, text in enumerate(outline.lines, 1):
        stripped = text.strip()
        if line not in outline.markers and stripped.startswith("#") and "coding" not in stripped:
            comments.add(stripped)
    return comments
