"""`grader assign`, `grader batch` and `grader backup`."""

from __future__ import annotations

from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from grader.cli.class_setup import ClassRun, class_options
from grader.cli.class_summary import (
    say_changed_grades,
    say_dry_run,
    say_summary,
    say_update,
    with_progress_bar,
)
from grader.errors import GraderError
from grader.i18n import _, phrase
from grader.render.console import say, warn

if TYPE_CHECKING:
    from grader.batch.update import BatchInput


def assign(options: Namespace) -> int:
    """Make or change an assignment, and grade what that leaves pending. Or list the assignments."""
    from grader.lms.roster import read_roster
    from grader.store.database import require_store

    if not options.assignment:
        if _sets_a_rule(options):
            raise GraderError(phrase("Name the assignment, as `grader assign week1 ...`."))
        if not any([options.roster, options.course, options.data, options.regrade]):
            return _list_assignments(options)
        require_store(options.out)

    is_removal = [level.lower() for level in options.level] == ["none"]
    if is_removal:
        options.level = []

    with ExitStack() as stack:
        run = ClassRun(stack, options)
        chosen = class_options(options).with_exact_level_names(run.source.course)
        roster = read_roster(chosen.roster) if chosen.roster else None
        run.require_sandbox()

        update = run.begin_update(create=bool(options.assignment))
        assignment = None
        if is_removal:
            update.editor.remove(options.assignment)
        elif options.assignment:
            assignment = update.editor.assign(options.assignment, chosen)
        before = None
        if update.store.assignments() and not options.dry_run:
            before = run.loader().gradebook()
        update.commit(assignment, roster)
        say_update(update.notices, [assignment] if assignment else [])
        run.grade_pending(with_progress_bar)
        if run.grades_before:
            say_dry_run(run.grades_before, update.store)
            return 0

        run.search_pending(with_progress_bar)
        if before:
            say_changed_grades(before, run.loader().gradebook())
        for warning in update.store.settings().adjustment_warnings:
            warn(warning)
        if (options.out / "grades.csv").exists():
            say(
                _(
                    "To bring grades.csv and the reports up to date, "
                    "run `grader batch --out {path}`.",
                    path=options.out,
                )
            )
    return 0


def _sets_a_rule(options: Namespace) -> bool:
    chosen = class_options(options)
    return chosen.changes_policy or bool(chosen.levels or chosen.weights)


def _list_assignments(options: Namespace) -> int:
    from grader.store.database import open_store

    with open_store(options.out, create=False) as store:
        say_update(notices=[], assignments=store.assignments())
    return 0


def batch(options: Namespace) -> int:
    """Grade a class. Return 1 if the gradebook has a warning, or a student has no total."""
    if options.path and options.out.resolve() == options.path.resolve():
        raise GraderError(
            phrase("--out is the folder being graded. Choose a folder for the results.")
        )

    with ExitStack() as stack:
        run = ClassRun(stack, options, download=options.path)
        # This import runs while the worker starts.
        from grader.batch.outputs import BatchOutputs
        from grader.batch.update import apply_batch, read_input
        from grader.jobs.worker import GraderConfig

        chosen = class_options(options).with_exact_level_names(run.source.course)
        given = read_input(
            run.source.course, options.path, options.out, chosen.roster, options.worksheet
        )
        _prepare_to_import(run, given, options.out)
        update = run.begin_update(create=bool(given.download))
        warnings = apply_batch(update, chosen, given).warnings
        store = update.store
        # The editor's notices go on the class's page, and are printed with its other warnings.
        notices = [one for one in update.notices if one not in update.editor.notices]
        say_update(notices, update.assignments_to_describe(chosen))
        layout = given.download.layout if given.download else _("no new download")
        count = len(run.loader().students())
        say(_("Layout: {layout}. Students: {count}.", layout=layout, count=count))
        graded = run.grade_pending(with_progress_bar)
        if run.grades_before:
            for warning in [*update.editor.notices, *warnings]:
                warn(warning)
            say_dry_run(run.grades_before, store)
            return 0

        run.search_pending(with_progress_bar)
        grader = update.publisher.grader
        outputs = BatchOutputs(store, grader.course, GraderConfig.from_grader(grader), run.workers)
        outputs.write_reports()
        gradebook = outputs.gradebook
        gradebook.concerns += warnings
        gradebook.advice += update.editor.notices
        outputs.find_similar_answers(run.courses.configs(gradebook.assignments))
        count = len(outputs.similarity.clusters)
        if count:
            say(_("Groups of similar answers: {count}. See similar.csv.", count=count))
        say_summary(gradebook, outputs.finish(), graded, options.out)
        update.delete_what_is_unused("server")

    if outputs.faults:
        raise GraderError(
            phrase("{count} students could not be graded. Run it again.", count=len(outputs.faults))
        )
    if gradebook.concerns or any(student.is_unsettled for student in gradebook.rows):
        return 1
    return 0


def _prepare_to_import(run: ClassRun, given: BatchInput, out: Path) -> None:
    """Raise unless a batch can run. For a new folder, the workers load while it is imported."""
    from grader.batch.render_reports import warm_up_worker
    from grader.jobs.worker import GraderConfig
    from grader.store.database import STORE_FILE, require_store

    if not given.download:
        require_store(out)
    elif not (out / STORE_FILE).exists():
        for _worker in range(min(run.workers.size, len(given.download.uploads))):
            run.workers.pool.submit(warm_up_worker, GraderConfig.from_grader(run.source))
    run.require_sandbox()


def backup(options: Namespace) -> int:
    """Write one file with all of a results folder that cannot be made again."""
    from grader.store.backup import write_backup, write_dated_backup

    if options.keep_last:
        path = write_dated_backup(options.folder, options.target, options.keep_last)
    else:
        path = options.target
        write_backup(options.folder, path)
    say(_("Wrote {path}. To restore it, unzip it into a new folder.", path=path))
    return 0
