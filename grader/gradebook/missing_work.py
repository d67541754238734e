"""Decide when missing work becomes a 0 in an LMS. Exports and the LTI connection both ask here.

The gradebook shows 0 for missing work at any time. In an LMS, that 0 would look like a grade.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime

from grader.gradebook.level_grade import LevelGrade
from grader.gradebook.records import Attempt, Override


def awaits_work(
    levels: Iterable[LevelGrade],
    total_overrides: Sequence[Override],
    now: datetime,
    *,
    is_served: bool,
) -> bool:
    """Say whether a student has no work or score on any of these levels, and it may still come.

    With no deadline, a server takes work for ever. A class that was never served takes its work in
    the LMS, so the teacher's download is all that there is.
    """
    counted = [level for level in levels if not level.is_excused]
    if not has_no_work_or_score(counted, total_overrides):
        return False
    if lacks_final_download(counted, now):
        return True
    return any(_has_time(level, now, is_served=is_served) for level in counted)


def lacks_final_download(levels: Iterable[LevelGrade], now: datetime) -> bool:
    """Say whether a student's time on a level has ended, but only since its last download."""
    for level in levels:
        downloaded_at = level.assignment.downloaded_at
        end = _end(level)
        is_from_lms = not level.is_excused and not level.policy.minutes
        if is_from_lms and downloaded_at and end and downloaded_at <= end < now:
            return True
    return False


def is_for_other_levels(downloaded: Iterable[Attempt], levels: Sequence[str]) -> bool:
    """Say whether most of those in a download have answered only other levels than these."""
    with_level = [attempt for attempt in downloaded if attempt.level]
    everyone = {attempt.submitter_key for attempt in with_level}
    answered = {attempt.submitter_key for attempt in with_level if attempt.level in levels}
    return 2 * len(answered) < len(everyone)


def has_no_work_or_score(levels: Iterable[LevelGrade], total_overrides: Sequence[Override]) -> bool:
    """Say whether a student has handed in nothing on these levels, and was given no points."""
    counted = [level for level in levels if not level.is_excused]
    if any(level.attempt_count for level in counted):
        return False
    of_levels = [override for level in counted for override in level.adjustments]
    return not any(map(_gives_a_score, [*of_levels, *total_overrides]))


def time_ends_at(levels: Iterable[LevelGrade]) -> datetime | None:
    """Return when a student's time ends on the last of these levels, or None if it never does."""
    ends = [_end(level) for level in levels if not level.is_excused]
    if None in ends:
        return None
    return max(filter(None, ends), default=None)


def is_unopened(level: LevelGrade, now: datetime) -> bool:
    """Say whether a level has yet to open."""
    return level.terms.opens is not None and now < level.terms.opens


def _gives_a_score(override: Override) -> bool:
    """Say whether an override means something without any work. A deduction does not."""
    return override.score is not None or override.change > 0


def _has_time(level: LevelGrade, now: datetime, *, is_served: bool) -> bool:
    if level.terms.has_finished_exam:
        return False
    if is_unopened(level, now):
        return True
    end = _end(level)
    if end is None:
        return is_served
    return now <= end


def _end(level: LevelGrade) -> datetime | None:
    if level.policy.minutes:
        return level.terms.closes  # An exam can be started until it closes.
    return level.terms.due or level.terms.closes
