"""Write one zip of the students' pages, named so that their LMS hands each back to its owner.

If no LMS gave the work, as in a class that only uses the server, they are named by id and name.
"""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from grader.errors import GraderError
from grader.gradebook.attempt_policy import has_opened, withholds_results
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.released_marks import released_grades
from grader.gradebook.student_grades import StudentGrades
from grader.gradebook.warnings import advice_on_marking
from grader.i18n import Phrase, Wording, phrase
from grader.lms.export_warnings import (
    excused_warning,
    no_score_warning,
    require_one_assignment,
    unclear_work_warning,
)
from grader.render.html import PageRenderer
from grader.store.load_grades import GradeLoader, counted_results
from grader.store.output_files import OutputFiles
from grader.store.tables import Store


def export_feedback(
    store: Store, gradebook: Gradebook, pages: PageRenderer, target: Path
) -> tuple[int, list[Wording]]:
    """Write the zip. Return how many pages it holds, and a warning for each student left out."""
    require_one_assignment(gradebook, "--feedback")
    if not has_opened(gradebook.assignments[0]):
        raise GraderError(
            phrase(
                "{name} has not opened, so its students may not see their pages yet.",
                name=gradebook.assignments[0].name,
            )
        )
    if withholds_results(gradebook.assignments[0]):
        raise GraderError(
            phrase(
                "The results of {name} are not published, so its students may not see their "
                "pages yet.",
                name=gradebook.assignments[0].name,
            )
        )

    warnings = advice_on_marking(gradebook.rows) + _advice_on_search(gradebook)
    if any(map(_addresses, gradebook.rows)):
        named_pages = _pages_for_lms(store, gradebook, pages, warnings)
    else:
        named_pages = _pages_by_name(store, gradebook, pages, warnings)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, page in named_pages:
            archive.writestr(zipfile.ZipInfo(name), page, zipfile.ZIP_DEFLATED)
        count = len(archive.namelist())
    outputs = OutputFiles(store)
    outputs.write(outputs.name_of(target), stream.getvalue())
    return count, warnings


def _advice_on_search(gradebook: Gradebook) -> list[Wording]:
    """Return a warning if some pages would have their first findings, and not their final ones."""
    count = 0
    for student in gradebook.rows:
        for grade in student.marks.values():
            if grade.policy.line_search and grade.summary and grade.summary.awaits_search:
                count += 1
    if not count:
        return []
    advice = phrase(
        "Answers that have not been searched for their faulty line yet: {count}. A running server "
        "does that by itself, and so does `grader batch`. Export again afterwards.",
        count=count,
    )
    return [advice]


def _pages_for_lms(
    store: Store, gradebook: Gradebook, pages: PageRenderer, warnings: list[Wording]
) -> Iterator[tuple[str, str]]:
    """Yield the name and the page for each LMS address, and add to `warnings`."""
    students_by_address, left_out = _recipients(gradebook)
    warnings += left_out
    for address, students in students_by_address.items():
        yield f"{address}feedback.html", _page_for(store, gradebook, pages, students)


def _pages_by_name(
    store: Store, gradebook: Gradebook, pages: PageRenderer, warnings: list[Wording]
) -> Iterator[tuple[str, str]]:
    """Yield the name and the page for each student, and add to `warnings`."""
    loader = GradeLoader(store, gradebook.assignments)
    for student in gradebook.rows:
        warning = _why_no_page(student, gradebook)
        if warning:
            warnings.append(warning)
            continue
        released = released_grades(loader.records(student.student), gradebook.assignments)
        page = pages.report(counted_results(store, released), released)
        yield PurePosixPath(student.page).name, page


def _why_no_page(student: StudentGrades, gradebook: Gradebook) -> Phrase | None:
    if student.student.is_unclear_work:
        return unclear_work_warning(student)
    if student.is_excused:
        return excused_warning(student, gradebook.levels)
    if student.is_unsettled and not student.only_waits:
        return no_score_warning(student)
    return None


def _addresses(student: StudentGrades) -> list[str]:
    return [one.feedback_address for one in student.submitters if one.feedback_address]


def _recipients(gradebook: Gradebook) -> tuple[dict[str, list[StudentGrades]], list[Phrase]]:
    """Return the students at each LMS address, and warnings about those who will get no page."""
    students_by_address = defaultdict(list)
    warnings = []
    for student in gradebook.rows:
        if not student.submitters and not student.counted_attempts:
            continue
        warning = _why_no_page(student, gradebook)
        if warning:
            warnings.append(warning)
            continue

        addresses = _addresses(student)
        for address in addresses:
            students_by_address[address].append(student)
        if not addresses:
            warnings.append(
                phrase(
                    "{name} is not in any download from Moodle, Canvas or Brightspace, and was "
                    "left out.",
                    name=student.person.label,
                )
            )
    return students_by_address, warnings


def _page_for(
    store: Store, gradebook: Gradebook, pages: PageRenderer, students: list[StudentGrades]
) -> str:
    """Return the page for the student, or the group, at one address.

    It is made now, because the page that a batch wrote may be older, or have other assignments.
    """
    loader = GradeLoader(store, gradebook.assignments)
    student, *others = [
        released_grades(loader.records(one.student), gradebook.assignments) for one in students
    ]
    results = counted_results(store, student)
    is_in_group = len(students) > 1 or bool(students[0].person.group)
    names = [submitter.person.name for submitter in students[0].submitters]
    if not is_in_group or all(name == students[0].person.name for name in names):
        return pages.report(results, student)

    # Every member gets this page. So it has no total, and only the marks that they all share.
    markings = {}
    for result in results:
        attempt = student.marks[result.level].attempt
        marking = student.marks[result.level].marking_of(result, attempt)
        theirs = [other.marks[result.level].marking_of(result, attempt) for other in others]
        if marking and all(
            one and one.marks == marking.marks and one.credit == marking.credit for one in theirs
        ):
            markings[result.level] = marking
    return pages.report(results, markings=markings)
