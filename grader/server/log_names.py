"""How the server's log names a student."""

from grader.gradebook.people import Person


def name_in_log(person: Person) -> str:
    """Return how the log names a student, such as `student 1001`."""
    return f"student {person.id or person.name}"
