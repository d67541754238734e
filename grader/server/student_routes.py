"""A student's page, and what it asks of the server."""

from concurrent.futures import Future, wait
from functools import lru_cache
from io import BytesIO

import msgspec
from flask import Blueprint, Response, abort, g, jsonify, redirect, request, send_file
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from grader.course.folders import Level
from grader.errors import UnreadableFile
from grader.files import digest
from grader.gradebook.records import Attempt
from grader.grading.result import Result
from grader.i18n import _, phrase
from grader.jobs.grading_queue import Verdict
from grader.render.console import warn
from grader.render.task_markdown import as_html
from grader.server.attempt_service import result_of
from grader.server.route_helpers import EDITOR, attempt_of, page, site
from grader.store.server_database import DraftStore
from grader.student.drafts import as_submission, for_editor, stub_for_editor
from grader.submission import notebook_as_text
from grader.submission.reading import SIZE_LIMITS

MAX_CODE_KB = 256
_HISTORY = 50
routes = Blueprint("students", __name__)
_typeset = lru_cache(200)(lambda markdown: Markup(as_html(markdown)))


class _Sent(msgspec.Struct):
    code: str
    # The version of the draft that this one was typed over.
    base: str = ""


def _sent() -> _Sent:
    try:
        sent = msgspec.json.decode(request.get_data(), type=_Sent)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        abort(400)
    sent.code = _fitting(sent.code.replace("\r\n", "\n"))
    return sent


def _fitting(code: str) -> str:
    return code if len(code.encode()) <= MAX_CODE_KB << 10 else abort(413)


def _level(name: str) -> Level:
    if not (level := site().hall.course.find(name)) or level not in site().levels:
        abort(404)
    if site().read_only:
        abort(403, _("This class is open only for reading feedback."))
    if level not in site().open_levels(g.who):
        abort(403, _("Pass the levels before this one first."))
    return level


def _draft(level: Level) -> dict[str, str]:
    text = site().drafts(g.who).read(level)
    return (
        {"code": stub_for_editor(level), "version": ""}
        if text is None
        else {"code": text, "version": digest(text)[:16]}
    )


def _progress(level: Level) -> dict[str, object]:
    served, opened = site(), site().open_levels(g.who)
    standings = [
        (lv, served.score(g.who, lv), served.has_passed(g.who, lv), lv in opened)
        for lv in served.levels
    ]
    following = next(iter(opened[opened.index(level) + 1 :]), None)
    return {"level": level, "standings": standings, "following": following}


@routes.get("/levels/<name>")
def level_page(name: str) -> str:
    level, row = _level(name), site().hall.rows[g.who]
    mark = row.marks[level.name]
    last = next((attempt for attempt in reversed(mark.attempts) if attempt.code), None)
    state = {
        **_draft(level),
        "level": level.name,
        "stub": stub_for_editor(level),
        "owner": digest(site().secret, g.who)[:12],
        "last": last and last.number,
        "editor": EDITOR,
        "alone": not site().codes,
    }
    task = _typeset(level.text("task.md"))
    parts = _progress(level) | _hints(level)
    return page("web/level.html", row=row, mark=mark, task=task, state=state, **parts)


def _hints(level: Level) -> dict[str, object]:
    every = level.hints
    return {
        "hints": list(map(_typeset, every[: site().drafts(g.who).hints_seen(level)])),
        "hint_count": len(every),
    }


@routes.post("/api/levels/<name>/hints")
def one_more_hint(name: str) -> Response:
    site().drafts(g.who).see_a_hint(level := _level(name))
    return jsonify(html=page("web/hints.html", **_hints(level)))


@routes.get("/api/levels/<name>/draft")
def read_draft(name: str) -> Response:
    return jsonify(_draft(_level(name)))


@routes.put("/api/levels/<name>/draft")
def save_draft(name: str) -> ResponseReturnValue:
    """Refused, with the other text, if that has changed since this page last saw it."""
    level, sent = _level(name), _sent()
    with site().typing[g.who]:
        now = _draft(level)
        if now["version"] not in ("", sent.base) and now["code"] != sent.code:
            return jsonify(now), 409
        site().drafts(g.who).write(level, sent.code)
        return jsonify(version=_draft(level)["version"])


@routes.post("/api/levels/<name>/copies")
def keep_copy(name: str) -> Response:
    """Of text that is about to be replaced."""
    level, code, drafts = _level(name), _sent().code, site().drafts(g.who)
    if code.strip() and code not in (stub_for_editor(level), *drafts.copies(level)[:1]):
        drafts.keep_copy(level, code)
    return jsonify(kept=True)


