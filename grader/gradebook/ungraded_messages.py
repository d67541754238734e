"""The messages about ungraded work that several modules share."""

from grader.i18n import Phrase, Wording, phrase


def file_not_graded(file: str, reason: Wording) -> Phrase:
    """Return the message that a file was not graded, and why."""
    return phrase("{file} was not graded: {reason}", file=file, reason=reason)


def level_not_asked_for(level: str) -> Phrase:
    """Return the reason for not grading a file whose level is outside the assignment."""
    return phrase("it answers {level}, which was not asked for", level=level)
