"""Build a gradebook from the store, and record which attempts each adjustment was made on."""

from grader.gradebook.adjustments import Adjustment
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Anchor
from grader.gradebook.student_grades import StudentGrades
from grader.store.database import Store


def load_gradebook(
    store: Store, adjustments: list[Adjustment], last_seen_attempt: int
) -> Gradebook:
    """Return the gradebook, after storing an anchor for each adjustment.

    `last_seen_attempt` is the number of the last attempt that the teacher can have seen. A new
    adjustment was made on the attempts up to that one, if its student had any. Otherwise it was
    made on all.
    """
    stored = store.anchors()
    first_guess = {one.key: stored.get(one.key, Anchor(last_seen_attempt)) for one in adjustments}
    store.save_anchors(first_guess)
    # Only a gradebook can tell which student an adjustment is for.
    gradebook = Gradebook(store, adjustments)

    anchors = dict(first_guess)
    for student in gradebook.rows:
        if not student.submitters:
            continue
        for adjustment in _adjustments_of(student):
            number, submitter_key = anchors[adjustment.key]
            if adjustment.key not in stored and _first_attempt_number(student) > last_seen_attempt:
                number = store.last_attempt_number()
            anchors[adjustment.key] = Anchor(number, submitter_key or student.submitters[0].key)
    store.save_anchors(anchors)

    if any(anchors[key].attempt_number != first_guess[key].attempt_number for key in anchors):
        return Gradebook(store, adjustments)
    return gradebook


def _adjustments_of(student: StudentGrades) -> list[Adjustment]:
    """Return the adjustments to a student's total, and then those to each level."""
    adjustments = list(student.adjustments)
    for grade in student.marks.values():
        adjustments += grade.adjustments
    return adjustments


def _first_attempt_number(student: StudentGrades) -> int:
    """Return the number of a student's first attempt at any level, or 0 if there is none."""
    numbers = []
    for grade in student.marks.values():
        numbers += [attempt.number for attempt in grade.attempts]
    return min(numbers, default=0)
