"""Open the gradebook of a finished batch, for an export of grades or of feedback."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.digests import digest
from grader.errors import GraderError
from grader.gradebook import adjustments
from grader.gradebook.adjustments import Adjustment
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Settings
from grader.gradebook.student_grades import StudentGrades
from grader.i18n import Phrase, phrase
from grader.store.database import Store, open_store


@contextmanager
def open_finished_gradebook(folder: Path) -> Iterator[tuple[Store, Gradebook]]:
    """Yield a results folder's store and gradebook. Raise GraderError if it is unsafe to export."""
    with open_store(folder, create=False) as store:
        with store.transaction("DEFERRED"):
            gradebook = Gradebook(store, _applied_adjustments(folder, store.settings()))
        if any(submitter.person.is_anonymous for submitter in gradebook.submitters):
            raise GraderError(
                phrase(
                    "This download is anonymous, and Canvas would take its ids for other "
                    "students'. Post the grades so that names show, download again, and "
                    "grade that into a new folder."
                )
            )
        yield store, gradebook


def _applied_adjustments(folder: Path, settings: Settings) -> list[Adjustment]:
    """Return the folder's adjustments. Raise GraderError unless a finished batch applied them."""
    path = folder / adjustments.ADJUSTMENTS_FILE
    if path.exists():
        lines = adjustments.read_adjustments(path, list(settings.levels))
        if settings.applied_adjustments_digest == digest(path.read_bytes()):
            return lines
    raise GraderError(
        phrase("The batch is unfinished, or adjustments.csv has changed. Run `grader batch` again.")
    )


def no_score_warning(student: StudentGrades) -> Phrase:
    """Return the warning that a student was left out of an export, because they have no score."""
    return phrase(
        "{name} has no score yet, and was left out: {reason}",
        name=student.person.label,
        reason=next(iter(student.notes), ""),
    )
