"""What `assign`, `batch` and `serve` print about a class."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from grader.i18n import _
from grader.render.console import say

if TYPE_CHECKING:
    from grader.gradebook.class_statistics import ClassStatistics
    from grader.gradebook.gradebook import Gradebook
    from grader.gradebook.records import Assignment
    from grader.i18n import Wording
    from grader.store.tables import Store

_Step = TypeVar("_Step")
_MISTAKES_SHOWN = 5
_LINES_SHOWN = 10


def say_update(notices: Iterable[Wording], assignments: Iterable[Assignment]) -> None:
    """Print what a command has changed, and the policies of these assignments."""
    from grader.term.describe import describe_assignment

    for notice in notices:
        say(str(notice))
    for assignment in assignments:
        say("\n  ".join(map(str, describe_assignment(assignment))))


def say_changed_grades(before: Gradebook, after: Gradebook) -> None:
    """Print the first of the students whose grades a command has changed."""
    from grader.term.describe import describe_changes

    changes = list(describe_changes(before, after))
    if changes:
        _say_first(_("Grades that have changed"), changes)


def say_dry_run(before: Gradebook, store: Store) -> None:
    """Print whose grades differ between a gradebook and the store of a dry run."""
    from grader.term.describe import describe_changes
    from grader.term.dry_run import whole_gradebook

    after = whole_gradebook(store)
    changes = list(describe_changes(before, after))
    for line in [*changes, *after.concerns]:
        say(f"  {line}".replace("\n", " "))
    say(_("Students whose grades would change: {count}. Nothing was changed.", count=len(changes)))


def with_progress_bar(steps: Iterable[_Step], total: int) -> Iterable[_Step]:
    """Return the steps, and show a bar as they are taken if there is a terminal."""
    if not total or not sys.stderr.isatty():
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, "", total, console=Console(stderr=True), transient=True)


def say_summary(
    gradebook: Gradebook, overview: ClassStatistics, graded: set[tuple[str, str]], out: Path
) -> None:
    """Print how the class did. `graded` has the level and files' hash of what was graded now."""
    for name, level in overview.levels.items():
        line = _(
            "{level}: {passed} of {count} passed. Placed by file name: {named}; by"
            " content: {other}.",
            level=_("{level} (automatic part)", level=name) if level.has_questions else name,
            passed=level.passed,
            count=level.answered,
            named=level.placement_counts["name"],
            other=level.answered - level.placement_counts["name"],
        )
        say(f"  {line}")

    if overview.mistakes:
        say((_("Commonest mistakes"), "bold"))
    for group in overview.mistakes[:_MISTAKES_SHOWN]:
        say(f"  {group.size:>4}  {group.level}  {group.repair or group.id}")

    _say_warnings(gradebook, overview)

    answers = [
        (level, grade.attempt.files_hash)
        for student in gradebook.rows
        for level, grade in student.marks.items()
        if grade.attempt and grade.summary
    ]
    count = sum(answer in graded for answer in answers)
    say(
        _(
            "Graded {count}, unchanged {kept}. Open {page}",
            count=count,
            kept=len(answers) - count,
            page=out / "index.html",
        )
    )


def _say_warnings(gradebook: Gradebook, overview: ClassStatistics) -> None:
    """Print the first of the warnings about the class and about single students."""
    warnings = [*gradebook.concerns, *gradebook.advice]
    for student, notes in overview.attention:
        warnings += [f"{student.person.label}: {note}" for note in notes]
    if warnings:
        _say_first(_("Needs your attention"), warnings)


def _say_first(heading: str, lines: Sequence[Wording]) -> None:
    say((heading, "bold"))
    for line in lines[:_LINES_SHOWN]:
        say(f"  {line}".replace("\n", " "))
    if len(lines) > _LINES_SHOWN:
        say("  " + _("and {count} more", count=len(lines) - _LINES_SHOWN))
