"""What a program, or the page's countdown, is told of a student's exam."""

from grader.gradebook import dates
from grader.gradebook.exam_clock import ExamClock


def exam_state(clock: ExamClock) -> dict[str, object]:
    """Return the JSON that the manual documents. The time left is by the server's clock."""
    now = dates.now()
    return {
        "id": clock.assignment.id,
        "name": clock.assignment.name,
        "state": clock.phase(now),
        "minutes": clock.minutes,
        "seconds_left": round(clock.seconds_left(now), 3),
        "ends_at": clock.ends_at and clock.ends_at.isoformat(),
        "handed_in": clock.session.is_handed_in,
        "levels": clock.assignment.levels if clock.ends_at else [],
    }
