"""The rules that say which of a student's attempts is the latest, and how late it is."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from functools import partial, reduce
from typing import NamedTuple

from grader.gradebook import dates
from grader.gradebook.dates import instant
from grader.gradebook.exam_session import ExamSession
from grader.gradebook.records import Assignment, Attempt, Override, Policy
from grader.i18n import Wording, phrase

_MAX_PENALTY = 100
# An attempt never replaces one of a higher rank. So a stub never replaces an answer, and a report
# in Word never replaces code.
_RANK_OF_STUB = 0
_RANK_BY_PLACEMENT = {"aside": 1, "default": 2}
_RANK_OF_ANSWER = 3


class Lateness(NamedTuple):
    """How late an attempt is, and what that costs."""

    late: bool = False
    # Each day that has started counts. This is 0 if the number of days is not known.
    days: int = 0
    # In per cent of the score.
    penalty: float = 0
    # Why the penalty cannot be worked out, if it cannot.
    doubt: Wording = ""
    may_be_after_close: bool = False


def latest(attempts: Sequence[Attempt], zone: tzinfo = timezone.utc) -> Attempt | None:
    """Return the latest of the attempts that have the highest rank, or None if there are none.

    `attempts` must be in the store's order, which decides only where the LMS gives no order.
    `zone` places an LMS's time that has no offset, so that it can be compared with the server's.
    """
    if not attempts:
        return None
    return reduce(partial(_newer, zone=zone), attempts)


def _newer(first: Attempt, second: Attempt, zone: tzinfo) -> Attempt:
    """Return the attempt that replaces the other. `first` was stored before `second`.

    The higher rank wins. Then the attempt that the LMS says is later wins, and then the one from
    the later zip. Then `second` wins, unless it is chiefly about another level while `first` was
    meant for this one.
    """
    if _rank(first) != _rank(second):
        return max(first, second, key=_rank)
    order = _lms_order(first, second, zone)
    if order > 0:
        return second
    if order < 0:
        return first
    if first.zip_time and second.zip_time and second.zip_time < first.zip_time:
        return first
    if second.how == "also" and first.is_deliberate:
        return first
    return second


def _rank(attempt: Attempt) -> int:
    """Return how surely an attempt is a real answer to its level. Higher is surer."""
    if attempt.is_untouched_stub:
        return _RANK_OF_STUB
    return _RANK_BY_PLACEMENT.get(attempt.how, _RANK_OF_ANSWER)


def _lms_order(first: Attempt, second: Attempt, zone: tzinfo) -> float:
    """Compare two attempts by the LMS's times, or else by its serial numbers.

    The result is above 0 if `second` came later, below 0 if `first` did, and 0 if the LMS does
    not say.
    """
    if first.time and second.time:
        gap = instant(second.time, zone) - instant(first.time, zone)
        return gap.total_seconds()
    if first.serial and second.serial:
        return second.serial - first.serial
    return 0


def possibly_later(attempt: Attempt, attempts: Sequence[Attempt], zone: tzinfo) -> list[Attempt]:
    """Return the attempts, of the same rank and with other files, that may be later than this one.

    If the attempt repeats an older file, that is the latest attempt stored before it. Otherwise,
    it is each attempt whose order is unknown because a time from the LMS could not be read.
    """
    others = [
        other
        for other in attempts
        if other.content != attempt.content and _rank(other) == _rank(attempt)
    ]
    if not attempt.repeats_older_file:
        return [other for other in others if other.unreadable_time != attempt.unreadable_time]

    previous = latest([other for other in others if other.number < attempt.number], zone)
    if previous is None:
        return []
    return [previous]


def first_later_non_code_file(
    attempt: Attempt, attempts: Sequence[Attempt], zone: tzinfo
) -> Attempt | None:
    """Return the first file that came after the attempt, is named for its level, and is not code.

    Such a file may hold a newer answer that the grader cannot see.
    """
    for other in attempts:
        if other.how == "aside" and other.level:
            order = _lms_order(attempt, other, zone) or other.number - attempt.number
            if order > 0:
                return other
    return None


class Terms(NamedTuple):
    """One student's times and limit on one level: the policy's, as their overrides change them.

    The times are in UTC.
    """

    opens: datetime | None = None
    due: datetime | None = None
    closes: datetime | None = None
    max_attempts: int | None = None
    # The student's own deadline, if an override gave them one.
    extension: datetime | None = None
    # Whether the student's exam is running, so that its end will hand their drafts in.
    awaits_hand_in: bool = False
    # Whether the student's exam has been handed in, and no extra minutes will open it again.
    has_finished_exam: bool = False


def terms_for(
    policy: Policy, overrides: Sequence[Override], exam: ExamSession | None = None
) -> Terms:
    """Return a student's terms.

    The last extension counts, and never makes the deadline earlier. Extra minutes then move the
    deadline and the close, and so does the wait until an `exam` was reopened. The close is never
    before a student's own deadline.
    """
    zone = policy.tzinfo
    opens = policy.opens and instant(policy.opens, zone)
    due = policy.due and instant(policy.due, zone, latest=True)
    closes = policy.closes and instant(policy.closes, zone, latest=True)
    if not overrides and not exam:
        return Terms(opens=opens, due=due, closes=closes, max_attempts=policy.max_attempts)

    extension = None
    for override in overrides:
        if override.due:
            extension = instant(override.due, zone, latest=True)
    if extension:
        due = extension = max(extension, due or extension)

    extra_minutes = sum(override.extra_minutes for override in overrides)
    postponed_seconds = exam.postponed_seconds if exam else 0
    extra_time = timedelta(minutes=extra_minutes, seconds=postponed_seconds)
    if extra_time and due:
        due = extension = due + extra_time
    if closes:
        closes = max(closes + extra_time, extension or closes)

    max_attempts = policy.max_attempts
    if max_attempts is not None:
        max_attempts += sum(override.extra_attempts for override in overrides)

    awaits_hand_in = False
    has_finished_exam = False
    if policy.minutes and exam:
        awaits_hand_in = exam.awaits_hand_in
        has_finished_exam = exam.is_handed_in and extra_minutes <= exam.extra_minutes
    return Terms(
        opens=opens,
        due=due,
        closes=closes,
        max_attempts=max_attempts,
        extension=extension,
        awaits_hand_in=awaits_hand_in,
        has_finished_exam=has_finished_exam,
    )


def has_opened(assignment: Assignment) -> bool:
    """Say whether students may know of an assignment's levels."""
    opens = terms_for(assignment.policy, []).opens
    return not opens or dates.now() >= opens


