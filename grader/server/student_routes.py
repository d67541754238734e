"""A student's pages, and the API that they call."""

from concurrent.futures import Future, wait
from functools import lru_cache, partial
from io import BytesIO

import msgspec
from flask import Blueprint, Response, abort, g, jsonify, redirect, request, send_file
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from grader.course.folders import Level
from grader.digests import digest
from grader.errors import UnreadableFile
from grader.gradebook.attempt_policy import has_opened
from grader.gradebook.records import Attempt, Student
from grader.grading.result import Result
from grader.i18n import phrase
from grader.jobs.grading_queue import Verdict
from grader.render.console import warn
from grader.render.task_markdown import task_as_html
from grader.server.route_helpers import (
    EDITOR_PATH,
    MAX_CODE_KB,
    current_site,
    current_term,
    grader_failed_message,
    render_page,
    unevaluated_levels,
)
from grader.server.student_access import StudentAccess, attempts_left, is_closed
from grader.store.drafts import DraftStore
from grader.store.server_database import ServerDatabase
from grader.student.drafts import Drafts, as_submission, editor_text, stub_editor_text
from grader.submission import notebook_as_text
from grader.submission.level_names import level_named
from grader.submission.reading import SIZE_LIMITS

routes = Blueprint("students", __name__)

_ATTEMPTS_IN_HISTORY = 50
# A request for a verdict waits for it this long. From far back in the queue it waits longer, so
# that a long queue does not bring more and more requests.
_MIN_WAIT_SECONDS = 1
_MAX_WAIT_SECONDS = 3
_POSITIONS_PER_EXTRA_SECOND = 50


class _EditorText(msgspec.Struct):
    """The JSON body in which the page sends the editor's text."""

    code: str
    # The version of the draft that this one was typed over.
    base: str = ""


@routes.get("/levels/<name>")
def level_page(name: str) -> str:
    """Show a level's task beside the editor."""
    site = current_site()
    level = _open_level(name)
    student = _access(level.name).grades
    grade = student.marks[level.name]
    last = next((attempt for attempt in reversed(grade.attempts) if attempt.files_hash), None)
    # The page's script reads this.
    state = {
        **_draft(level),
        "level": level.name,
        "stub": stub_editor_text(level),
        "owner": digest(site.secret, g.user)[:12],
        "last": last.number if last else None,
        "editor": EDITOR_PATH,
        "alone": not site.codes,
    }
    return render_page(
        "web/level.html",
        row=student,
        mark=grade,
        task=_markdown_as_html(level.read_file("task.md")),
        state=state,
        is_closed=is_closed,
        unevaluated=unevaluated_levels(student),
        **_progress_context(level),
        **_hints_context(level),
    )


@routes.post("/api/levels/<name>/hints")
def one_more_hint(name: str) -> Response:
    """Reveal a level's next hint, and return all that the student has seen."""
    level = _open_level(name)
    _drafts().reveal_hint(level)
    return jsonify(html=render_page("web/hints.html", **_hints_context(level)))


@routes.get("/api/levels/<name>/draft")
def read_draft(name: str) -> Response:
    """Return the saved draft of a level."""
    return jsonify(_draft(_open_level(name)))


@routes.put("/api/levels/<name>/draft")
def save_draft(name: str) -> ResponseReturnValue:
    """Save a draft. If the saved one has changed since the page saw it, return that instead."""
    level = _open_level(name)
    _access(level.name).require_not_closed(level)
    sent = _editor_text()
    with current_site().draft_locks[g.user]:
        saved = _draft(level)
        changed_elsewhere = saved["version"] not in ("", sent.base)
        if changed_elsewhere and saved["code"] != sent.code:
            return jsonify(saved), 409
        _drafts().write(level, sent.code)
        return jsonify(version=_draft(level)["version"])


