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
    from grader.batch.options import ClassOptions
    from grader.gradebook.class_statistics import Overview
    from grader.gradebook.gradebook import Gradebook
    from grader.jobs.dask_client import Cluster
    from grader.sandbox.launcher import Confinement

T = TypeVar("T")
_LINES = 10


def batch(options: Namespace) -> int:
    from grader.jobs.pool import Pool, cores
    from grader.jobs.worker import GraderConfig, prove_sandbox

    path, out = options.path and options.path.resolve(), options.out.resolve()
    if out == path:
        raise GraderError(
            phrase("--out is the folder being graded. Choose a folder for the results.")
        )
    with ExitStack() as stack:
        grader, cluster = class_grader(stack, options, private=[path or out, out])
        jobs = options.jobs or (cluster.size if cluster else cores())
        pool = cluster or stack.enter_context(Pool(jobs))
        proof = pool.submit(prove_sandbox, GraderConfig.of(grader))
        from grader.batch.run import Workers, open_batch  # While the worker starts.

        request = request_of(options)
        with open_batch(grader, path, out, request, Workers(pool, jobs), proof.result) as run:
            count = len(run.book.rows)
            say(_("Layout: {layout}. Students: {count}.", layout=run.layout, count=count))
            run.grade(_progress)
            run.compare()
            if count := len(run.similarity.clusters):
                say(_("Groups of similar answers: {count}. See similar.csv.", count=count))
            _summarise(run.book, run.finish(), run.unchanged, options.out)
    if run.faults:
        raise GraderError(
            phrase("{count} students could not be graded. Run it again.", count=run.faults)
        )
    return 1 if run.book.concerns or any(row.total is None for row in run.book.rows) else 0


def class_grader(
    stack: ExitStack, options: Namespace, private: list[Path]
) -> tuple[Grader, Cluster | None]:
    """With a cluster, no student's code runs here, so this machine need not confine."""
    from grader.api import Grader

    confinement: Confinement = "off" if options.no_sandbox else "required"
    here: Confinement = "off" if options.scheduler else confinement
    grader = Grader(options.course, data=options.data, confinement=here, private=private)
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


def request_of(options: Namespace) -> ClassOptions:
    from grader.batch.options import ClassOptions

    policy = options.late_penalty, options.due, options.keep, options.weight
    own = [f"--{name}" for name in ("course", "data") if getattr(options, name)]
    return ClassOptions(options.level, options.roster, *policy, own)


def _progress(steps: Iterable[T], total: int) -> Iterable[T]:
    if not total or not sys.stderr.isatty():
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, "", total, console=Console(stderr=True), transient=True)


def _summarise(book: Gradebook, overview: Overview, kept: int, out: Path) -> None:
    for name, level in overview.levels.items():
        line = _(
            "{level}: {passed} of {count} passed. Placed by file name: {named}; by"
            " content: {other}.",
            level=name,
            passed=level.passed,
            count=level.answered,
            named=level.chosen_by["name"],
            other=level.answered - level.chosen_by["name"],
        )
        say(f"  {line}")
    if overview.mistakes:
        say((_("Commonest mistakes"), "bold"))
    for group in overview.mistakes[:5]:
        say(f"  {group.size:>4}  {group.level}  {group.id}")
    personal = [
        f"{row.person.label}: {text}" for row, notes in overview.attention for text in notes
    ]
    if concerns := [*book.concerns, *book.advice, *personal]:
        say((_("Needs your attention"), "bold"))
    for concern in concerns[:_LINES]:
        say(f"  {concern}".replace("\n", " "))
    if concerns[_LINES:]:
        say("  " + _("and {count} more", count=len(concerns) - _LINES))
    graded = max(0, sum(level.answered for level in overview.levels.values()) - kept)
    page = out / "index.html"
    say(_("Graded {count}, unchanged {kept}. Open {page}", count=graded, kept=kept, page=page))


def export(options: Namespace) -> int:
    from grader.lms.grade_export import Order, export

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
    order = Order(options.to, options.column, options.level, options.points, options.worksheet)
    levels, warnings = export(options.folder, order, target)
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