@routes.post("/api/levels/<name>/upload")
def upload(name: str) -> Response:
    """A file's text for the editor. Nothing is stored."""
    _level(name)
    request.max_content_length, file = max(SIZE_LIMITS.values()), request.args.get("name", "")
    if not file.lower().endswith(tuple(SIZE_LIMITS)):
        raise UnreadableFile(phrase("Only a .py or .ipynb file can be uploaded."))
    return jsonify(code=_fitting(for_editor(file, request.get_data())))


@routes.get("/levels/<name>/download.<any(py, ipynb):suffix>")
def download(name: str, suffix: str) -> Response:
    text = _draft(level := _level(name))["code"]
    content = BytesIO((notebook_as_text.as_notebook(text) if suffix == "ipynb" else text).encode())
    return send_file(content, "application/octet-stream", True, f"{level.name}.{suffix}")


@routes.post("/api/levels/<name>/attempts")
def evaluate(name: str) -> ResponseReturnValue:
    """Answers with the result. With `Prefer: respond-async`, as `/api/attempts/N` does."""
    level, served, code = _level(name), site(), _sent().code
    if (submission := as_submission(level, code, served.drafts(g.who))).unreadable:
        abort(422, str(submission.unreadable))
    if lockers := served.lockers:
        lockers.require_room(g.who)
    drafts = served.drafts(g.who)
    at_once = isinstance(drafts, DraftStore) and drafts.came_at_once(level, code)
    attempt = served.hall.submit(g.who, level.name, submission, at_once)
    ticket, who = served.hall.ticket(g.who, attempt), g.who
    if lockers and not ticket.done():
        size = sum(len(source.text) for source in submission.sources)
        ticket.add_done_callback(lambda done: lockers.charge(who, size + len(done.result()[1])))
    if "respond-async" in request.headers.get("Prefer", ""):
        return _standing(attempt, ticket, 0 if served.hall.lanes.place(ticket) else 1)
    return Response(_result(ticket).to_json(), mimetype="application/json")


@routes.get("/api/attempts/<int:number>")
def verdict(number: int) -> ResponseReturnValue:
    attempt = attempt_of(site().hall.rows[g.who], number)
    ticket = site().hall.ticket(g.who, attempt)
    return _standing(attempt, ticket, min(3, 1 + site().hall.lanes.place(ticket) / 50))


def _result(ticket: Future[Verdict]) -> Result:
    summary, _stored = ticket.result()
    if fault := summary.grader_fault:
        warn(fault)  # It may name what is the teacher's alone.
        abort(
            503,
            str(
                phrase(
                    "The grader failed. That is no fault of yours, and costs you "
                    "nothing. Try again, and tell your teacher if it goes on."
                )
            ),
        )
    return result_of(ticket.result()) or abort(
        422, str(phrase("This attempt has no score. {reason}", reason=summary.problem))
    )


def _standing(attempt: Attempt, ticket: Future[Verdict], patience: float) -> ResponseReturnValue:
    level, hall = _level(attempt.level), site().hall
    if not wait([ticket], patience).done:
        return jsonify(number=attempt.number, place=hall.lanes.place(ticket)), 202
    hall.ticket(g.who, attempt)  # So that the gradebook has it, whichever thread comes first.
    result, mark, progress = _result(ticket), hall.rows[g.who].marks[level.name], _progress(level)
    faults = [finding for finding in result.findings if finding.line and not finding.note]
    return jsonify(
        number=attempt.number,
        html=page("web/verdict.html", result=result, attempt=attempt, mark=mark, **progress),
        levels=page("web/levels.html", **progress),
        code=notebook_as_text.of_source(result.source),
        faults=[
            {
                "line": notebook_as_text.line_in_text(result.source, f.line or 0),
                "message": f.message,
            }
            for f in faults
        ],
    )


@routes.get("/api/levels/<name>/attempts")
def history(name: str) -> Response:
    level, hall = _level(name), site().hall
    mark = hall.rows[g.who].marks[level.name]
    shown = [
        a for a in mark.attempts if a.code and (a is mark.attempt or a in mark.attempts[-_HISTORY:])
    ]
    attempts = [(attempt, hall.summary(level.name, attempt.code)) for attempt in reversed(shown)]
    copies = site().drafts(g.who).copies(level)
    return jsonify(html=page("web/history.html", attempts=attempts, mark=mark, copies=copies))


@routes.get("/api/attempts/<int:number>/code")
def code_of(number: int) -> Response:
    attempt = attempt_of(site().hall.rows[g.who], number)
    return jsonify(code=notebook_as_text.of_source(site().hall.submission(attempt).main))


@routes.get("/feedback")
def feedback() -> ResponseReturnValue:
    if not site().codes:
        return redirect("/")
    row = site().hall.rows[g.who]
    return page("web/student.html", row=row, results=site().hall.results(row))