@routes.post("/api/levels/<name>/copies")
def keep_copy(name: str) -> Response:
    """Keep a copy of text that is about to be replaced, unless it is the stub or the last copy."""
    level = _open_level(name)
    code = _editor_text().code
    drafts = _drafts()
    if code.strip() and code != stub_editor_text(level) and code not in drafts.copies(level)[:1]:
        drafts.keep_copy(level, code)
    return jsonify(kept=True)


@routes.post("/api/levels/<name>/upload")
def upload(name: str) -> Response:
    """Return an uploaded file's text for the editor. Nothing is stored."""
    _open_level(name)
    request.max_content_length = max(SIZE_LIMITS.values())
    file_name = request.args.get("name", "")
    if not file_name.lower().endswith(tuple(SIZE_LIMITS)):
        raise UnreadableFile(phrase("Only a .py or .ipynb file can be uploaded."))

    code = editor_text(file_name, request.get_data())
    _require_small(code)
    return jsonify(code=code)


@routes.get("/levels/<name>/download.<any(py, ipynb):suffix>")
def download(name: str, suffix: str) -> Response:
    """Return the draft of a level as a script or as a notebook."""
    level = _open_level(name)
    text = _draft(level)["code"]
    if suffix == "ipynb":
        text = notebook_as_text.text_to_notebook(text)
    return send_file(
        BytesIO(text.encode()),
        mimetype="application/octet-stream",
        as_attachment=True,
        download_name=f"{level.name}.{suffix}",
    )


@routes.post("/api/levels/<name>/attempts")
def evaluate(name: str) -> ResponseReturnValue:
    """Make an attempt, and return its result.

    With the header `Prefer: respond-async`, the response is that of `/api/attempts/N` instead.
    """
    site = current_site()
    level = _open_level(name)
    code = _editor_text().code
    drafts = _drafts()
    submission = as_submission(level, code, drafts)
    if submission.unreadable_reason:
        abort(422, str(submission.unreadable_reason))
    if site.server_database:
        site.server_database.require_within_quota(g.user)

    was_pasted = isinstance(drafts, DraftStore) and drafts.was_pasted(level, code)
    served = current_term().levels[level.name]
    attempt = site.attempts.submit(
        _student(),
        served,
        submission,
        lambda: _access(level.name, reload=True).require_may_evaluate(level),
        was_pasted=was_pasted,
    )
    if isinstance(drafts, DraftStore):
        drafts.record_evaluation(level, code)
    future = site.attempts.request_verdict(served, attempt.files_hash)
    # A verdict that is there at once was stored before, and takes no more space.
    if site.server_database and not future.done():
        code_size = sum(len(source.text) for source in submission.sources)
        future.add_done_callback(partial(_add_to_quota, site.server_database, g.user, code_size))

    if "respond-async" in request.headers.get("Prefer", ""):
        is_queued = site.attempts.queue.position(future) > 0
        wait_seconds = 0 if is_queued else _MIN_WAIT_SECONDS
        return _verdict_or_position(attempt, future, wait_seconds)
    future.result()
    while _has_new_version(level.name):
        future = site.attempts.request_verdict(
            current_term().levels[level.name], attempt.files_hash
        )
        future.result()
    return Response(_result_or_abort(level, future).to_json(), mimetype="application/json")


@routes.get("/api/attempts/<int:number>")
def verdict(number: int) -> ResponseReturnValue:
    """Return the verdict on one of the student's attempts, or its position in the queue."""
    attempts = current_site().attempts
    attempt = _own_attempt(number)
    future = attempts.request_verdict(current_term().levels[attempt.level], attempt.files_hash)
    extra_seconds = attempts.queue.position(future) / _POSITIONS_PER_EXTRA_SECOND
    wait_seconds = min(_MAX_WAIT_SECONDS, _MIN_WAIT_SECONDS + extra_seconds)
    return _verdict_or_position(attempt, future, wait_seconds)


