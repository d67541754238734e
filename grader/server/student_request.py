"""What a student's request is about: who they are, their level, and the text that they sent."""

import msgspec
from flask import abort, g, request

from grader.course.folders import Level
from grader.course.level_submissions import is_untouched, missing_earlier_level
from grader.digests import digest
from grader.gradebook import dates
from grader.gradebook.attempt_policy import has_opened, lateness_at, withholds_results
from grader.gradebook.records import Attempt, Student
from grader.i18n import _, verbatim
from grader.server.route_helpers import (
    MAX_CODE_KB,
    current_site,
    current_term,
    render_page,
    unevaluated_levels,
)
from grader.server.served_term import ServedLevel
from grader.server.student_access import StudentAccess, exams_being_taken, is_closed
from grader.store.draft_text import join_files, split_files, stub_editor_text
from grader.store.drafts import DraftStore
from grader.student.drafts import Drafts, as_submission, graded_editor_text
from grader.submission.level_names import level_named
from grader.submission.reading import Submission
from grader.term.last_submission import last_submission


class EditorText(msgspec.Struct):
    """The JSON body in which the page sends the editor's text."""

    code: str
    # The version of the draft that this one was typed over.
    base: str = ""
    # How many seconds ago the text was last typed in. In an exam, the later of two texts counts.
    age: float | None = None
    # A name for the page that it was typed on.
    page: str = ""
    # Whether an attempt that could lower the grade is to get a warning, and not to be made.
    asks_first: bool = False


class _Files(msgspec.Struct):
    """The JSON body in which a program sends the files of a level that has several."""

    files: dict[str, str] | None = None


def current_student() -> Student:
    """Return the signed-in student."""
    return current_term().students[g.user]


def student_access(level: str, *, reload: bool = False) -> StudentAccess:
    """Return the student's access to a level's assignment. `reload` reads their grades again."""
    if reload or "access" not in g or level not in g.access.assignment.levels:
        levels = current_term().levels
        in_assignment = [levels[name] for name in levels[level].assignment.levels]
        g.access = StudentAccess(current_site(), current_student(), in_assignment)
    access: StudentAccess = g.access
    return access


def current_drafts() -> Drafts:
    """Return the drafts of the signed-in student."""
    return current_site().drafts_of(g.user)


def current_exams() -> list[int]:
    """Return the id of each exam that the signed-in student is taking now."""
    return exams_being_taken(current_site().exams.clocks(current_student()))


def levels_path() -> str:
    """Return what the address of a level's page starts with. The staff's preview has its own."""
    return str(g.get("levels_path", "/levels"))


def served_level(name: str) -> ServedLevel:
    """Return the level of this name, whether or not the student may see it."""
    levels = current_term().levels
    served = levels.get(name) or levels.get(level_named(name, levels) or "")
    if not served:
        abort(404)
    return served


def open_level(name: str) -> Level:
    """Return the level of this name. Refuse the request unless the student may work on it."""
    level = served_level(name).level
    student_access(level.name).require_readable(level)
    return level


def own_attempt(number: int) -> Attempt:
    """Return the attempt with this number, if it is the student's own and has files."""
    with current_site().term.connections.reader as store:
        attempt = store.attempts.owned_by(current_student().id, number)
    served = attempt and attempt.files_hash and current_term().levels.get(attempt.level)
    if not attempt or not served or served.assignment.id != attempt.assignment:
        abort(404)
    if not has_opened(served.assignment):
        abort(404)
    student_access(attempt.level).require_not_hidden()
    return attempt


def attempt_text(attempt: Attempt) -> str:
    """Return the editor's text for one of the student's attempts, exactly as it was typed.

    For a notebook that did not come from the editor, only the cells as they were run are known.
    """
    text = current_drafts().versions.attempt_text(attempt.number)
    if text is not None:
        return text
    submission = current_site().attempts.submission(attempt.files_hash)
    return graded_editor_text(current_term().levels[attempt.level].level, submission.sources)


