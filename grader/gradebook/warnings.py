"""Find what the teacher should know about a gradebook. Nothing here changes a score."""

import re
from collections import Counter, defaultdict

from grader.gradebook.people import Person, normalize_text
from grader.gradebook.records import Attempt, Policy, Settings
from grader.gradebook.student_grades import StudentGrades
from grader.gradebook.ungraded_messages import file_not_graded
from grader.i18n import Wording, phrase

_MAX_FILES_LISTED = 5
# Few students answered a level if another level has at least this many times as many answers.
_FEW_ANSWERS_FACTOR = 5


def add_student_warnings(students: list[StudentGrades]) -> None:
    """Add to each student's warnings: missing work, a doubtful identity, and ungraded files."""
    names = [_name_without_number(student.person) for student in students]
    name_uses = Counter(names)
    id_uses = Counter(student.person.id.casefold() for student in students)

    for student, name in zip(students, names, strict=True):
        warnings = student.warnings
        if not any(grade.attempts or grade.absence_doubt for grade in student.marks.values()):
            if student.submitters:
                warnings.append(phrase("handed in no file for these levels"))
            else:
                warnings.append(phrase("handed in nothing"))
        if name and name_uses[name] > 1:
            warnings.append(phrase("has the same name as another student"))
        if student.person.id and id_uses[student.person.id.casefold()] > 1:
            warnings.append(phrase("has the same id as another student"))
        for submitter in student.submitters:
            if _used_another_id(submitter.person, student.person):
                warnings.append(phrase("handed in under the id {id}", id=submitter.person.id))
        warnings.extend(_ungraded_file_warnings(student))


def _name_without_number(person: Person) -> str:
    """Return the normalized name, without a number such as "(2)" at its end."""
    return normalize_text(re.sub(r"[(（]\d+[)）]$", "", person.name))


def _used_another_id(submitter: Person, student: Person) -> bool:
    """Say whether work came under a student number that is none of this student's ids."""
    if submitter is student or submitter.lms or submitter.id == submitter.name:
        return False
    known_ids = {student_id.lstrip("0") for student_id in student.ids}
    return submitter.id.casefold().lstrip("0") not in known_ids


def _ungraded_file_warnings(student: StudentGrades) -> list[Wording]:
    """Return one warning for each reason why some of the student's files were left out."""
    files_by_reason = defaultdict(list)
    for file, why in student.left_out.items():
        files_by_reason[str(why)].append(file)

    warnings: list[Wording] = []
    for reason, files in files_by_reason.items():
        listed = ", ".join(files[:_MAX_FILES_LISTED])
        if len(files) > _MAX_FILES_LISTED:
            listed += ", …"
        warnings.append(file_not_graded(listed, reason))
    return warnings


def class_advice(students: list[StudentGrades], settings: Settings) -> list[Wording]:
    """Return advice about settings that may not be what the teacher means."""
    counted_attempts = []
    answers_by_level: Counter[str] = Counter()
    for student in students:
        for level, attempt in student.counted_attempts.items():
            counted_attempts.append(attempt)
            answers_by_level[level] += 1

    advice: list[Wording] = []
    if students and not settings.asked_levels:
        advice += _advice_on_levels(list(settings.levels), answers_by_level)
    advice += _advice_on_lateness(counted_attempts, settings.policy)
    return advice


def _advice_on_levels(levels: list[str], answers_by_level: Counter[str]) -> list[Wording]:
    """Point out each level that so few students answered that it may not have been set."""
    most_answers = max(answers_by_level.values(), default=0)
    advice: list[Wording] = []
    for level in levels:
        if _FEW_ANSWERS_FACTOR * answers_by_level[level] <= most_answers:
            advice.append(
                phrase(
                    "Few answered {level} ({count}), yet it counts in every total. If it was not "
                    "set, name the levels with --level.",
                    level=level,
                    count=answers_by_level[level],
                )
            )
    return advice


def _advice_on_lateness(attempts: list[Attempt], policy: Policy) -> list[Wording]:
    """Point out a deadline or a penalty that cannot be applied to the attempts that count."""
    advice: list[Wording] = []
    undated = sum(not (attempt.is_dated or attempt.late) for attempt in attempts)
    if undated and (policy.due or policy.has_penalty):
        if undated == len(attempts):
            advice.append(phrase("Nothing in this download is dated or marked late."))
        else:
            advice.append(
                phrase("{count} answers have no time, and count as on time.", count=undated)
            )

    if policy.has_penalty and not policy.due and any(attempt.time for attempt in attempts):
        advice.append(
            phrase("There is a late penalty but no deadline, so nobody is late. Give --due.")
        )
    return advice
