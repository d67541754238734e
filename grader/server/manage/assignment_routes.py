"""The pages on which the teacher makes, changes and removes assignments."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial

from flask import Blueprint, g, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import NotFound

from grader.course.folders import Course
from grader.errors import GraderError
from grader.gradebook import dates
from grader.gradebook.attempt_policy import withholds_results
from grader.gradebook.records import Assignment, Policy
from grader.i18n import Phrase, Wording, joined, phrase, verbatim
from grader.server.manage import assignment_form
from grader.server.manage.changes import make_quick_change
from grader.server.manage.preview_routes import propose, render_manage_page
from grader.server.manage.previews import Outcome, Proposal
from grader.server.roles import STAFF, open_to
from grader.server.route_helpers import current_site, current_term
from grader.server.staff.forms import Form, only_once
from grader.server.staff.pages import ROW_ID, after_change, current_author
from grader.store.database import open_store
from grader.store.tables import Store
from grader.term.assignments import AssignmentEditor, is_placeholder
from grader.term.describe import choice_labels, describe_assignment, setting_labels
from grader.term.logged_change import set_read_only
from grader.term.options import ClassOptions
from grader.term.update import stored_course_update

routes = Blueprint("manage_assignments", __name__)

_PAGE = "/teacher/assignments"
_ONE = f"/assignments/<{ROW_ID}:assignment_id>"
_Edit = Callable[[AssignmentEditor], object]


@routes.get("/assignments")
@open_to(*STAFF)
def assignments_page() -> str:
    """List the assignments."""
    return _list_page(Form())


def _list_page(form: Form) -> str:
    with current_site().term.connections.reader as store:
        assignments = [one for one in store.assignments() if not is_placeholder(one)]
    return render_manage_page(
        "assignments.html",
        _PAGE,
        form=form,
        assignments=assignments,
        describe=describe_assignment,
        withholds_results=withholds_results,
    )


@routes.post("/read-only")
def switch_read_only() -> ResponseReturnValue:
    """Let students only read their feedback, or let them evaluate again."""
    read_only = request.form.get("read_only") == "yes"
    return after_change(_PAGE, make_quick_change(partial(set_read_only, read_only=read_only)))


@routes.route("/assignments/new", methods=["GET", "POST"])
@only_once
def new_assignment() -> ResponseReturnValue:
    """Show the form for a new assignment, or make one."""
    editor = _editor()
    blank = Assignment(id=0, name="", policy=Policy(zone=editor.assignments[-1].policy.zone))
    form = Form(assignment_form.initial_texts(blank))
    if form.is_posted:
        options = assignment_form.read_assignment(form, editor, None, _level_names(None))
        if not form.errors:
            title = phrase("Make the assignment {name}", name=options.assignment)
            response = _propose(form, title, partial(_make, options))
            if response:
                return response
    return _form_page(form, editor, None, stamp=""), form.status


def _make(options: ClassOptions, editor: AssignmentEditor) -> None:
    assert options.assignment
    editor.require_free_name(options.assignment, None)
    editor.assign(options.assignment, options)


@routes.route(_ONE, methods=["GET", "POST"])
@only_once
def edit_assignment(assignment_id: int) -> ResponseReturnValue:
    """Show an assignment's form, or change the assignment."""
    editor = _editor()
    assignment = _assignment_or_404(editor, assignment_id)
    form = Form(assignment_form.initial_texts(assignment))
    stamp = assignment_form.stamp_of(assignment)
    if form.is_posted:
        if form.text("stamp") != stamp:
            form.refuse(_changed_meanwhile(assignment))
        levels = _level_names(assignment)
        options = assignment_form.read_assignment(form, editor, assignment, levels)
        if not form.errors:
            response = _propose_change(form, assignment, options)
            if response:
                return response
    return _form_page(form, editor, assignment, stamp), form.status


def _changed_meanwhile(assignment: Assignment) -> Phrase:
    notice = phrase(
        "This assignment has been changed since you opened the form, so nothing was saved. To "
        "replace its settings with yours, save again. They are now:"
    )
    heading, *rules = describe_assignment(assignment)
    return joined([notice, joined([heading, joined(rules)], ". ")])


