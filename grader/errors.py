"""The errors that are reported in a line or two, with no traceback, in the reader's language."""

from grader.i18n import Phrase, phrase


class UserFacingError(Exception):
    """`key` is one of phrases.json's, or a message that is already worded."""

    def __init__(self, key: str, /, **fields: object) -> None:
        super().__init__(key)
        plain = {name: v if isinstance(v, Phrase) else str(v) for name, v in fields.items()}
        self.reason = phrase(key, **plain)

    def __str__(self) -> str:
        return str(self.reason)


class GraderError(UserFacingError):
    """Grading could not be done: a usage error or a fault of ours, never a student's zero."""


class SandboxUnavailable(GraderError):
    """This machine offers no way to confine students' code."""


class NeedsInside(GraderError):
    """A level has tests that only plain pytest can run, and its author has not allowed that."""


class UnreadableFile(UserFacingError):
    """A file or an archive that was handed in cannot, or must not, be read."""


class Ungradable(GraderError):
    """One submission needs what this machine cannot give it. Others can still be graded."""


class DisputedTests(Ungradable):
    """Two runs of a test disagree. `evidence` shows both, and is for the teacher alone."""

    evidence: Phrase


class LimitExceeded(GraderError):
    """A student has passed one of the server's limits."""
