"""Work out a student's grade on one level, from their attempts and the teacher's overrides."""

import math
from collections.abc import Sequence

from grader.gradebook.attempt_policy import Terms
from grader.gradebook.level_attempts import LevelAttempts, not_graded_yet
from grader.gradebook.level_grade import LevelGrade
from grader.gradebook.marked_attempts import MarkedAttempts
from grader.gradebook.marking_notes import marking_notes, unnamed_marks
from grader.gradebook.partial_credit import CreditedAttempts
from grader.gradebook.records import (
    Assignment,
    Attempt,
    Override,
    Summary,
)
from grader.grading.result import MAX_SCORE, round_score
from grader.i18n import Phrase, Wording, joined, phrase


def grade_level(
    assignment: Assignment,
    level: str,
    terms: Terms,
    attempts: list[Attempt],
    summaries: dict[str, Summary],
    overrides: Sequence[Override],
    absence_doubt: Wording = "",
    owner_doubt: Wording = "",
) -> LevelGrade:
    """Work out a grade. `overrides` are those for this level, and for its whole assignment.

    `owner_doubt` says why some other work may be this student's, and may count instead.
    """
    grade = LevelGrade(assignment=assignment, terms=terms, attempts=attempts, doubt=absence_doubt)
    in_time = attempts
    if terms.closes:
        in_time = _before_close(grade)
    marks = [one for one in overrides if _is_mark(one) and (one.details or one.score is not None)]
    overrides = [one for one in overrides if not _is_mark(one)]
    history = _history(grade, in_time, summaries, marks, is_overridden=bool(overrides))
    grade.history = history
    if in_time:
        _describe_attempts(grade, history)
    if owner_doubt and not grade.doubt and not _has_best_possible_score(grade, history):
        grade.doubt = owner_doubt
    grade.attempt_count = len(attempts)

    applied = [override for override in overrides if not override.is_ambiguous]
    ambiguous = [override for override in overrides if override.is_ambiguous]
    grade.adjustments = [override for override in applied if override.level]
    grade.additions = [override for override in applied if override.change > 0]
    sets_the_score = any(override.score is not None for override in grade.adjustments)

    if ambiguous:
        grade.has_ambiguous_override = True
        grade.reason = _may_mean_another_student(ambiguous[0])
    elif any(override.is_excused for override in applied):
        grade.is_excused = True
    elif grade.doubt and not sets_the_score:
        grade.reason = grade.doubt
    elif not sets_the_score and _awaits_an_earlier_result(grade):
        grade.reason = not_graded_yet()
    elif not sets_the_score and grade.marking and grade.marking.waiting:
        grade.waiting = grade.marking.waiting
        names = ", ".join(question.name for question in grade.waiting)
        grade.reason = phrase("no mark yet for {questions}", questions=names)
    else:
        counted = None if grade.doubt else grade.attempt
        grade.score = _overridden_score(grade.adjustments, history, counted)
        if not sets_the_score:
            _note_earlier_scores(grade, history)

    if attempts or overrides:
        _note_dispute(grade, history)
        grade.notes = _notes(level, grade, history, applied)
    if marks and isinstance(history, CreditedAttempts):
        grade.unreleased_marks = sum(mark.is_unreleased for mark in marks)
        if not sets_the_score and not grade.is_excused:
            _describe_marks(level, grade, history)
    return grade


def _is_mark(override: Override) -> bool:
    """Say whether an override is a mark. An ambiguous line withholds the score instead."""
    return override.is_mark and not override.is_ambiguous


def _history(
    grade: LevelGrade,
    attempts: list[Attempt],
    summaries: dict[str, Summary],
    marks: list[Override],
    *,
    is_overridden: bool,
) -> LevelAttempts:
    has_questions = any(summary.questions for summary in summaries.values())
    if has_questions or any(mark.question for mark in marks):
        return MarkedAttempts(
            grade.policy, grade.terms, attempts, summaries, is_overridden=is_overridden, marks=marks
        )
    if marks:
        return CreditedAttempts(
            grade.policy, grade.terms, attempts, summaries, is_overridden=is_overridden, marks=marks
        )
    return LevelAttempts(
        grade.policy, grade.terms, attempts, summaries, is_overridden=is_overridden
    )


