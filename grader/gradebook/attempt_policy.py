"""The rules that say which of a student's attempts is the latest, and how late it is."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from functools import reduce
from typing import NamedTuple

from grader.gradebook.records import Attempt, Policy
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


def latest(attempts: Sequence[Attempt]) -> Attempt | None:
    """Return the latest of the attempts that have the highest rank, or None if there are none.

    `attempts` must be in the store's order, which decides only where the LMS gives no order.
    """
    if not attempts:
        return None
    return reduce(_newer, attempts)


def _newer(first: Attempt, second: Attempt) -> Attempt:
    """Return the attempt that replaces the other. `first` was stored before `second`.

    The higher rank wins. Then the attempt that the LMS says is later wins. Then `second` wins,
    unless it is chiefly about another level while `first` was meant for this one.
    """
    if _rank(first) != _rank(second):
        return max(first, second, key=_rank)
    order = _lms_order(first, second)
    if order > 0:
        return second
    if order < 0:
        return first
    if second.how == "also" and first.is_deliberate:
        return first
    return second


def _rank(attempt: Attempt) -> int:
    """Return how surely an attempt is a real answer to its level. Higher is surer."""
    if attempt.is_untouched_stub:
        return _RANK_OF_STUB
    return _RANK_BY_PLACEMENT.get(attempt.how, _RANK_OF_ANSWER)


def _lms_order(first: Attempt, second: Attempt) -> float:
    """Compare two attempts by the LMS's times, or else by its serial numbers.

    The result is above 0 if `second` came later, below 0 if `first` did, and 0 if the LMS does
    not say.
    """
    if first.time and second.time:
        zone = first.time.tzinfo or second.time.tzinfo
        gap = _with_default_zone(second.time, zone) - _with_default_zone(first.time, zone)
        return gap.total_seconds()
    if first.serial and second.serial:
        return second.serial - first.serial
    return 0


def _with_default_zone(time: datetime, zone: tzinfo | None) -> datetime:
    """Return the time, placed in `zone` if it has no time zone of its own."""
    if time.tzinfo:
        return time
    return time.replace(tzinfo=zone)


def possibly_later(attempt: Attempt, attempts: Sequence[Attempt]) -> list[Attempt]:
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

    previous = latest([other for other in others if other.number < attempt.number])
    if previous is None:
        return []
    return [previous]


def first_later_non_code_file(attempt: Attempt, attempts: Sequence[Attempt]) -> Attempt | None:
    """Return the first file that came after the attempt, is named for its level, and is not code.

    Such a file may hold a newer answer that the grader cannot see.
    """
    for other in attempts:
        if other.how == "aside" and other.level:
            order = _lms_order(attempt, other) or other.number - attempt.number
            if order > 0:
                return other
    return None


def least_lateness(
    copies: Sequence[Attempt], policy: Policy, extension: datetime | None
) -> Lateness:
    """Return how late a piece of work is, given each time that it was sent. The first counts.

    A copy with no date is ignored if another has one. A known lateness is preferred to one that
    is in doubt.
    """
    dated = [copy for copy in copies if copy.is_dated]
    each = [_lateness(copy, policy, extension) for copy in dated or copies]
    return min(each, key=lambda found: (bool(found.doubt), found.penalty, found.late, found.days))


def _lateness(attempt: Attempt, policy: Policy, extension: datetime | None) -> Lateness:
    """Return how late one attempt is.

    Its time decides, if there is a time and a deadline. Otherwise the LMS's "late" flag decides,
    and any extension excuses that flag.
    """
    deadline = _deadline(policy, extension)
    if deadline and attempt.time:
        return _lateness_by_time(attempt.time, deadline, policy)
    if deadline and attempt.unreadable_time and policy.has_penalty:
        doubt = phrase(
            "its time, {time}, cannot be read, so neither can its lateness",
            time=attempt.unreadable_time,
        )
        return Lateness(doubt=doubt)

    if not attempt.late or extension:
        return Lateness()
    if policy.daily_penalty:
        doubt = phrase("it is late, but the download does not say by how many days")
        return Lateness(late=True, penalty=policy.late_penalty, doubt=doubt)
    return Lateness(late=True, penalty=policy.late_penalty)


def _deadline(policy: Policy, extension: datetime | None) -> datetime | None:
    """Return a student's deadline. An extension never makes it earlier than the class's."""
    if extension and policy.due:
        return max(_with_default_zone(extension, policy.due.tzinfo), policy.due)
    return extension or policy.due


def _lateness_by_time(time: datetime, deadline: datetime, policy: Policy) -> Lateness:
    """Charge the late penalty once, and the daily penalty for each day started, up to 100%."""
    zone = (policy.due or deadline).tzinfo or time.tzinfo
    overdue = _with_default_zone(time, zone) - _with_default_zone(deadline, zone)
    days = math.ceil(overdue / timedelta(days=1))
    if days <= 0:
        return Lateness()
    penalty = min(_MAX_PENALTY, policy.late_penalty + days * policy.daily_penalty)
    return Lateness(late=True, days=days, penalty=penalty)
