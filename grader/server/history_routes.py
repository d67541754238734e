"""The API for a level's History: its attempts and the versions of its draft, in one list."""

import math
from functools import partial
from typing import NamedTuple

from flask import Blueprint, Response, abort, jsonify, request

from grader.course.folders import Level
from grader.gradebook.attempt_policy import withholds_results
from grader.gradebook.dates import instant
from grader.gradebook.level_grade import LevelGrade
from grader.gradebook.records import Attempt
from grader.server.route_helpers import current_site, current_term, render_page
from grader.server.student_request import (
    attempt_text,
    current_drafts,
    open_level,
    own_attempt,
    sent_editor_text,
    student_access,
)
from grader.server.text_difference import Difference, difference
from grader.store.draft_text import stub_editor_text
from grader.store.draft_versions import VersionInfo

routes = Blueprint("history", __name__)

_ENTRIES_PER_PAGE = 20


class Entry(NamedTuple):
    """One line of History. It is either an attempt or a version."""

    attempt: Attempt | None
    version: VersionInfo | None
    difference: Difference


@routes.post("/api/levels/<name>/history")
def history(name: str) -> Response:
    """Return a page of History, newest first, with each text's difference from the one sent.

    The attempt that counts is always on the first page, and on no other.
    """
    level = open_level(name)
    present = sent_editor_text(level).code
    grade = student_access(level.name).grades.marks[level.name]
    everything = _newest_first(level, grade)

    start = max(0, request.args.get("start", 0, type=int))
    end = start + _ENTRIES_PER_PAGE
    page = [one for one in everything[start:end] if not start or one is not grade.attempt]
    if not start:
        page += [one for one in everything[end:] if one is grade.attempt]

    html = render_page(
        "web/history.html",
        entries=_entries(level, page, present),
        mark=grade,
        is_withheld=withholds_results(grade.assignment),
        public_summary=partial(
            current_site().attempts.public_summary, current_term().levels[level.name]
        ),
        is_first=not start,
        following=end if end < len(everything) else None,
    )
    return jsonify(html=html)


@routes.post("/api/levels/<name>/versions")
def add_version(name: str) -> Response:
    """Keep a text that the editor has held, without making it the draft."""
    level = open_level(name)
    code = sent_editor_text(level).code
    current_drafts().versions.add(level.name, code, stub_editor_text(level), "kept")
    return jsonify(kept=True)


@routes.get("/api/levels/<name>/versions/<int(max=1000000000000):number>")
def version_code(name: str, number: int) -> Response:
    """Return the text of one of the student's versions."""
    text = current_drafts().versions.text(open_level(name).name, number)
    if text is None:
        abort(404)
    return jsonify(code=text)


@routes.get("/api/attempts/<int:number>/code")
def attempt_code(number: int) -> Response:
    """Return the code of one of the student's attempts, as text for the editor."""
    return jsonify(code=attempt_text(own_attempt(number)))


def _newest_first(level: Level, grade: LevelGrade) -> list[Attempt | VersionInfo]:
    """Return a level's attempts and versions. Those with no time come last."""

    def seconds(one: Attempt | VersionInfo) -> float:
        time = one.time if isinstance(one, Attempt) else one.saved_at
        return instant(time, grade.policy.tzinfo).timestamp() if time else -math.inf

    attempts = [attempt for attempt in reversed(grade.attempts) if attempt.files_hash]
    both: list[Attempt | VersionInfo] = [*attempts]
    both += student_access(level.name).stopped_attempts(level)
    both += current_drafts().versions.newest_first(level.name)
    return sorted(both, key=seconds, reverse=True)


def _entries(level: Level, page: list[Attempt | VersionInfo], present: str) -> list[Entry]:
    """Return the entries for a page. A version is left out if another entry has its text."""
    stub = stub_editor_text(level)
    attempt_texts = {one.number: attempt_text(one) for one in page if isinstance(one, Attempt)}
    shown = set(attempt_texts.values())

    entries = []
    for one in page:
        if isinstance(one, Attempt):
            entries.append(Entry(one, None, difference(attempt_texts[one.number], present, stub)))
            continue
        text = current_drafts().versions.text(level.name, one.id)
        if text is not None and text not in shown:
            shown.add(text)
            entries.append(Entry(None, one, difference(text, present, stub)))
    return entries
