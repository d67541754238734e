"""Let a student whom no id matches show who they are, with their own sign-in code."""

from flask import redirect, request
from flask.typing import ResponseReturnValue

from grader.gradebook.records import Student
from grader.i18n import Phrase, phrase
from grader.lti.records import LmsUser
from grader.server.lti.pages import current_lti, render_lti_page
from grader.server.route_helpers import current_codes, current_term


def join_by_code(user: LmsUser) -> ResponseReturnValue:
    """Ask for the student's code, or take it and join them to its owner."""
    if request.method != "POST":
        return render_lti_page("join.html", user=user, refusal="")

    codes = current_codes()
    student = current_term().students.get(codes.owner(request.form.get("code", "")) or "")
    refusal: Phrase | None = None
    if not student or student.enrolment != "enrolled":
        refusal = phrase("That code is not known. Check it, or ask your teacher for a new one.")
    else:
        refusal = _join(user, student)
    if refusal:
        return render_lti_page("join.html", user=user, refusal=refusal), 401
    return redirect(request.path, 303)


def _join(user: LmsUser, student: Student) -> Phrase | None:
    with current_lti().members.change() as members:
        # A code is better evidence than an ID number, which a classmate may have copied.
        others = [one for one in members.users.values() if one.student == student.id]
        if any(one.role and one.joined_by != "number" for one in others):
            return phrase("That code's owner has another account in the LMS. Ask your teacher.")
        members.join(user.person.subject, student, "code")
    return None
