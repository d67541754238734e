"""Find what the teacher should know about a gradebook. Nothing here changes a score."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import product

from grader.files import natural_sort_key
from grader.gradebook.people import Person, normalize_text
from grader.gradebook.records import Assignment, Attempt
from grader.gradebook.student_grades import StudentGrades
from grader.gradebook.ungraded_messages import file_not_graded
from grader.i18n import Phrase, Wording, joined, phrase

_MAX_FILES_LISTED = 5
# Few students answered a level if another level has at least this many times as many answers.
_FEW_ANSWERS_FACTOR = 5


class Advice(Phrase):
    """Advice to edit a file or to run a command, with what a server's page says instead.

    `page` is the name of the staff's page that does the same, or empty.
    """

    on_server: Wording
    page: str


def _advice(for_command: Phrase, on_server: Wording, page: str = "") -> Advice:
    advice = Advice(*for_command)
    advice.on_server = on_server
    advice.page = page
    return advice


def handed_in_nothing() -> Phrase:
    """Return the warning about a student who has no work at all."""
    return phrase("handed in nothing")


def add_student_warnings(
    students: list[StudentGrades],
    unevaluated_drafts: Mapping[str, Mapping[str, datetime | None]],
    *,
    has_roster: bool,
) -> None:
    """Add to each student's warnings: missing work, a doubtful identity, and ungraded files."""
    names = [_name_without_number(student.person.name) for student in students]
    name_uses = Counter(names)
    blind_names = _blind_names(students)
    id_uses = Counter(student.person.id.casefold() for student in students)

    for student, name in zip(students, names, strict=True):
        warnings = student.warnings
        if has_roster and student.student.enrolment == "unlisted":
            warnings.append(phrase("not found on the roster"))

        with_drafts = levels_with_drafts(student, unevaluated_drafts.get(student.student.key, {}))
        has_work = any(grade.attempt_count or grade.doubt for grade in student.marks.values())
        if with_drafts:
            warnings.append(_advice_on_drafts(", ".join(with_drafts)))
        elif not has_work and not student.is_excused:
            if student.submitters:
                warnings.append(phrase("handed in no file for these levels"))
            else:
                warnings.append(handed_in_nothing())
        if name and name_uses[name] > 1 and student.person.name not in blind_names:
            warnings.append(phrase("has the same name as another student"))
        if student.person.id and id_uses[student.person.id.casefold()] > 1:
            warnings.append(phrase("has the same id as another student"))
        for submitter in student.submitters:
            if _used_another_id(submitter.person, student.person):
                warnings.append(phrase("handed in under the id {id}", id=submitter.person.id))
        if _lacks_moodle_time(student):
            warnings.append(phrase("Moodle gave no time for their work, so it counts as on time"))
        warnings.extend(_ungraded_file_warnings(student))


def _advice_on_drafts(levels: str) -> Advice:
    return _advice(
        phrase(
            "has a draft of {levels} that was never evaluated. To count it, write yes in "
            "a column named draft in adjustments.csv",
            levels=levels,
        ),
        phrase(
            "has a draft of {levels} that was never evaluated. An override can count it",
            levels=levels,
        ),
    )


def levels_with_drafts(student: StudentGrades, drafts: Mapping[str, datetime | None]) -> list[str]:
    """Return the levels, not yet passed, on which a draft was saved and never evaluated.

    `drafts` has the time at which each was saved. An old release recorded neither that nor what was
    evaluated, so a draft with no time is listed only if its level has no attempt. A level with
    questions is listed even if it has passed, since the draft may hold the written answers.
    """
    levels = []
    for level, saved_at in drafts.items():
        grade = student.marks.get(level)
        if grade is None or grade.is_excused or (grade.counts_as_passed and not grade.marking):
            continue
        is_counted = any(
            override.draft_attempt and not _is_later(saved_at, override.draft_saved_at)
            for override in grade.adjustments
        )
        if not is_counted and (saved_at or not grade.attempt_count):
            levels.append(level)
    return sorted(levels, key=natural_sort_key)


def _is_later(time: datetime | None, other: datetime | None) -> bool:
    """Compare two drafts' times. One with no time was saved by an old release, and so is older."""
    return time is not None and (other is None or time > other)


@lru_cache(10_000)
def _name_without_number(name: str) -> str:
    """Return the normalized name, without a number such as "(2)" at its end."""
    return normalize_text(re.sub(r"[(（]\d+[)）]$", "", name))


def _blind_names(students: list[StudentGrades]) -> set[str]:
    """Return the one word, such as "Participant", that blind marking in Moodle calls everyone."""
    names_by_assignment = defaultdict(set)
    for student in students:
        for submitter in student.submitters:
            if submitter.person.lms == "Moodle":
                names_by_assignment[submitter.assignment].add(submitter.person.name)

    blind_names = set()
    for name, *other_names in names_by_assignment.values():
        if not other_names and " " not in name:
            blind_names.add(name)
    return blind_names


def _lacks_moodle_time(student: StudentGrades) -> bool:
    """Say whether work from Moodle counts as on time only because its time is unknown."""
    from_moodle = {one.key for one in student.submitters if one.person.lms == "Moodle"}
    if not from_moodle:
        return False
    for grade in student.marks.values():
        attempt = grade.attempt
        if not attempt or attempt.submitter_key not in from_moodle or grade.is_excused:
            continue
        has_deadline = grade.terms.due or grade.terms.closes
        if has_deadline and not attempt.is_dated and not grade.lateness.late:
            return True
    return False


