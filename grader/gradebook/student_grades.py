"""One student's grades and totals, as a pure function of their own stored rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from msgspec import Struct
from msgspec.structs import replace as replace_fields

from grader.gradebook.attempt_policy import terms_for
from grader.gradebook.level_grade import LevelGrade, apply_overrides, grade_level
from grader.gradebook.people import Person
from grader.gradebook.records import (
    AbsenceDoubt,
    Assignment,
    Attempt,
    Override,
    Student,
    Submitter,
    Summary,
)
from grader.gradebook.ungraded_messages import file_not_graded, level_not_asked_for
from grader.grading.result import MAX_SCORE, round_score
from grader.i18n import Wording, phrase


class StudentRecords(Struct):
    """All that is stored about one student."""

    student: Student
    # In the order in which they were stored.
    attempts: list[Attempt] = []
    # For each level, the summaries under its present version, by the hash of the files.
    summaries: dict[str, dict[str, Summary]] = {}
    # In the order in which they apply.
    overrides: list[Override] = []
    # The same student, or their group, as each download names them.
    submitters: list[Submitter] = []
    doubts: list[AbsenceDoubt] = []


@dataclass(slots=True)
class AssignmentGrade:
    """One student's total on one assignment. It is None if a level is unsettled, or all excused."""

    assignment: Assignment
    marks: dict[str, LevelGrade]
    # The overrides that name no level.
    adjustments: list[Override]

    @property
    def is_excused(self) -> bool:
        """Whether every level is excused."""
        return bool(self.marks) and all(grade.is_excused for grade in self.marks.values())

    @property
    def out_of(self) -> float:
        """The total that full marks give, on the levels that are not excused."""
        weight = self.assignment.policy.weight
        weights = [weight(level) for level, grade in self.marks.items() if not grade.is_excused]
        return round_score(MAX_SCORE * sum(weights))

    @property
    def total(self) -> float | None:
        """The weighted sum of the levels' scores, after the overrides of the total."""
        if self.is_excused or any(grade.has_ambiguous_override for grade in self.marks.values()):
            return None
        total: float = 0
        for level, grade in self.marks.items():
            if grade.reason:
                return apply_overrides(None, self.adjustments)
            total += self.assignment.policy.weight(level) * (grade.score or 0)
        return apply_overrides(total, self.adjustments)


@dataclass(slots=True)
class StudentGrades:
    """One student in the gradebook."""

    student: Student
    assignments: list[AssignmentGrade]
    # The grades of all those assignments, by level.
    marks: dict[str, LevelGrade]
    submitters: list[Submitter]
    warnings: list[Wording] = field(default_factory=list)
    # The path of the student's report, within the results folder.
    page: str = ""

    @property
    def person(self) -> Person:
        """The student's id and name, as they are now."""
        return self.student.person

    def weight(self, level: str) -> float:
        """Return how many times a level counts in the total."""
        return self.marks[level].policy.weight(level)

    @property
    def is_excused(self) -> bool:
        """Whether every assignment is excused."""
        return bool(self.assignments) and all(grade.is_excused for grade in self.assignments)

    @property
    def out_of(self) -> float:
        """The total that full marks give, on the levels that are not excused."""
        return round_score(sum(grade.out_of for grade in self.assignments))

    @property
    def total(self) -> float | None:
        """The sum of the assignments' totals, or None if one is unsettled or all are excused."""
        totals = [grade.total for grade in self.assignments if not grade.is_excused]
        if self.is_excused or None in totals:
            return None
        return round_score(sum(total or 0 for total in totals))

    @property
    def is_unsettled(self) -> bool:
        """Whether the teacher must decide something before there is a total."""
        return self.total is None and not self.is_excused

    @property
    def adjustments(self) -> list[Override]:
        """The overrides that name no level."""
        return [override for grade in self.assignments for override in grade.adjustments]

    @property
    def notes(self) -> list[str]:
        """All that the teacher should know about this student. Missing scores come first."""
        other_notes = list(self.warnings)
        levels_by_reason: dict[str, list[str]] = {}
        for level, grade in self.marks.items():
            if grade.reason:
                levels_by_reason.setdefault(str(grade.reason), []).append(level)
            other_notes += grade.notes
        notes = [f"{', '.join(levels)}: {why}" for why, levels in levels_by_reason.items()]
        return notes + [note for note in map(str, other_notes) if note not in levels_by_reason]

    @property
    def counted_attempts(self) -> dict[str, Attempt]:
        """The attempt that counts on each level that has one."""
        return {level: grade.attempt for level, grade in self.marks.items() if grade.attempt}

    @property
    def disputes(self) -> list[tuple[Attempt, Summary]]:
        """Each attempt whose two runs disagree, and that the teacher has yet to see to."""
        return [grade.disputed for grade in self.marks.values() if grade.disputed]

    @property
    def late(self) -> bool:
        """Whether any attempt that counts is late."""
        return any(grade.lateness.late for grade in self.marks.values())

    @property
    def left_out(self) -> dict[str, Wording]:
        """The student's files that answer no level, each with the reason."""
        reason_by_file: dict[str, Wording] = {}
        for submitter in self.submitters:
            reason_by_file.update(submitter.left_out)
        return reason_by_file

    @property
    def comments(self) -> list[str]:
        """The teacher's comments: first those on the levels, and then those on the totals."""
        overrides: list[Override] = []
        for grade in self.marks.values():
            overrides += grade.adjustments
        overrides += self.adjustments
        return [override.comment for override in overrides if override.comment]

    def ungraded_attempts(self, *, retry: bool = False) -> list[Attempt]:
        """Return the attempts that need a result and have none, one for each level and file.

        With `retry`, work that could not be graded is included, since a package may have been
        installed since. A fault of the grader's is always tried again.
        """
        ungraded = {}
        for level, grade in self.marks.items():
            for attempt in grade.attempts_to_grade():
                summary = grade.summaries.get(attempt.files_hash)
                if summary is None or summary.grader_fault or (retry and summary.problem):
                    ungraded[level, attempt.files_hash] = attempt
        return list(ungraded.values())

    def forget_history(self) -> None:
        """Let go of the attempts that do not count, so that a whole term fits in memory."""
        for grade in self.marks.values():
            grade.forget_history()

    def without_history(self) -> "StudentGrades":
        """Return a copy that has let go of the attempts that do not count."""
        marks = {level: replace(grade) for level, grade in self.marks.items()}
        assignments = [
            replace(grade, marks={level: marks[level] for level in grade.marks})
            for grade in self.assignments
        ]
        copy = replace(self, marks=marks, assignments=assignments, warnings=list(self.warnings))
        copy.forget_history()
        return copy

    def with_own_warnings(self) -> "StudentGrades":
        """Return a copy to which a gradebook can add warnings without changing this one."""
        return replace(self, warnings=list(self.warnings))


