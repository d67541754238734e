"""The API that makes a student's attempts, and returns their verdicts."""

from concurrent.futures import Future, wait
from functools import partial

from flask import Blueprint, Response, abort, g, jsonify, request, url_for
from flask.typing import ResponseReturnValue

from grader.course.folders import Level
from grader.gradebook.attempt_policy import withholds_results
from grader.gradebook.records import Attempt
from grader.grading.result import Result
from grader.i18n import phrase
from grader.jobs.grading_queue import STOPPED, Verdict
from grader.render.console import warn
from grader.server.editor_markers import editor_markers
from grader.server.exams.withheld_verdict import withheld_json
from grader.server.route_helpers import (
    current_site,
    current_term,
    grader_failed_message,
    render_page,
)
from grader.server.student_request import (
    attempt_text,
    current_drafts,
    current_student,
    editor_submission,
    open_level,
    own_attempt,
    progress_context,
    progress_report,
    sent_editor_text,
    student_access,
)
from grader.store.draft_text import stub_editor_text
from grader.store.drafts import DraftStore
from grader.store.server_database import ServerDatabase
from grader.student.drafts import graded_editor_text

routes = Blueprint("attempts", __name__)

# A request for a verdict waits for it this long. From far back in the queue it waits longer, so
# that a long queue does not bring more and more requests.
_MIN_WAIT_SECONDS = 1
_MAX_WAIT_SECONDS = 3
_POSITIONS_PER_EXTRA_SECOND = 50


@routes.post("/api/levels/<name>/attempts")
def evaluate(name: str) -> ResponseReturnValue:
    """Make an attempt, and return its result. `Location` says where its final findings will be.

    With the header `Prefer: respond-async`, the response is that of `/api/attempts/N` instead.
    """
    site = current_site()
    level = open_level(name)
    sent = sent_editor_text(level)
    code = sent.code
    drafts = current_drafts()
    submission = editor_submission(level, code)
    if site.server_database:
        site.server_database.require_within_quota(g.user)

    warning = sent.asks_first and student_access(level.name).risk_of_attempt(level, submission)
    if warning:
        return jsonify(warning=warning.text, kind=warning.kind), 409

    was_pasted = isinstance(drafts, DraftStore) and drafts.was_pasted(level, code)
    served = current_term().levels[level.name]
    attempt = site.attempts.submit(
        current_student(),
        served,
        submission,
        lambda: student_access(level.name, reload=True).require_may_evaluate(level),
        was_pasted=was_pasted,
    )
    if graded_editor_text(level, submission.sources) != code:
        drafts.versions.add_attempt_text(attempt.number, code, stub_editor_text(level))
    if isinstance(drafts, DraftStore):
        drafts.record_evaluation(level, code)
    future = site.attempts.students_verdict(served, attempt.files_hash)
    # A verdict that is there at once was stored before, and takes no more space.
    is_stored = future.done() and served.assignment.policy.feedback != "none"
    if site.server_database and not is_stored:
        code_size = sum(len(source.text) for source in submission.sources)
        future.add_done_callback(partial(_add_to_quota, site.server_database, g.user, code_size))

    if "respond-async" in request.headers.get("Prefer", ""):
        is_queued = site.attempts.queue.position(future) > 0
        wait_seconds = 0 if is_queued else _MIN_WAIT_SECONDS
        return _verdict_or_position(attempt, future, wait_seconds)
    future.result()
    while _has_new_version(level.name):
        future = site.attempts.students_verdict(
            current_term().levels[level.name], attempt.files_hash
        )
        future.result()
    if site.attempts.is_stopped(attempt):
        abort(422, _no_score_message(STOPPED))
    location = url_for("attempts.final_result", number=attempt.number)
    return _result_as_json(level, future), {"Location": location}


@routes.get("/api/attempts/<int:number>/result")
def final_result(number: int) -> ResponseReturnValue:
    """Return an attempt's result with its final findings, or 202 if they do not come in time."""
    attempts = current_site().attempts
    attempt = own_attempt(number)
    level = open_level(attempt.level)
    served = current_term().levels[level.name]
    future = attempts.students_verdict(served, attempt.files_hash)
    is_done = not attempts.is_stopped(attempt) and wait([future], _MIN_WAIT_SECONDS).done
    if attempts.is_stopped(attempt):
        abort(422, _no_score_message(STOPPED))

    if is_done and _ask_for_search(attempt, future, _MIN_WAIT_SECONDS):
        future = attempts.students_verdict(served, attempt.files_hash)
    if not future.done() or _has_new_version(level.name) or _ask_for_search(attempt, future):
        return jsonify(number=attempt.number), 202, {"Retry-After": "1"}
    return _result_as_json(level, future)


