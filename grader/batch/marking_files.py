"""Write what the teacher needs to mark a class's questions: the list, and newer answers' pages."""

from pathlib import PurePosixPath

from grader.gradebook.adjustments import ADJUSTMENTS_FILE
from grader.gradebook.attempt_policy import withholds_results
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.question_marks import answer_name
from grader.gradebook.records import Attempt
from grader.gradebook.spreadsheets import as_csv
from grader.gradebook.student_grades import StudentGrades
from grader.gradebook.to_mark import TO_MARK_FILE, to_mark_table
from grader.i18n import phrase
from grader.render.html import PageRenderer
from grader.store.output_files import OutputFiles
from grader.store.tables import Store

# A student's report has neither a newer answer nor withheld results, so those have pages here.
_NEWER_FOLDER = "newer/"


def write_marking_files(store: Store, gradebook: Gradebook, pages: PageRenderer) -> None:
    """Write the files, and remove those that are no longer needed.

    If the teacher has edited the list, it is left as it is, and the batch goes on.
    """
    outputs = OutputFiles(store)
    files = _newer_pages(store, gradebook, pages)
    table = to_mark_table(gradebook, store.folder / ADJUSTMENTS_FILE, _page_of)
    if table[1:]:
        files[TO_MARK_FILE] = as_csv(table)

    for name in outputs.written().keys() - files.keys():
        if name == TO_MARK_FILE or name.startswith(_NEWER_FOLDER):
            outputs.remove(name)
    for name, content in files.items():
        if outputs.may_overwrite(name):
            outputs.write(name, content)
        elif name == TO_MARK_FILE:
            gradebook.advice.append(
                phrase(
                    "You have edited to_mark.csv, so it was not updated. Marks count only in "
                    "adjustments.csv. Copy them there, and then delete to_mark.csv."
                )
            )


def _newer_pages(store: Store, gradebook: Gradebook, pages: PageRenderer) -> dict[str, bytes]:
    files = {}
    for student in gradebook.rows:
        for level, grade in student.marks.items():
            attempts = {_page_of(student, one): one for one, _question in grade.answers_to_mark()}
            attempts.pop(student.page, None)
            for page, attempt in attempts.items():
                result = store.results.result(grade.assignment, level, attempt.files_hash)
                if result:
                    files[page] = pages.report([result]).encode()
    return files


def _newer_page(student: StudentGrades, attempt: Attempt) -> str:
    stem = PurePosixPath(student.page).stem
    return f"{_NEWER_FOLDER}{stem}-{attempt.level}-{answer_name(attempt)}.html"


def _page_of(student: StudentGrades, attempt: Attempt) -> str:
    grade = student.marks[attempt.level]
    if attempt is grade.attempt and not withholds_results(grade.assignment):
        return student.page
    return _newer_page(student, attempt)
