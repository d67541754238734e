"""Put a policy, and the changes that a command would make to grades, into words."""

from collections.abc import Iterator

from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Assignment
from grader.gradebook.spreadsheets import EXCUSED
from grader.gradebook.student_grades import StudentGrades
from grader.i18n import Phrase, phrase


def describe_assignment(assignment: Assignment) -> list[Phrase]:
    """Return a line with an assignment's name and levels, and then a line for each of its rules."""
    policy = assignment.policy
    levels = [
        f"{level} ×{policy.weight(level):g}" if policy.weight(level) != 1 else level
        for level in assignment.levels
    ]
    rules = []
    if policy.opens:
        rules.append(phrase("It opens at {time}.", time=policy.show(policy.opens)))
    if policy.due:
        rules.append(phrase("The deadline is {time}.", time=policy.show(policy.due)))
    else:
        rules.append(phrase("There is no deadline."))
    if policy.closes:
        rules.append(phrase("It closes at {time}.", time=policy.show(policy.closes)))
    if policy.late_penalty:
        rules.append(phrase("Late work loses {share}%.", share=f"{policy.late_penalty:g}"))
    if policy.daily_penalty:
        rules.append(
            phrase(
                "Late work loses {share}% for each day. Part of a day counts as a whole day.",
                share=f"{policy.daily_penalty:g}",
            )
        )
    rules.append(_which_attempt_counts(policy.keep))
    if policy.max_attempts is not None:
        rules.append(phrase("Attempts allowed on each level: {count}.", count=policy.max_attempts))
    if policy.in_order:
        rules.append(phrase("A level opens when the student has passed all earlier levels."))
    if policy.minutes:
        minutes = f"{policy.minutes:g}"
        rules.append(phrase("Minutes from each student's start: {minutes}.", minutes=minutes))
    if policy.feedback == "public":
        rules.append(phrase("Until the results are published, students see only the public cases."))
    elif policy.feedback == "none":
        rules.append(phrase("Until the results are published, students see no result."))
    if not policy.line_search:
        rules.append(phrase("The grader does not search for the faulty line in wrong answers."))

    heading = phrase(
        "{name}: {levels}, out of {total}",
        name=assignment.name,
        levels=", ".join(levels),
        total=f"{assignment.out_of:g}",
    )
    return [heading, *rules]


def _which_attempt_counts(keep: str | None) -> Phrase:
    if keep == "best":
        return phrase("The attempt with the highest score counts.")
    if keep == "latest":
        return phrase("The latest attempt counts.")
    return phrase(
        "For work done on the server, the best attempt counts. For work from an LMS download, the "
        "latest counts."
    )


def setting_labels() -> dict[str, Phrase]:
    """Return what the pages and the log call each setting of an assignment."""
    return {
        "name": phrase("Assignment's name"),
        "levels": phrase("Levels"),
        "weights": phrase("Weights"),
        "opens": phrase("Opens"),
        "due": phrase("Deadline"),
        "closes": phrase("Closes"),
        "zone": phrase("Time zone"),
        "late_penalty": phrase("Late penalty (%)"),
        "daily_penalty": phrase("Penalty for each day (%)"),
        "keep": phrase("The attempt that counts"),
        "max_attempts": phrase("Attempts on each level"),
        "in_order": phrase("Open the levels in order"),
        "minutes": phrase("Minutes for each student"),
        "feedback": phrase("Students see"),
        "line_search": phrase("Search for the faulty line"),
    }


def choice_labels(setting: str) -> dict[str, Phrase]:
    """Return the words for each value of the setting `keep` or `feedback`."""
    if setting == "keep":
        return {
            "": phrase("The best on the server, or the latest in a download"),
            "best": phrase("The best"),
            "latest": phrase("The latest"),
        }
    return {
        "all": phrase("All results"),
        "public": phrase("Only the public cases"),
        "none": phrase("No result"),
    }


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