def advice_on_moodle_times(students: list[StudentGrades]) -> list[Wording]:
    """Say where to get the times, if a deadline cannot be applied to some work from Moodle."""
    count = sum(map(_lacks_moodle_time, students))
    if not count:
        return []
    for_command = phrase(
        "Moodle's download has no times, so {count} students count as on time. Download the "
        "assignment's grading worksheet too, and grade again with --worksheet FILE.",
        count=count,
    )
    on_server = phrase(
        "Moodle's download has no times, so {count} students count as on time. Upload it again, "
        "with the assignment's grading worksheet.",
        count=count,
    )
    return [_advice(for_command, on_server, "files")]


def advice_on_marking(students: list[StudentGrades]) -> list[Wording]:
    """Say how many answers wait for a mark, and which marks are unreleased or name no answer."""
    grades = [
        grade
        for student in students
        for grade in student.marks.values()
        if grade.waiting or grade.unnamed_marks or grade.unreleased_marks
    ]
    advice: list[Wording] = []
    count = sum(len(grade.waiting) for grade in grades)
    if count == 1:
        for_command = phrase("1 answer waits for a mark. See to_mark.csv.")
        advice.append(_advice(for_command, phrase("1 answer waits for a mark."), "marking"))
    elif count:
        for_command = phrase("{count} answers wait for a mark. See to_mark.csv.", count=count)
        on_server = phrase("{count} answers wait for a mark.", count=count)
        advice.append(_advice(for_command, on_server, "marking"))

    unreleased = sum(grade.unreleased_marks for grade in grades)
    if unreleased:
        not_released = phrase(
            "Marks that are not released: {count}. The gradebook and its exports have them, "
            "but the students' pages do not. Release them on the server's Marking page.",
            count=unreleased,
        )
        advice.append(_advice(not_released, not_released, "marking"))

    lines = sorted({mark.line for grade in grades for mark in grade.unnamed_marks})
    if lines:
        advice.append(
            phrase(
                "Marks that do not say which of the student's answers they are for: {count}. The "
                "first is on line {line} of adjustments.csv. On the student's page, check that the "
                "mark is on the answer that you read. Then write that answer's name in the "
                "“answer” column.",
                count=len(lines),
                line=lines[0],
            )
        )
    return advice


def _used_another_id(submitter: Person, student: Person) -> bool:
    """Say whether work came under a student number that is none of this student's ids."""
    if submitter == student or submitter.lms or submitter.id == submitter.name:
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


def class_advice(students: list[StudentGrades], assignments: Sequence[Assignment]) -> list[Wording]:
    """Return advice about settings that may not be what the teacher means."""
    advice = advice_on_marking(students) + advice_on_moodle_times(students)
    for assignment in assignments:
        own: list[Wording] = []
        if students and not assignment.levels_were_named:
            answers = Counter(level for level, _attempt in _counted_attempts(students, assignment))
            own += _advice_on_levels(assignment.levels, answers)
        own += _advice_on_lateness(students, assignment)
        if len(assignments) > 1:
            own = [_with_name(assignment, sentence) for sentence in own]
        advice += own
    return advice


def _counted_attempts(
    students: list[StudentGrades], assignment: Assignment
) -> Iterator[tuple[str, Attempt]]:
    """Yield each attempt that counts in an assignment, with its level."""
    for student, level in product(students, assignment.levels):
        attempt = student.marks[level].attempt
        if attempt:
            yield level, attempt


def _with_name(assignment: Assignment, sentence: Wording) -> Phrase:
    named = joined([f"{assignment.name}:", sentence])
    if isinstance(sentence, Advice):
        return _advice(named, _with_name(assignment, sentence.on_server), sentence.page)
    return named


def _advice_on_levels(levels: list[str], answers_by_level: Counter[str]) -> list[Wording]:
    """Point out each level that so few students answered that it may not be assigned."""
    most_answers = max(answers_by_level.values(), default=0)
    advice: list[Wording] = []
    for level in levels:
        if _FEW_ANSWERS_FACTOR * answers_by_level[level] <= most_answers:
            fields = {"level": level, "count": answers_by_level[level]}
            for_command = phrase(
                "Few students answered {level} ({count}), but it counts in every total. If you did "
                "not assign it, name the levels that you assigned with --level.",
                **fields,
            )
            on_server = phrase(
                "Few students answered {level} ({count}), but it counts in every total. If you did "
                "not assign it, take it out of the assignment.",
                **fields,
            )
            advice.append(_advice(for_command, on_server, "assignments"))
    return advice


def _advice_on_lateness(students: list[StudentGrades], assignment: Assignment) -> list[Wording]:
    """Point out a deadline or a penalty that cannot be applied to the attempts that count."""
    advice: list[Wording] = []
    policy = assignment.policy
    # Only downloaded work can lack a time. A server asks often, so the rest is not looked through.
    with_downloads = [student for student in students if student.submitters]
    undated = sum(
        not (attempt.is_dated or attempt.late or attempt.is_from_server)
        for _level, attempt in _counted_attempts(with_downloads, assignment)
    )
    if undated and (policy.due or policy.has_penalty):
        if undated == len(list(_counted_attempts(students, assignment))):
            advice.append(phrase("No answer in this download has a time or is marked late."))
        else:
            advice.append(
                phrase("{count} answers have no time, and count as on time.", count=undated)
            )

    times = (attempt.time for _level, attempt in _counted_attempts(students, assignment))
    if policy.has_penalty and not policy.due and any(times):
        for_command = phrase(
            "There is a late penalty but no deadline, so nobody is late. Give --due."
        )
        on_server = phrase("There is a late penalty but no deadline, so nobody is late.")
        advice.append(_advice(for_command, on_server, "assignments"))
    return advice
