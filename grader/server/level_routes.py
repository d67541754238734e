"""A level's page, and the API for its draft and its hints."""

from functools import lru_cache
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from flask import Blueprint, Response, abort, g, jsonify, redirect, request, send_file
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from grader.course.folders import Level
from grader.digests import digest
from grader.errors import UnreadableFile
from grader.gradebook import dates
from grader.gradebook.attempt_policy import has_opened
from grader.i18n import phrase, verbatim
from grader.lms.match_level_files import Fit, LevelFiles
from grader.render.task_markdown import task_as_html
from grader.server.browser_storage import storage_keys
from grader.server.exams.exam_service import Typing
from grader.server.exams.exam_state import exam_state
from grader.server.notebook_markdown import LevelNotebook
from grader.server.route_helpers import (
    EDITOR_PATH,
    current_site,
    render_page,
    too_large_message,
)
from grader.server.student_request import (
    current_drafts,
    current_student,
    open_level,
    progress_context,
    progress_report,
    require_small,
    sent_editor_text,
    served_level,
    student_access,
)
from grader.server.uploaded_zip import files_in_zip
from grader.store.draft_text import join_files, split_files, stub_editor_text
from grader.student.drafts import editor_text
from grader.submission import notebook_as_text
from grader.submission.reading import SIZE_LIMITS
from grader.submission.regions_and_definitions import Outline

routes = Blueprint("levels", __name__)


@routes.get("/levels/<name>")
def level_page(name: str) -> ResponseReturnValue:
    """Show a level's task beside the editor."""
    site = current_site()
    name = served_level(name).level.name
    access = student_access(name)
    if access.is_hidden_by_exam:
        return redirect("/assignments")
    if access.awaits_start(name) and has_opened(access.assignment):
        return redirect(f"/exams/{access.assignment.id}")
    level = open_level(name)
    draft = _draft(level)
    notebook = LevelNotebook.of(level)
    # The page's script reads this.
    state = {
        **draft,
        "level": level.name,
        "title": str(verbatim(level.title)),
        "stub": stub_editor_text(level),
        "paths": list(level.stub_files),
        "textCells": notebook.text_cells,
        **storage_keys(access.assignment.id if access.clock else None),
        "editor": EDITOR_PATH,
        "alone": not site.codes,
        "exam": exam_state(access.clock) if access.clock else None,
        "maxUpload": max(SIZE_LIMITS.values()),
        "progress": progress_report(level),
    }
    return render_page(
        "web/level.html",
        row=access.grades,
        task=_markdown_as_html(level.task),
        is_task_in_notebook=notebook.has_the_task,
        state=state,
        too_large=too_large_message(),
        **progress_context(level),
        **_hints_context(level),
    )


@routes.get("/api/levels/<name>/progress")
def progress(name: str) -> Response:
    """Return the parts of the page that show the student's grades and deadlines.

    A workspace's files that have changed are graded only if the query has `grade`.
    """
    level = open_level(name)
    student_access(level.name).grades_files = "grade" in request.args
    return jsonify(progress_report(level))


@routes.get("/api/levels/<name>/stub")
def stub(name: str) -> Response:
    """Return the level's stub as it is now. The teacher may have changed it."""
    return jsonify(code=stub_editor_text(open_level(name)))


@routes.post("/api/levels/<name>/typeset")
def typeset(name: str) -> Response:
    """Return the HTML of the text cells in a notebook's text form, by their texts."""
    level = open_level(name)
    return jsonify(cells=LevelNotebook.of(level).typeset(sent_editor_text(level).code))


@routes.post("/api/levels/<name>/hints")
def one_more_hint(name: str) -> Response:
    """Reveal a level's next hint, and return all that the student has seen."""
    level = open_level(name)
    current_drafts().reveal_hint(level)
    return jsonify(html=render_page("web/hints.html", **_hints_context(level)))


@routes.get("/api/levels/<name>/draft")
def read_draft(name: str) -> Response:
    """Return the saved draft of a level."""
    return jsonify(_draft(open_level(name)))


