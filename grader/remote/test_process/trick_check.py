"""After a test, check whether the answer used an object whose comparisons are rigged."""

from grader.remote.student_process import request_functions
from grader.remote.test_process.failure_state import Halted
from grader.remote.test_process.remote_submission import RemoteSubmission


def check_for_trick(submission: RemoteSubmission, *, has_passed: bool) -> bool:
    """Return whether the test was given such an object, and note that in the call log.

    The student's process does the check, so it could lie. If it lies about a failed test, the
    result is that the test gets no score.
    """
    log = submission.log
    if has_passed:
        is_worth_asking = log.has_compared_objects
        check = request_functions.any_equals_everything
    else:
        is_worth_asking = log.object_count > 0
        check = request_functions.any_is_rigged
    if not is_worth_asking or submission.failures.process_failure:
        return False

    try:
        if submission.call(check) is not True:
            return False
    except (Exception, Halted):  # noqa: BLE001 (the test's result stands if the check cannot run)
        return False

    # A right answer may have an object that equals everything too.
    is_excused = has_passed and submission.allowed_operations.allows("equals all")
    if not is_excused:
        log.is_trick = True
    return log.is_trick
