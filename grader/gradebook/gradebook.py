"""A class's grades on some assignments, with what the teacher should know about them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from grader.files import natural_sort_key
from grader.gradebook.people import Person, normalize_text
from grader.gradebook.records import Assignment, Student, levels_of
from grader.gradebook.student_grades import StudentGrades
from grader.gradebook.warnings import add_student_warnings, class_advice
from grader.grading.result import round_score
from grader.i18n import Wording, phrase

_MAX_PAGE_STEM_LENGTH = 50
_RESERVED_ON_WINDOWS = r"(?i)con|prn|aux|nul|com\d|lpt\d"
# A server sorts the same class again and again.
_label_sort_key = lru_cache(10_000)(natural_sort_key)


class Gradebook:
    """The grades of every student who has not been dropped.

    `unevaluated_drafts` has, by a student's key, the levels on which they have saved such a draft.
    `pages` has the paths of the reports, if they are known already.
    """

    def __init__(
        self,
        assignments: Sequence[Assignment],
        students: Iterable[StudentGrades],
        *,
        has_roster: bool,
        unevaluated_drafts: Mapping[str, Mapping[str, datetime | None]],
        pages: Mapping[int, str] | None = None,
    ) -> None:
        self.assignments = assignments
        self.levels = levels_of(assignments)
        self.out_of = round_score(sum(assignment.out_of for assignment in assignments))
        self.rows = [student.with_own_warnings() for student in students]
        self.rows.sort(key=lambda row: _sort_key(row.student))
        pages = pages or page_names([row.student for row in self.rows])
        for row in self.rows:
            row.page = pages.get(row.student.id, row.page)
        drafts = dict(unevaluated_drafts)
        for row in self.rows:
            if row.student.key in drafts:
                drafts[row.student.key] = without_running_exams(row, drafts[row.student.key])
        add_student_warnings(self.rows, drafts, has_roster=has_roster)

        # What needs the teacher's attention and belongs to no one student.
        self.concerns: list[Wording] = []
        # Like `concerns`, but about matters that leave everyone with a score.
        self.advice = class_advice(self.rows, assignments)

    @property
    def has_answers_to_mark(self) -> bool:
        """Whether any student's answer to a question waits for a mark."""
        grades = (grade for row in self.rows for grade in row.marks.values())
        return any(grade.waiting or grade.newer_waiting for grade in grades)

    def assignment_of(self, level: str) -> Assignment:
        """Return the assignment that has this level."""
        return next(assignment for assignment in self.assignments if level in assignment.levels)


class Members(NamedTuple):
    """The part of a gradebook that depends on its people, and not on their grades."""

    students: list[Student]
    # The path of each student's report, by their id.
    pages: dict[int, str]
    has_roster: bool
    dropped_with_work: list[Student]

    def gradebook(
        self,
        assignments: Sequence[Assignment],
        grades: Iterable[StudentGrades],
        unevaluated_drafts: Mapping[str, Mapping[str, datetime | None]],
    ) -> Gradebook:
        """Return the gradebook in which the members have these grades."""
        gradebook = Gradebook(
            assignments,
            grades,
            has_roster=self.has_roster,
            unevaluated_drafts=unevaluated_drafts,
            pages=self.pages,
        )
        for student in self.dropped_with_work:
            gradebook.advice.append(
                phrase(
                    "{name} is no longer on the roster, so their work is kept but not listed.",
                    name=student.person.label,
                )
            )
        return gradebook


def without_running_exams(
    student: StudentGrades, drafts: Mapping[str, datetime | None]
) -> dict[str, datetime | None]:
    """Return a student's drafts, except those that the end of their exam will hand in."""
    running = [level for level, grade in student.marks.items() if grade.terms.awaits_hand_in]
    return {level: saved_at for level, saved_at in drafts.items() if level not in running}


def with_submitted_ids(person: Person, submitters: Iterable[Person]) -> Person:
    """Return a person who also has the ids that their work came under, except their group's."""
    other_ids = []
    for submitter in submitters:
        is_group = normalize_text(submitter.name) == normalize_text(person.group)
        if not is_group and submitter.id != person.id:
            other_ids.append(submitter.id)
    return person.also_known_as(other_ids)


def page_names(students: Iterable[Student]) -> dict[int, str]:
    """Give each student's report a path that is unique, and valid on every system."""
    uses: Counter[str] = Counter()
    names = {}
    for student in sorted(students, key=_sort_key):
        stem = re.sub(r"[\W_]+", "-", student.person.label).strip("-")
        stem = stem[:_MAX_PAGE_STEM_LENGTH] or "student"
        uses[stem.casefold()] += 1
        count = uses[stem.casefold()]
        if count > 1 or re.fullmatch(_RESERVED_ON_WINDOWS, stem):
            stem += f"_{count}"  # No other stem holds an underscore, so this one is free.
        names[student.id] = f"reports/{stem}.html"
    return names


def _sort_key(student: Student) -> tuple[list[tuple[int, str]], int]:
    return _label_sort_key(student.person.label), student.id
