"""What an export of grades and an export of feedback both tell the teacher."""

from grader.errors import GraderError
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Assignment
from grader.gradebook.student_grades import StudentGrades
from grader.i18n import Phrase, joined, phrase


def require_one_assignment(gradebook: Gradebook, option: str) -> None:
    """Raise GraderError if an option that is about one assignment could mean any of several."""
    if len(gradebook.assignments) > 1:
        raise GraderError(
            phrase(
                "{option} works on one assignment, but there are several: {names}. Choose one with "
                "--assignment.",
                option=option,
                names=", ".join(assignment.name for assignment in gradebook.assignments),
            )
        )


def no_score_warning(student: StudentGrades) -> Phrase:
    """Return the warning that a student was left out of an export, because they have no score."""
    return phrase(
        "{name} has no score yet, and was left out: {reason}",
        name=student.person.label,
        reason=next(iter(student.own_notes), ""),
    )


def time_left_warning(title: str, students: list[StudentGrades], *, has_deadline: bool) -> Phrase:
    """Return the warning that these students have no number in a column, and not a 0."""
    names = ", ".join(student.person.label for student in students)
    if has_deadline:
        return phrase(
            "These students get no number for {work}, because they have handed in nothing and "
            "still have time: {names}. After their deadline, grade any new download, "
            "and export again.",
            work=title,
            names=names,
        )
    return phrase(
        "These students get no number for {work}, because they have handed in nothing and there "
        "is no deadline: {names}. To give them 0, set a deadline, and export again after it.",
        work=title,
        names=names,
    )


def early_download_warning(assignment: Assignment, without_work: list[StudentGrades]) -> Phrase:
    """Return the warning that work may have reached the LMS after the last download."""
    assert assignment.downloaded_at
    warning = phrase(
        "“{name}” may lack work that was handed in after {time}. Some students still had time "
        "when that download was made. Grade a new download, and export again.",
        name=assignment.name,
        time=assignment.policy.show(assignment.downloaded_at),
    )
    if not without_work:
        return warning
    names = ", ".join(student.person.label for student in without_work)
    return joined([warning, phrase("Until then, these get no 0: {names}.", names=names)])


def nothing_graded_warning(title: str) -> Phrase:
    """Return the warning that a column has no zeros, because its download has not been graded."""
    return phrase(
        "Nobody gets 0 for {work}, because no download with its work has been graded yet.",
        work=title,
    )


def unopened_warning(title: str) -> Phrase:
    """Return the warning that a column has no zeros, because its assignment has not opened."""
    return phrase("Nobody gets 0 for {work}, because it has not opened.", work=title)


def unclear_work_warning(row: StudentGrades) -> Phrase:
    """Return the warning about work whose id and name are two different students'."""
    return phrase(
        "It is not clear whose work “{name}” is, so it is left out.", name=row.person.name
    )


def excused_warning(student: StudentGrades, titles: list[str]) -> Phrase:
    """Return the warning that a student was left out of these assignments or levels."""
    return phrase(
        "{name} is excused from {work}, and was left out of it. Excuse them in the LMS too.",
        name=student.person.label,
        work=", ".join(titles),
    )
