"""Give no number where a test's two runs disagree, and keep both for the teacher."""

from grader.errors import DisputedTests
from grader.grading.outcomes import Dispute, SubmissionRun
from grader.i18n import Phrase, joined, phrase

_MOST_SHOWN = 5


def require_undisputed(sitting: SubmissionRun) -> None:
    disputes = sitting.disputes[:_MOST_SHOWN]
    if not disputes:
        return
    # The student reads the reason. Which hidden tests it was could tell of what they hold.
    public = [dispute.name for dispute in disputes if not dispute.hidden]
    if public:
        error = DisputedTests(
            phrase(
                "This work could not be graded: the grader cannot tell whether it "
                "passes {names}. A teacher must look at it.",
                names=", ".join(public),
            )
        )
    else:
        error = DisputedTests(
            phrase(
                "This work could not be graded: the grader cannot tell whether it "
                "passes a hidden case or test. A teacher must look at it."
            )
        )
    error.evidence = joined(map(_both_runs, disputes), "\n")
    raise error


def _both_runs(dispute: Dispute) -> Phrase:
    result = dispute.outside
    assert result.failure
    message = result.failure.detail[:500] or result.failure.cause
    if result.line:
        message = f"{result.place}: {result.line[:200]}: {message}"
    if dispute.ran_inside:
        return phrase(
            "{name}: passed under plain pytest, which the code could have "
            "fooled. Failed with the code kept apart: {message}",
            name=dispute.name,
            message=message,
        )
    return phrase(
        "{name}: not run under plain pytest, since it uses the solution or held-back "
        "data. Failed with the code kept apart, perhaps only because the answer is "
        "of another type than the solution's: {message}",
        name=dispute.name,
        message=message,
    )
