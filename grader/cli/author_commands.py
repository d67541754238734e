"""The commands for writing a course: new, check, release and gradescope."""

import os
import signal
from argparse import Namespace
from pathlib import Path

from grader.api import Grader
from grader.cli.common import own_code_grader
from grader.course.folders import Level
from grader.errors import GraderError
from grader.files import write_atomic
from grader.i18n import _, phrase
from grader.jobs.pool import Pool, core_count
from grader.render.console import rich_console, say, tick_or_cross

_OPTIONS_THAT_NEED_A_SOLUTION = (
    "tests",
    "runner",
    "inputs",
    "hidden",
    "writes",
    "inside",
    "by_hand",
)


def _course_grader(options: Namespace) -> Grader:
    """Return a grader for the named course, the current folder's course, or the bundled one."""
    here = Path() if Path("levels").is_dir() else None
    grader = own_code_grader(options, options.course or here)
    if not grader.course.levels:
        raise GraderError(
            phrase("This course has no levels. Add one with `grader new DIR --from FILE`.")
        )
    return grader


def _chosen_levels(grader: Grader, names: list[str]) -> list[Level]:
    """Return each named level once, or all the levels if none is named."""
    if not names:
        return grader.course.levels
    return list(dict.fromkeys(grader.course.level(name) for name in names))


def new(options: Namespace) -> int:
    """Start a course, or add the levels that are made from a solution. Return 2 if one fails."""
    if not options.solution:
        from grader.authoring.new_level import start_course

        if any(getattr(options, name) for name in _OPTIONS_THAT_NEED_A_SOLUTION):
            raise GraderError(phrase("Give the solution too, with --from."))
        start_course(options.folder)
        say(_("Add a level with `grader new {path} --from solution.py`.", path=options.folder))
        return 0

    # Being stopped must undo a half-made level, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Pool(1) as pool:
        from grader.authoring.level_sources import LevelSources, find_levels
        from grader.authoring.new_level import ImportReport, add_level, level_name
        from grader.cli.import_summary import say_import

        given = LevelSources(
            options.solution,
            **{name: getattr(options, name) for name in _OPTIONS_THAT_NEED_A_SOLUTION},
        )
        levels = find_levels(given)
        has_several = len(levels) > 1
        status = 0
        for sources in levels:
            name = level_name(options.folder, options.name, sources, is_one_of_many=has_several)
            if has_several:
                say((f"\n{sources.solution.name}: {name}", "bold"))
            try:
                with rich_console().status(_("Running the solution on its tests")):
                    report = add_level(options.folder, sources, name, pool)
            except GraderError as error:
                if not has_several:
                    raise
                report = ImportReport(name, problem=error.reason)
            say_import(report, options.folder)
            if report.problem:
                status = 2
    return status


def check(options: Namespace) -> int:
    """Check each level of a course, and return 1 if any is broken."""
    from grader.authoring.check import LevelCheck

    if options.folder and options.course:
        raise GraderError(
            phrase(
                "You gave two courses, {first} and {second}. To check one level, write --level.",
                first=options.folder,
                second=options.course,
            )
        )
    options.course = options.folder or options.course

    broken_count = 0
    with _course_grader(options) as grader, Pool(core_count()) as pool:
        for level in _chosen_levels(grader, options.level):
            remarks = list(LevelCheck(grader, pool, level, options.seeds).remarks())
            passes = not any(remark.is_error for remark in remarks)
            if not passes:
                broken_count += 1
            say(tick_or_cross(passed=passes), f" {level.name}")
            for remark in remarks:
                _say_remark(remark.text, is_problem=remark.is_error)

    if broken_count:
        say(_("Levels to fix: {count}.", count=broken_count))
        return 1
    say(_("Every level passes the check."))
    return 0


def _say_remark(text: str, *, is_problem: bool) -> None:
    """Print a problem or a note of the check, with its paths relative to the current folder."""
    current_folder_prefix = os.path.join(Path.cwd(), "")
    text = text.replace(current_folder_prefix, "")
    if is_problem:
        say("    ", text)
    else:
        say("    ", (_("Note: {text}", text=text), "dim"))


def release(options: Namespace) -> int:
    """Write the students' copy of a course."""
    from grader.authoring.release import write_release

    folder = options.folder
    if options.assignment or options.out:
        _use_published_course(options)
    with _course_grader(options) as grader:
        write_release(grader, folder, _chosen_levels(grader, options.level))
    say(_("Wrote {path}", path=folder))
    say(_("Students begin with `grader start my-work --course {path}`.", path=folder.name))
    return 0


def _use_published_course(options: Namespace) -> None:
    """Set the options' course and levels to those of an assignment, as it was last published."""
    from grader.course.snapshot import replacements_in
    from grader.gradebook.attempt_policy import has_opened
    from grader.gradebook.records import levels_of
    from grader.store.database import open_store
    from grader.term.course_versions import published_course
    from grader.term.select import chosen_assignments

    if not options.out:
        raise GraderError(phrase("With --assignment, give its results folder as --out."))
    with open_store(options.out, create=False) as store:
        assignments = chosen_assignments(store, options.assignment, options.level)
        if not options.assignment and not options.level:
            # A timed exam is secret until each student starts it, and so must be named.
            assignments = [one for one in assignments if has_opened(one) and not one.policy.minutes]
        if not assignments:
            raise GraderError(phrase("No assignment has opened. Name one with --assignment."))
        options.level = levels_of(assignments)
        if not options.course and assignments[-1].course_version:
            options.course = published_course(store, assignments[-1]).root
            options.data = options.data or replacements_in(options.course)


def gradescope(options: Namespace) -> int:
    """Write the zip that Gradescope takes as an autograder."""
    from grader.authoring.gradescope_zip import build_autograder_zip
    from grader.grading.result import MAX_SCORE

    if options.out.exists():
        raise GraderError(
            phrase("{path} would be overwritten. Choose another name.", path=options.out)
        )
    with _course_grader(options) as grader:
        levels = _chosen_levels(grader, options.level)
        write_atomic(options.out, build_autograder_zip(grader, levels), private=True)

    say(_("Wrote {path}", path=options.out))
    points = MAX_SCORE * len(levels)
    say(_("It holds the solutions: keep it private. Set the points to {n}.", n=points))
    if any(level.has_questions for level in levels):
        say(
            _(
                "Some questions are marked by hand. Move their points into Gradescope's manual "
                "grading."
            )
        )
    return 0
