"""Render the page on which one answer, or a group of them, is marked."""

from collections import Counter
from collections.abc import Callable, Sequence
from difflib import unified_diff
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup
from werkzeug.datastructures import MultiDict

from grader.course.folders import Level
from grader.gradebook.answer_groups import likeness
from grader.gradebook.mark_details import RubricItem
from grader.gradebook.marking_queue import Answer, parts_of
from grader.render.task_markdown import task_as_html
from grader.server.marking.actions import CONFLICT
from grader.server.marking.hidden_names import hides_names, name_hider
from grader.server.marking.mark_form import initial_values, item_version, mark_version
from grader.server.marking.marking_list import MarkingList, Selection
from grader.server.marking.notices import render_marking_page
from grader.server.notebook_markdown import LevelNotebook, answers_as_html
from grader.server.route_helpers import current_site
from grader.server.staff.forms import Form
from grader.store.tables import Store
from grader.submission.source import Source

_MAX_SUGGESTIONS = 100
_MAX_DIFFERENT_LINES = 60
# Comparing takes time in the square of the length, so a longer file is only said to differ.
_MAX_COMPARED_LINES = 1000
_task_as_html = lru_cache(50)(task_as_html)


class Member(NamedTuple):
    """Another answer in the group, as the page lists it."""

    answer: Answer
    token: str
    # Its checkbox's value.
    value: str
    # Its lines that the shown answer lacks start with +, and the reverse with -.
    difference: list[str]
    hide: Callable[[str], Markup]


def answer_page(
    answers: MarkingList,
    selection: Selection,
    form: Form | None = None,
    change_id: int | None = None,
) -> str | None:
    """Return the page, or None if the answer has gone. A posted `form` keeps what was typed."""
    token = answers.token(selection.answer)
    served = answers.served
    with current_site().term.connections.reader as store, store.transaction("DEFERRED"):
        loaded = answers.load(store, token)
        if not loaded:
            return None
        answer, grades = loaded
        sources = answers.sources(answer)
        result = store.results.result(served.assignment, answers.level, answer.attempt.files_hash)
        rubric = list(store.rubrics.items(answers.level, answer.question).values())
        stored = store.overrides.of_student(answer.student.id)
        version = mark_version(store, answer)
        suggestions = _used_line_comments(store, answers.level)
        members = [
            _member(store, answers, member, sources)
            for member in selection.members
            if answers.is_current(store, member)
        ]

    if form is None:
        form = Form(initial_values(answer, sources))
        form.values.setlist("member", [member.value for member in members])
    elif CONFLICT not in form.errors:
        version = form.text("version")
    form.values = _with_rubric(form, rubric)

    marks = answer.marks_in(grades)
    previous, following = answers.neighbours(selection)
    return render_marking_page(
        "web/marking/answer.html",
        change_id=change_id,
        answers=answers,
        parts=parts_of(served.assignment, answers.level),
        answer=answer,
        token=token,
        row=answers.rows[answer.student.id],
        grade=grades.marks[answers.level],
        result=result,
        sources=sources,
        task=Markup(_task_as_html(served.level.task)),
        cells=_text_cells(served.level, sources),
        given_texts={text for source in answers.stub for text in source.prose.values()},
        given_lines={line.rstrip() for source in answers.stub for line in source.text.split("\n")},
        stored_mark=next((one for one in stored if marks and one.override == marks[-1]), None),
        other_reader=selection.other_reader,
        members=members,
        likeness=likeness(answer).name,
        rubric=rubric,
        item_version=item_version,
        suggestions=suggestions,
        form=form,
        version=version,
        previous=previous,
        following=following,
        hide=_hider(answers, answer, sources),
    )


def _with_rubric(form: Form, rubric: Sequence[RubricItem]) -> MultiDict[str, str]:
    """Return the form's texts, with each item as it is now, unless the marker has typed over it."""
    values = MultiDict(form.values)
    for item in rubric:
        text = form.text(f"text-{item.id}")
        points = form.text(f"points-{item.id}")
        was_typed_over = form.text(f"was-{item.id}") != f"{points} {text}".strip()
        if not was_typed_over:
            values[f"text-{item.id}"] = item.text
            values[f"points-{item.id}"] = f"{item.points:g}"
    return values


def _text_cells(level: Level, sources: Sequence[Source]) -> dict[str, Markup]:
    """Return the HTML of a notebook's text cells, by their texts."""
    given = {text: cell.html for text, cell in LevelNotebook.of(level).text_cells.items()}
    own = [text for source in sources for text in source.prose.values() if text not in given]
    return {text: Markup(html) for text, html in (given | answers_as_html(own)).items()}


def _used_line_comments(store: Store, level: str) -> list[str]:
    """Return the comments that markers have put on this level's lines, the most used first."""
    details = filter(None, (stored.mark.details for stored in store.rubrics.marks(level)))
    counts = Counter(line.text for one in details for line in one.lines)
    return [text for text, _count in counts.most_common(_MAX_SUGGESTIONS)]


def _member(store: Store, answers: MarkingList, member: Answer, shown: Sequence[Source]) -> Member:
    token = answers.token(member)
    sources = answers.sources(member)
    return Member(
        answer=member,
        token=token,
        value=f"{token}:{mark_version(store, member)}",
        difference=_difference(_lines(shown), _lines(sources)),
        hide=_hider(answers, member, sources),
    )


def _lines(sources: Sequence[Source]) -> list[str]:
    texts = [text for source in sources for text in (source.text, *source.prose.values())]
    return [line.rstrip() for text in texts for line in text.split("\n") if line.strip()]


def _difference(shown: list[str], other: list[str]) -> list[str]:
    if shown == other:
        return []
    if max(len(shown), len(other)) > _MAX_COMPARED_LINES:
        return ["…"]
    _old_name, _new_name, *lines = unified_diff(shown, other, n=0)
    lines = [line for line in lines if not line.startswith("@@")]
    if len(lines) > _MAX_DIFFERENT_LINES:
        return [*lines[:_MAX_DIFFERENT_LINES], "…"]
    return lines


def _hider(
    answers: MarkingList, answer: Answer, sources: Sequence[Source]
) -> Callable[[str], Markup]:
    if not hides_names():
        return Markup
    row = answers.rows[answer.student.id]
    people = [row.person, *(submitter.person for submitter in row.submitters)]
    files = {answer.attempt.file, *(source.file for source in sources)}
    level = answers.served.level
    return name_hider(people, files - {level.name + level.suffix, *level.own_paths})
