"""The errors that are reported in a line or two, in the reader's language, with no traceback."""

from grader.i18n import Phrase


class UserFacingError(Exception):
    """An error whose `reason` is written for the user."""

    def __init__(self, reason: Phrase) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return str(self.reason)


class GraderError(UserFacingError):
    """Grading could not be done: a usage error or a fault of ours, never a student's zero."""


class SandboxUnavailable(GraderError):
    """This machine offers no way to confine students' code."""


class SolutionFailsTests(GraderError):
    """A level's solution fails some of its tests, which is the course's fault."""

    # Each test of the suite: its name, its points, whether it is hidden, and why it failed, if so.
    tests: list[tuple[str, float, bool, str]]


class NeedsInside(GraderError):
    """A level has tests that only plain pytest can run, and its author has not allowed that."""

    def __init__(self, reason: Phrase, test_names: str = "") -> None:
        super().__init__(reason)
        self.test_names = test_names


class UnreadableFile(UserFacingError):
    """A file or an archive that was handed in cannot, or must not, be read."""


class Ungradable(GraderError):
    """One submission needs what this machine cannot give it. Others can still be graded."""


class DisputedTests(Ungradable):
    """Two runs of a test disagree. `evidence` shows both, and is for the teacher alone."""

    evidence: Phrase


class LimitExceeded(GraderError):
    """A student has passed one of the server's limits."""
