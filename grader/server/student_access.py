"""What one student may do on one assignment now, and how far they have come."""

import time
from concurrent.futures import wait
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple

from flask import abort

from grader.course.folders import Level
from grader.course.level_submissions import is_untouched
from grader.errors import UnreadableFile
from grader.gradebook import dates
from grader.gradebook.attempt_policy import Lateness, has_opened, lateness_at, withholds_results
from grader.gradebook.exam_clock import SAVE_GRACE, ExamClock
from grader.gradebook.level_grade import LevelGrade
from grader.gradebook.records import Attempt, Student, Summary
from grader.gradebook.student_grades import StudentGrades
from grader.i18n import _, verbatim
from grader.server.served_term import ServedLevel
from grader.server.site import Site
from grader.student.drafts import as_submission
from grader.submission.reading import Submission

# What stands for the score of work that has none yet.
_UNKNOWN = "?"
# A request waits this long for a workspace's changed files to be graded. Then the page asks again.
_GRADING_WAIT_SECONDS = 1


def is_closed(grade: LevelGrade) -> bool:
    """Say whether the student's close has passed. Its last second counts whole."""
    return bool(grade.terms.closes and dates.now().replace(microsecond=0) > grade.terms.closes)


def exams_being_taken(clocks: dict[int, ExamClock]) -> list[int]:
    """Return the id of each exam whose time is running. There is at most one."""
    return [exam for exam, clock in clocks.items() if clock.phase(dates.now()) == "sitting"]


class Standing(NamedTuple):
    """A student's progress on one level. `score` is None if they have not tried it."""

    level: Level
    score: float | str | None
    passed: bool
    is_open: bool
    # Some questions wait for the teacher, and `score` is the automatic part.
    waits: bool = False
    # How late the attempt that counts is.
    lateness: Lateness = Lateness()
    # It has an attempt, whose result is withheld.
    is_handed_in: bool = False


class Risk(NamedTuple):
    """A warning that an attempt could lower the grade. A student may dismiss a whole `kind`."""

    kind: Literal["latest", "late"]
    text: str