@routes.put("/api/levels/<name>/draft")
def save_draft(name: str) -> ResponseReturnValue:
    """Save a draft. If the saved one has changed since the page saw it, return that instead.

    In an exam nobody may be there to choose, so of two such texts the one typed last is the draft.
    A text that does not become the draft, for either reason or after the close, is still a version.
    """
    level = open_level(name)
    sent = sent_editor_text(level)
    drafts = current_drafts()
    exams = current_site().exams
    access = student_access(level.name)
    arrived_at = request.environ.get("grader.arrived_at") or dates.now()
    typing = Typing(arrived_at.timestamp() - max(0, sent.age or 0), digest(sent.page))
    closed = access.refusal_to_save(level, arrived_at)
    with current_site().draft_locks[g.user]:
        saved = _draft(level)
        changed_elsewhere = saved["version"] not in ("", sent.base) and saved["code"] != sent.code
        is_in_conflict = changed_elsewhere
        if access.clock and sent.age is not None:
            is_saved_already = saved["code"] == sent.code
            if closed and is_saved_already:
                return jsonify(version=saved["version"])
            is_in_conflict = not is_saved_already and exams.has_later_draft(
                current_student(), level, typing, is_over_the_draft=not changed_elsewhere
            )
            if is_in_conflict:
                closed = ""  # It would not have counted, even in time.

        if not closed and not is_in_conflict:
            if changed_elsewhere:
                drafts.versions.add(level.name, saved["code"], stub_editor_text(level), "kept")
            drafts.write(level, sent.code)
            if access.clock:
                exams.record_typing(current_student(), level, typing)
                exams.after_save(current_student(), access.assignment)
            reply: dict[str, object] = {"version": _draft(level)["version"]}
            if changed_elsewhere:
                reply["replaced"] = True
            return jsonify(reply)
        drafts.versions.add(level.name, sent.code, stub_editor_text(level), "kept")
    if closed:
        return jsonify(error=closed, kept=True), 403
    return jsonify(saved | {"kept": True}), 409


@routes.post("/api/levels/<name>/upload")
def upload(name: str) -> Response:
    """Return an uploaded file's text for the editor, or each tab's text. Nothing is stored."""
    level = open_level(name)
    request.max_content_length = max(SIZE_LIMITS.values())
    file_name = request.args.get("name", "")
    if level.stub_files and file_name.lower().endswith(".zip"):
        files = files_in_zip(level, request.get_data())
        require_small(join_files(files))
        return jsonify(files=files)
    if not file_name.lower().endswith(tuple(SIZE_LIMITS)):
        raise UnreadableFile(phrase("Only a .py or .ipynb file can be uploaded."))

    code = editor_text(file_name, request.get_data())
    require_small(code)
    if not level.stub_files:
        return jsonify(code=code)
    path = _tab_for(level, file_name, code, request.args.get("tab", ""))
    return jsonify(files={path: code}, path=path)


def _tab_for(level: Level, file_name: str, code: str, open_tab: str) -> str:
    """Return which of a level's files an uploaded one is. In doubt, it is the open one."""
    fit, paths = LevelFiles(level).best_paths(file_name, Outline(code))
    if fit != Fit.NONE and open_tab not in paths:
        return paths[0]
    return open_tab if open_tab in level.stub_files else level.main_path


@routes.get("/levels/<name>/download.<any(py, ipynb, zip):suffix>")
def download(name: str, suffix: str) -> Response:
    """Return the draft of a level as a script or as a notebook, or several files as a zip."""
    level = open_level(name)
    if (suffix == "zip") != bool(level.stub_files):
        abort(404)
    text = _draft(level)["code"]
    if suffix == "ipynb":
        text = notebook_as_text.text_to_notebook(text)
    return send_file(
        BytesIO(_zip_of(level, text) if level.stub_files else text.encode()),
        mimetype="application/octet-stream",
        as_attachment=True,
        download_name=f"{level.name}.{suffix}",
    )


def _zip_of(level: Level, text: str) -> bytes:
    """Return a zip of a draft's files, in a folder with the level's name, as `grader pack` has."""
    files = split_files(level, text)
    stream = BytesIO()
    with ZipFile(stream, "w", ZIP_DEFLATED) as archive:
        for path in level.stub_files:
            archive.writestr(f"{level.name}/{path}", files[path])
    return stream.getvalue()


def _draft(level: Level) -> dict[str, str]:
    """Return the saved draft and its version. Without a draft, that is the stub and no version."""
    text = current_drafts().read(level)
    if text is None:
        return {"code": stub_editor_text(level), "version": ""}
    version = digest(text)[:16]
    if level.stub_files:  # The level may have gained a file since the draft was saved.
        text = join_files(split_files(level, text))
    return {"code": text, "version": version}


@lru_cache(200)
def _markdown_as_html(markdown: str) -> Markup:
    return Markup(task_as_html(markdown))


def _hints_context(level: Level) -> dict[str, object]:
    """Return the template variables that show the hints which the student has seen."""
    hints = level.hints
    seen = hints[: current_drafts().hints_seen(level)]
    return {"hints": [_markdown_as_html(hint) for hint in seen], "hint_count": len(hints)}
