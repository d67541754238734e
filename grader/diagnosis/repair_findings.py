"""Turn a proved repair into findings, and keep what the earlier finding knew."""

from typing import get_args

from msgspec.structs import replace

from grader.diagnosis.change_wording import describe_change
from grader.diagnosis.common_findings import not_the_expected_value
from grader.diagnosis.rules import IDS_OF_LIMITS, IDS_WITHOUT_CAUSE
from grader.grading.finding_names import FINDING_NAMES
from grader.grading.result import Finding
from grader.i18n import Phrase, joined, phrase
from grader.repair.messages import Change, NamedKind

# A repair cannot replace these findings. They give a failed test's values, or an exceeded limit.
_ALWAYS_KEPT = ("test-failed", *IDS_OF_LIMITS)
_KINDS_THAT_MAY_RETURN = ("returned-value", "missing-at-end", "statement")


def findings_with_repair(
    earlier: Finding, changes: list[Change], what_passes: Phrase, function: str, group: str
) -> list[Finding]:
    """Return the findings that take the place of `earlier`.

    `function` is the course's own name for the repaired function.
    """
    found = [_finding_for(change, function, group, earlier.subject) for change in changes]
    found = _with_proof(found, what_passes)
    if _makes_needless(changes[0], earlier):
        return found
    if earlier.line is None or any(change.line == earlier.line for change in changes):
        return _merged_with(earlier, found)

    is_symptom = earlier.id in (*IDS_WITHOUT_CAUSE, "exception", "timeout")
    return [*found, earlier] if is_symptom else [earlier, *found]


def _with_proof(findings: list[Finding], what_passes: Phrase) -> list[Finding]:
    """Return one finding for each changed line. The last one says what passes after the repair."""
    first = findings[0]
    if len(findings) == 1:
        proof = phrase("With this line changed, {passes}.", passes=what_passes)
        if first.id == "missing-step":
            proof = phrase("With that added, {passes}.", passes=what_passes)
        return [first.followed_by(proof)]

    second = findings[1]
    if second.line == first.line:
        proof = phrase("It needs two changes. With both, {passes}.", passes=what_passes)
        if second.phrase == first.phrase:
            return [first.followed_by(proof)]
        return [first.followed_by(second.phrase, proof)]

    one_of_two = phrase("This is one of two lines to change.")
    proof = phrase("With both lines changed, {passes}.", passes=what_passes)
    return [first.followed_by(one_of_two), second.followed_by(proof)]


def _makes_needless(change: Change, earlier: Finding) -> bool:
    """Return whether the earlier finding adds nothing to what a change tells the student.

    A change that names a mistake says more than an error or a wrong shape does. Any other change
    only says where the mistake is, so the earlier finding is needed to say what went wrong.
    """
    is_on_same_line = earlier.line == change.line
    # "Remove this line" says less than an earlier finding about that line.
    only_removes = change.kind == "extra-line" and is_on_same_line
    names_a_mistake = change.kind in get_args(NamedKind) and not only_removes
    if names_a_mistake and earlier.id not in _ALWAYS_KEPT:
        return True
    # That finding's advice is to look at the `return`, which does not help with this change.
    if earlier.id == "returns-none" and change.kind not in _KINDS_THAT_MAY_RETURN:
        return earlier.line is None or is_on_same_line
    return earlier.phrase.english == not_the_expected_value("").phrase.english


def _merged_with(earlier: Finding, found: list[Finding]) -> list[Finding]:
    """Put the earlier finding's text at the start of the finding on its line, or of the first."""
    merged = list(found)
    position = 1 if len(found) > 1 and found[1].line == earlier.line else 0
    target = found[position]
    merged[position] = replace(
        target,
        id=target.id if earlier.id in IDS_WITHOUT_CAUSE else earlier.id,
        phrase=joined([earlier.phrase, target.phrase], "\n"),
    )
    return merged


def _finding_for(change: Change, function: str, group: str, subject: str) -> Finding:
    description = describe_change(change)
    title = description.title or FINDING_NAMES[description.id]
    if function:
        title = phrase("{mistake}, in {function}", mistake=title, function=function)
    return Finding(
        id=description.id,
        phrase=description.message,
        line=change.line,
        subject=subject,
        repair=title,
        repair_group="" if change.kind in get_args(NamedKind) else group,
    )
