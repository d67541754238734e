"""Fill in the teacher's own Moodle grading worksheet with grades and feedback."""

import html
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.errors import GraderError
from grader.gradebook import dates
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.missing_work import has_no_work_or_score
from grader.gradebook.people import Person, match_people, name_spellings, normalize_text
from grader.gradebook.spreadsheets import Sheet
from grader.gradebook.student_grades import StudentGrades
from grader.i18n import Phrase, phrase
from grader.lms.export_columns import Column
from grader.lms.export_ids import own_submitters
from grader.lms.moodle_worksheet import Worksheet, other_assignment_error, read_worksheet
from grader.lms.roster import people_in_table
from grader.render.console import escape_controls
from grader.store.tables import Store
from grader.tables import parse_number

# A roster that is a Moodle worksheet has the participant's number under one of these.
_PARTICIPANT_HEADERS = ("identifier", "标识符", "识别码")


class MoodleTable(NamedTuple):
    """A worksheet with its grades and comments filled in."""

    rows: Sheet
    warnings: list[Phrase]
    # The ids of the students who have no score of their own, and were given their group's.
    graded_with_group: set[int]


def moodle_table(
    store: Store, gradebook: Gradebook, column: Column, path: Path | None
) -> MoodleTable:
    """Fill in the teacher's own worksheet."""
    if not path:
        raise GraderError(
            phrase(
                "An export for Moodle needs --worksheet. Give the grading worksheet, as you "
                "downloaded it from Moodle."
            )
        )
    worksheet = read_worksheet(path)

    warnings = []
    candidates = _moodle_rows(store, gradebook, worksheet, path)
    groups = {normalize_text(person.group) for person in worksheet.people.values() if person.group}
    claims: Counter[int] = Counter()
    own_claims: Counter[int] = Counter()
    for student, indexes in zip(gradebook.rows, candidates, strict=True):
        claims.update(indexes)
        if column.score(student) is not None or _has_overrides(student, column):
            own_claims.update(indexes)

    # A group's grade goes to each member who has no grade and no override of their own.
    group_rows = set()
    others = []
    for student, indexes in zip(gradebook.rows, candidates, strict=True):
        is_group = normalize_text(student.person.name) in groups
        free = [index for index in indexes if own_claims[index] == 1]
        if not is_group or not free or column.score(student) is None:
            others.append((student, indexes))
            continue
        group_rows.update(free)
        for index in free:
            warnings += _fill_moodle_row(worksheet, index, student, column)

    graded_with_group = set()
    for student, indexes in others:
        name = student.person.label
        is_unclear = len(indexes) > 1 or any(claims[index] > 1 for index in indexes)
        if not indexes and student.is_unsettled:
            continue  # Their row may be that of unclear work. They get another warning.
        if not indexes:
            warnings.append(phrase("{name} is not on the worksheet, and was left out.", name=name))
        elif group_rows.issuperset(indexes):
            graded_with_group.add(student.student.id)
        elif is_unclear and column.score(student) is not None:
            warnings.append(
                phrase(
                    "{name} is left out, because it is not clear which row of the worksheet is "
                    "theirs. Enter that grade in Moodle.",
                    name=name,
                )
            )
        else:
            for index in sorted(set(indexes) - group_rows):
                warnings += _fill_moodle_row(worksheet, index, student, column)
    return MoodleTable([list(cells) for cells in worksheet.rows], warnings, graded_with_group)


def _has_overrides(student: StudentGrades, column: Column) -> bool:
    if student.adjustments:
        return True
    return any(grade.adjustments or grade.extension for grade in column.levels(student).values())


def _moodle_rows(
    store: Store, gradebook: Gradebook, worksheet: Worksheet, path: Path
) -> list[list[int]]:
    """Return the rows that may be each student's. Raise GraderError for another assignment's.

    The participant's number on a student's own work decides, unless another row has their name and
    that one does not. Others are found by the roster's ids and name.
    """
    submitters = {one.person for student in gradebook.rows for one in student.submitters}
    from_moodle = [person for person in submitters if person.lms == "Moodle"]
    rows_by_submitter = worksheet.rows_of(from_moodle)
    if from_moodle and not rows_by_submitter:
        raise other_assignment_error(path)

    own_people = own_submitters(store, gradebook.rows, "moodle")
    numbered_rows = []
    for student in gradebook.rows:
        own = set()
        for person in own_people[student.student.id]:
            indexes = rows_by_submitter.get(person, [])
            if len(indexes) == 1 and worksheet.people[indexes[0]].id == person.id:
                own.add(indexes[0])
        numbered_rows.append(own)
    taken = {index for own in numbered_rows for index in own}

    people = [student.person for student in gradebook.rows]
    matched_rows = _rows_by_id_and_name(people, worksheet, path)
    rows = []
    for person, own, matched in zip(people, numbered_rows, matched_rows, strict=True):
        free = matched - taken
        if not own:
            rows.append(sorted(free))
        elif own & matched:
            rows.append(sorted(own & matched))
        else:
            spellings = name_spellings(person.name)
            named = {
                index
                for index in own | free
                if normalize_text(worksheet.people[index].name) in spellings
            }
            rows.append(sorted(own & named or own | named))
    return rows


