"""Work out every student's grades, purely from the stored records and the teacher's adjustments."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from operator import attrgetter
from typing import Protocol

from grader.files import natural_sort_key
from grader.gradebook.adjustments import Adjustment
from grader.gradebook.assign_work_to_students import list_students
from grader.gradebook.people import Match, Person, match_people, normalize_text
from grader.gradebook.records import Anchor, Attempt, Settings, Submitter, Summary, result_key
from grader.gradebook.student_grades import LevelGrade, StudentGrades
from grader.gradebook.ungraded_messages import file_not_graded, level_not_asked_for
from grader.gradebook.warnings import add_student_warnings, class_advice
from grader.grading.result import MAX_SCORE, round_score
from grader.i18n import Phrase, Wording, phrase

_MAX_PAGE_STEM_LENGTH = 50
_RESERVED_ON_WINDOWS = r"(?i)con|prn|aux|nul|com\d|lpt\d"


class ClassRecords(Protocol):
    """The stored facts that a gradebook is worked out from."""

    def settings(self) -> Settings:
        """Return the class's settings."""

    def submitters(self) -> list[Submitter]:
        """Return everyone who has handed something in."""

    def attempts(self) -> list[Attempt]:
        """Return the attempts that have not been withdrawn, in the order they were stored."""

    def anchors(self) -> dict[str, Anchor]:
        """Return the anchor of each adjustment, by the adjustment's key."""

    def summaries(self, wanted: Collection[str]) -> dict[str, Summary]:
        """Return the stored summaries that have these result keys."""


class Gradebook:
    """Every student of a class, with a grade for each level."""

    def __init__(self, store: ClassRecords, adjustments: list[Adjustment]) -> None:
        self.settings = store.settings()
        self.levels = list(self.settings.levels)
        weights = [self.settings.policy.weight(level) for level in self.levels]
        self.out_of = round_score(MAX_SCORE * sum(weights))
        self.submitters = store.submitters()
        # What needs the teacher's attention and belongs to no one student.
        self.concerns: list[Wording] = []

        attempts_by_submitter: dict[str, list[Attempt]] = defaultdict(list)
        for attempt in store.attempts():
            attempts_by_submitter[attempt.submitter_key].append(attempt)
        students = list_students(self.settings, self.submitters, attempts_by_submitter)
        self.rows = sorted(students, key=lambda student: natural_sort_key(student.person.label))
        for student in self.rows:
            _add_attempts(student, attempts_by_submitter)

        # The adjustments come first, because they affect which attempts need a result.
        self._apply_adjustments(adjustments, store.anchors())
        self._load_summaries(store)
        for student in self.rows:
            student.settle()

        add_student_warnings(self.rows)
        # Like `concerns`, but about matters that leave everyone with a score.
        self.advice = class_advice(self.rows, self.settings)
        _name_pages(self.rows)

    def result_key(self, level: str, attempt: Attempt) -> str:
        """Return the key under which the attempt's result on this level is stored."""
        return result_key(self.settings.levels[level], attempt.code)

    @staticmethod
    def attempts_to_grade(students: list[StudentGrades]) -> list[tuple[str, LevelGrade, Attempt]]:
        """Return each of these students' attempts that needs a result, with its level and grade."""
        found = []
        for student in students:
            for level, grade in student.marks.items():
                for attempt in grade.attempts_to_grade():
                    found.append((level, grade, attempt))
        return found

    def people_with_all_ids(self) -> list[Person]:
        """Return each student's person, with every id that they handed work in under.

        The id of their group is left out.
        """
        return [_person_with_all_ids(student) for student in self.rows]

    def _load_summaries(self, store: ClassRecords) -> None:
        """Give each grade the stored summaries of the attempts that need a result."""
        needed = self.attempts_to_grade(self.rows)
        keys = [self.result_key(level, attempt) for level, _grade, attempt in needed]
        summaries = store.summaries(set(keys))
        for key, (_level, grade, attempt) in zip(keys, needed, strict=True):
            if key in summaries:
                grade.summaries[attempt.code] = summaries[key]

    def _apply_adjustments(self, adjustments: list[Adjustment], anchors: dict[str, Anchor]) -> None:
        """Give each adjustment to the student or group that it names, or warn that it is unused."""
        if not adjustments:
            return
        named_people = list(dict.fromkeys(adjustment.student for adjustment in adjustments))
        matches = match_people(named_people, self.people_with_all_ids(), typed_by_teacher=True)
        match_by_person = dict(zip(named_people, matches, strict=True))

        for adjustment in adjustments:
            found = match_by_person[adjustment.student]
            anchor = anchors.get(adjustment.key)
            for student in self._possibly_meant(found, anchor):
                for grade in student.marks.values():
                    grade.ambiguous_adjustment = _may_mean_another_student(adjustment)

            if not found.owners:
                self.concerns.append(_names_no_student(adjustment))
            elif adjustment.level and adjustment.level not in self.levels:
                self.concerns.append(_names_no_level(adjustment))
            else:
                anchored = (
                    replace(adjustment, anchor=anchor.attempt_number) if anchor else adjustment
                )
                for index in found.owners:
                    self._add_adjustment(self.rows[index], anchored)

    def _possibly_meant(self, found: Match, anchor: Anchor | None) -> list[StudentGrades]:
        """Return the students whom an adjustment may or may not mean. They get no score.

        These are the uncertain matches. Also, a roster can give a group's or an LMS's number to
        another student. So if the line was first applied to the work of someone whom it no longer
        names, both the earlier and the present students are returned.
        """
        students = [self.rows[index] for index in found.candidates]
        if not anchor or not anchor.submitter_key:
            return students

        owners = [self.rows[index] for index in found.owners]
        if any(owner.has_submitter(anchor.submitter_key) for owner in owners):
            return students
        earlier_owners = [
            student for student in self.rows if student.has_submitter(anchor.submitter_key)
        ]
        if not earlier_owners:
            return students
        return students + owners + earlier_owners

    def _add_adjustment(self, student: StudentGrades, adjustment: Adjustment) -> None:
        """Put an adjustment on one level or on the total. The last extension given counts."""
        level = adjustment.level
        if not level and len(self.levels) == 1:
            level = self.levels[0]  # With one level, the total is that level.

        if level:
            student.marks[level].adjustments.append(adjustment)
            affected_grades = [student.marks[level]]
        else:
            student.adjustments.append(adjustment)
            affected_grades = list(student.marks.values())

        for grade in affected_grades:
            grade.is_adjusted = True
            if adjustment.due:
                grade.extension = adjustment.due


