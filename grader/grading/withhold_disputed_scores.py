"""Give no score where a test's two runs disagree, and keep both runs for the teacher."""

from grader.errors import DisputedTests
from grader.grading.outcomes import Dispute, SubmissionRun
from grader.i18n import Phrase, joined, phrase

_MAX_DISPUTES_SHOWN = 5
_MAX_DETAIL_CHARACTERS = 500
_MAX_LINE_CHARACTERS = 200


def require_undisputed(run: SubmissionRun) -> None:
    """Raise `DisputedTests` if the two runs of any case or test disagree."""
    disputes = run.disputes[:_MAX_DISPUTES_SHOWN]
    if not disputes:
        return
    error = DisputedTests(_reason_for_student(disputes))
    error.evidence = joined(map(_evidence_for_teacher, disputes), "\n")
    raise error


def _reason_for_student(disputes: list[Dispute]) -> Phrase:
    """Name only the public tests. Which hidden ones are disputed could reveal what they hold."""
    public_names = [dispute.name for dispute in disputes if not dispute.hidden]
    if public_names:
        return phrase(
            "This work could not be graded: the grader cannot tell whether it "
            "passes {names}. A teacher must look at it.",
            names=", ".join(public_names),
        )
    return phrase(
        "This work could not be graded: the grader cannot tell whether it "
        "passes a hidden case or test. A teacher must look at it."
    )


def _evidence_for_teacher(dispute: Dispute) -> Phrase:
    result = dispute.proxy_result
    if not result.failure:
        return phrase(
            "{name}: not run under plain pytest, because it uses the solution or hidden data. It "
            "passed when the student's code ran in a separate process. The answer may be wrong, "
            "because it shares data with the test or changes the test's objects. Not all of that "
            "reaches the other process. Check whether the answer copies what it should copy.",
            name=dispute.name,
        )

    message = result.failure.detail[:_MAX_DETAIL_CHARACTERS] or result.failure.cause
    if result.line:
        message = f"{result.location}: {result.line[:_MAX_LINE_CHARACTERS]}: {message}"

    if dispute.ran_plain_pytest:
        return phrase(
            "{name}: passed under plain pytest, where the student's code could cheat. It failed "
            "when the student's code ran in a separate process: {message}",
            name=dispute.name,
            message=message,
        )
    return phrase(
        "{name}: not run under plain pytest, because it uses the solution or hidden data. It "
        "failed when the student's code ran in a separate process. The answer may be right, "
        "because it uses other types than the solution does, or shares data with the test: "
        "{message}",
        name=dispute.name,
        message=message,
    )
