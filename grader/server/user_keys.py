"""How the server names its users. A user is a string: `TEACHER`, or a student's key."""

from grader.gradebook.people import Person

TEACHER = "teacher"


def name_in_log(person: Person | None) -> str:
    """Return how the log names a student, such as `student 1001`. No person means the teacher."""
    if person is None:
        return "the teacher"
    return f"student {person.id or person.name}"
