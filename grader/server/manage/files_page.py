"""Render the page that has the forms to upload and to export."""

from collections import defaultdict
from typing import NamedTuple

from grader.gradebook.records import Student
from grader.server.manage.preview_routes import render_manage_page
from grader.server.manage.student_fields import enrolled_students
from grader.server.manage.uploads import MAX_UPLOAD_MB
from grader.server.route_helpers import current_site, current_term
from grader.server.staff.forms import Form

FILES_PAGE = "/teacher/files"


class UnclearWork(NamedTuple):
    """Someone who is on no roster, and the names of their files, by the assignment's name."""

    student: Student
    files: dict[str, list[str]]


def render_files_page(form: Form, posted: str) -> str:
    """Render the page. `posted` says which of its forms the errors belong to."""
    students = enrolled_students()
    unclear = _unclear_work() if students else []
    return render_manage_page(
        "files.html",
        FILES_PAGE,
        form=form,
        posted=posted,
        assignments=current_term().assignments_with_levels,
        unclear=unclear,
        students=students if unclear else [],
        max_upload_mb=MAX_UPLOAD_MB,
    )


def _unclear_work() -> list[UnclearWork]:
    names = {one.id: one.name for one in current_term().assignments_with_levels}
    unclear: dict[int, UnclearWork] = {}
    with current_site().term.connections.reader as store:
        for student_id, assignment, file in store.students.unlisted_work():
            student = store.students.find(student_id)
            if student and assignment in names:
                work = unclear.setdefault(student_id, UnclearWork(student, defaultdict(list)))
                work.files[names[assignment]].append(file)
    return list(unclear.values())
