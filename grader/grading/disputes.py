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
    public = [dispute.case.name for dispute in disputes if not dispute.case.hidden]
    if public:
        error = DisputedTests("ungradable.disputed", names=", ".join(public))
    else:
        error = DisputedTests("ungradable.disputed.hidden")
    error.evidence = joined(map(_both_runs, disputes), "\n")
    raise error


def _both_runs(dispute: Dispute) -> Phrase:
    result = dispute.outside
    assert result.failure
    message = result.failure.detail[:500] or result.failure.cause
    if result.line:
        message = f"{result.place}: {result.line[:200]}: {message}"
    key = "dispute.passed-inside" if dispute.ran_inside else "dispute.not-run-inside"
    return phrase(key, name=dispute.case.name, message=message)
