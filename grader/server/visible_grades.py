"""The signed-in student's grades, as a page that lists levels may show them."""

from msgspec.structs import replace

from grader.gradebook.records import Assignment
from grader.gradebook.student_grades import StudentGrades
from grader.i18n import phrase
from grader.server.route_helpers import current_site
from grader.server.student_request import current_student, student_access


def visible_grades(assignments: list[Assignment]) -> StudentGrades:
    """Return the student's grades, without the titles of an exam that they have yet to start."""
    untitled = []
    for assignment in assignments:
        secret = filter(student_access(assignment.levels[0]).awaits_start, assignment.levels)
        titles = assignment.titles | dict.fromkeys(secret, phrase("A level of the exam"))
        untitled.append(replace(assignment, titles=titles))
    return current_site().term.released_grades(current_student(), untitled)
