"""What can go wrong between the server and an LMS."""

from grader.errors import GraderError
from grader.i18n import Phrase


class LaunchRefused(GraderError):
    """A launch signs nobody in. The reason names the cause."""


class LmsError(GraderError):
    """A call to the LMS failed. `status` is that of its answer, or 0 if none came."""

    def __init__(self, reason: Phrase, status: int = 0) -> None:
        super().__init__(reason)
        self.status = status


class LmsUnavailable(LmsError):
    """Any other call to the LMS would fail now too."""
