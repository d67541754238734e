"""The page on which the teacher gives one student overrides, and removes them."""

from flask import Blueprint, abort, request, url_for
from flask.typing import ResponseReturnValue

from grader.errors import GraderError
from grader.gradebook.describe_override import describe_override
from grader.gradebook.records import Student
from grader.server.route_helpers import current_site, current_term, unevaluated_levels
from grader.server.site import Site
from grader.server.staff.forms import Form, only_once
from grader.server.staff.override_form import read_override, whole_assignment
from grader.server.staff.pages import (
    ROW_ID,
    after_change,
    current_author,
    render_staff_page,
    student_or_404,
)
from grader.server.staff.undo import undoes
from grader.store.change_table import Author, Change
from grader.term import overrides

routes = Blueprint("overrides", __name__)


@routes.route(f"/students/<{ROW_ID}:student_id>/overrides", methods=["GET", "POST"])
@only_once
def overrides_page(student_id: int) -> ResponseReturnValue:
    """Show a student's overrides and the form for a new override, or give that override."""
    student = student_or_404(student_id)
    with current_site().term.connections.reader as store:
        last_attempt = store.attempts.last_number()
    # Added points belong to the work that the teacher saw, and not to what comes as they type.
    form = Form({"about": request.args.get("about", ""), "seen": str(last_attempt)})
    override = read_override(form, current_term().assignments) if form.is_posted else None
    if override:
        if "seen" not in form.values or override.last_seen_attempt > last_attempt:
            override.last_seen_attempt = last_attempt
        try:
            with current_site().term.connections.writer as store, store.transaction():
                change_id = overrides.give_override(
                    store, student, override, current_author(), counts_draft=form.is_ticked("draft")
                )
        except GraderError as error:
            form.refuse(error.reason, "draft")
        else:
            return after_change(request.path, change_id)
    return _page(student, form), form.status


def _page(student: Student, form: Form) -> str:
    term = current_site().term
    assignments = current_term().assignments
    grades = term.grades(student, assignments)
    with term.connections.reader as store:
        stored = [one for one in store.overrides.of_student(student.id) if not one.override.is_mark]
    return render_staff_page(
        "web/staff/overrides.html",
        form=form,
        row=grades,
        given=[(one, describe_override(one.override, assignments)) for one in stored],
        unevaluated=unevaluated_levels(grades),
        whole_assignment=whole_assignment,
        show_time=assignments[-1].policy.show,
    )


@routes.post(f"/students/<{ROW_ID}:student_id>/overrides/<{ROW_ID}:override_id>/remove")
@only_once
def remove(student_id: int, override_id: int) -> ResponseReturnValue:
    """Remove an override that was given on this page."""
    with current_site().term.connections.writer as store, store.transaction():
        try:
            change_id = overrides.remove_override(store, override_id, current_author())
        except GraderError as error:
            abort(422, str(error))
    return after_change(url_for(".overrides_page", student_id=student_id), change_id)


@undoes(overrides.GIVEN)
def _undo_giving(site: Site, change: Change, author: Author) -> int:
    with site.term.connections.writer as store, store.transaction():
        return overrides.remove_override(store, store.changes.undo_record(change, int), author)


@undoes(overrides.REMOVED)
def _undo_removing(site: Site, change: Change, author: Author) -> int:
    with site.term.connections.writer as store, store.transaction():
        return overrides.restore_override(store, store.changes.undo_record(change, int), author)
