"""Give marks from the marking page, and release them. Call these in a transaction."""

from collections.abc import Sequence

from msgspec.structs import replace

from grader.errors import GraderError
from grader.gradebook.mark_details import MarkDetails
from grader.gradebook.marking_queue import Answer
from grader.gradebook.partial_credit import out_of_after_edit
from grader.gradebook.records import Assignment, Override
from grader.gradebook.released_marks import released_grades
from grader.gradebook.student_grades import grade_student
from grader.grading.result import round_score
from grader.i18n import Wording, joined, phrase
from grader.store.change_table import Author
from grader.store.load_grades import GradeLoader
from grader.store.override_table import PAGE_SOURCE
from grader.store.tables import Store
from grader.term.marking_log import Edits, MarkEdit, apply_edits, subject


def with_details(mark: Override, details: MarkDetails) -> Override:
    """Return a mark that is made of these parts. Partial credit sets no `score`."""
    score = details.points(mark.out_of) if mark.question else None
    return replace(mark, details=details, score=score)


def as_next_release(mark: Override, released: Override | None) -> Override:
    """Return a mark that waits to replace what its student sees, unless it is the very same."""
    plain = replace(mark, is_unreleased=False, as_released=None)
    if plain == released:
        return plain
    return replace(mark, is_unreleased=True, as_released=released)


def give_marks(
    store: Store,
    assignment: Assignment,
    given: Sequence[tuple[Answer, MarkDetails]],
    comment: str,
    author: Author,
) -> int:
    """Mark some answers to one question, in place of their marks. Return the id of the change.

    The first is the answer that the marker read. The others may lack some of its comments on lines.
    """
    first, first_details = given[0]
    lacking_comments = 0
    edits = Edits(first.attempt.level)
    lines: list[Wording] = []
    for answer, details in given:
        blank = Override(
            assignment=assignment.id,
            level=edits.level,
            comment=comment,
            question=answer.question,
            out_of=answer.out_of,
            answer=answer.attempt.files_hash,
            names_answer=True,
        )
        edits.marks += _replace_mark(
            store, assignment, answer, with_details(blank, details), author
        )
        name = answer.student.person.label
        if len(details.lines) < len(first_details.lines):
            lacking_comments += 1
            lines.append(phrase("{name} did not get every comment on a line.", name=name))
        else:
            lines.append(name)

    counted = max(0, first_details.points(first.most_to_give) - first.uncounted_points)
    summary = phrase(
        "{subject}: marked with {points} of {out_of} points. Answers: {count}.",
        subject=subject(edits.level, first.question),
        points=f"{round_score(counted):g}",
        out_of=f"{first.out_of:g}",
        count=len(given),
    )
    if lacking_comments:
        warning = phrase(
            "Answers that did not get every comment on a line: {count}. That line was not found "
            "in them.",
            count=lacking_comments,
        )
        summary = joined([summary, warning])
    return apply_edits(store, edits, author, summary, lines)


def _replace_mark(
    store: Store, assignment: Assignment, answer: Answer, mark: Override, author: Author
) -> list[MarkEdit]:
    """Store a mark in a new row. Return its edit, and those that end the marks it replaces."""
    records = GradeLoader(store, [assignment]).records(answer.student)
    replaced = answer.marks_in(grade_student(records, [assignment]))
    if replaced and mark.details and not mark.question:
        mark = replace(mark, out_of=out_of_after_edit(answer.summary, replaced[-1], mark.details))
    seen = answer.marks_in(released_grades(records, [assignment]))
    # A line of adjustments.csv stays in force, so the student still sees it without a copy.
    released = seen[-1] if seen and not seen[-1].line else None
    mark = as_next_release(mark, released)

    edits = []
    for stored in store.overrides.of_student(answer.student.id):
        old = stored.override
        is_same_place = (old.level, old.question, old.answer) == (
            mark.level,
            mark.question,
            mark.answer,
        )
        if old.details and (is_same_place or old in replaced):
            edits.append(MarkEdit(stored.id, before=old, after=None))
    row = store.overrides.add(answer.student.id, mark, source=PAGE_SOURCE, author=str(author.name))
    return [*edits, MarkEdit(row.id, before=None, after=mark)]


def release_marks(store: Store, level: str, author: Author) -> int:
    """Let the students see a level's marks as they are now, and return the id of the change."""
    edits = Edits(level)
    for row_id, _student, mark in store.rubrics.marks(level):
        if mark.is_unreleased:
            released = replace(mark, is_unreleased=False, as_released=None)
            edits.marks.append(MarkEdit(row_id, before=mark, after=released))
    if not edits.marks:
        raise GraderError(phrase("{level} has no marks to release.", level=level))
    summary = phrase("{level}: marks released: {count}.", level=level, count=len(edits.marks))
    return apply_edits(store, edits, author, summary)
