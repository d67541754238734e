"""`grader export`."""

from argparse import Namespace

from grader.errors import GraderError
from grader.i18n import _, phrase
from grader.render.console import say, warn


def export(options: Namespace) -> int:
    """Write the grades, or the students' pages, in the form that an LMS takes."""
    if options.feedback:
        _export_feedback(options)
    else:
        _export_grades(options)
    return 0


def _export_grades(options: Namespace) -> None:
    from grader.lms.grade_export import ExportRequest
    from grader.term.exports import Selection, advice_on_moodle_upload, write_grades

    if options.to in (None, "brightspace"):
        raise GraderError(
            phrase(
                "Give --to canvas, moodle or blackboard for the grades, or "
                "--feedback for the students' pages. Brightspace takes only the "
                "pages."
            )
        )

    target = options.out or options.folder / f"{options.to}.csv"
    request = ExportRequest(
        lms=options.to,
        column=options.column,
        points=options.points,
        worksheet=options.worksheet,
        names_assignment=bool(options.assignment),
        names_levels=bool(options.level),
    )
    selection = Selection(options.folder, options.assignment, options.level)
    levels, warnings = write_grades(selection, request, target)

    for warning in warnings:
        warn(warning)
    if levels:
        say(_("Wrote {path}, from {levels}.", path=target, levels=" + ".join(levels)))
    else:
        say(_("Wrote {path}", path=target))
    if options.to == "moodle":
        say(str(advice_on_moodle_upload()))


def _export_feedback(options: Namespace) -> None:
    from grader.term.exports import Selection, write_feedback

    target = options.out or options.folder / "feedback.zip"
    selection = Selection(options.folder, options.assignment, options.level)
    count, warnings = write_feedback(selection, target)

    for warning in warnings:
        warn(warning)
    say(_("Wrote {path}. Pages in it: {count}.", path=target, count=count))
