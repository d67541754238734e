"""The marks that a person gives to a level's questions, and the score that they make.

A mark is an override with a `question`. Its `answer` names the files that it was given on.
"""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple

from grader.gradebook.mark_details import LineComment, MarkDetails, placed_comments
from grader.gradebook.records import Attempt, Override, Summary, WaitingQuestion
from grader.grading.result import MAX_SCORE, Result, round_score
from grader.i18n import Phrase, phrase

# A name starts with a letter, so that a spreadsheet never takes it for a number.
ANSWER_PREFIX = "w"
ANSWER_DIGITS = 8
# Two shares of at most this many points never round to the same score.
_MAX_EXACT_POINTS = 100


class GivenMark(NamedTuple):
    """A question's mark or partial credit, and what its points earn of the level's 100."""

    points: float
    earned: float
    comment: str
    # A line of adjustments.csv has none.
    details: MarkDetails | None = None

    @property
    def remarks(self) -> list[str]:
        """The words of its rubric items, and then its comment."""
        items = self.details.items if self.details else ()
        return list(filter(None, [*(item.text for item in items), self.comment]))


class Marking(NamedTuple):
    """How far one attempt has been marked. Its `score` is before any late penalty."""

    marks: dict[str, GivenMark]
    waiting: list[WaitingQuestion]
    score: float
    # A penalty applies to these, so that a grade is rounded only once. The second is the score if
    # each question that waits gets full marks.
    unrounded_score: float = 0
    unrounded_most: float = 0
    # The partial credit and comments on the automatic part. All the scores include it.
    credit: GivenMark | None = None

    @property
    def line_comments(self) -> list[LineComment]:
        """The comments on lines of code, from all of the marks."""
        given = [self.credit, *self.marks.values()]
        return [line for mark in given if mark and mark.details for line in mark.details.lines]

    def comments_placed_in(self, result: Result) -> list[LineComment]:
        """Return the comments on the lines that a result shows, each with its number there."""
        return list(placed_comments(self.line_comments, [result.source, *result.other_files]))

    def comments_beside(self, result: Result) -> dict[tuple[str, int], list[str]]:
        """Return the comments on the lines that a result shows, by their file and line."""
        texts: dict[tuple[str, int], list[str]] = {}
        for comment in self.comments_placed_in(result):
            texts.setdefault((comment.file, comment.line), []).append(comment.text)
        return texts

    def comments_elsewhere(self, result: Result) -> list[LineComment]:
        """Return the comments on lines that a result does not show, as in an imported module."""
        sources = [result.source, *result.other_files]
        return [one for one in self.line_comments if not any(placed_comments([one], sources))]

    @property
    def is_finished(self) -> bool:
        """Whether no question waits for a mark."""
        return not self.waiting

    @property
    def waiting_points(self) -> float:
        """The share of the level's 100 that waits for a mark."""
        return round_score(sum(question.worth for question in self.waiting))


def answer_name(attempt: Attempt) -> str:
    """Return what the column `answer` of adjustments.csv calls an attempt's files."""
    return ANSWER_PREFIX + attempt.files_hash[:ANSWER_DIGITS]


def find_question(typed: str, names: Iterable[str]) -> str | None:
    """Return the name of the question that the teacher typed. Case matters only if it must."""
    similar = [name for name in names if name.strip().casefold() == typed.casefold()]
    if typed in similar:
        return typed
    return similar[0] if len(similar) == 1 else None


def mark_problem(mark: Override, points_by_question: Mapping[str, float]) -> Phrase | None:
    """Return why a mark does not fit a level that has these questions, or None."""
    if not points_by_question:
        return phrase("{level} has no questions to mark.", level=mark.level)
    name = find_question(mark.question, points_by_question)
    if name is None:
        return phrase(
            "{level} has no question {question}. Its questions are: {names}.",
            level=mark.level,
            question=mark.question,
            names=", ".join(points_by_question),
        )

    points = f"{points_by_question[name]:g}"
    if mark.out_of and f"{mark.out_of:g}" != points:
        return phrase(
            "the mark is out of {old}, but {question} now has {points} points. Give the mark "
            "again, and write {points} in a column named out_of.",
            old=f"{mark.out_of:g}",
            question=name,
            points=points,
        )
    if not 0 <= (mark.score or 0) <= points_by_question[name]:
        return phrase(
            "a mark for {question} must be from 0 to {points}.", question=name, points=points
        )
    return None


def replaces(new: Override, old: Override) -> bool:
    """Say whether a student's later mark replaces an earlier one that does not fit its level.

    If the question's points have changed, the later mark may be on any answer. Any other answer
    that may still count is listed in to_mark.csv.
    """
    is_same_question = new.question.casefold() == old.question.casefold()
    if new.level != old.level or not is_same_question or new.line <= old.line:
        return False
    is_same_answer = new.answer[:ANSWER_DIGITS] == old.answer[:ANSWER_DIGITS]
    return is_same_answer or new.out_of != old.out_of


def apply_marks(
    summary: Summary, marks: Iterable[Override], credit: GivenMark | None = None
) -> Marking:
    """Add these marks to an automatic score. Of two for one question, the later line counts."""
    points = {question.name: question.points for question in summary.questions}
    by_question = {
        find_question(mark.question, points): mark
        for mark in marks
        if not mark_problem(mark, points)
    }

    share_of_questions = _unrounded(summary.waiting_points)
    score_per_point = share_of_questions / sum(question.points for question in summary.questions)
    score = _unrounded(summary.score)
    if credit:
        score += credit.earned
    if summary.passed or round_score(score + summary.waiting_points) >= MAX_SCORE:
        score = MAX_SCORE - share_of_questions  # So that full marks give exactly 100.
    given = {}
    waiting = []
    for question in summary.questions:
        mark = by_question.get(question.name)
        if mark is None or mark.score is None:
            waiting.append(question)
            continue
        earned = question.worth * mark.score / question.points
        given[question.name] = GivenMark(
            mark.score, round_score(earned), mark.comment, mark.details
        )
        score += score_per_point * mark.score
    return Marking(
        marks=given,
        waiting=waiting,
        score=round_score(score),
        unrounded_score=score,
        unrounded_most=score + score_per_point * sum(question.points for question in waiting),
        credit=credit,
    )


def _unrounded(score: float) -> float:
    """Return the simple share of 100 that a stored score was rounded from, or else the score.

    A result keeps only two decimals, so 5 points of 15 are stored as 33.33.
    """
    share = Fraction(score / MAX_SCORE).limit_denominator(_MAX_EXACT_POINTS)
    exact = float(share * MAX_SCORE)
    return exact if round_score(exact) == score else score