def _describe_marks(level: str, grade: LevelGrade, history: CreditedAttempts) -> None:
    grade.newer = grade.attempt and history.newer_attempt(grade.attempt)
    if grade.newer:
        grade.newer_summary = history.summaries.get(grade.newer.files_hash)
        marking = isinstance(history, MarkedAttempts) and history.marking(grade.newer)
        grade.newer_marking = marking or history.credit_as_marking(grade.newer)
    if not grade.credit and any(given.earned for given in grade.other_credits()):
        note = phrase("{level}: partial credit is on an attempt that does not count", level=level)
        grade.notes = [*grade.notes, note]
    if isinstance(history, MarkedAttempts):
        grade.notes = [*grade.notes, *marking_notes(level, history, grade.newer)]
        grade.unnamed_marks = unnamed_marks(history)


def _has_best_possible_score(grade: LevelGrade, history: LevelAttempts) -> bool:
    return bool(grade.attempt and grade.keeps_best and history.earned(grade.attempt) == MAX_SCORE)


def _awaits_an_earlier_result(grade: LevelGrade) -> bool:
    """Say whether it is still unknown which attempt some added points were given for."""
    last_seen = max((override.last_seen_attempt for override in grade.additions), default=0)
    if not last_seen:
        return False
    earlier = [one for one in grade.attempts_to_grade() if one.number <= last_seen]
    return any(one.files_hash not in grade.summaries for one in earlier)


def _before_close(grade: LevelGrade) -> list[Attempt]:
    """Return the attempts that came in time. One with no time takes that of a copy that has one."""
    too_late = {one.content for one in grade.attempts if one.time and grade.came_after_close(one)}
    in_time = []
    for attempt in grade.attempts:
        is_undated_copy = attempt.time is None and attempt.content in too_late
        if not is_undated_copy and not grade.came_after_close(attempt):
            in_time.append(attempt)
    return in_time


def _describe_attempts(grade: LevelGrade, history: LevelAttempts) -> None:
    counted = history.attempt_that_counts(history.attempts)
    assert counted
    grade.attempt = counted
    grade.lateness = history.lateness_of(counted)
    grade.doubt = history.doubt(counted)
    grade.keeps_best = history.keeps_best
    summary = history.summaries.get(counted.files_hash)
    if summary and not summary.problem:
        grade.summary = summary
    if isinstance(history, CreditedAttempts):
        grade.credit = history.credit(counted)
    if isinstance(history, MarkedAttempts):
        grade.marking = history.marking(counted)
    grade.last_summary = history.summaries.get(history.attempts[-1].files_hash)
    summaries = (history.summaries.get(attempt.files_hash) for attempt in history.attempts)
    grade.has_passed = any(one and one.passed for one in summaries)


def _note_earlier_scores(grade: LevelGrade, history: LevelAttempts) -> None:
    """Record what the level would score with the work that points on the total were given for."""
    for override in grade.additions:
        last_seen = override.last_seen_attempt
        before = None if override.level else history.counted_up_to(last_seen)
        if before is None:
            continue
        score = grade.score
        if _replaced_attempt(history, grade.attempt, override):
            score = _overridden_score(grade.adjustments, history, before, as_of=last_seen)
        grade.earlier_scores[last_seen] = score or 0


def _overridden_score(
    overrides: Sequence[Override],
    history: LevelAttempts,
    counted: Attempt | None,
    as_of: float = math.inf,
) -> float | None:
    """Return what an attempt earns, after the overrides in the order of their lines.

    A score that the teacher set always applies, and so do points taken off. Added points belong
    to the attempt that they were given for: once other work counts, the student has the better of
    that attempt with its points and the new work without them. Points that were given after the
    attempt numbered `as_of` come on top.
    """
    score = history.earned(counted) if counted else 0
    if any(override.score is not None for override in overrides):
        return apply_overrides(score, overrides)

    remaining = []
    additions = []
    for override in overrides:
        replaced = _replaced_attempt(history, counted, override)
        if replaced and override.change > 0 and override.last_seen_attempt < as_of:
            additions.append(
                (override.last_seen_attempt, history.earned(replaced) or 0, override.change)
            )
        else:
            remaining.append(override)

    earlier_score: float = 0
    for _last_seen, earned, points in sorted(additions):
        earlier_score = max(earlier_score, earned) + points
    return apply_overrides(max(score or 0, earlier_score), remaining)


