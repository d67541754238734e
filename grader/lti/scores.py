"""Decide what an LMS's gradebook should hold for one student's grade on one assignment."""

from datetime import datetime
from typing import NamedTuple

from grader.gradebook.attempt_policy import terms_for, withholds_results
from grader.gradebook.level_attempts import not_graded_yet
from grader.gradebook.missing_work import awaits_work, lacks_final_download, time_ends_at
from grader.gradebook.student_grades import AssignmentGrade
from grader.i18n import Wording, phrase
from grader.lti.records import Score

EMPTY = Score()


class LmsGrade(NamedTuple):
    """The score for an LMS, or why it has no number.

    If `score` is None, the grade is being worked out, and the LMS keeps what it has until then.
    """

    score: Score | None
    reason: Wording = ""
    # When the score will change by itself, if it will.
    changes_at: datetime | None = None


def lms_grade(grade: AssignmentGrade, released: AssignmentGrade, now: datetime) -> LmsGrade:
    """Return the score for a grade. `released` is that grade as its student may see it."""
    if withholds_results(grade.assignment):
        return LmsGrade(EMPTY, phrase("The results are not published."))
    opens = terms_for(grade.assignment.policy, []).opens
    if opens and now < opens:
        return LmsGrade(EMPTY, phrase("The assignment has not opened."), changes_at=opens)
    if any(level.terms.awaits_hand_in for level in grade.marks.values()):
        return LmsGrade(EMPTY, phrase("Their exam is running."))
    if released.is_excused:
        return LmsGrade(EMPTY, phrase("The student is excused."))
    if released.total is None:
        return _without_total(grade, released)
    if not released.out_of:
        return LmsGrade(EMPTY, phrase("The assignment has no points."))

    levels = released.marks.values()
    if awaits_work(levels, released.adjustments, now, is_served=True):
        if lacks_final_download(levels, now):
            return LmsGrade(EMPTY, phrase("The last download is from before the deadline."))
        return LmsGrade(EMPTY, phrase("Nothing is handed in yet."), changes_at=time_ends_at(levels))
    has_work = any(level.attempt_count for level in levels)
    return LmsGrade(Score(points=released.total, out_of=released.out_of, has_work=has_work))


def _without_total(grade: AssignmentGrade, released: AssignmentGrade) -> LmsGrade:
    reasons = {name: level.reason for name, level in released.marks.items() if level.reason}
    lasting = [name for name, reason in reasons.items() if reason != not_graded_yet()]
    if reasons and not lasting:
        return LmsGrade(None, phrase("The work is being graded."))
    if grade.total is not None:
        return LmsGrade(EMPTY, phrase("The marks are not released."))

    level = next(name for name in grade.marks if grade.marks[name].reason)
    return LmsGrade(EMPTY, phrase("{level}: {why}", level=level, why=grade.marks[level].reason))