def _add_attempts(student: StudentGrades, attempts_by_submitter: dict[str, list[Attempt]]) -> None:
    """Give each of a student's grades its attempts. An attempt with no level goes to every grade.

    A student whose only work is on levels outside the gradebook gets no score, rather than zero.
    """
    attempts: list[Attempt] = []
    for submitter in student.submitters:
        attempts += attempts_by_submitter[submitter.key]
    attempts.sort(key=attrgetter("number"))
    for level, grade in student.marks.items():
        grade.attempts = [attempt for attempt in attempts if attempt.level in (level, "")]

    if attempts and not any(grade.attempts for grade in student.marks.values()):
        last = attempts[-1]
        for grade in student.marks.values():
            grade.absence_doubt = file_not_graded(last.file, level_not_asked_for(last.level))


def _person_with_all_ids(student: StudentGrades) -> Person:
    person = student.person
    other_ids = []
    for submitter in student.submitters:
        is_group = normalize_text(submitter.person.name) == normalize_text(person.group)
        if not is_group and submitter.person.id != person.id:
            other_ids.append(submitter.person.id)
    return person.also_known_as(other_ids)


def _name_pages(students: list[StudentGrades]) -> None:
    """Give each student's report a path that is unique, and valid on every system."""
    uses: Counter[str] = Counter()
    for student in students:
        stem = re.sub(r"[\W_]+", "-", student.person.label).strip("-")
        stem = stem[:_MAX_PAGE_STEM_LENGTH] or "student"
        uses[stem.casefold()] += 1
        count = uses[stem.casefold()]
        if count > 1 or re.fullmatch(_RESERVED_ON_WINDOWS, stem):
            stem += f"_{count}"  # No other stem holds an underscore, so this one is free.
        student.page = f"reports/{stem}.html"


def _may_mean_another_student(adjustment: Adjustment) -> Phrase:
    return phrase(
        "line {line} of adjustments.csv may mean this student or another. "
        "Check its id and name, and edit its comment to confirm it",
        line=adjustment.line,
    )


def _names_no_student(adjustment: Adjustment) -> Phrase:
    return phrase(
        "adjustments.csv, line {line}, was not applied: {who} is not the id "
        "of exactly one student.",
        line=adjustment.line,
        who=adjustment.student.label,
    )


def _names_no_level(adjustment: Adjustment) -> Phrase:
    return phrase(
        "adjustments.csv, line {line}, was not applied: {level} is not a level of this gradebook.",
        line=adjustment.line,
        level=adjustment.level,
    )
