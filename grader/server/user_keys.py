"""How the server names its users. A user is a string: `TEACHER`, or a student's key."""

from grader.gradebook.people import Person

TEACHER = "teacher"
# The one student of a workspace.
WORKSPACE_STUDENT = Person(id="me", name="")


def user_key(person: Person) -> str:
    """Return a student's key. It names the LMS, whose own number may be another student's id."""
    return f"{person.lms}:{person.id.casefold()}"


def name_in_log(user: str) -> str:
    """Return how the log names a user, such as `student 1001`."""
    if user == TEACHER:
        return "the teacher"
    return f"student {user.removeprefix(':')}"
