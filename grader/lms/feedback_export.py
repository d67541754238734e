"""Write one zip of the students' pages, named so that their LMS hands each back to its owner."""

import io
import zipfile
from collections import defaultdict
from pathlib import Path

from msgspec import msgpack

from grader.errors import GraderError
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.student_grades import StudentGrades
from grader.grading.result import Result
from grader.i18n import Phrase, phrase
from grader.lms.finished_gradebook import no_score_warning, open_finished_gradebook
from grader.render.html import PageRenderer
from grader.store.database import Store
from grader.store.output_files import OutputFiles


def export_feedback(folder: Path, target: Path) -> tuple[int, list[Phrase]]:
    """Write the zip. Return how many pages it holds, and a warning for each student left out."""
    with open_finished_gradebook(folder) as (store, gradebook):
        students_by_address, warnings = _recipients(gradebook)
        if not any(submitter.feedback_address for submitter in gradebook.submitters):
            raise GraderError(
                phrase(
                    "Only a download from Moodle, Canvas or Brightspace says how to hand "
                    "pages back. Grade one, or hand out the pages in {path}.",
                    path=folder / "reports",
                )
            )

        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for address, students in students_by_address.items():
                member = zipfile.ZipInfo(f"{address}feedback.html")
                page = _page_for(store, gradebook, students)
                archive.writestr(member, page, zipfile.ZIP_DEFLATED)
        outputs = OutputFiles(store)
        outputs.write(outputs.name_of(target), stream.getvalue())
    return len(students_by_address), warnings


def _recipients(gradebook: Gradebook) -> tuple[dict[str, list[StudentGrades]], list[Phrase]]:
    """Return the students at each LMS address, and warnings about those who will get no page."""
    students_by_address = defaultdict(list)
    warnings = []
    for student in gradebook.rows:
        if not student.submitters:
            continue
        if student.total is None:
            warnings.append(no_score_warning(student))
            continue

        addresses = [
            submitter.feedback_address
            for submitter in student.submitters
            if submitter.feedback_address
        ]
        for address in addresses:
            students_by_address[address].append(student)
        if not addresses:
            warnings.append(
                phrase(
                    "{name} was in no download from Moodle, Canvas or Brightspace, and "
                    "was left out.",
                    name=student.person.label,
                )
            )
    return students_by_address, warnings


def _page_for(store: Store, gradebook: Gradebook, students: list[StudentGrades]) -> bytes:
    """Return the page for the student, or the group, at one address."""
    student = students[0]
    is_in_group = len(students) > 1 or bool(student.person.group)
    names = [submitter.person.name for submitter in student.submitters]
    if is_in_group and any(name != student.person.name for name in names):
        # Every member gets this page, so it shows no member's total or adjustments.
        return PageRenderer().report(counted_results(store, gradebook, student)).encode()
    if student.has_server_attempts:
        # Work on the server may be newer than the page that the batch wrote.
        return PageRenderer().report(counted_results(store, gradebook, student), student).encode()
    return (store.folder / student.page).read_bytes()


def counted_results(store: Store, gradebook: Gradebook, student: StudentGrades) -> list[Result]:
    """Return the stored result of each of a student's attempts that counts and has one."""
    results = []
    for level, attempt in student.counted_attempts.items():
        encoded = store.encoded_result(gradebook.result_key(level, attempt))
        if encoded:
            results.append(msgpack.decode(encoded, type=Result))
    return results
