"""Print what `grader new` found, and which parts of it are in the level."""

from pathlib import Path

from rich.cells import cell_len

from grader.authoring.importers.found_tests import Row
from grader.authoring.new_level import ImportReport
from grader.i18n import _, joined, phrase
from grader.render.console import say, warn

# A longer name makes only its own line longer.
_MAX_NAME_WIDTH = 50


def say_import(report: ImportReport, course: Path) -> None:
    """Print the table of a level's tests and questions, and what the author must do next."""
    if report.rows:
        _say_table(report.rows)
    for note in report.notes:
        say(str(note))

    if report.problem:
        warn(joined([phrase("The level was not made."), report.problem]))
    elif report.unfinished_files:
        say(_("Fill in these files, then run `grader check {path}`:", path=course))
        say("\n".join(f"  {path}" for path in report.unfinished_files))
    else:
        say(
            _(
                "The level {name} is ready. Run `grader check {path}`.",
                name=report.name,
                path=course,
            )
        )


def _say_table(rows: list[Row]) -> None:
    lines = [[_("test or question"), _("points"), _("hidden"), _("imported")]]
    for row in rows:
        lines.append(
            [row.name, _number(row.points), _("yes") if row.hidden else _("no"), _outcome(row)]
        )
    total = sum(row.points for row in rows)
    lines.append([_("total"), _number(total), "", ""])

    widths = [
        min(_MAX_NAME_WIDTH, max(map(cell_len, column))) for column in zip(*lines, strict=True)
    ]
    for line in lines:
        cells = [
            text + " " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True)
        ]
        say("  ".join(cells).rstrip())


def _number(points: float) -> str:
    return f"{round(points, 3):g}"


def _outcome(row: Row) -> str:
    if row.problem:
        return _("NO: {reason}", reason=row.problem)
    if row.is_question:
        return _("yes: a person marks it")
    return _("yes, but {note}", note=row.note) if row.note else _("yes")
