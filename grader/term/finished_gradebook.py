"""Open a gradebook whose grades are ready to export."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from grader.errors import GraderError
from grader.gradebook import dates
from grader.gradebook.attempt_policy import has_opened
from grader.gradebook.exam_clock import ExamClock
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Assignment
from grader.i18n import Wording, phrase
from grader.store.apply_adjustments import apply_adjustments, read_folder_adjustments
from grader.store.database import open_store
from grader.store.load_grades import GradeLoader
from grader.store.tables import Store
from grader.term.exams import clocks_in, hand_in_due_drafts, timed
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
            # An export of the whole term leaves out what has not opened.
            has_all = bool(assignment_name or level_names) or len(assignments) == 1
            for exam in timed(assignments):
                if has_all or has_opened(exam):
                    _remove_unfinished_scores(store, gradebook, exam)

        for student in gradebook.rows:
            if any(submitter.person.is_anonymous for submitter in student.submitters):
                raise GraderError(
                    phrase(
                        "This download is anonymous, so Canvas would match its ids to the wrong "
                        "students. Post the grades so that names show, download again, and grade "
                        "the new download into a new folder."
                    )
                )
        yield store, gradebook


def _remove_unfinished_scores(store: Store, gradebook: Gradebook, exam: Assignment) -> None:
    """Take away the scores of those whose exam is not over, except what the teacher has decided."""
    # The clock is that of the whole exam, even if only some of its levels are exported.
    whole_exam = next(one for one in store.assignments() if one.id == exam.id)
    ids = [row.student.id for row in gradebook.rows]
    clocks = clocks_in(store, whole_exam, ids)
    have_started = store.exams.sessions_in(exam.id, ids)
    for row in gradebook.rows:
        grades = [row.marks[level] for level in exam.levels]
        if row.student.id not in have_started and any(grade.attempt_count for grade in grades):
            continue  # Their work is from a download, or from before there was a time limit.
        reason = _why_unfinished(clocks[row.student.id])
        for grade in grades:
            if reason and not grade.is_excused and not grade.has_set_score:
                grade.score = None
                grade.reason = reason
                grade.waiting = ()


def _why_unfinished(clock: ExamClock) -> Wording:
    """Return why more of a student's work may come, or an empty text if none can."""
    now = dates.now()
    if clock.phase(now) == "not started":
        if clock.closes and now >= clock.closes:
            return ""
        return phrase("they can still start the exam. They get 0 if it closes before they do")
    if not clock.session.is_handed_in or clock.waits_for or clock.is_about_to_reopen(now):
        return phrase("their exam is still running. Export again when it has ended")
    return ""