def withholds_results(assignment: Assignment) -> bool:
    """Say whether an assignment's results are yet to be published, so no student may see them."""
    return assignment.policy.feedback != "all"


def is_after(attempt: Attempt, end: datetime, policy: Policy) -> bool:
    """Say whether an attempt is dated after `end`, whose last second counts whole."""
    if attempt.time is None:
        return False
    return instant(attempt.time, policy.tzinfo).replace(microsecond=0) > end


def is_after_close(attempt: Attempt, policy: Policy, terms: Terms) -> bool:
    """Say whether an attempt surely came after the student's close.

    One that is only flagged as late did, if there is no time between the deadline and the close.
    """
    if not terms.closes:
        return False
    if attempt.time:
        return is_after(attempt, terms.closes, policy)
    is_late = attempt.late and not terms.extension
    return bool(is_late and terms.due and terms.closes <= terms.due)


def least_lateness(copies: Sequence[Attempt], policy: Policy, terms: Terms) -> Lateness:
    """Return how late a piece of work is, given each time that it was sent. The first counts.

    A copy with no date is ignored if another has one. A known lateness is preferred to one that
    is in doubt.
    """
    dated = [copy for copy in copies if copy.is_dated]
    each = [_lateness(copy, policy, terms) for copy in dated or copies]
    return min(each, key=lambda found: (bool(found.doubt), found.penalty, found.late, found.days))


def lateness_at(time: datetime, policy: Policy, terms: Terms) -> Lateness:
    """Return how late work is at some time. The deadline's last second counts whole."""
    if not terms.due or instant(time, policy.tzinfo).replace(microsecond=0) <= terms.due:
        return Lateness()
    days = _days_started(terms.due, time, policy.tzinfo)
    penalty = min(_MAX_PENALTY, policy.late_penalty + days * policy.daily_penalty)
    return Lateness(late=True, days=days, penalty=penalty)


def _lateness(attempt: Attempt, policy: Policy, terms: Terms) -> Lateness:
    """Return how late one attempt is.

    Its time decides, if there is a time and a deadline. Otherwise the LMS's "late" flag decides,
    and any extension excuses that flag.
    """
    if terms.due and attempt.time:
        return lateness_at(attempt.time, policy, terms)

    if terms.due and attempt.unreadable_time and policy.has_penalty:
        doubt = phrase(
            "its time, {time}, cannot be read, so we cannot tell whether it is late",
            time=attempt.unreadable_time,
        )
        return Lateness(doubt=doubt)

    if not attempt.late or terms.extension:
        return Lateness()
    if terms.closes and (attempt.first_seen is None or attempt.first_seen > terms.closes):
        doubt = phrase("it is late, but the download does not say whether it came before the close")
        return Lateness(
            late=True, penalty=policy.late_penalty, doubt=doubt, may_be_after_close=True
        )
    if policy.daily_penalty:
        doubt = phrase("it is late, but the download does not say by how many days")
        return Lateness(late=True, penalty=policy.late_penalty, doubt=doubt)
    return Lateness(late=True, penalty=policy.late_penalty)


def _days_started(deadline: datetime, time: datetime, zone: tzinfo) -> int:
    """Count days by the clock in `zone`, on which a day may have 23 or 25 hours."""
    deadline_on_clock = deadline.astimezone(zone).replace(tzinfo=None)
    time_on_clock = instant(time, zone).astimezone(zone).replace(tzinfo=None, microsecond=0)
    return max(1, math.ceil((time_on_clock - deadline_on_clock) / timedelta(days=1)))
