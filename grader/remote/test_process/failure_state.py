"""Keep track of how the student's code has failed during a test."""

from typing import NoReturn

from grader.remote.assertion_messages import failure_from_test_error
from grader.values import Failure


class Halted(BaseException):
    """The student's code cannot go on.

    This is not an `Exception`, so that `except Exception` in a test cannot turn it into a pass.
    """


class FailureState:
    """The failures of the student's code in the present test."""

    def __init__(self) -> None:
        # Why the student's process is gone, once it is. This lasts beyond the test.
        self.process_failure: Failure | None = None
        self.begin_test()

    def begin_test(self) -> None:
        """Forget the last test's failures."""
        # Why the test fails, whatever the test itself reports.
        self.halt_failure: Failure | None = None
        # Each error that came from the student's code, with what it means.
        self._raised: list[tuple[BaseException, Failure]] = []

    def halt(self, failure: Failure) -> NoReturn:
        """Stop the test. It fails with the first such failure, even if it catches `Halted`."""
        self.halt_failure = self.halt_failure or failure
        raise Halted(failure.cause)

    def note_raised(self, error: BaseException, failure: Failure) -> None:
        """Note that this error, which is about to be raised in the test, is the student's."""
        self._raised.append((error, failure))

    def is_from_student(self, error: BaseException) -> bool:
        """Return whether the error came from the student's code."""
        return any(error is raised for raised, _failure in self._raised)

    def latest_failure(self) -> Failure:
        """Return the failure that halted the test, or else that of the student's last error."""
        if self.halt_failure:
            return self.halt_failure
        _error, failure = self._raised[-1]
        return failure

    def explain(self, error: BaseException) -> Failure:
        """Return the student's failure if the error came from their code, or else the test's."""
        for raised, failure in reversed(self._raised):
            if raised is error:
                return failure
            # `from module import name` replaces the error for a missing name with an ImportError.
            if failure.cause == "missing" and isinstance(error, ImportError):
                return failure
        return failure_from_test_error(error)
