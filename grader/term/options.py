"""The options that `assign`, `batch` and `serve` share, and how they change a policy."""

from __future__ import annotations

from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from grader.course.folders import Course
from grader.errors import GraderError
from grader.gradebook import dates
from grader.gradebook.records import Policy
from grader.i18n import phrase

# A policy's times, in the order in which they must come.
_TIMES = ("opens", "due", "closes")


class TimesOutOfOrder(GraderError):
    """A policy's time `first` would come after its time `second`."""

    def __init__(self, policy: Policy, first: str, second: str) -> None:
        super().__init__(
            phrase(
                "--{first} ({first_time}) would come after --{second} ({second_time}). "
                "Nothing was changed.",
                first=first,
                first_time=policy.show(getattr(policy, first)),
                second=second,
                second_time=policy.show(getattr(policy, second)),
            )
        )
        self.first = first
        self.second = second


class ClassOptions(NamedTuple):
    """What the teacher typed. An option that is empty was not given, and so changes nothing."""

    assignment: str | None
    levels: list[str]
    roster: Path | None
    # The new values of a policy's fields, by their names.
    policy_changes: dict[str, Any]
    weights: list[tuple[str, float]]
    # Whether to grade closed assignments again with this version of the grader.
    regrade: bool = False

    @property
    def changes_policy(self) -> bool:
        """Whether any option changes a policy, apart from the weights, which name their levels."""
        return bool(self.policy_changes)

    def with_exact_level_names(self, course: Course) -> ClassOptions:
        """Return the options with each level under its exact name. Raise for an unknown level."""
        weights = [(course.level(typed).name, weight) for typed, weight in self.weights]
        named = {course.level(typed).name for typed in self.levels}
        levels = [name for name in course.level_names if name in named]
        return self._replace(levels=levels, weights=weights)


def amend_policy(policy: Policy, changes: dict[str, Any]) -> None:
    """Change a policy in place. Raise if its times are then out of order."""
    changes = dict(changes)
    due: datetime | None = changes.get("due")
    if due and policy.due and "zone" not in changes and policy.due.replace(tzinfo=None) == due:
        del changes["due"]  # The same deadline, typed on another machine, keeps its first zone.
    elif due and due.tzinfo and "zone" not in changes:
        _prefer_typed_offset(policy, due)

    for name, value in changes.items():
        setattr(policy, name, value)
    if not policy.zone and not (policy.due and policy.due.tzinfo):
        _use_local_zone(policy)
    require_times_in_order(policy)


def _prefer_typed_offset(policy: Policy, due: datetime) -> None:
    """Let a deadline's UTC offset replace a zone that disagrees, if that is only the machine's."""
    disagrees = due.astimezone(policy.tzinfo).utcoffset() != due.utcoffset()
    has_other_times = policy.opens or policy.closes
    if disagrees and not has_other_times and policy.zone == dates.local_zone():
        policy.zone = ""


def _use_local_zone(policy: Policy) -> None:
    """Give a policy this machine's zone. If that has no name, each time gets its UTC offset."""
    policy.zone = dates.local_zone()
    if policy.zone:
        return
    for name in _TIMES:
        time: datetime | None = getattr(policy, name)
        if time and not time.tzinfo:
            setattr(policy, name, time.astimezone())


def require_times_in_order(policy: Policy) -> None:
    """Raise unless an assignment opens, is due and closes in that order."""
    times = [(name, getattr(policy, name)) for name in _TIMES if getattr(policy, name)]
    for (first_name, first), (second_name, second) in pairwise(times):
        if dates.instant(first, policy.tzinfo) > dates.instant(second, policy.tzinfo):
            raise TimesOutOfOrder(policy, first_name, second_name)
