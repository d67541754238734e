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

# These say what no line does: a failed test's values, and the limit that was passed.
_ALWAYS_KEPT = ("test-failed", *IDS_OF_LIMITS)
_KINDS_THAT_MAY_RETURN = ("returned-value", "missing-at-end", "statement")


def findings_with_repair(
    earlier: Finding, changes: list[Change], what_passes: Phrase, function: str, group: str
) -> list[Finding]:
    """Return the findings that take the place of `earlier`. `function` is a name of the course's.

    A change that names a mistake says more than an error or a wrong shape does. Any other says
    where, and leaves the why to the earlier finding.
    """
    first, *others = [_finding_for(change, function, group, earlier.subject) for change in changes]
    if not others:
        proof = phrase("With this line changed, {passes}.", passes=what_passes)
        if first.id == "missing-step":
            proof = phrase("With that added, {passes}.", passes=what_passes)
        found = [first.followed_by(proof)]
    elif others[0].line == first.line:
        proof = phrase("It needs two changes. With both, {passes}.", passes=what_passes)
        more = [others[0].phrase] if others[0].phrase != first.phrase else []
        found = [first.followed_by(*more, proof)]
    else:
        one_of_two = phrase("This is one of two lines to change.")
        proof = phrase("With both lines changed, {passes}.", passes=what_passes)
        found = [first.followed_by(one_of_two), others[0].followed_by(proof)]

    # To remove a line says less than what is known of that line already.
    only_removes = changes[0].kind == "extra-line" and earlier.line == first.line
    names_a_mistake = changes[0].kind in get_args(NamedKind) and not only_removes
    says_nothing = earlier.phrase.english == not_the_expected_value("").phrase.english
    # That finding's advice is to look at the `return`.
    if earlier.id == "returns-none" and changes[0].kind not in _KINDS_THAT_MAY_RETURN:
        says_nothing = earlier.line is None or earlier.line == first.line
    if (names_a_mistake and earlier.id not in _ALWAYS_KEPT) or says_nothing:
        return found
    if earlier.line not in (None, *(change.line for change in changes)):
        is_symptom = earlier.id in (*IDS_WITHOUT_CAUSE, "exception", "timeout")
        return [*found, earlier] if is_symptom else [earlier, *found]

    position = 1 if others and earlier.line == others[0].line != first.line else 0
    found[position] = replace(
        found[position],
        id=found[position].id if earlier.id in IDS_WITHOUT_CAUSE else earlier.id,
        phrase=joined([earlier.phrase, found[position].phrase], "\n"),
    )
    return found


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
