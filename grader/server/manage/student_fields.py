"""Read a field in which the teacher names students by their ids."""

import re

from grader.gradebook.records import Student
from grader.i18n import phrase
from grader.server.route_helpers import current_term
from grader.server.staff.forms import Form


def enrolled_students() -> list[Student]:
    """Return the students on the roster."""
    return [one for one in current_term().students.values() if one.enrolment == "enrolled"]


def read_students(form: Form, name: str, *, is_required: bool = False) -> list[Student]:
    """Return the enrolled students whose ids a field has, with commas between them."""
    typed_ids = re.split("[,，、]", form.text(name, is_required=is_required))
    students = {}
    for typed in filter(None, map(str.strip, typed_ids)):
        found = [one for one in enrolled_students() if one.person.id.casefold() == typed.casefold()]
        if len(found) == 1:
            students[found[0].id] = found[0]
        else:
            form.refuse(phrase("No student on the roster has the id {id}.", id=typed), name)
    return list(students.values())