@routes.get("/api/levels/<name>/attempts")
def history(name: str) -> Response:
    """Return a level's latest attempts, the attempt that counts, and the copies of its draft."""
    level = _open_level(name)
    grade = _access(level.name).grades.marks[level.name]

    latest = grade.attempts[-_ATTEMPTS_IN_HISTORY:]
    shown = []
    for attempt in reversed(grade.attempts):
        if attempt.files_hash and (attempt is grade.attempt or attempt in latest):
            shown.append((attempt, grade.summaries.get(attempt.files_hash)))

    copies = _drafts().copies(level)
    return jsonify(html=render_page("web/history.html", attempts=shown, mark=grade, copies=copies))


@routes.get("/api/attempts/<int:number>/code")
def attempt_code(number: int) -> Response:
    """Return the code of one of the student's attempts, as text for the editor."""
    submission = current_site().attempts.submission(_own_attempt(number).files_hash)
    return jsonify(code=notebook_as_text.source_to_text(submission.main))


@routes.get("/feedback")
def feedback() -> ResponseReturnValue:
    """Show the student's grades. A workspace has no such page."""
    site = current_site()
    if not site.codes:
        return redirect("/")
    opened = [one for one in current_term().assignments if has_opened(one)]
    if not opened:
        return redirect("/assignments")
    student = site.term.grades(_student(), opened)
    return render_page(
        "web/student.html",
        row=student,
        results=site.results(student),
        unevaluated=unevaluated_levels(student),
    )


@routes.get("/assignments")
def assignments() -> ResponseReturnValue:
    """List the assignments, with the student's own dates and totals."""
    site = current_site()
    if not site.codes:
        return redirect("/")
    everything = current_term().assignments
    student = site.term.grades(_student(), [one for one in everything if has_opened(one)])
    return render_page(
        "web/assignments.html",
        row=student,
        unopened=[one for one in everything if not has_opened(one)],
        unevaluated=unevaluated_levels(student),
        is_closed=is_closed,
    )


@routes.get("/assignments/<int:assignment_id>")
def assignment_page(assignment_id: int) -> ResponseReturnValue:
    """Redirect to an assignment's first level that the student has not passed, or else its last."""
    assignment = next((one for one in current_term().assignments if one.id == assignment_id), None)
    if not assignment or not has_opened(assignment):
        abort(404)
    standings = [one for one in _access(assignment.levels[0]).standings if one.is_open]
    standing = next((one for one in standings if not one.passed), standings[-1])
    return redirect(f"/levels/{standing.level.name}")


def first_page() -> ResponseReturnValue:
    """Redirect to a level if there is just one assignment, or else to the list of them."""
    assignment, *others = current_term().assignments
    if others or not has_opened(assignment):
        return redirect("/assignments")
    return assignment_page(assignment.id)


def _student() -> Student:
    """Return the signed-in student."""
    return current_term().students[g.user]


def _access(level: str, *, reload: bool = False) -> StudentAccess:
    """Return the student's access to a level's assignment. `reload` reads their grades again."""
    if reload or "access" not in g:
        levels = current_term().levels
        in_assignment = [levels[name] for name in levels[level].assignment.levels]
        g.access = StudentAccess(current_site(), _student(), in_assignment)
    access: StudentAccess = g.access
    return access


def _own_attempt(number: int) -> Attempt:
    """Return the attempt with this number, if it is the student's own and has files."""
    with current_site().term.connections.reader as store:
        attempt = store.attempts.owned_by(_student().id, number)
    served = attempt and attempt.files_hash and current_term().levels.get(attempt.level)
    if not attempt or not served or served.assignment.id != attempt.assignment:
        abort(404)
    if not has_opened(served.assignment):
        abort(404)
    return attempt


def _has_new_version(level: str) -> bool:
    """Say whether a level was published again during this request, which then goes by that."""
    before = current_term().levels[level].version
    term = current_site().term
    term.refresh()
    served = term.state.levels.get(level)
    if not served or served.version == before or g.user not in term.state.students:
        return False
    g.term = term.state
    return True


def _drafts() -> Drafts:
    """Return the drafts of the signed-in student."""
    return current_site().drafts_of(g.user)


