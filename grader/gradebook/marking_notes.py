"""What the teacher is told about one student's marks on one level."""

from grader.gradebook.marked_attempts import MarkedAttempts
from grader.gradebook.question_marks import answer_name
from grader.gradebook.records import Attempt, Override
from grader.i18n import Wording, phrase


def marking_notes(level: str, history: MarkedAttempts, newer: Attempt | None) -> list[Wording]:
    """Point out newer work beside the marked work, and marks whose answer cannot be found."""
    notes: list[Wording] = []
    if newer and history.marking(newer):
        notes.append(
            phrase(
                "{level}: another answer, {answer}, is newer or only partly marked. It can count "
                "once you have marked it. See to_mark.csv",
                level=level,
                answer=answer_name(newer),
            )
        )
    elif newer:
        notes.append(
            phrase(
                "{level}: a later attempt, {file}, has no score. The marked one counts",
                level=level,
                file=newer.file,
            )
        )

    lost = []
    for mark in history.marks:
        attempt = history.attempt_given(mark)
        if mark.line and (attempt is None or attempt.is_untouched_stub):
            lost.append(mark)

    if lost:
        notes.append(
            phrase(
                "{level}: no answer was found for the marks in adjustments.csv, line {lines}. "
                "Copy their lines from to_mark.csv",
                level=level,
                lines=_lines(lost),
            )
        )
    return notes


def unnamed_marks(history: MarkedAttempts) -> list[Override]:
    """Return the marks whose lines name no answer, where the teacher may have read another.

    A server takes new work while the teacher is reading the old.
    """
    writings = {summary.writing for summary in history.summaries.values() if summary.writing}
    if len(writings) <= 1:
        return []
    unnamed = []
    for mark in history.marks:
        attempt = history.attempt_given(mark)
        if attempt and attempt.is_from_server and not mark.names_answer:
            unnamed.append(mark)
    return unnamed


def _lines(marks: list[Override]) -> str:
    return ", ".join(str(mark.line) for mark in marks)