def _rows_by_id_and_name(people: list[Person], worksheet: Worksheet, path: Path) -> list[set[int]]:
    """Return the rows of the worksheet that match each person.

    A participant's number may equal a student number by chance. So it is compared only with an id
    that came from Moodle too.
    """
    indexes = list(worksheet.people)
    listed = list(people_in_table(worksheet.rows, path).values())
    if len(listed) != len(indexes):
        # The people and the rows do not line up, so no match could be trusted.
        return [set() for _person in people]

    unnumbered = []
    for entry in listed:
        aliases = tuple(pair for pair in entry.aliases if pair[0] not in _PARTICIPANT_HEADERS)
        unnumbered.append(replace(entry, id=aliases[0][1] if aliases else "", aliases=aliases))
    with_numbers = match_people(people, listed)
    without_numbers = match_people(people, unnumbered)

    rows = []
    for position, person in enumerate(people):
        is_numbered = person.lms == "Moodle" or person.alias(*_PARTICIPANT_HEADERS)
        matches = with_numbers if is_numbered else without_numbers
        rows.append({indexes[owner] for owner in matches[position].owners})
    return rows


def _fill_moodle_row(
    worksheet: Worksheet, row_index: int, student: StudentGrades, column: Column
) -> list[Phrase]:
    """Write a student's score and feedback in a row. Return the warnings about that."""
    maximum_text = worksheet.maximum_grade(row_index)
    maximum = parse_number(maximum_text) or 0
    score = column.score(student, maximum)
    cells = worksheet.rows[row_index]
    old_text = cells[worksheet.grade_column]
    name = student.person.label
    if score is None:
        return _warn_of_remaining_zero(name, old_text)
    if worksheet.has_submission(row_index) and _has_no_work_here(student, column):
        not_downloaded = phrase(
            "{name} gets no number: the worksheet shows a submission, but no download has it. "
            "Grade a new download, and export again.",
            name=name,
        )
        return [not_downloaded, *_warn_of_remaining_zero(name, old_text)]

    if _is_newer_than_downloads(worksheet.submission_time(row_index), student, column):
        outdated = phrase(
            "{name} gets no number: the worksheet shows a newer submission than the one that was "
            "graded. Grade a new download together with its worksheet, and export again.",
            name=name,
        )
        return [outdated, *_warn_of_remaining_zero(name, old_text)]

    # Moodle skips a grade above the maximum, and reads numbers as the teacher writes them.
    new_text = f"{min(score, maximum):.2f}"
    if "," in maximum_text:
        new_text = new_text.replace(".", ",")

    cells[worksheet.grade_column] = new_text
    if worksheet.comments_column is not None:
        comments = cells[worksheet.comments_column]
        cells[worksheet.comments_column] = _with_feedback(comments, student)

    warnings = []
    if parse_number(old_text) not in (None, parse_number(new_text)):
        warnings.append(
            phrase("{name}: {old} is replaced by {new}.", name=name, old=old_text, new=new_text)
        )
    is_from_moodle = any(one.person.lms == "Moodle" for one in student.submitters)
    if is_from_moodle and worksheet.time_column and not worksheet.has_submission(row_index):
        removed = phrase(
            "{name} has a grade for downloaded work, but the worksheet shows no submission. If "
            "that work should not count, set their score.",
            name=name,
        )
        warnings.append(removed)
    if score > maximum:
        capped = phrase(
            "{name} has {score}, but gets {maximum}, because Moodle takes no more.",
            name=name,
            score=f"{score:g}",
            maximum=f"{maximum:g}",
        )
        warnings.append(capped)
    return warnings


def _warn_of_remaining_zero(name: str, old_text: str) -> list[Phrase]:
    """Warn if a row that gets no number has a 0. Moodle skips a blank grade, so the 0 stays."""
    if parse_number(old_text) != 0:
        return []
    warning = phrase(
        "{name} gets no number, but has 0 in the worksheet. An upload cannot erase that 0. "
        "If it is wrong, remove it in Moodle.",
        name=name,
    )
    return [warning]


def _has_no_work_here(student: StudentGrades, column: Column) -> bool:
    """Say whether a student is in no download, and has no attempt and no score of the teacher's."""
    levels = column.levels(student).values()
    overrides = column.grade(student).adjustments
    return not student.submitters and has_no_work_or_score(levels, overrides)


def _is_newer_than_downloads(time: datetime | None, student: StudentGrades, column: Column) -> bool:
    """Say whether a submission at this time came after all the downloads of a student's work."""
    if not time:
        return False
    assignments = {one.assignment.id: one.assignment for one in column.levels(student).values()}
    verdicts = []
    for submitter in student.submitters:
        assignment = assignments.get(submitter.assignment)
        if not assignment:
            continue
        if submitter.worksheet_time:
            verdicts.append(time > submitter.worksheet_time)
        elif assignment.downloaded_at:
            # A time that has not come yet shows only that the zone is not Moodle's.
            handed_in_at = dates.instant(time, assignment.policy.tzinfo)
            verdicts.append(assignment.downloaded_at < handed_in_at <= dates.now())
    return bool(verdicts) and all(verdicts)


def _with_feedback(cell: str, student: StudentGrades) -> str:
    """Return a comments cell with the feedback that it lacks added. Moodle reads it as HTML.

    The feedback is the teacher's comments, and the first mistake on each exported level.
    """
    lines = student.comments
    for name, grade in student.marks.items():
        if grade.summary and grade.summary.faults:
            first_mistake = grade.summary.mistakes(grade.policy)[0]
            lines.append(f"{name}: {first_mistake.message}")
    escaped_lines = [html.escape(escape_controls(line), quote=False) for line in lines]
    added = "<br>".join(line for line in escaped_lines if line not in cell)

    if not added:
        return cell
    if cell:
        return f"{cell}<br>{added}"
    if added[0].isalnum():
        return added
    return f"<p>{added}</p>"  # A spreadsheet must not take the cell for a formula.
