"""Apply the teacher's command-line options to a class's settings. Other settings are kept."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from grader.course.folders import Course
from grader.errors import GraderError
from grader.gradebook.people import Person
from grader.gradebook.records import Policy, Settings
from grader.i18n import phrase


class ClassOptions(NamedTuple):
    """The options that `grader batch` and `grader serve` share. An empty one was not given."""

    levels: list[str]
    roster: Path | None
    # Each penalty is a share in per cent, and whether it is charged for each day.
    penalties: list[tuple[float, bool]]
    due: datetime | None
    keep: Literal["latest", "best"] | None
    weights: list[tuple[str, float]]
    # Which of --course and --data were given.
    course_options: list[str]

    def with_exact_level_names(self, course: Course) -> ClassOptions:
        """Return the options with each level under its exact name. Raise for an unknown level."""
        weights = [(course.level(typed).name, weight) for typed, weight in self.weights]
        levels = [course.level(typed).name for typed in self.levels]
        return self._replace(levels=levels, weights=weights)


def apply_options(
    settings: Settings, options: ClassOptions, roster: list[Person] | None, *, is_new_work: bool
) -> Settings:
    """Change the settings in place by the options that were given, and return them.

    Unless there is new work, a --course or --data that was given before must be given again.
    """
    forgotten = set(settings.course_options) - set(options.course_options)
    if forgotten and not is_new_work:
        raise GraderError(
            phrase("These results were graded with {option}. Give it again.", option=min(forgotten))
        )

    settings.course_options = options.course_options
    if options.levels:
        settings.asked_levels = options.levels
    if roster:
        settings.roster = roster
    _amend_policy(settings.policy, options)
    return settings


def _amend_policy(policy: Policy, options: ClassOptions) -> None:
    if options.keep:
        policy.keep = options.keep
    policy.weights.update(options.weights)

    if options.penalties:
        # Giving either kind of penalty replaces both.
        policy.late_penalty = 0
        policy.daily_penalty = 0
        for share, is_daily in options.penalties:
            if is_daily:
                policy.daily_penalty = share
            else:
                policy.late_penalty = share

    if options.due:
        # The same deadline, typed again in another time zone, keeps its first zone.
        is_unchanged = policy.due and policy.due.replace(tzinfo=None) == options.due
        if not is_unchanged:
            policy.due = options.due if options.due.tzinfo else options.due.astimezone()
