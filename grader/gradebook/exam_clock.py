"""The rules that say when one student's exam ends.

The end decides only what the server accepts. No grade depends on it, so a change of an exam's
minutes never takes away work that was accepted.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from msgspec.structs import replace

from grader.gradebook.attempt_policy import terms_for
from grader.gradebook.exam_session import ExamSession
from grader.gradebook.records import Assignment, Override

Phase = Literal["not started", "sitting", "ended"]
# A save that was sent as time ran out may take this long to arrive.
SAVE_GRACE = timedelta(seconds=2)


class ExamClock(NamedTuple):
    """One student's time in one timed assignment."""

    assignment: Assignment
    session: ExamSession
    extra_minutes: float
    # The student's own close, if the assignment has one.
    closes: datetime | None
    # The name of another exam that the student is taking, if this one would otherwise open again.
    waits_for: str = ""

    @property
    def minutes(self) -> float:
        """How long the student has from their start."""
        return (self.assignment.policy.minutes or 0) + self.extra_minutes

    @property
    def ends_at(self) -> datetime | None:
        """When the student's time ends, or None if they have not started."""
        session = self.session
        if not session.started_at:
            return None
        if session.finished_at:
            return session.finished_at
        minutes = self.minutes
        if self.waits_for:
            minutes += session.extra_minutes - self.extra_minutes
        end = session.started_at + timedelta(minutes=minutes, seconds=session.moved_seconds)
        return min(end, self.closes or end)

    def phase(self, now: datetime) -> Phase:
        """Say whether the student has not started, is taking the exam, or has ended it."""
        end = self.ends_at
        if not end:
            return "not started"
        if self.session.finished_at or self.waits_for:
            return "ended"
        return "sitting" if now < end else "ended"

    def seconds_left(self, now: datetime) -> float:
        """Return how long the student has left. Before their start, that is if they start now."""
        if not self.ends_at:
            return self._replace(session=self.started(now)).seconds_left(now)
        if self.waits_for:
            return 0
        return max(0, (self.ends_at - now).total_seconds())

    @property
    def saves_end_at(self) -> datetime | None:
        """When the server stops taking drafts, and the last ones are to be handed in."""
        if not self.ends_at or self.session.finished_at:
            return self.ends_at
        return self.ends_at + SAVE_GRACE

    def is_hand_in_due(self, now: datetime) -> bool:
        """Say whether the last drafts are final, and have yet to be handed in."""
        end = self.saves_end_at
        return end is not None and now >= end and not self.session.is_handed_in

    def is_about_to_reopen(self, now: datetime) -> bool:
        """Say whether the student's time had ended, and a change since then gives them more."""
        updated = self.updated(now)
        if updated == self.session or self._replace(session=updated).phase(now) != "sitting":
            return False
        as_last_seen = self._replace(extra_minutes=self.session.extra_minutes)
        return self.session.is_handed_in or as_last_seen.phase(now) == "ended"

    def started(self, now: datetime) -> ExamSession:
        """Return the session as it is when the student starts."""
        return replace(self.not_started(), started_at=now, extra_minutes=self.extra_minutes)

    def not_started(self) -> ExamSession:
        """Return the session without its start. Work that was on time stays on time."""
        return ExamSession(
            postponed_seconds=self.session.postponed_seconds, last_draft=self.session.last_draft
        )

    def updated(self, now: datetime) -> ExamSession:
        """Return the session as it must be after any change to the student's minutes."""
        session = self.session
        is_as_seen = self.extra_minutes == session.extra_minutes and not session.is_handed_in
        if is_as_seen or not self.ends_at or self.waits_for:
            return session
        added = timedelta(minutes=self.extra_minutes - session.extra_minutes)
        earlier_end = session.finished_at or self.ends_at - added
        if added > timedelta() and earlier_end <= now:
            return self._reopened(now, earlier_end)
        # Once the exam is over, removing an override and adding it again must not reopen it.
        if self.phase(now) == "sitting" or not session.is_handed_in:
            return replace(session, extra_minutes=self.extra_minutes, is_handed_in=False)
        return session

    def _reopened(self, now: datetime, earlier_end: datetime) -> ExamSession:
        """Return a session in which the new extra minutes begin now."""
        session = self.session
        assert session.started_at
        earlier_minutes = self.minutes - self.extra_minutes + session.extra_minutes
        unmoved_end = session.started_at + timedelta(minutes=earlier_minutes)
        return replace(
            self.started(session.started_at),
            moved_seconds=(now - unmoved_end).total_seconds(),
            postponed_seconds=session.postponed_seconds + (now - earlier_end).total_seconds(),
        )


def exam_clock(
    assignment: Assignment, overrides: Sequence[Override], session: ExamSession | None
) -> ExamClock:
    """Return a student's clock. An exam has one end, so the level with the most time decides."""
    session = session or ExamSession()
    if not overrides:
        return ExamClock(assignment, session, 0, terms_for(assignment.policy, [], session).closes)

    applied = [one for one in overrides if not one.is_ambiguous and not one.found_no_draft]
    extras = []
    closes = []
    for level in assignment.levels:
        own = [one for one in applied if _is_for(one, assignment, level)]
        extras.append(sum(override.extra_minutes for override in own))
        closes.append(terms_for(assignment.policy, own, session).closes)
    return ExamClock(
        assignment=assignment,
        session=session,
        extra_minutes=max(extras, default=0),
        closes=max(filter(None, closes), default=None),
    )


def _is_for(override: Override, assignment: Assignment, level: str) -> bool:
    if override.level:
        return override.level == level
    return override.assignment == assignment.id
