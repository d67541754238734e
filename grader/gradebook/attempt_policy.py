"""Which of a student's attempts counts, and how late it was."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from functools import reduce
from typing import NamedTuple

from grader.gradebook.records import Attempt, Policy
from grader.i18n import Wording, phrase


class Lateness(NamedTuple):
    """`days` are those started, where known. With a `doubt`, the penalty cannot be told."""

    late: bool = False
    days: int = 0
    penalty: float = 0
    doubt: Wording = ""


def latest(attempts: Sequence[Attempt]) -> Attempt | None:
    """`attempts` are in the ledger's order, which decides only where the LMS gives none."""
    return reduce(_newer, attempts) if attempts else None


def _newer(first: Attempt, then: Attempt) -> Attempt:
    if _earnest(first) != _earnest(then):
        return max(first, then, key=_earnest)
    if order := _order(first, then):
        return then if order > 0 else first
    return first if then.how == "also" and first.is_deliberate else then


def _earnest(attempt: Attempt) -> int:
    """A stub never displaces an answer, nor a report in Word any code."""
    return 0 if attempt.untouched else {"aside": 1, "default": 2}.get(attempt.how, 3)


def _order(first: Attempt, then: Attempt) -> float:
    """Above 0 if the LMS says that `then` came later, and 0 if it does not say."""
    if first.time and then.time:
        zone = first.time.tzinfo or then.time.tzinfo
        return (in_zone(then.time, zone) - in_zone(first.time, zone)).total_seconds()
    return then.serial - first.serial if first.serial and then.serial else 0


def in_zone(time: datetime, zone: tzinfo | None) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=zone)


def rivals_of(attempt: Attempt, attempts: Sequence[Attempt]) -> list[Attempt]:
    """The others that may, for all we can tell, be later."""
    others = [a for a in attempts if a.content != attempt.content]
    others = [a for a in others if _earnest(a) == _earnest(attempt)]
    if attempt.repeats:
        return list(filter(None, [latest([a for a in others if a.number < attempt.number])]))
    return [other for other in others if other.time_unread != attempt.time_unread]


def later_asides(attempt: Attempt, attempts: Sequence[Attempt]) -> list[Attempt]:
    """Files that are named for the level, hold no code that we can see, and came after it."""
    asides = (other for other in attempts if other.how == "aside" and other.level)
    return [a for a in asides if (_order(attempt, a) or a.number - attempt.number) > 0]


def lateness(same: Sequence[Attempt], policy: Policy, extension: datetime | None) -> Lateness:
    """Return how late a piece of work is, given each time that it was sent. The first counts."""
    dated = [one for one in same if one.time or one.serial or one.time_unread] or same
    each = [_lateness(one, policy, extension) for one in dated]
    return min(each, key=lambda found: (bool(found.doubt), found.penalty, found.late, found.days))


def _lateness(attempt: Attempt, policy: Policy, extension: datetime | None) -> Lateness:
    due = extension or policy.due
    if extension and policy.due:
        due = max(in_zone(extension, policy.due.tzinfo), policy.due)
    if due and attempt.time:
        zone = (policy.due or due).tzinfo or attempt.time.tzinfo
        over = in_zone(attempt.time, zone) - in_zone(due, zone)
        days = max(0, math.ceil(over / timedelta(days=1)))
        penalty = min(100, policy.late_penalty + days * policy.daily_penalty)
        return Lateness(True, days, penalty) if days else Lateness()
    if due and attempt.time_unread and (policy.late_penalty or policy.daily_penalty):
        return Lateness(
            doubt=phrase(
                "its time, {time}, cannot be read, so neither can its lateness",
                time=attempt.time_unread,
            )
        )
    if not attempt.late or extension:
        return Lateness()
    doubt = (
        phrase("it is late, but the download does not say by how many days")
        if policy.daily_penalty
        else ""
    )
    return Lateness(True, 0, policy.late_penalty, doubt)
