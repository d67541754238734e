"""One student's grades and totals, as a pure function of their own stored rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from msgspec import Struct
from msgspec.structs import replace as replace_fields

from grader.gradebook.attempt_policy import terms_for
from grader.gradebook.exam_session import ExamSession
from grader.gradebook.grade_level import apply_overrides, grade_level
from grader.gradebook.level_grade import LevelGrade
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
from grader.gradebook.ungraded_messages import (
    file_not_graded,
    level_not_asked_for,
    level_of_other_assignment,
    unasked_level,
)
from grader.grading.result import MAX_SCORE, round_score
from grader.i18n import Wording, phrase

# A score for each level of an assignment, in order.
_Scores = tuple[float, ...]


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
    # The exams that the student has started, by the assignment's id.
    exam_sessions: dict[int, ExamSession] = {}
    # For each level of any assignment, whether the student has an attempt at it there. It is
    # filled in only if a file was left out because of its level.
    has_work_by_level: dict[str, bool] = {}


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
        if any(grade.reason for grade in self.marks.values()):
            return apply_overrides(None, self.adjustments)

        weights = [self.assignment.policy.weight(level) for level in self.marks]
        totals = []
        for scores, given_up in self._choices().items():
            total = sum(weight * score for weight, score in zip(weights, scores, strict=True))
            kept = [override for override in self.adjustments if override not in given_up]
            totals.append(apply_overrides(total, kept) or 0)
        return max(totals)

    def _choices(self) -> dict[_Scores, list[Override]]:
        """Return each set of scores that may count, with the added points that it must give up.

        Points that were added belong to the work that they were given for. The student has that
        work with the points, or the newer work without them, whichever is better.
        """
        choices: dict[_Scores, list[Override]] = {
            tuple(grade.score or 0 for grade in self.marks.values()): []
        }
        if any(override.score is not None for override in self.adjustments):
            return choices

        additions = [override for override in self.adjustments if override.change > 0]
        additions.sort(key=lambda override: override.last_seen_attempt, reverse=True)
        for addition in additions:
            options = []
            for scores, given_up in choices.items():
                options.append((self._scores_given_for(addition, scores), given_up))
                options.append((scores, [*given_up, addition]))
            # Of two options with the same scores, the one that gives up less comes last, and wins.
            options.sort(key=lambda option: -sum(override.change for override in option[1]))
            choices = dict(options)
        return choices

    def _scores_given_for(self, addition: Override, scores: _Scores) -> _Scores:
        """Return the scores when points were added. A level that had no work keeps its score."""
        return tuple(
            grade.earlier_scores.get(addition.last_seen_attempt, score)
            for grade, score in zip(self.marks.values(), scores, strict=True)
        )

    @property
    def additions_to_earlier_work(self) -> list[Override]:
        """The points on the total that were given for work which has been replaced since."""
        scores = tuple(grade.score or 0 for grade in self.marks.values())
        additions = [override for override in self.adjustments if override.change > 0]
        return [one for one in additions if self._scores_given_for(one, scores) != scores]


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

    def title(self, level: str) -> Wording:
        """Return a level's title, or its name if no title is known."""
        return self.marks[level].assignment.titles.get(level) or level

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
        return self._notes(with_waiting=True)

    @property
    def own_notes(self) -> list[str]:
        """The notes, without those about unmarked questions, which most of a class may have."""
        return self._notes(with_waiting=False)

    @property
    def only_waits(self) -> bool:
        """Whether questions wait for a mark, and nothing else is unsettled."""
        unsettled = [grade for grade in self.marks.values() if grade.reason]
        return bool(unsettled) and all(grade.waiting for grade in unsettled)

    def _notes(self, *, with_waiting: bool) -> list[str]:
        other_notes = list(self.warnings)
        levels_by_reason: dict[str, list[str]] = {}
        for level, grade in self.marks.items():
            if grade.reason and (with_waiting or not grade.waiting):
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
        """Each attempt whose two runs disagree, and that the teacher has not decided on."""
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
        comments = []
        for grade in self.marks.values():
            marks = grade.marking.marks if grade.marking else {}
            comments += [f"{name}: {text}" for name, one in marks.items() for text in one.remarks]
            if grade.credit:
                comments += grade.credit.remarks
            comments += [override.comment for override in grade.adjustments]
        comments += [override.comment for override in self.adjustments]
        return [comment for comment in comments if comment]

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
        """Drop the attempts that do not count, so that a whole term fits in memory."""
        for grade in self.marks.values():
            grade.forget_history()

    def without_history(self) -> "StudentGrades":
        """Return a copy without the attempts that do not count."""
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
    return combine_grades(records, grades)


