"""The marking page's form: a mark, the answers that it is for, and edits to the rubric.

Each thing that another marker could change is posted with the version that the page showed.
"""

import math
import re
from collections.abc import Mapping, Sequence

from grader.digests import digest
from grader.errors import GraderError
from grader.gradebook.mark_details import (
    LineComment,
    MarkDetails,
    RubricItem,
    comment_on_line,
    file_key,
    placed_comments,
)
from grader.gradebook.marking_queue import Answer
from grader.grading.result import MAX_SCORE, round_score
from grader.i18n import phrase
from grader.server.staff.forms import Form
from grader.store.tables import Store
from grader.submission.source import Source

_LINE_FIELD = re.compile(r"line-([0-9]{1,4})-([0-9]{1,7})")
_MAX_TEXT_CHARACTERS = 5000
_MAX_POINTS = 100 * MAX_SCORE
_VERSION_LENGTH = 12


def mark_version(store: Store, answer: Answer) -> str:
    """Return a text that changes when anyone marks the student for the answer's question.

    It changes too if a regrade changes how many points there are to give.
    """
    stored = store.overrides.of_student(answer.student.id)
    rows = sorted(one.id for one in stored if answer.is_about(one.override))
    return digest(repr(rows), f"{answer.out_of:g}")[:_VERSION_LENGTH]


def item_version(item: RubricItem) -> str:
    """Return a text that changes with a rubric item."""
    return digest(item.text, f"{item.points:g}")[:_VERSION_LENGTH]


def initial_values(answer: Answer, sources: Sequence[Source]) -> dict[str, str | list[str]]:
    """Return the form's texts for the mark that an answer has."""
    mark = answer.mark
    if not mark:
        return {}
    details = mark.details or MarkDetails(own_points=mark.points)
    values: dict[str, str | list[str]] = {
        "comment": mark.comment,
        "item": [str(item.id) for item in details.items],
        "points": f"{details.own_points:g}" if details.own_points or not details.items else "",
    }
    indexes = {file_key(sources, index): index for index in range(len(sources))}
    for comment in placed_comments(details.lines, sources):
        values[f"line-{indexes[comment.file]}-{comment.line}"] = comment.text
    return values


def parse_points(text: str) -> float:
    """Return the number in a field of points."""
    try:
        points = float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        points = math.nan
    if not abs(points) <= _MAX_POINTS:
        raise GraderError(phrase("Write a number, such as 5 or -2.5."))
    return round_score(points)


def read_text(form: Form, name: str, *, is_required: bool = False) -> str:
    """Return a field's words, and refuse them if they are too long."""
    text = form.text(name, is_required=is_required)
    if len(text) > _MAX_TEXT_CHARACTERS:
        form.refuse(phrase("Write at most {count} characters.", count=_MAX_TEXT_CHARACTERS), name)
    return text


def read_details(
    form: Form, answer: Answer, rubric: Mapping[int, RubricItem], sources: Sequence[Source]
) -> MarkDetails:
    """Return the parts of the posted mark. What is wrong with them is recorded in the form."""
    ticked = set(form.values.getlist("item"))
    items = tuple(item for item in rubric.values() if str(item.id) in ticked)
    is_changed = any(form.text(f"seen-{item.id}") != item_version(item) for item in items)
    if is_changed or len(items) < len(ticked):
        form.refuse(
            phrase(
                "Someone has changed a rubric item that you ticked, so nothing was saved. "
                "Look at the rubric, and save again."
            )
        )

    points = form.read("points", parse_points)
    if points is not None and not items and not 0 <= points <= answer.most_to_give:
        most = f"{answer.most_to_give:g}"
        form.refuse(phrase("Give from 0 to {most} points.", most=most), "points")
    details = MarkDetails(items, own_points=points or 0, lines=_read_lines(form, sources))
    has_words = details.lines or form.text("comment")
    if points is None and not items and (answer.question or not has_words):
        form.refuse(
            phrase("Tick a rubric item, or write the points, even if they are 0."), "points"
        )
    return details


def _read_lines(form: Form, sources: Sequence[Source]) -> tuple[LineComment, ...]:
    comments = []
    for name in form.values:
        match = _LINE_FIELD.fullmatch(name)
        text = read_text(form, name) if match else ""
        if not match or not text:
            continue
        index = int(match[1])
        number = int(match[2])
        lines = sources[index].text.split("\n") if index < len(sources) else []
        if 1 <= number <= len(lines):
            comments.append(comment_on_line(sources, index, number, text))
        else:
            form.refuse(phrase("The answer has no line {line}.", line=number))
    return tuple(sorted(comments, key=lambda comment: (comment.file, comment.line)))