def apply_overrides(score: float | None, overrides: Sequence[Override]) -> float | None:
    """Return a score after each of the overrides in turn."""
    for override in overrides:
        score = override.applied_to(score)
    return None if score is None else round_score(score)


def _replaced_attempt(
    history: LevelAttempts, counted: Attempt | None, override: Override
) -> Attempt | None:
    """Return the attempt that an override was made on, if other work has come to count since."""
    before = history.counted_up_to(override.last_seen_attempt)
    if before is None or counted is None or history.is_same_work(before, counted):
        return None
    return before


def _note_dispute(grade: LevelGrade, history: LevelAttempts) -> None:
    """Show a disputed attempt while there is no score, or if it came after the teacher's score."""
    attempt = history.last_disputed() if grade.doubt else None
    if attempt is None:
        return
    scores = [override for override in grade.adjustments if override.score is not None]
    if grade.reason or all(attempt.number > override.last_seen_attempt for override in scores):
        grade.disputed = attempt, history.summaries[attempt.files_hash]


def _notes(
    level: str, grade: LevelGrade, history: LevelAttempts, overrides: Sequence[Override]
) -> list[Wording]:
    """Return what the teacher should know about a grade, apart from why it has no score."""
    notes: list[Wording] = []
    for override in overrides:
        later_work = _later_work_note(level, grade, history, override)
        if later_work:
            notes.append(later_work)

    if grade.summary and "wrong-level" in grade.summary.faults:
        notes.append(joined([f"{level}:", grade.summary.faults["wrong-level"]]))
    if grade.adjustments and (grade.score or 0) > MAX_SCORE:
        notes.append(phrase("{level} is adjusted to more than full marks", level=level))
    if grade.terms.extension and grade.attempt and grade.attempt.late and not grade.attempt.time:
        notes.append(
            phrase(
                "{level} is marked late but has no time, so it counts as within the extension",
                level=level,
            )
        )
    if len(history.attempts) < len(grade.attempts):
        notes.append(phrase("{level}: work that came after the close does not count", level=level))
    return notes


def _later_work_note(
    level: str, grade: LevelGrade, history: LevelAttempts, override: Override
) -> Phrase | None:
    """Point out an attempt that came after an override, and that earns more or may do so."""
    counted = grade.attempt
    if not override.changes_the_score or counted is None or grade.reason:
        return None
    if grade.disputed or (grade.doubt and counted.number > override.last_seen_attempt):
        return _still_applies(
            phrase("{level}: a later attempt has no score.", level=level), override
        )

    before = history.counted_up_to(override.last_seen_attempt)
    is_unread = grade.marking and grade.marking.waiting and override.score is not None
    if is_unread and not (before and history.is_same_work(before, counted)):
        unread = phrase("{level}: a later attempt has answers that are not marked.", level=level)
        return _still_applies(unread, override)
    earned_before = history.earned(before) if before else None
    earned_now = history.earned(counted)
    if earned_now is None or earned_now <= (earned_before or 0):
        return None

    earns = phrase("{level}: a later attempt earns {score}.", level=level, score=f"{earned_now:g}")
    if not before or override.score is not None or override.change < 0:
        return _still_applies(earns, override)
    if not override.line:
        return joined([earns, phrase("The added points apply only to the earlier attempt")])
    stay = phrase(
        "The points on line {line} of adjustments.csv apply only to the earlier attempt",
        line=override.line,
    )
    return joined([earns, stay])


def _still_applies(later_work: Phrase, override: Override) -> Phrase:
    if not override.line:
        return joined([later_work, phrase("The override still applies")])
    return joined(
        [later_work, phrase("Line {line} of adjustments.csv still applies", line=override.line)]
    )


def _may_mean_another_student(override: Override) -> Phrase:
    return phrase(
        "line {line} of adjustments.csv may mean this student or another. Check its id and name",
        line=override.line,
    )