def _open_level(name: str) -> Level:
    """Return the level of this name. Refuse the request unless the student may work on it."""
    levels = current_term().levels
    served = levels.get(name) or levels.get(level_named(name, levels) or "")
    if not served:
        abort(404)
    _access(served.level.name).require_readable(served.level)
    return served.level


def _editor_text() -> _EditorText:
    """Return the request's body. Refuse the request if that is malformed or too large."""
    try:
        sent = msgspec.json.decode(request.get_data(), type=_EditorText)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        abort(400)
    sent.code = sent.code.replace("\r\n", "\n")
    _require_small(sent.code)
    return sent


def _require_small(code: str) -> None:
    if len(code.encode()) > MAX_CODE_KB * 1024:
        abort(413)


def _draft(level: Level) -> dict[str, str]:
    """Return the saved draft and its version. Without a draft, that is the stub and no version."""
    text = _drafts().read(level)
    if text is None:
        return {"code": stub_editor_text(level), "version": ""}
    return {"code": text, "version": digest(text)[:16]}


@lru_cache(200)
def _markdown_as_html(markdown: str) -> Markup:
    return Markup(task_as_html(markdown))


def _progress_context(level: Level) -> dict[str, object]:
    """Return the template variables that show the student's progress, as seen from one level."""
    access = _access(level.name)
    open_levels = [standing.level for standing in access.standings if standing.is_open]
    later_levels = open_levels[[one.name for one in open_levels].index(level.name) + 1 :]
    return {
        "level": level,
        "standings": access.standings,
        "following": later_levels[0] if later_levels else None,
        "attempts_left": attempts_left(access.grades.marks[level.name]),
    }


def _hints_context(level: Level) -> dict[str, object]:
    """Return the template variables that show the hints which the student has seen."""
    hints = level.hints
    seen = hints[: _drafts().hints_seen(level)]
    return {"hints": [_markdown_as_html(hint) for hint in seen], "hint_count": len(hints)}


def _add_to_quota(
    database: ServerDatabase, user: str, code_size: int, future: Future[Verdict]
) -> None:
    """Count an attempt's code and its result against the student's quota."""
    database.add_bytes_used(user, code_size + len(future.result().encoded_result))


def _result_or_abort(level: Level, future: Future[Verdict]) -> Result:
    """Wait for a verdict, and return its result. Without one, end the request with the reason."""
    summary = future.result().summary
    if summary.grader_fault:
        # Only the server's terminal shows the cause, which may name what students must not see.
        warn(summary.grader_fault)
        abort(503, grader_failed_message())

    result = future.result().decode_result(current_term().levels[level.name].assignment)
    if not result:
        abort(422, str(phrase("This attempt has no score. {reason}", reason=summary.problem)))
    return result


def _verdict_or_position(
    attempt: Attempt, future: Future[Verdict], wait_seconds: float
) -> ResponseReturnValue:
    """Return what the page shows of a verdict or, if none comes in time, the queue position."""
    level = _open_level(attempt.level)
    attempts = current_site().attempts
    if not wait([future], wait_seconds).done or _has_new_version(level.name):
        return jsonify(number=attempt.number, place=attempts.queue.position(future)), 202

    result = _result_or_abort(level, future)
    grade = _access(level.name, reload=True).grades.marks[level.name]
    progress = _progress_context(level)
    html = render_page("web/verdict.html", result=result, attempt=attempt, mark=grade, **progress)
    return jsonify(
        number=attempt.number,
        html=html,
        levels=render_page("web/levels.html", **progress),
        code=notebook_as_text.source_to_text(result.source),
        faults=_editor_markers(result),
    )


def _editor_markers(result: Result) -> list[dict[str, object]]:
    """Return the line and the message of each finding that the editor underlines."""
    markers = []
    for finding in result.findings:
        if finding.line and not finding.note:
            line = notebook_as_text.line_in_text(result.source, finding.line)
            markers.append({"line": line, "message": finding.message})
    return markers
