"""The page on which staff mark one level's answers."""

from flask import Blueprint, abort, redirect, request
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from grader.gradebook.marking_queue import PASSING, Answer, parts_of
from grader.i18n import phrase
from grader.server.marking import actions
from grader.server.marking.answer_page import answer_page
from grader.server.marking.marking_list import MarkingList
from grader.server.marking.notices import render_marking_page
from grader.server.roles import STAFF, open_to
from grader.server.route_helpers import current_site, current_term
from grader.server.served_term import ServedLevel
from grader.server.staff.forms import Form, only_once
from grader.store.tables import Store

routes = Blueprint("marking", __name__)


@routes.get("/marking/<level>")
@open_to(*STAFF)
def next_on_level(level: str) -> str:
    """Show the next unmarked answer, from the first of the level's parts that has one."""
    served = _served_or_404(level)
    lists = []
    for part in parts_of(served.assignment, level):
        if part is not PASSING:
            lists.append(MarkingList(served, part))
            page = _next_page(lists[-1])
            if page:
                return page
    return _list_page(next((one for one in lists if one.answers), lists[-1]))


@routes.get("/marking/<level>/<part>")
@open_to(*STAFF)
def next_in_part(level: str, part: str) -> str:
    """Show a part's next unmarked answer. The query may name the one to go on `after`."""
    answers = _list_or_404(level, part)
    return _next_page(answers) or _list_page(answers)


@routes.get("/marking/<level>/<part>/all")
@open_to(*STAFF)
def all_in_part(level: str, part: str) -> str:
    """List a part's answers with their marks, so that the marker can go back to any."""
    return _list_page(_list_or_404(level, part))


@routes.route("/marking/<level>/<part>/<answer>", methods=["GET", "POST"])
@open_to(*STAFF)
@only_once
def one_answer(level: str, part: str, answer: str) -> ResponseReturnValue:
    """Show an answer, or do what its form asks. Only a saved mark leads on to the next answer."""
    answers = _list_or_404(level, part)
    connections = current_site().term.connections
    if request.method != "POST":
        with connections.reader as store:
            shown, _grades = answers.load(store, answer) or abort(404)
        return answer_page(answers, answers.select(shown)) or abort(404)

    form = Form()
    form.values = MultiDict(form.values)
    action = form.text("do") or "save"
    with connections.writer as store, store.transaction():
        loaded = answers.load(store, answer)
        change_id = _act(store, answers, loaded[0], form, action) if loaded else None
    if change_id and action == "save":
        return redirect(f"{answers.address}?after={answer}&change={change_id}", 303)
    answers = _list_or_404(level, part)
    page = loaded and answer_page(answers, answers.select(loaded[0]), form, change_id)
    return (page, form.status) if page else _lost_answer_page(form)


def _act(store: Store, answers: MarkingList, shown: Answer, form: Form, action: str) -> int | None:
    verb, _space, item = action.partition(" ")
    if verb == "save":
        return actions.save_mark(store, answers, shown, form)
    if verb == "add":
        return actions.add_item(store, answers.level, shown.question, form)
    if verb not in ("change", "delete"):
        abort(422)
    return actions.change_item(
        store, answers.level, shown.question, form, item, deletes=verb == "delete"
    )


def _served_or_404(level: str) -> ServedLevel:
    return current_term().levels.get(level) or abort(404)


def _list_or_404(level: str, key: str) -> MarkingList:
    served = _served_or_404(level)
    parts = {part.key: part for part in parts_of(served.assignment, level)}
    return MarkingList(served, parts.get(key) or abort(404))


def _next_page(answers: MarkingList) -> str | None:
    selection = answers.select_next(after=request.args.get("after", ""))
    return answer_page(answers, selection) if selection else None


def _list_page(answers: MarkingList) -> str:
    parts = parts_of(answers.served.assignment, answers.level)
    return render_marking_page("web/marking/answers.html", answers=answers, parts=parts)


def _lost_answer_page(form: Form) -> ResponseReturnValue:
    """Give back what was typed for an answer that cannot be marked now."""
    refusal = phrase(
        "Nothing was saved, because this answer is being graded again or no longer counts. "
        "Try again in a moment."
    )
    return render_marking_page("web/marking/retry.html", refusal=refusal, form=form), 409
