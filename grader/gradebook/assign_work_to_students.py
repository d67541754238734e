"""Decide which students a gradebook has, and which submitters' work belongs to each.

Work whose owner is uncertain is given to no student on the roster. Each student who may own it
gets an `absence_doubt` instead, so that a level with no attempt has no score, rather than zero.
"""

from collections import Counter
from difflib import SequenceMatcher
from itertools import product

from grader.gradebook.people import Match, Person, match_people, name_spellings, normalize_text
from grader.gradebook.records import Attempt, Settings, Submitter
from grader.gradebook.student_grades import LevelGrade, StudentGrades
from grader.i18n import Wording, phrase

# Comparing names is slow, so with this many pairs it is not done.
_TOO_MANY_NAME_PAIRS = 100_000
_SIMILAR_NAME_RATIO = 0.65


def list_students(
    settings: Settings, submitters: list[Submitter], attempts_by_submitter: dict[str, list[Attempt]]
) -> list[StudentGrades]:
    """Return the students on the roster, and then those who handed work in but are not on it.

    Each has their submitters, but no attempts yet.
    """
    roster = settings.roster
    listed = [_new_student(person, settings) for person in roster]
    matches = match_people([submitter.person for submitter in submitters], roster)
    pairs = list(zip(submitters, matches, strict=True))
    # Submitters with a name come first, so that one with the same id and no name can join them.
    pairs.sort(key=lambda pair: not pair[0].person.name)

    unmatched = []
    for submitter, found in pairs:
        attempts = attempts_by_submitter[submitter.key]
        for index in found.candidates:
            _doubt_possible_owner(listed[index], submitter, found, attempts)
        for index in found.owners:
            listed[index].submitters.append(submitter)
        if not found.owners and not found.id_and_name_conflict:
            unmatched.append(submitter)
    unlisted = _unlisted_students(unmatched, settings)

    absent = [student for student in listed if not student.submitters]
    hidden_owners_doubt = _why_owners_may_be_hidden(pairs, roster)
    if hidden_owners_doubt:
        for student in absent:
            for grade in student.marks.values():
                grade.absence_doubt = hidden_owners_doubt
    _doubt_absent_teammates(absent, listed + unlisted)
    _doubt_absent_with_similar_names(absent, unlisted)
    return listed + unlisted


def _new_student(person: Person, settings: Settings) -> StudentGrades:
    grades = {level: LevelGrade(policy=settings.policy) for level in settings.levels}
    return StudentGrades(person=person, marks=grades)


def _unlisted_students(submitters: list[Submitter], settings: Settings) -> list[StudentGrades]:
    """Return the students for submitters who are not on the roster.

    A submitter joins an earlier student with the same id if the id is verified, or if the
    submitter has no name. Any other submitter is a new student.
    """
    students = []
    student_by_id: dict[str, StudentGrades] = {}
    for submitter in submitters:
        person = submitter.person
        is_known_by_id = person.id_is_verified or not person.name
        if not (is_known_by_id and person.id in student_by_id):
            student = _new_student(person, settings)
            if settings.roster:
                student.warnings.append(phrase("not found on the roster"))
            students.append(student)
            student_by_id[person.id] = student
        student_by_id[person.id].submitters.append(submitter)
    return students


def _doubt_possible_owner(
    student: StudentGrades, submitter: Submitter, found: Match, attempts: list[Attempt]
) -> None:
    """Keep a student from a zero on each level where a submitter's work may be theirs.

    That work replaces none of the student's own.
    """
    if found.id_and_name_conflict:
        reason = phrase(
            "work was handed in as “{label}”, whose id and name are two different students'",
            label=submitter.person.label,
        )
        student.warnings.append(reason)
    else:
        reason = phrase("may have handed in the work that is listed under this name")

    for level, grade in student.marks.items():
        if any(attempt.level in (level, "") for attempt in attempts):
            grade.absence_doubt = reason


def _why_owners_may_be_hidden(
    pairs: list[tuple[Submitter, Match]], roster: list[Person]
) -> Wording:
    """Return why any student with no work under their name may have handed some in, or "".

    That is so if the download is anonymous, or if most of its names are not the roster's. Canvas
    names a group's work after the group, with the number of just one member.
    """
    if any(submitter.person.is_anonymous for submitter, _found in pairs):
        return phrase("the download is anonymous, so some of it may be theirs")
    if not roster:
        return ""

    compared = 0
    different = 0
    for submitter, found in pairs:
        if submitter.person.lms and len(found.owners) <= 1:
            compared += 1
            if not found.owners or _has_other_name(submitter.person, roster[found.owners[0]]):
                different += 1
    if 2 * different > compared:
        return phrase(
            "the download's names are not the roster's, so they may be in a "
            "group that handed in. A Group column in the roster settles it"
        )
    return ""


def _has_other_name(person: Person, roster_entry: Person) -> bool:
    """Say whether the roster has a name for this person, and it is not the one they used."""
    if not roster_entry.name:
        return False
    return normalize_text(person.name) not in name_spellings(roster_entry.name)


def _doubt_absent_teammates(absent: list[StudentGrades], students: list[StudentGrades]) -> None:
    """Keep the other members from a zero, if each group that handed in did so through just one."""
    present_by_group = Counter(
        student.person.group for student in students if student.submitters and student.person.group
    )
    if set(present_by_group.values()) != {1}:
        return
    reason = phrase("one member of each group handed in, so a teammate's work may be theirs too")
    for student in absent:
        if student.person.group in present_by_group:
            _add_absence_doubt(student, reason)


def _doubt_absent_with_similar_names(
    absent: list[StudentGrades], unlisted: list[StudentGrades]
) -> None:
    """Keep a student from a zero if someone of a similar name, not on the roster, handed in."""
    if len(absent) * len(unlisted) >= _TOO_MANY_NAME_PAIRS:
        return
    for student, other in product(absent, unlisted):
        if _have_similar_names(student.person, other.person):
            reason = phrase(
                "they may be “{label}”, who handed in and is not on the roster",
                label=other.person.label,
            )
            _add_absence_doubt(student, reason)


def _have_similar_names(first: Person, second: Person) -> bool:
    first_name = normalize_text(first.name)
    second_name = normalize_text(second.name)
    if not first_name or not second_name:
        return False
    return SequenceMatcher(None, first_name, second_name).ratio() > _SIMILAR_NAME_RATIO


def _add_absence_doubt(student: StudentGrades, reason: Wording) -> None:
    """Give the reason to each of the student's grades that has none yet."""
    for grade in student.marks.values():
        if not grade.absence_doubt:
            grade.absence_doubt = reason
