"""Read the form that gives a student an override."""

from collections.abc import Sequence

from grader.gradebook import dates
from grader.gradebook.adjustments import parse_count, parse_extra, parse_points
from grader.gradebook.attempt_policy import terms_for
from grader.gradebook.records import Assignment, Override
from grader.grading.result import MAX_SCORE
from grader.i18n import phrase
from grader.server.staff.forms import Form

_MAX_COMMENT_LENGTH = 2000


def whole_assignment(assignment: Assignment) -> str:
    """Return the value of `about` that means an assignment. Any other value is a level's name."""
    return f"assignment {assignment.id}"


def read_override(form: Form, assignments: Sequence[Assignment]) -> Override | None:
    """Return the override that the form describes, or None if the form has errors."""
    about = form.text("about", is_required=True)
    assignment = next(
        (one for one in assignments if about in [*one.levels, whole_assignment(one)]), None
    )
    level = about if assignment and about in assignment.levels else ""
    override = Override(
        assignment=assignment.id if assignment else 0,
        level=level,
        names_assignment=not level,
        score=form.read("score", parse_points),
        change=form.read("change", parse_points) or 0,
        comment=form.text("comment"),
        due=form.read("due", dates.read_deadline),
        extra_minutes=form.read("minutes", parse_extra) or 0,
        extra_attempts=form.read("attempts", parse_count) or 0,
        is_excused=form.is_ticked("excused"),
        last_seen_attempt=form.read("seen", _attempt_number) or 0,
    )
    if assignment:
        _check_points(form, override, assignment)
        _check_terms(form, override, assignment)
    else:
        form.refuse(phrase("That is no longer in an assignment. Choose again."), "about")

    if len(override.comment) > _MAX_COMMENT_LENGTH:
        too_long = phrase("Write at most {count} characters.", count=_MAX_COMMENT_LENGTH)
        form.refuse(too_long, "comment")
    if form.is_ticked("draft") and not level:
        form.refuse(phrase("Choose the level whose draft is to count."), "about")
    if not form.errors and _does_nothing(override) and not form.is_ticked("draft"):
        form.refuse(phrase("Fill in at least one field."))
    return None if form.errors else override


def _attempt_number(text: str) -> int:
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 16 else 0


def _does_nothing(override: Override) -> bool:
    changes_terms = override.due or override.extra_minutes or override.extra_attempts
    is_used = override.changes_the_score or override.is_excused or override.comment
    return not changes_terms and not is_used


def _check_points(form: Form, override: Override, assignment: Assignment) -> None:
    """Refuse a score outside the scale, which is most often a typing mistake."""
    most = MAX_SCORE if override.level else assignment.out_of
    if not 0 <= (override.score or 0) <= most:
        reason = phrase("A score is from 0 to {most}. For a bonus, add points.", most=f"{most:g}")
        form.refuse(reason, "score")
    largest = max(most, MAX_SCORE)
    if abs(override.change) > largest:
        form.refuse(phrase("Add or take off at most {most} points.", most=f"{largest:g}"), "change")


def _check_terms(form: Form, override: Override, assignment: Assignment) -> None:
    """Refuse what would have no effect, so that the teacher does not believe that it had one."""
    policy = assignment.policy
    usual = terms_for(policy, [])
    end = usual.due or usual.closes
    if override.due and end and dates.instant(override.due, policy.tzinfo, latest=True) <= end:
        reason = phrase("An extension must come after {time}.", time=policy.show(end))
        form.refuse(reason, "due")
    if override.extra_minutes and not (end or policy.minutes or override.due):
        form.refuse(phrase("This assignment has no deadline and no time limit."), "minutes")
    if override.extra_attempts and policy.max_attempts is None:
        form.refuse(phrase("This assignment has no limit on attempts."), "attempts")