@routes.get("/api/attempts/<int:number>")
def verdict(number: int) -> ResponseReturnValue:
    """Return the verdict on one of the student's attempts, or its position in the queue."""
    attempts = current_site().attempts
    attempt = own_attempt(number)
    future = attempts.students_verdict(current_term().levels[attempt.level], attempt.files_hash)
    extra_seconds = attempts.queue.position(future) / _POSITIONS_PER_EXTRA_SECOND
    wait_seconds = min(_MAX_WAIT_SECONDS, _MIN_WAIT_SECONDS + extra_seconds)
    return _verdict_or_position(attempt, future, wait_seconds)


def _ask_for_search(attempt: Attempt, future: Future[Verdict], wait_seconds: float = 0) -> bool:
    """Ask for the search for a verdict's faulty line. Return False if its findings are final."""
    attempts = current_site().attempts
    served = current_term().levels[attempt.level]
    stored = attempts.students_result(served, attempt.files_hash)
    if not attempts.searches.is_coming(served, stored, future.result().summary):
        return False
    attempts.searches.ask(g.user, stored, wait_seconds)
    return True


def _result_as_json(level: Level, future: Future[Verdict]) -> Response:
    """Return a verdict as the JSON that the manual documents."""
    result = _result_or_abort(level, future)
    if result and not _is_withheld(level):
        return Response(result.to_json(), mimetype="application/json")
    return jsonify(withheld_json(level.name, result, future.result().summary))


def _has_new_version(level: str) -> bool:
    """Say whether a level or its feedback changed during this request, which then goes by that."""
    before = current_term().levels[level]
    term = current_site().term
    term.refresh()
    served = term.state.levels.get(level)
    if not served or g.user not in term.state.students:
        return False
    has_same_feedback = served.assignment.policy.feedback == before.assignment.policy.feedback
    if served.version == before.version and has_same_feedback:
        return False
    g.term = term.state
    return True


def _add_to_quota(
    database: ServerDatabase, user: str, code_size: int, future: Future[Verdict]
) -> None:
    """Count an attempt's code and its result against the student's quota."""
    database.add_bytes_used(user, code_size + len(future.result().encoded_result))


def _is_withheld(level: Level) -> bool:
    return withholds_results(current_term().levels[level.name].assignment)


def _result_or_abort(level: Level, future: Future[Verdict]) -> Result | None:
    """Wait for a verdict, and return its result. Without one, end the request with the reason.

    Where results are withheld, there need be none.
    """
    summary = future.result().summary
    if summary.grader_fault:
        # Only the server's terminal shows the cause, which may name what students must not see.
        warn(summary.grader_fault)
        abort(503, grader_failed_message())

    result = future.result().decode_result(current_term().levels[level.name].assignment)
    if not result and not _is_withheld(level):
        abort(422, _no_score_message(future.result()))
    return result


def _no_score_message(verdict: Verdict) -> str:
    return str(phrase("This attempt has no score. {reason}", reason=verdict.summary.problem))


def _verdict_or_position(
    attempt: Attempt, future: Future[Verdict], wait_seconds: float
) -> ResponseReturnValue:
    """Return what the page shows of a verdict or, if none comes in time, the queue position."""
    level = open_level(attempt.level)
    attempts = current_site().attempts
    is_done = not attempts.is_stopped(attempt) and wait([future], wait_seconds).done
    # It may have been stopped during the wait, and a classmate's same files may have a verdict.
    if attempts.is_stopped(attempt):
        return jsonify(number=attempt.number, stopped=True)
    if not is_done or _has_new_version(level.name):
        return jsonify(number=attempt.number, place=attempts.queue.position(future)), 202

    result = _result_or_abort(level, future)
    grade = student_access(level.name, reload=True).grades.marks[level.name]
    progress = progress_context(level)
    is_searching = _ask_for_search(attempt, future)
    html = render_page(
        "web/exams/verdict.html" if _is_withheld(level) else "web/verdict.html",
        result=result,
        summary=future.result().summary,
        attempt=attempt,
        mark=grade,
        is_searching=is_searching,
        **progress,
    )
    code = attempt_text(attempt)
    return jsonify(
        number=attempt.number,
        html=html,
        progress=progress_report(level),
        code=code,
        faults=editor_markers(result, code) if result else [],
        searching=is_searching,
    )
