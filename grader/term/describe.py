"""Put a policy, and the changes that a command would make to grades, into words."""

from collections.abc import Iterator

from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Assignment
from grader.gradebook.spreadsheets import EXCUSED
from grader.gradebook.student_grades import StudentGrades
from grader.i18n import _


def describe_assignment(assignment: Assignment) -> list[str]:
    """Return a line with an assignment's name and levels, and then a line for each of its rules."""
    policy = assignment.policy
    levels = [
        f"{level} ×{policy.weight(level):g}" if policy.weight(level) != 1 else level
        for level in assignment.levels
    ]
    rules = []
    if policy.opens:
        rules.append(_("It opens at {time}.", time=policy.show(policy.opens)))
    if policy.due:
        rules.append(_("The deadline is {time}.", time=policy.show(policy.due)))
    else:
        rules.append(_("There is no deadline."))
    if policy.closes:
        rules.append(_("It closes at {time}.", time=policy.show(policy.closes)))
    if policy.late_penalty:
        rules.append(_("Late work loses {share}%.", share=f"{policy.late_penalty:g}"))
    if policy.daily_penalty:
        share = f"{policy.daily_penalty:g}"
        rules.append(_("Late work loses {share}% for each day started.", share=share))
    rules.append(_which_attempt_counts(policy.keep))
    if policy.max_attempts is not None:
        rules.append(_("Attempts allowed on each level: {count}.", count=policy.max_attempts))
    if policy.in_order:
        rules.append(_("Each level opens when those before it are passed."))
    if policy.minutes:
        minutes = f"{policy.minutes:g}"
        rules.append(_("Each student has {minutes} minutes from their own start.", minutes=minutes))
    if policy.feedback == "public":
        rules.append(_("Until the results are published, students see only the public cases."))
    elif policy.feedback == "none":
        rules.append(_("Until the results are published, students see no result."))

    heading = _(
        "{name}: {levels}, out of {total}",
        name=assignment.name,
        levels=", ".join(levels),
        total=f"{assignment.out_of:g}",
    )
    return [heading, *(f"  {rule}" for rule in rules)]


def _which_attempt_counts(keep: str | None) -> str:
    if keep == "best":
        return _("The attempt that earns most counts.")
    if keep == "latest":
        return _("The latest attempt counts.")
    return _("The best attempt on the server counts, or the latest in a download.")


def describe_changes(before: Gradebook, after: Gradebook) -> Iterator[str]:
    """Yield a line for each student whose grades differ, with each score before and after."""
    old_rows = {row.student.id: row for row in before.rows}
    new_rows = {row.student.id: row for row in after.rows}
    for student_id, row in (old_rows | new_rows).items():
        changes = changed_scores(old_rows.get(student_id), new_rows.get(student_id))
        if changes:
            yield f"{row.person.label}: {', '.join(changes)}"


def changed_scores(before: StudentGrades | None, after: StudentGrades | None) -> list[str]:
    """Return each of a student's scores that differs, such as `level2 100 → 50`."""
    old = _scores(before)
    new = _scores(after)
    levels = [column for column in old | new if column != "total"]
    changes = []
    for column in [*levels, "total"]:
        is_new_and_empty = column not in old and new.get(column) == "0" and old
        is_gone_and_empty = column not in new and old.get(column) == "0" and new
        if old.get(column) != new.get(column) and not (is_new_and_empty or is_gone_and_empty):
            changes.append(f"{column} {old.get(column, '–')} → {new.get(column, '–')}")
    return changes


def _scores(student: StudentGrades | None) -> dict[str, str]:
    if student is None:
        return {}
    scores = {
        level: EXCUSED if grade.is_excused else _as_text(grade.score)
        for level, grade in student.marks.items()
    }
    scores["total"] = EXCUSED if student.is_excused else _as_text(student.total)
    return scores


def _as_text(score: float | None) -> str:
    return "?" if score is None else f"{score:g}"
