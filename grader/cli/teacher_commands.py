"""`grader batch` and `grader export`."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from grader.errors import GraderError
from grader.i18n import _, phrase
from grader.render.console import say, warn

if TYPE_CHECKING:
    from grader.api import Grader
    from grader.batch.apply_options import ClassOptions
    from grader.gradebook.class_statistics import ClassStatistics
    from grader.gradebook.gradebook import Gradebook
    from grader.jobs.dask_client import Cluster
    from grader.sandbox.launcher import Confinement

_Step = TypeVar("_Step")
_MISTAKES_SHOWN = 5
_WARNINGS_SHOWN = 10


def batch(options: Namespace) -> int:
    """Grade a class. Return 1 if the gradebook has a warning, or a student has no total."""
    from grader.jobs.pool import Pool
    from grader.jobs.worker import GraderConfig, verify_worker_sandbox

    download = options.path.resolve() if options.path else None
    out = options.out.resolve()
    if out == download:
        raise GraderError(
            phrase("--out is the folder being graded. Choose a folder for the results.")
        )

    with ExitStack() as stack:
        grader, cluster = class_grader(stack, options, private=[download or out, out])
        jobs = job_count(options, cluster)
        pool = cluster or stack.enter_context(Pool(jobs))
        sandbox_check = pool.submit(verify_worker_sandbox, GraderConfig.from_grader(grader))
        # This import runs while the worker starts.
        from grader.batch.run import Workers, open_batch

        workers = Workers(pool, jobs)
        with open_batch(
            grader, download, out, class_options(options), workers, sandbox_check.result
        ) as run:
            count = len(run.gradebook.rows)
            say(_("Layout: {layout}. Students: {count}.", layout=run.layout, count=count))
            run.grade(_with_progress_bar)
            run.find_similar_answers()
            count = len(run.similarity.clusters)
            if count:
                say(_("Groups of similar answers: {count}. See similar.csv.", count=count))
            _say_summary(run.gradebook, run.finish(), run.unchanged_count, options.out)

    if run.fault_count:
        raise GraderError(
            phrase("{count} students could not be graded. Run it again.", count=run.fault_count)
        )
    if run.gradebook.concerns or any(student.total is None for student in run.gradebook.rows):
        return 1
    return 0


def class_grader(
    stack: ExitStack, options: Namespace, private: list[Path]
) -> tuple[Grader, Cluster | None]:
    """Return the grader for a class, and the cluster if `--scheduler` names one.

    With a cluster, no student's code runs on this machine, so this machine needs no sandbox.
    """
    from grader.api import Grader

    confinement: Confinement = "off" if options.no_sandbox else "required"
    local_confinement: Confinement = "off" if options.scheduler else confinement
    grader = Grader(
        options.course, data=options.data, confinement=local_confinement, private_paths=private
    )
    stack.enter_context(grader)
    if not options.scheduler:
        return grader, None

    if not find_spec("distributed"):
        raise GraderError(
            phrase(
                "--scheduler needs Dask. Install it with: {python} -m pip install "
                '"level-grader[cluster]"',
                python=sys.executable,
            )
        )
    from grader.jobs.dask_client import Cluster

    return grader, stack.enter_context(Cluster(options.scheduler, grader, confinement, warn))


def job_count(options: Namespace, cluster: Cluster | None) -> int:
    """Return how many submissions of a class to grade at a time."""
    from grader.jobs.pool import core_count

    if options.jobs:
        return int(options.jobs)
    return cluster.size if cluster else core_count()


def class_options(options: Namespace) -> ClassOptions:
    """Return the options that say how a class is graded."""
    from grader.batch.apply_options import ClassOptions

    return ClassOptions(
        levels=options.level,
        roster=options.roster,
        penalties=options.late_penalty,
        due=options.due,
        keep=options.keep,
        weights=options.weight,
        course_options=[f"--{name}" for name in ("course", "data") if getattr(options, name)],
    )


def _with_progress_bar(steps: Iterable[_Step], total: int) -> Iterable[_Step]:
    """Return the steps, and show a bar as they are taken if there is a terminal."""
    if not total or not sys.stderr.isatty():
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, "", total, console=Console(stderr=True), transient=True)


def _say_summary(
    gradebook: Gradebook, overview: ClassStatistics, unchanged: int, out: Path
) -> None:
    """Print how the class did. `unchanged` is how many answers needed no grading."""
    for name, level in overview.levels.items():
        line = _(
            "{level}: {passed} of {count} passed. Placed by file name: {named}; by"
            " content: {other}.",
            level=name,
            passed=level.passed,
            count=level.answered,
            named=level.placement_counts["name"],
            other=level.answered - level.placement_counts["name"],
        )
        say(f"  {line}")

    if overview.mistakes:
        say((_("Commonest mistakes"), "bold"))
    for group in overview.mistakes[:_MISTAKES_SHOWN]:
        say(f"  {group.size:>4}  {group.level}  {group.id}")

    _say_warnings(gradebook, overview)

    answered = sum(level.answered for level in overview.levels.values())
    say(
        _(
            "Graded {count}, unchanged {kept}. Open {page}",
            count=max(0, answered - unchanged),
            kept=unchanged,
            page=out / "index.html",
        )
    )


def _say_warnings(gradebook: Gradebook, overview: ClassStatistics) -> None:
    """Print the first of the warnings about the class and about single students."""
    warnings = [*gradebook.concerns, *gradebook.advice]
    for student, notes in overview.attention:
        warnings += [f"{student.person.label}: {note}" for note in notes]
    if not warnings:
        return

    say((_("Needs your attention"), "bold"))
    for warning in warnings[:_WARNINGS_SHOWN]:
        say(f"  {warning}".replace("\n", " "))
    if len(warnings) > _WARNINGS_SHOWN:
        say("  " + _("and {count} more", count=len(warnings) - _WARNINGS_SHOWN))


def export(options: Namespace) -> int:
    """Write the grades, or the students' pages, in the form that an LMS takes."""
    from grader.lms.grade_export import ExportRequest, export_grades

    if options.feedback:
        return _export_feedback(options)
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
        level=options.level,
        points=options.points,
        worksheet=options.worksheet,
    )
    levels, warnings = export_grades(options.folder, request, target)
    for warning in warnings:
        warn(warning)
    say(_("Wrote {path}, from {levels}.", path=target, levels=" + ".join(levels)))
    return 0


def _export_feedback(options: Namespace) -> int:
    from grader.lms.feedback_export import export_feedback

    target = options.out or options.folder / "feedback.zip"
    count, warnings = export_feedback(options.folder, target)
    for warning in warnings:
        warn(warning)
    say(_("Wrote {path}. Pages in it: {count}.", path=target, count=count))
    return 0
