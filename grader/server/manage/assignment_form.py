"""Fill in and read the form that has an assignment's settings."""

from datetime import datetime
from typing import Any

from msgspec.structs import replace

from grader.digests import digest
from grader.errors import GraderError
from grader.gradebook import dates
from grader.gradebook.records import Assignment, Policy
from grader.i18n import phrase
from grader.server.staff.forms import Form
from grader.term import typed_values
from grader.term.assignments import AssignmentEditor
from grader.term.describe import choice_labels, setting_labels
from grader.term.differences import settings_of
from grader.term.options import ClassOptions, TimesOutOfOrder, amend_policy

# How each of a policy's text fields is read. An empty field gives the policy's default.
_PARSERS: dict[str, Any] = {
    "opens": dates.read_opening,
    "due": dates.read_deadline,
    "closes": dates.read_deadline,
    "zone": dates.read_zone,
    "late_penalty": typed_values.percentage,
    "daily_penalty": typed_values.percentage,
    "max_attempts": typed_values.attempt_limit,
    "minutes": typed_values.exam_minutes,
}
_CHOICES = ("keep", "feedback")
_CHECKBOXES = ("in_order", "line_search")


def stamp_of(assignment: Assignment) -> str:
    """Return a digest of an assignment's settings, which shows whether a form is stale."""
    return digest(repr(settings_of(assignment)))[:16]


def initial_texts(assignment: Assignment) -> dict[str, str | list[str]]:
    """Return the texts of a form that would leave this assignment as it is."""
    policy = assignment.policy
    texts: dict[str, str | list[str]] = {
        "name": assignment.name,
        "levels": assignment.levels,
        "stamp": stamp_of(assignment),
    }
    for name in [*_PARSERS, *_CHOICES]:
        texts[name] = _as_text(name, getattr(policy, name))
    for level in assignment.levels:
        texts[f"weight-{level}"] = _as_text("weight", policy.weight(level)) or "0"
    for name in _CHECKBOXES:
        if getattr(policy, name):
            texts[name] = "on"
    return texts


def _as_text(name: str, value: datetime | float | str | None) -> str:
    if isinstance(value, datetime):
        usual_second = 0 if name == "opens" else 59
        seconds = "" if value.second == usual_second else ":%S"
        return value.strftime(f"%Y-%m-%d %H:%M{seconds} %z").strip()
    if isinstance(value, int | float):
        return f"{value:.15g}" if value else ""
    return value or ""


def level_holders(editor: AssignmentEditor, assignment: Assignment | None) -> dict[str, str]:
    """Return the name of the other assignment that has each level which this one cannot take."""
    holders = {}
    for other in editor.assignments:
        if other is not assignment:
            kept = set(other.levels) - editor.levels_to_spare(other)
            holders.update(dict.fromkeys(kept, other.name))
    return holders


def read_assignment(
    form: Form, editor: AssignmentEditor, assignment: Assignment | None, level_names: list[str]
) -> ClassOptions:
    """Return the options of `grader assign` that the form stands for. Errors go to the form."""
    name = form.text("name", is_required=True)
    if name and not (assignment and assignment.name == name):
        try:
            editor.require_free_name(name, assignment)
        except GraderError as error:
            form.refuse(error.reason, "name")

    levels = _read_levels(form, level_holders(editor, assignment), level_names)
    weights = []
    for level in levels:
        weight = form.read(f"weight-{level}", typed_values.weight)
        weights.append((level, 1 if weight is None else weight))

    changes = _read_policy(form)
    policy = assignment.policy if assignment else Policy()
    if assignment:
        changes = {one: value for one, value in changes.items() if value != getattr(policy, one)}
    _require_times_in_order(form, policy, changes)
    return ClassOptions(
        assignment=name, levels=levels, roster=None, policy_changes=changes, weights=weights
    )


def _read_levels(form: Form, holders: dict[str, str], level_names: list[str]) -> list[str]:
    ticked = form.values.getlist("levels")
    for level in ticked:
        if level not in level_names:
            form.refuse(phrase("The course has no level {level}.", level=level), "levels")
        elif level in holders:
            reason = phrase(
                "{level} is in the assignment {name}. Take it out of that one first.",
                level=level,
                name=holders[level],
            )
            form.refuse(reason, "levels")
    if not ticked:
        form.refuse(phrase("Tick at least one level."), "levels")
    return [level for level in level_names if level in ticked]


def _read_policy(form: Form) -> dict[str, Any]:
    default = Policy()
    values = {name: form.read(name, parse) for name, parse in _PARSERS.items()}
    for name in _CHOICES:
        values[name] = form.text(name)
        if values[name] and values[name] not in choice_labels(name):
            form.refuse(phrase("Choose one from the list."), name)
    values = {name: value or getattr(default, name) for name, value in values.items()}
    return values | {name: form.is_ticked(name) for name in _CHECKBOXES}


def _require_times_in_order(form: Form, policy: Policy, changes: dict[str, Any]) -> None:
    try:
        amend_policy(replace(policy), changes)
    except TimesOutOfOrder as error:
        earlier = setting_labels()[error.first]
        form.refuse(phrase("This cannot be before “{setting}”.", setting=earlier), error.second)
