"""Open a gradebook whose grades are fit to export."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from grader.errors import GraderError
from grader.gradebook.gradebook import Gradebook
from grader.i18n import phrase
from grader.store.apply_adjustments import apply_adjustments, read_folder_adjustments
from grader.store.database import open_store
from grader.store.load_grades import GradeLoader
from grader.store.tables import Store
from grader.term.exams import hand_in_due_drafts
from grader.term.select import chosen_assignments
from grader.term.server_attempts import count_draft


@contextmanager
def open_finished_gradebook(
    folder: Path, assignment_name: str | None, level_names: list[str]
) -> Iterator[tuple[Store, Gradebook]]:
    """Yield a folder's store, and the gradebook of what is named, with adjustments.csv applied."""
    with open_store(folder, create=False) as store:
        if store.settings().batch_is_unfinished or not store.assignments():
            raise GraderError(phrase("The last batch did not finish. Run `grader batch` again."))
        assignments = chosen_assignments(store, assignment_name, level_names)
        apply_adjustments(store, read_folder_adjustments(store), partial(count_draft, store))
        hand_in_due_drafts(store)
        with store.transaction("DEFERRED"):
            gradebook = GradeLoader(store, assignments).gradebook()

        for student in gradebook.rows:
            if any(submitter.person.is_anonymous for submitter in student.submitters):
                raise GraderError(
                    phrase(
                        "This download is anonymous, and Canvas would take its ids for other "
                        "students'. Post the grades so that names show, download again, and "
                        "grade that into a new folder."
                    )
                )
        yield store, gradebook
