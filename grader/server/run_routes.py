"""The API that runs a student's file as a script, and that stops a run or an evaluation."""

from concurrent.futures import wait
from typing import Annotated, TypeVar

import msgspec
from flask import Blueprint, Response, abort, jsonify, request
from flask.typing import ResponseReturnValue

from grader.i18n import _
from grader.jobs.run_job import RunJob
from grader.server.route_helpers import current_site, current_term, render_page
from grader.server.run_report import run_report
from grader.server.run_service import Run
from grader.server.student_request import (
    attempt_text,
    current_drafts,
    current_student,
    editor_submission,
    open_level,
    own_attempt,
    require_small,
    sent_editor_text,
)
from grader.store.drafts import DraftStore

routes = Blueprint("runs", __name__)

_Body = TypeVar("_Body")
# A request for what a run has shown waits this long for the run to end.
_WAIT_SECONDS = 1
_LARGEST_SQLITE_INTEGER = 2**63 - 1


class _RunOptions(msgspec.Struct):
    """What the body of a new run has beside the editor's text."""

    stdin: str = ""
    # For a level of several files, the path of the one to run. The default is the main file.
    file: str | None = None


class _ToStop(msgspec.Struct):
    """The body that names either a run or an attempt."""

    run: str | None = None
    attempt: Annotated[int, msgspec.Meta(ge=0, le=_LARGEST_SQLITE_INTEGER)] | None = None


@routes.post("/api/levels/<name>/runs")
def start_run(name: str) -> ResponseReturnValue:
    """Run the editor's text as a script. That is no attempt, and nothing of it is stored."""
    level = open_level(name)
    code = sent_editor_text(level).code
    options = _sent(_RunOptions)
    require_small(options.stdin)

    submission = editor_submission(level, code)
    file = submission.main.file
    if level.stub_files and options.file:
        if options.file not in level.stub_files:
            abort(422, _("This level's files are {names}.", names=", ".join(level.stub_files)))
        file = options.file

    config = current_term().levels[level.name].config
    job = RunJob(config, level.name, submission, file, options.stdin)
    return _output_or_position(current_site().runs.start(current_student().id, job, code))


@routes.get("/api/runs/<run_id>")
def run_output(run_id: str) -> ResponseReturnValue:
    """Return what one of the student's runs has shown, or its position in the queue."""
    return _output_or_position(_own_run(run_id))


@routes.post("/api/stop")
def stop() -> Response:
    """Stop one of the student's runs or attempts, and say whether it was still under way."""
    site = current_site()
    student = current_student()
    sent = _sent(_ToStop)
    if sent.run is not None and sent.attempt is None:
        return jsonify(stopped=site.runs.stop(_own_run(sent.run)))
    if sent.attempt is None or sent.run is not None:
        abort(400)

    attempt = own_attempt(sent.attempt)
    is_stopped = site.attempts.stop(student.id, attempt)
    drafts = current_drafts()
    if is_stopped and isinstance(drafts, DraftStore):
        drafts.forget_evaluation(attempt.level, attempt_text(attempt))
    return jsonify(stopped=is_stopped)


def _sent(body_type: type[_Body]) -> _Body:
    """Return the request's body. Refuse the request if that is malformed."""
    try:
        return msgspec.json.decode(request.get_data(), type=body_type)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        abort(400)


def _own_run(run_id: str) -> Run:
    run = current_site().runs.find(current_student().id, run_id)
    if not run:
        abort(404)
    return run


def _output_or_position(run: Run) -> ResponseReturnValue:
    """Return what the page shows of a run or, if it does not end in time, its queue position."""
    level = open_level(run.queued.job.level)
    if not wait([run.queued], _WAIT_SECONDS).done:
        return jsonify(run=run.id, place=current_site().runs.queue.position(run.queued)), 202
    return jsonify(html=render_page("web/run.html", **run_report(level, run)))