def combine_grades(records: StudentRecords, grades: list[AssignmentGrade]) -> StudentGrades:
    """Put a student's grades on some assignments together. `records` needs no attempts."""
    marks: dict[str, LevelGrade] = {}
    for grade in grades:
        marks.update(grade.marks)

    ids = {grade.assignment.id for grade in grades}
    submitters = [
        _with_present_reasons(submitter, records)
        for submitter in records.submitters
        if submitter.assignment in ids
    ]
    student = StudentGrades(
        student=records.student, assignments=grades, marks=marks, submitters=submitters
    )
    for doubt in records.doubts:
        if doubt.is_a_warning and doubt.assignment in ids and doubt.reason not in student.warnings:
            student.warnings.append(doubt.reason)

    for assignment_grade in grades:
        student.warnings += _set_total_warnings(assignment_grade)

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


def _set_total_warnings(grade: AssignmentGrade) -> list[Wording]:
    """Point out a set total above full marks, which may have been lowered since it was set."""
    totals = [override.score for override in grade.adjustments if override.score is not None]
    if not totals or grade.is_excused or totals[-1] <= grade.out_of:
        return []
    return [
        phrase(
            "has a set total of {total}, but full marks are {out_of}",
            total=f"{totals[-1]:g}",
            out_of=f"{grade.out_of:g}",
        )
    ]


def _with_present_reasons(submitter: Submitter, records: StudentRecords) -> Submitter:
    """Return a submitter whose files for other assignments are listed only if work is missing.

    One zip of all the levels may be handed in to each assignment in turn.
    """
    left_out = {}
    for file, reason in submitter.left_out.items():
        level = unasked_level(reason)
        if level not in records.has_work_by_level:
            left_out[file] = reason
        elif not records.has_work_by_level[level]:
            left_out[file] = level_of_other_assignment(level)
    return replace_fields(submitter, left_out=left_out)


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
        wrong_assignment = _may_be_misnamed(records, attempts)

    exam = records.exam_sessions.get(assignment.id)
    usual_terms = terms_for(assignment.policy, [], exam)
    marks = {}
    for level, own_attempts in attempts_by_level.items():
        own_overrides = [override for override in overrides if override.level in (level, "")]
        terms = usual_terms
        if own_overrides:
            applied = [override for override in own_overrides if not override.is_ambiguous]
            terms = terms_for(assignment.policy, applied, exam)
        marks[level] = grade_level(
            assignment,
            level,
            terms,
            own_attempts,
            summaries=records.summaries.get(level, {}),
            overrides=own_overrides,
            absence_doubt=wrong_assignment or _absence_doubt(records, assignment, level),
            owner_doubt=_owner_doubt(records, assignment, level, own_attempts),
        )

    of_total = [one for one in overrides if not one.level and not one.is_ambiguous]
    return AssignmentGrade(assignment=assignment, marks=marks, adjustments=of_total)


def _may_be_misnamed(records: StudentRecords, attempts: list[Attempt]) -> Wording:
    """Return a doubt if a file that was taken for another level may answer this assignment."""
    for attempt in reversed(attempts):
        if not attempt.is_other_work and not attempt.is_from_server:
            reason = level_not_asked_for(attempt.level)
            if attempt.level in records.has_work_by_level:
                reason = level_of_other_assignment(attempt.level)
            return file_not_graded(attempt.file, reason)
    return ""


def _overrides_on(assignment: Assignment, overrides: list[Override]) -> list[Override]:
    """Return the overrides of an assignment and of its levels.

    If there is only one level, a line that names neither it nor the assignment is for the level.
    """
    own = []
    for override in overrides:
        if override.found_no_draft:
            continue
        if override.level in assignment.levels:
            own.append(override)
        elif not override.level and override.assignment == assignment.id:
            if assignment.is_partial:
                override = replace_fields(override, score=None, change=0)
            if len(assignment.levels) == 1 and not override.names_assignment:
                override = replace_fields(override, level=assignment.levels[0])
            own.append(override)
    return own


def _owner_doubt(
    records: StudentRecords, assignment: Assignment, level: str, attempts: list[Attempt]
) -> Wording:
    """Return why work in a download may be this student's.

    That is no doubt if they have their own work in the same download, or in a later one.
    """
    for doubt in records.doubts:
        work = doubt.work
        if not work or doubt.assignment != assignment.id or doubt.level not in (level, ""):
            continue
        downloaded = [attempt for attempt in attempts if not attempt.is_from_server]
        if not any(one.origin == work.origin or one.number > work.number for one in downloaded):
            return doubt.reason
    return ""


def _absence_doubt(records: StudentRecords, assignment: Assignment, level: str) -> Wording:
    for doubt in records.doubts:
        if doubt.assignment == assignment.id and doubt.level in (level, ""):
            return doubt.reason
    return ""
