"""The messages about ungraded work that several modules share."""

from grader.i18n import Phrase, Wording, phrase


def file_not_graded(file: str, reason: Wording) -> Phrase:
    """Return the message that a file was not graded, and why."""
    return phrase("{file} was not graded: {reason}", file=file, reason=reason)


def level_not_asked_for(level: str) -> Phrase:
    """Return the reason for not grading a file whose level is outside the assignment."""
    return phrase("it answers {level}, which was not asked for", level=level)


def unasked_level(reason: Wording) -> str:
    """Return the level that a reason from `level_not_asked_for` names, or "" for any other."""
    if isinstance(reason, Phrase) and reason.english == level_not_asked_for("").english:
        return str(reason.fields["level"])
    return ""


def level_of_other_assignment(level: str) -> Phrase:
    """Return the reason for not grading a file whose level was asked for, but elsewhere."""
    return phrase(
        "it answers {level}, which is not in the assignment that it was handed in to", level=level
    )
