"""The page that shows what a change would do, and asks whether to make it."""

from flask import Blueprint, redirect, request
from flask.typing import ResponseReturnValue
from werkzeug import Response

from grader.errors import GraderError
from grader.i18n import Phrase, phrase, verbatim
from grader.server.manage.changes import in_page_words
from grader.server.manage.previews import Preview, Proposal
from grader.server.manage.recent import Recent
from grader.server.manage.student_fields import enrolled_students, read_students
from grader.server.route_helpers import current_site
from grader.server.staff.forms import Form
from grader.server.staff.pages import after_change, render_staff_page

routes = Blueprint("previews", __name__)

# A quick trial ends within the request. A slower one gets a page that shows its progress.
_WAIT_SECONDS = 3
_previews = Recent(Preview.discard)


def propose(proposal: Proposal, form: Form) -> ResponseReturnValue | None:
    """Start a preview, and lead on to it. If it fails at once, tell the form and return None."""
    try:
        return start_preview(proposal)
    except GraderError as error:
        form.refuse(str(error))
        return None


def start_preview(proposal: Proposal) -> Response:
    """Start a preview, and lead on to it. Raise if it fails at once."""
    preview = Preview(current_site(), proposal)
    key = _previews.add(preview)
    preview.trial.has_ended.wait(_WAIT_SECONDS)
    if preview.trial.state == "failed":
        raise GraderError(verbatim(preview.trial.error))
    return _lead_on(key, preview)


def waiting_previews(page: str) -> list[tuple[str, Phrase]]:
    """Return the address and the title of each preview from this page that awaits an answer."""
    return [
        (_address(key), preview.proposal.title)
        for key, preview in _previews.items()
        if preview.proposal.page == page and preview.trial.state in ("working", "ready")
    ]


def render_manage_page(template: str, page: str, **context: object) -> str:
    """Render one of this package's pages, with a link to each of its previews that waits."""
    return render_staff_page(
        f"web/manage/{template}",
        waiting_previews=waiting_previews(page),
        is_unchanged=request.args.get("change") == "0",
        **context,
    )


def _address(key: str) -> str:
    return f"/teacher/proposed/{key}"


def _lead_on(key: str, preview: Preview) -> Response:
    if preview.trial.state == "made":
        return after_change(preview.proposal.page, preview.trial.change_id)
    if preview.trial.state == "discarded":
        return redirect(preview.proposal.page, 303)
    return redirect(_address(key), 303)


@routes.get("/proposed/<key>")
def preview_page(key: str) -> ResponseReturnValue:
    """Show a preview, or how far it has got."""
    preview = _previews.require(key)
    if preview.trial.state in ("made", "discarded"):
        return _lead_on(key, preview)
    owners = preview.trial.outcome.unowned_files.values()
    typed = {f"owner-{index}": one.person.id for index, one in enumerate(owners) if one}
    return _page(key, preview, Form(typed))


def _page(key: str, preview: Preview, form: Form) -> str:
    trial = preview.trial
    return render_staff_page(
        "web/manage/preview.html",
        address=_address(key),
        proposal=preview.proposal,
        trial=trial,
        state=trial.state,
        warnings=[in_page_words(warning) for warning in trial.outcome.warnings],
        students=enrolled_students() if trial.outcome.unowned_files else [],
        form=form,
    )


@routes.post("/proposed/<key>")
def confirm(key: str) -> ResponseReturnValue:
    """Make the change, or preview it again if the form gives some files another owner."""
    preview = _previews.require(key)
    trial = preview.trial
    form = Form()
    if form.text("trial") != trial.token:
        return _lead_on(key, preview)

    shown = trial.outcome.unowned_files
    chosen = {}
    for index, path in enumerate(shown):
        students = read_students(form, f"owner-{index}")
        if len(students) > 1:
            form.refuse(phrase("Give one student."), f"owner-{index}")
        chosen[path] = students[0].id if students else 0
    if form.errors:
        return _page(key, preview, form), form.status

    if chosen != {path: owner.id if owner else 0 for path, owner in shown.items()}:
        preview.try_again(chosen)
    else:
        try:
            preview.confirm(trial.token)
        except GraderError as error:
            form.refuse(preview.explain(error))
            return _page(key, preview, form), 409
    preview.trial.has_ended.wait(_WAIT_SECONDS)
    return _lead_on(key, preview)


@routes.post("/proposed/<key>/cancel")
def cancel(key: str) -> ResponseReturnValue:
    """Give the change up."""
    preview = _previews.require(key)
    preview.discard()
    return _lead_on(key, preview)