def grade_student(records: StudentRecords, assignments: Sequence[Assignment]) -> StudentGrades:
    """Work out a student's grades on these assignments."""
    attempts_by_assignment: dict[int, list[Attempt]] = defaultdict(list)
    for attempt in records.attempts:
        attempts_by_assignment[attempt.assignment].append(attempt)

    grades = [
        _grade_assignment(records, assignment, attempts_by_assignment[assignment.id])
        for assignment in assignments
    ]
    marks: dict[str, LevelGrade] = {}
    for grade in grades:
        marks.update(grade.marks)

    ids = {assignment.id for assignment in assignments}
    submitters = [submitter for submitter in records.submitters if submitter.assignment in ids]
    student = StudentGrades(
        student=records.student, assignments=grades, marks=marks, submitters=submitters
    )
    for doubt in records.doubts:
        if doubt.is_a_warning and doubt.assignment in ids and doubt.reason not in student.warnings:
            student.warnings.append(doubt.reason)

    excused = [level for level, grade in marks.items() if grade.is_excused]
    if excused:
        student.warnings.append(
            phrase(
                "is excused from {levels}, so the total is out of {total}",
                levels=", ".join(excused),
                total=f"{student.out_of:g}",
            )
        )
    return student


def _grade_assignment(
    records: StudentRecords, assignment: Assignment, attempts: list[Attempt]
) -> AssignmentGrade:
    overrides = _overrides_on(assignment, records.overrides)
    attempts_by_level: dict[str, list[Attempt]] = {level: [] for level in assignment.levels}
    for attempt in attempts:
        # An attempt with no level could not be read, and so may answer any.
        for level in [attempt.level] if attempt.level else assignment.levels:
            if level in attempts_by_level:
                attempts_by_level[level].append(attempt)

    wrong_assignment: Wording = ""
    if attempts and not any(attempts_by_level.values()) and not attempts[-1].is_from_server:
        wrong_assignment = file_not_graded(
            attempts[-1].file, level_not_asked_for(attempts[-1].level)
        )

    usual_terms = terms_for(assignment.policy, [])
    marks = {}
    for level, own_attempts in attempts_by_level.items():
        own_overrides = [override for override in overrides if override.level in (level, "")]
        terms = usual_terms
        if own_overrides:
            applied = [override for override in own_overrides if not override.is_ambiguous]
            terms = terms_for(assignment.policy, applied)
        marks[level] = grade_level(
            assignment,
            level,
            terms,
            own_attempts,
            summaries=records.summaries.get(level, {}),
            overrides=own_overrides,
            absence_doubt=wrong_assignment or _absence_doubt(records, assignment, level),
        )

    of_total = [one for one in overrides if not one.level and not one.is_ambiguous]
    return AssignmentGrade(assignment=assignment, marks=marks, adjustments=of_total)


def _overrides_on(assignment: Assignment, overrides: list[Override]) -> list[Override]:
    """Return the overrides of an assignment and of its levels. A lone level is the total."""
    own = []
    for override in overrides:
        if override.level in assignment.levels:
            own.append(override)
        elif not override.level and override.assignment == assignment.id:
            if assignment.is_partial:
                override = replace_fields(override, score=None, change=0)
            only_level = assignment.levels[0] if len(assignment.levels) == 1 else ""
            own.append(replace_fields(override, level=only_level))
    return own


def _absence_doubt(records: StudentRecords, assignment: Assignment, level: str) -> Wording:
    for doubt in records.doubts:
        if doubt.assignment == assignment.id and doubt.level in (level, ""):
            return doubt.reason
    return ""