class StudentAccess:
    """One student on one assignment. Their grades are read once, when they are first needed."""

    def __init__(self, site: Site, student: Student, levels: list[ServedLevel]) -> None:
        self._site = site
        self._student = student
        self._levels = levels
        self.assignment = levels[0].assignment
        # Whether `standings` has a workspace's changed files graded.
        self.grades_files = True
        # Whether `standings` lacks the score of a workspace's file that is being graded.
        self.is_grading = False
        self._wait_until = time.monotonic() + _GRADING_WAIT_SECONDS

    @cached_property
    def grades(self) -> StudentGrades:
        """The student's grades on this assignment."""
        return self._site.term.released_grades(self._student, [self.assignment])

    @cached_property
    def _clocks(self) -> dict[int, ExamClock]:
        return self._site.exams.clocks(self._student)

    @property
    def clock(self) -> ExamClock | None:
        """The student's clock, if this assignment is a timed exam."""
        return self._clocks.get(self.assignment.id)

    @property
    def is_hidden_by_exam(self) -> bool:
        """Whether the student is taking another exam now."""
        sitting = exams_being_taken(self._clocks)
        return bool(sitting) and self.assignment.id not in sitting

    def awaits_start(self, level: str) -> bool:
        """Say whether a level is secret until the student starts. One with their work is not."""
        if not self.clock or self.clock.session.started_at:
            return False
        return not self.grades.marks[level].attempts

    def require_not_hidden(self) -> None:
        """Refuse the request if the student is taking another exam."""
        if self.is_hidden_by_exam:
            abort(403, _("Your other work is hidden until your exam ends."))

    def require_readable(self, level: Level) -> None:
        """Refuse the request unless the student may see a level."""
        self.require_not_hidden()
        if self._site.read_only:
            abort(403, _("This class is open only for reading feedback."))
        policy = self.assignment.policy
        if policy.opens and not has_opened(self.assignment):
            abort(403, _("It opens at {time}.", time=policy.show(policy.opens)))
        if self.awaits_start(level.name):
            abort(403, _("Start the exam first."))
        if policy.in_order and level.name not in self._reached_levels:
            abort(403, self.how_to_open)

    @property
    def how_to_open(self) -> str:
        """What a student is told of a locked level. It is empty if levels are never locked."""
        if not self.assignment.policy.in_order:
            return ""
        titles = {served.level.name: served.level.title for served in self._levels}
        title = verbatim(titles[self._reached_levels[-1]])
        if withholds_results(self.assignment):
            return _(
                "That level is locked. Levels open in order: evaluate “{title}” first.", title=title
            )
        return _("That level is locked. Levels open in order: pass “{title}” first.", title=title)

    def closed_message(self, level: Level) -> str:
        """Return why a level takes no work from this student now, or an empty text if it does."""
        policy = self.assignment.policy
        clock = self.clock
        if clock and clock.ends_at and clock.phase(dates.now()) == "ended":
            return _("Your exam ended at {time}.", time=policy.show(clock.ends_at))
        closed = self._past_close_message(level)
        if not closed and clock and not clock.ends_at:
            return _("Start the exam first.")
        return closed

    def refusal_to_save(self, level: Level, arrived_at: datetime) -> str:
        """Like `closed_message`, but an exam takes a draft that was sent as its time ran out."""
        end = self.clock.saves_end_at if self.clock else None
        if end and arrived_at < end:
            closes = self.grades.marks[level.name].terms.closes
            if not closes or arrived_at < closes + SAVE_GRACE:
                return ""
        return self.closed_message(level)

    def _past_close_message(self, level: Level) -> str:
        policy = self.assignment.policy
        if not policy.closes:
            return ""
        grade = self.grades.marks[level.name]
        if not grade.terms.closes or not is_closed(grade):
            return ""
        return _("This level closed at {time}.", time=policy.show(grade.terms.closes))

    def risk_of_attempt(self, level: Level, submission: Submission) -> Risk | None:
        """Return a warning if an attempt with these files could lower the student's grade."""
        grade = self.require_may_evaluate(level)
        score = grade.computed if grade.waiting else grade.score
        is_set_by_teacher = any(override.score is not None for override in grade.adjustments)
        if not self._site.codes or grade.policy.keep != "latest" or is_set_by_teacher:
            return None
        if not grade.attempt or grade.attempt.files_hash == submission.fingerprint:
            return None

        if withholds_results(self.assignment):
            text = _("Your latest attempt counts, even if it earns less.")
        elif score:
            text = _(
                "Your latest attempt counts, even if it earns less. Your grade for this level is "
                "now {score}.",
                score=score,
            )
        else:
            return None
        lateness = lateness_at(dates.now(), grade.policy, grade.terms)
        if not lateness.penalty:
            return Risk("latest", text)
        cost = _("New code is now late, and loses {share}%.", share=f"{lateness.penalty:g}")
        return Risk("late", f"{text} {cost}")

    def stopped_attempts(self, level: Level) -> list[Attempt]:
        """Return the student's attempts at a level that were stopped, and so are in no grade."""
        with self._site.term.connections.reader as store:
            return store.attempts.stopped(self._student.id, self.assignment.id, level.name)

    def attempts_left(self, level: Level) -> int | None:
        """Return how many more attempts the student may make, or None if there is no limit.

        A stopped attempt is used too, or its timing would give a free try. An exam's last
        draft is not.
        """
        grade = self.grades.marks[level.name]
        if grade.terms.max_attempts is None:
            return None
        used = sum(one.is_from_server and not one.is_last_draft for one in grade.attempts)
        return max(0, grade.terms.max_attempts - used - len(self.stopped_attempts(level)))

    def require_may_evaluate(self, level: Level) -> LevelGrade:
        """Refuse the request unless the student may make an attempt. Return their grade so far."""
        closed = self.closed_message(level)
        if closed:
            abort(403, closed)
        grade = self.grades.marks[level.name]
        if self.attempts_left(level) == 0:
            count = grade.terms.max_attempts
            abort(
                403,
                _(
                    "You have made all {count} attempts at this level. Ask your teacher.",
                    count=count,
                ),
            )
        return grade

    @cached_property
    def standings(self) -> list[Standing]:
        """The student's progress on each of the assignment's levels."""
        standings = []
        for served in self._levels:
            name = served.level.name
            if not self._site.codes:
                standings.append(self._standing_of_file(served))
                continue
            if self.awaits_start(name):
                continue
            is_open = not self.assignment.policy.in_order or name in self._reached_levels
            if withholds_results(self.assignment):
                untried = Standing(served.level, score=None, passed=False, is_open=is_open)
                has_attempt = bool(self.grades.marks[name].attempts)
                standings.append(untried._replace(is_handed_in=has_attempt))
                continue
            standing = Standing(
                level=served.level,
                score=self._grade_as_shown(name),
                passed=self.grades.marks[name].counts_as_passed,
                is_open=is_open,
                waits=bool(self.grades.marks[name].waiting),
                lateness=self.grades.marks[name].lateness,
            )
            standings.append(standing)
        return standings

    def _grade_as_shown(self, level: str) -> float | str | None:
        grade = self.grades.marks[level]
        if grade.is_excused or not (grade.attempts or grade.adjustments):
            return None
        score = grade.computed if grade.waiting else grade.score
        return _UNKNOWN if score is None else score

    def _has_passed(self, level: str) -> bool:
        """Say whether the student has ever passed a level, on time or late.

        While results are withheld, any attempt opens the next level.
        """
        grade = self.grades.marks[level]
        if withholds_results(self.assignment):
            return bool(grade.attempts)
        return grade.has_passed or grade.counts_as_passed

    def _standing_of_file(self, served: ServedLevel) -> Standing:
        """Return the standing of a workspace's file as it is now, as `grader status` gives it."""
        not_started = Standing(served.level, score=None, passed=False, is_open=True)
        unknown = not_started._replace(score=_UNKNOWN)
        drafts = self._site.drafts_of(self._student.key)
        try:
            text = drafts.read(served.level)
            if text is None:
                return not_started
            submission = as_submission(served.level, text, drafts)
        except UnreadableFile:
            return unknown  # The level's own page reports this.
        if submission.unreadable_reason:
            return unknown
        if is_untouched(served.level, submission):
            return not_started

        summary = self._summary_of(served, submission)
        if not summary or summary.problem:
            return unknown
        return not_started._replace(
            score=summary.score, passed=summary.passed, waits=bool(summary.waiting_points)
        )

    def _summary_of(self, served: ServedLevel, submission: Submission) -> Summary | None:
        """Return the summary of a workspace's files. They are graded if nothing has done so yet."""
        with self._site.term.connections.reader as store:
            summary = store.results.summary(served.version, submission.fingerprint)
        if summary or not self.grades_files:
            return summary
        future = self._site.attempts.grade_without_attempt(served, submission)
        if wait([future], max(0, self._wait_until - time.monotonic())).done:
            return future.result().summary
        self.is_grading = True
        return None

    @cached_property
    def _reached_levels(self) -> list[str]:
        """The levels that are open when they open in order. One that has opened stays open."""
        connections = self._site.term.connections
        with connections.reader as store:
            ever_passed = store.students.levels_ever_passed(self._student.id)

        names = self.assignment.levels
        for index, name in enumerate(names):
            if name in ever_passed or self.grades.marks[name].is_excused:
                continue
            if self._has_passed(name):
                with connections.writer as store:
                    store.students.record_pass(self._student.id, name)
            elif not any(self._has_tried(later) for later in names[index + 1 :]):
                return names[: index + 1]
        return names

    def _has_tried(self, level: str) -> bool:
        return any(attempt.is_from_server for attempt in self.grades.marks[level].attempts)
