"""Make a short digest of a submission's wrong outputs, to find others that are wrong alike."""

from grader.digests import digest
from grader.grading.outcomes import SubmissionRun, TestOutcome
from grader.values import Failure, Value, as_numbers

_SIGNATURE_LENGTH = 12
_SAMPLE_SIZE = 50


def wrong_output_signature(run: SubmissionRun) -> str:
    """Return a digest of the wrong public outputs, with their numbers taken to seven digits."""
    parts = []
    for outcome in run.all_outcomes:
        if outcome.right or outcome.hidden:
            continue
        if isinstance(outcome, TestOutcome):
            parts.append(f"{outcome.name}  {_summary(outcome.failure)}")
        else:
            parts.append(f"{outcome.name} {outcome.output} {_summary(outcome.actual)}")
    return digest(*parts)[:_SIGNATURE_LENGTH]


def _summary(value: Value) -> str:
    """Return the text that stands for a value in the digest. A large array is only sampled."""
    if isinstance(value, Failure):
        return value.cause + value.detail
    array = as_numbers(value)
    if array is None:
        return repr(value)
    stride = max(1, array.size // _SAMPLE_SIZE)
    sample = array.ravel()[::stride].tolist()
    return str(array.shape) + " ".join(f"{number:.7g}" for number in sample)
