"""What the teacher says on the command line. What they leave unsaid stays as it was."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from grader.course.folders import Course
from grader.errors import GraderError
from grader.gradebook.people import Person
from grader.gradebook.records import Settings
from grader.i18n import phrase


class ClassOptions(NamedTuple):
    levels: list[str]
    roster: Path | None
    # Each is a share in per cent, and whether it is for each day.
    penalties: list[tuple[float, bool]]
    due: datetime | None
    keep: Literal["latest", "best"] | None
    weights: list[tuple[str, float]]
    # Which of --course and --data were given.
    graded_with: list[str]

    def for_course(self, course: Course) -> ClassOptions:
        """With each level under its own name. Raises for one that the course lacks."""
        weights = [(course.level(typed).name, weight) for typed, weight in self.weights]
        return self._replace(levels=[course.level(n).name for n in self.levels], weights=weights)


def amend(
    settings: Settings, request: ClassOptions, roster: list[Person] | None, is_new_work: bool
) -> Settings:
    if not is_new_work and (forgotten := set(settings.graded_with) - set(request.graded_with)):
        raise GraderError(
            phrase("These results were graded with {option}. Give it again.", option=min(forgotten))
        )
    settings.graded_with = request.graded_with
    policy = settings.policy
    settings.asked, settings.roster = request.levels or settings.asked, roster or settings.roster
    policy.keep = request.keep or policy.keep
    policy.weights |= dict(request.weights)
    if given := {daily: share for share, daily in request.penalties}:
        policy.late_penalty, policy.daily_penalty = given.get(False, 0), given.get(True, 0)
    # The same deadline, typed again in another zone, keeps the one that it was first given in.
    if request.due and not (policy.due and policy.due.replace(tzinfo=None) == request.due):
        policy.due = request.due if request.due.tzinfo else request.due.astimezone()
    return settings