def sent_editor_text(level: Level) -> EditorText:
    """Return the request's body. Refuse the request if that is malformed or too large."""
    try:
        sent = _sent_files(level) or msgspec.json.decode(request.get_data(), type=EditorText)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        abort(400)
    sent.code = sent.code.replace("\r\n", "\n")
    if level.stub_files:
        sent.code = join_files(split_files(level, sent.code))
    require_small(sent.code)
    return sent


def _sent_files(level: Level) -> EditorText | None:
    """Return a body of several files as the editor's text, or None if it is no such body."""
    if not level.stub_files:
        return None
    files = msgspec.json.decode(request.get_data(), type=_Files).files
    if files is None:
        return None
    if not files or not files.keys() <= level.stub_files.keys():
        abort(422, _("This level's files are {names}.", names=", ".join(level.stub_files)))
    return EditorText(join_files(files))


def editor_submission(level: Level, code: str) -> Submission:
    """Return the editor's text as a submission. Refuse the request if that cannot be run."""
    assignment = current_term().levels[level.name].assignment
    drafts = current_drafts()
    if isinstance(drafts, DraftStore):
        drafts = drafts.within(assignment)
    submission = as_submission(level, code, drafts, _last_attempt)
    if submission.unreadable_reason:
        abort(422, str(submission.unreadable_reason))
    earlier = missing_earlier_level(level, submission)
    if earlier and assignment.policy.minutes and earlier.name not in assignment.levels:
        return submission  # That answer cannot be written during the exam, so this one is taken.
    if earlier and not is_untouched(level, submission):
        message = _(
            "This level uses your answer to {level}. Write that answer first.",
            level=verbatim(earlier.title),
        )
        abort(422, message)
    return submission


def _last_attempt(level: Level) -> Submission | None:
    """Return the files of the student's last attempt at a level, in whichever assignment."""
    with current_site().term.connections.reader as store:
        return last_submission(store, current_student(), level)


def require_small(code: str) -> None:
    """Refuse the request if code is too large for the editor."""
    if len(code.encode()) > MAX_CODE_KB * 1024:
        abort(413)


def progress_context(level: Level) -> dict[str, object]:
    """Return the template variables that show the student's progress, as seen from one level."""
    access = student_access(level.name)
    open_levels = [standing.level for standing in access.standings if standing.is_open]
    later_levels = open_levels[[one.name for one in open_levels].index(level.name) + 1 :]
    return {
        "level": level,
        "standings": access.standings,
        "following": later_levels[0] if later_levels else None,
        "attempts_left": access.attempts_left(level),
        "lock": access.how_to_open,
        "levels_path": levels_path(),
        "is_withheld": withholds_results(access.assignment),
        "clock": access.clock,
    }


def progress_report(level: Level) -> dict[str, object]:
    """Return the parts of a level's page that change with the student's grades, or with time."""
    access = student_access(level.name)
    grade = access.grades.marks[level.name]
    context = progress_context(level)
    last = next((attempt for attempt in reversed(grade.attempts) if attempt.files_hash), None)
    unevaluated = [] if access.clock else unevaluated_levels(access.grades)
    closed = access.closed_message(level)
    context.update(mark=grade, row=access.grades, is_closed=is_closed, unevaluated=unevaluated)
    context["closed"] = closed
    context["lateness_now"] = lateness_at(dates.now(), grade.policy, grade.terms)
    return {
        "levels": render_page("web/levels.html", **context),
        "terms": render_page("web/level-terms.html", **context),
        "grade": render_page("web/grade.html", **context).strip(),
        "may_evaluate": not closed and context["attempts_left"] != 0,
        "content": digest(stub_editor_text(level), level.task)[:16],
        "last": last.number if last else None,
        # Whether a workspace's file is still being graded.
        "grading": access.is_grading,
    }
