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
    from grader.lms.grade_export import ExportRequest, export_grades
    from grader.term.finished_gradebook import open_finished_gradebook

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
    finished = open_finished_gradebook(options.folder, options.assignment, options.level)
    with finished as (store, gradebook):
        levels, warnings = export_grades(store, gradebook, request, target)

    for warning in warnings:
        warn(warning)
    say(_("Wrote {path}, from {levels}.", path=target, levels=" + ".join(levels) or "–"))
    if options.to == "moodle":
        say(
            _(
                "If you have uploaded grades from this worksheet before, Moodle will update none. "
                "Tick “Allow updating records that have been modified more recently in Moodle "
                "than in the spreadsheet”, or export into a newly downloaded worksheet."
            )
        )


def _export_feedback(options: Namespace) -> None:
    from grader.lms.feedback_export import export_feedback
    from grader.render.html import PageRenderer
    from grader.term.course_versions import published_course
    from grader.term.finished_gradebook import open_finished_gradebook

    target = options.out or options.folder / "feedback.zip"
    finished = open_finished_gradebook(options.folder, options.assignment, options.level)
    with finished as (store, gradebook):
        pages = PageRenderer(published_course(store, gradebook.assignments[0]).root)
        count, warnings = export_feedback(store, gradebook, pages, target)

    for warning in warnings:
        warn(warning)
    say(_("Wrote {path}. Pages in it: {count}.", path=target, count=count))
