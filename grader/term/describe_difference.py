"""Put what a change has made different into words, for the log and for a preview."""

from collections.abc import Iterator
from datetime import datetime

from grader.gradebook.records import Assignment, Student
from grader.gradebook.roster_changes import describe_student_change
from grader.i18n import Phrase, Wording, phrase
from grader.store.tables import Store
from grader.term.assignments import is_placeholder
from grader.term.describe import choice_labels, describe_assignment, setting_labels
from grader.term.differences import Difference, Downloads, changed_settings, settings_of

# A sentence for a change's summary, and its details.
Part = tuple[Phrase, list[Wording]]


def describe_difference(store: Store, difference: Difference) -> list[Part]:
    """Return the parts of a change that has just been made. There are none if nothing changed."""
    students = {student.id: student for student in store.students.everyone()}
    return [
        *_assignments(difference),
        *_course(store, difference),
        *_read_only(difference),
        *_roster(difference),
        *_downloads(store, difference),
        *_download_times(difference),
        *_owners(difference, students),
    ]


def _assignments(difference: Difference) -> Iterator[Part]:
    before = difference.before.assignments
    after = difference.after.assignments
    for assignment_id, assignment in (before | after).items():
        name = assignment.name
        old = before.get(assignment_id)
        changed = changed_settings(old, assignment) if old else []
        if assignment_id not in after:
            if not is_placeholder(assignment):
                yield phrase("The assignment {name} is removed.", name=name), []
        elif old is None or (is_placeholder(old) and assignment.levels):
            if not is_placeholder(assignment):
                rules: list[Wording] = list(describe_assignment(assignment))
                yield phrase("The assignment {name} is made.", name=name), rules
        elif is_placeholder(assignment) and old.levels:
            yield phrase("The assignment {name} is removed.", name=old.name), []
        elif changed == ["feedback"] and assignment.policy.feedback == "all":
            yield phrase("The results of {name} are published.", name=name), []
        elif changed:
            details = [_changed_setting(setting, old, assignment) for setting in changed]
            yield phrase("The assignment {name} is changed.", name=name), details


def _changed_setting(setting: str, before: Assignment, after: Assignment) -> Wording:
    return phrase(
        "{setting}: {old} → {new}",
        setting=setting_labels()[setting],
        old=_value(before, setting),
        new=_value(after, setting),
    )


def _value(assignment: Assignment, setting: str) -> Wording:
    value = settings_of(assignment)[setting]
    if isinstance(value, bool):
        return phrase("yes") if value else phrase("no")
    if isinstance(value, datetime):
        return assignment.policy.show(value)
    if isinstance(value, int | float):
        return f"{value:g}"
    if isinstance(value, dict):
        value = [f"{level} ×{weight:g}" for level, weight in value.items()]
    if isinstance(value, list):
        return ", ".join(value) or "–"
    if setting in ("keep", "feedback"):
        return choice_labels(setting)[value or ""]
    return value or "–"


def _course(store: Store, difference: Difference) -> Iterator[Part]:
    old_version = difference.before.course_version
    new_version = difference.after.course_version
    if old_version in (0, new_version):
        return
    old = store.courses.manifest(old_version)
    new = store.courses.manifest(new_version)
    details: list[Wording] = []
    for path in sorted(old | new):
        if path not in old:
            details.append(phrase("{path} is new.", path=path))
        elif path not in new:
            details.append(phrase("{path} is gone.", path=path))
        elif old[path] != new[path]:
            details.append(phrase("{path} has changed.", path=path))
    yield phrase("Another version of the course is published."), details


def _read_only(difference: Difference) -> Iterator[Part]:
    if difference.after.read_only and not difference.before.read_only:
        yield phrase("Students can now only read their feedback."), []
    elif difference.before.read_only and not difference.after.read_only:
        yield phrase("Students can evaluate again."), []


def _roster(difference: Difference) -> Iterator[Part]:
    before = difference.before.students
    after = difference.after.students
    lines = [
        describe_student_change(before.get(student_id), after.get(student_id))
        or phrase("{name} has another group or other ids.", name=student.person.label)
        for student_id, student in (before | after).items()
        if student.enrolment != "unlisted"
    ]
    if len(lines) == 1:
        yield lines[0], []
    elif lines:
        yield phrase("The roster is changed."), list(lines)


def _downloads(store: Store, difference: Difference) -> Iterator[Part]:
    names = {
        assignment.id: assignment.name for assignment in difference.before.assignments.values()
    }
    names |= {assignment.id: assignment.name for assignment in store.assignments()}
    for assignment_id, after in difference.after.downloads.items():
        before = difference.before.downloads.get(assignment_id, Downloads())
        details: list[Wording] = []
        if after.attempts:
            details.append(
                phrase(
                    "New attempts: {count}. Students or groups who made them: {people}.",
                    count=len(after.attempts),
                    people=len(set(after.attempts.values())),
                )
            )
        if before.attempts:
            details.append(phrase("Attempts withdrawn: {count}.", count=len(before.attempts)))
        name = names[assignment_id]
        if before.attempts and not after.attempts:
            yield phrase("Downloaded work is taken out of {name}.", name=name), details
        else:
            yield phrase("A download is put into {name}.", name=name), details


def _download_times(difference: Difference) -> Iterator[Part]:
    """Yield a part for a download with no new work, since it decides when missing work is a 0."""
    for assignment_id, after in difference.after.assignments.items():
        before = difference.before.assignments.get(assignment_id)
        if not before or assignment_id in difference.after.downloads:
            continue
        has_deadline = after.policy.due or after.policy.closes
        if has_deadline and after.downloaded_at and after.downloaded_at != before.downloaded_at:
            sentence = phrase(
                "The last download for “{name}” is now from {time}.",
                name=after.name,
                time=after.policy.show(after.downloaded_at),
            )
            yield sentence, []


def _owners(difference: Difference, students: dict[int, Student]) -> Iterator[Part]:
    known = difference.before.students | students
    moves: list[tuple[str, str]] = []
    for assignment_id, by_key in difference.after.owners.items():
        for key, new in by_key.items():
            old = difference.before.owners.get(assignment_id, {}).get(key)
            if old:
                moves.append((_labels(old, known), _labels(new, known)))
    lines = [
        phrase("The work listed under “{old}” is now under “{new}”.", old=old, new=new)
        for old, new in dict.fromkeys(moves)
        if old != new
    ]
    if len(lines) == 1:
        yield lines[0], []
    elif lines:
        yield phrase("Some work has another owner."), list(lines)


def _labels(student_ids: list[int], students: dict[int, Student]) -> str:
    return ", ".join(students[one].person.label for one in student_ids if one in students)