def _propose_change(
    form: Form, assignment: Assignment, options: ClassOptions
) -> ResponseReturnValue | None:
    def change(editor: AssignmentEditor) -> None:
        assert options.assignment
        editor.rename(_unchanged(editor, assignment), options.assignment)
        editor.assign(options.assignment, options)

    title = phrase("Change the assignment {name}", name=assignment.name)
    label = phrase("Make the change")
    if options.policy_changes == {"feedback": "all"}:
        label = phrase("Publish results")
    return _propose(form, title, change, label)


def _unchanged(editor: AssignmentEditor, seen: Assignment) -> Assignment:
    """Return the editor's own copy of an assignment. Raise if it is no longer as it was seen."""
    stamp = assignment_form.stamp_of(seen)
    for assignment in editor.assignments:
        if assignment.id == seen.id and assignment_form.stamp_of(assignment) == stamp:
            return assignment
    raise GraderError(
        phrase("{name} has been changed meanwhile. Nothing was changed here.", name=seen.name)
    )


@routes.post(f"{_ONE}/publish")
@only_once
def publish_results(assignment_id: int) -> ResponseReturnValue:
    """Show students all their results. If some can still hand in work, ask first."""
    assignment = _assignment_or_404(_editor(), assignment_id)
    options = ClassOptions(assignment.name, [], None, {"feedback": "all"}, [])
    form = Form()
    if not withholds_results(assignment):
        return after_change(_PAGE, 0)
    return _propose_change(form, assignment, options) or (_list_page(form), form.status)


@routes.post(f"{_ONE}/remove")
@only_once
def remove_assignment(assignment_id: int) -> ResponseReturnValue:
    """Remove an assignment. Its attempts are kept."""
    assignment = _assignment_or_404(_editor(), assignment_id)

    def remove(editor: AssignmentEditor) -> None:
        removed = _unchanged(editor, assignment)
        editor.replace_all([one for one in editor.assignments if one is not removed])

    form = Form()
    title = phrase("Remove the assignment {name}", name=assignment.name)
    return _propose(form, title, remove, phrase("Remove")) or (_list_page(form), form.status)


def _propose(
    form: Form, title: Phrase, edit: _Edit, confirm_label: Phrase | None = None
) -> ResponseReturnValue | None:
    """Make a change, or ask first if it moves a grade or has a warning."""
    source = current_site().term.source
    author = current_author()

    def action(store: Store, _file_owners: Mapping[str, int]) -> Outcome:
        with stored_course_update(store, source, author) as update:
            edit(update.editor)
            return Outcome(update.commit(), update.editor.notices)

    label = confirm_label or phrase("Make the change")
    return propose(Proposal(title, _PAGE, label, action, may_skip_question=True), form)


def _editor() -> AssignmentEditor:
    """Return an editor that only reads, on a connection that is this request's own."""
    if "manage_stack" not in g:
        g.manage_stack = ExitStack()
    folder = current_site().term.connections.folder
    store = g.manage_stack.enter_context(open_store(folder, create=False))
    return AssignmentEditor(store, current_term().course)


@routes.teardown_request
def _close_editors(_error: BaseException | None) -> None:
    g.pop("manage_stack", ExitStack()).close()


def _assignment_or_404(editor: AssignmentEditor, assignment_id: int) -> Assignment:
    for assignment in editor.assignments:
        if assignment.id == assignment_id:
            return assignment
    raise NotFound


def _level_names(assignment: Assignment | None) -> list[str]:
    """Return the course's levels, and any that only this assignment's older version has."""
    own = assignment.levels if assignment else []
    return list(dict.fromkeys([*current_term().course.level_names, *own]))


def _titles(course: Course) -> dict[str, Wording]:
    """Return each level's title. A level that is still being written may have none."""
    titles: dict[str, Wording] = {}
    for level in course.levels:
        try:
            titles[level.name] = verbatim(level.title)
        except GraderError:
            titles[level.name] = ""
    return titles


def _form_page(
    form: Form, editor: AssignmentEditor, assignment: Assignment | None, stamp: str
) -> str:
    return render_manage_page(
        "assignment.html",
        request.path,
        form=form,
        assignment=assignment,
        stamp=stamp,
        levels=_level_names(assignment),
        titles=_titles(current_term().course),
        holders=assignment_form.level_holders(editor, assignment),
        labels=setting_labels(),
        choices=choice_labels,
        zones=sorted(dates.zone_names().values()),
    )
