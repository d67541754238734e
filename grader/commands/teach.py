"""`grader batch` and `grader export`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from grader.api import Grader
from grader.course import level_named
from grader.errors import GraderError
from grader.files import digest
from grader.i18n import _
from grader.render.console import inert, paint, warn
from grader.sandbox.launch import Confinement

if TYPE_CHECKING:
    from grader.classroom.gradebook import Gradebook
    from grader.classroom.overview import Overview

T = TypeVar("T")
_LINES = 10


def batch(options: Namespace) -> int:
    path, out = options.path.resolve(), options.out.resolve()
    if out == path:
        raise GraderError(_("--out is the folder being graded. Choose a folder for the results."))
    confinement: Confinement = "off" if options.no_sandbox else "required"
    with Grader(
        options.course, data=options.data, confinement=confinement, private=[path, out]
    ) as grader:
        grader.sandbox.warm(())
        # Imported now, while the sandbox loads its own libraries.
        from msgspec.structs import replace

        from grader.classroom.batch import Batch
        from grader.classroom.layouts import open_download
        from grader.classroom.roster import read_roster
        from grader.classroom.store import open_store
        from grader.sandbox.session import prove

        asked = [grader.course.level(name).name for name in options.level] or None
        roster = read_roster(options.roster) if options.roster else None
        download = open_download(path, grader.course, {out, (options.roster or out).resolve()})
        prove(grader.sandbox)
        with open_store(out, create=True) as store:
            told = {
                "roster": roster,
                "asked": asked,
                "late_penalty": options.late_penalty,
                "due": options.due,
            }
            store.settings = replace(
                store.settings, **{k: v for k, v in told.items() if v is not None}
            )
            run = Batch(grader, store)
            book = run.take_in(path, download)
            print(
                _(
                    "Layout: {layout}. Students: {count}.",
                    layout=download.layout,
                    count=len(book.rows),
                ),
                flush=True,
            )
            run.grade(book, options.jobs or _cores(), _progress)
            _summarise(book, run.finish(book), run.graded, options.out)
    if run.faults:
        raise GraderError(
            _("{count} students could not be graded. Run it again.", count=run.faults)
        )
    return 1 if book.concerns or any(row.total is None for row in book.rows) else 0


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else min(os.cpu_count() or 1, 61)


def _progress(steps: Iterator[T], total: int) -> Iterable[T]:
    if not total or not sys.stderr.isatty():
        return steps
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # Its thread would be running when the workers are forked.
    return tqdm(steps, total=total, leave=False, unit="")


def _summarise(book: Gradebook, overview: Overview, graded: int, out: Path) -> None:
    for name, level in overview.levels.items():
        by_name = level.chosen_by["name"]
        line = _(
            "{level}: {passed} of {count} passed. Placed by file name: {named}; by"
            " content: {other}.",
            level=name,
            passed=level.passed,
            count=level.answered,
            named=by_name,
            other=level.answered - by_name,
        )
        print(f"  {line}")
    if overview.mistakes:
        print(paint(_("Commonest mistakes"), "bold"))
    for group in overview.mistakes[:5]:
        print(f"  {len(group.rows):>4}  {group.level}  {group.id}")
    personal = [f"{row.person.label}: {text}" for row in overview.attention for text in row.notes]
    if concerns := book.concerns + book.advice + personal:
        print(paint(_("Needs your attention"), "bold"))
    for concern in concerns[:_LINES]:
        print(f"  {inert(concern)}".replace("\n", " "))
    if concerns[_LINES:]:
        print("  " + _("and {count} more", count=len(concerns) - _LINES))
    kept = len(book.marks()) - graded
    print(
        _(
            "Graded {count}, unchanged {kept}. Open {page}",
            count=graded,
            kept=kept,
            page=out / "index.html",
        )
    )


def export(options: Namespace) -> int:
    from grader.classroom import adjustments, sheets
    from grader.classroom import export as formats
    from grader.classroom.gradebook import Gradebook
    from grader.classroom.store import open_store

    with open_store(options.folder, create=False) as store:
        path = store.folder / adjustments.FILE
        if not path.exists() or store.settings.finished_with != digest(path.read_bytes()):
            raise GraderError(
                _(
                    "The batch is unfinished, or adjustments.csv has changed. Run"
                    " `grader batch` again."
                )
            )
        book = Gradebook(store, adjustments.read_adjustments(path, list(store.settings.levels)))
        warnings: list[str] = []
        level = options.level and (level_named(options.level, book.levels) or options.level)
        if options.to == "moodle":
            if not options.worksheet:
                raise GraderError(
                    _("Moodle needs --worksheet: its grading worksheet, as downloaded.")
                )
            (column,) = formats.choose_columns(book, "", level, options.points)
            table, warnings = formats.moodle(book, column, options.worksheet, options.column)
        else:
            chosen = formats.choose_columns(book, options.column, level, options.points)
            table = (formats.canvas if options.to == "canvas" else formats.blackboard)(book, chosen)
        target = options.out or options.folder / f"{options.to}.csv"
        store.write(
            os.path.relpath(target, store.folder), sheets.as_csv(table, options.to == "blackboard")
        )
        store.commit()
    for warning in warnings:
        warn(warning)
    for row in (row for row in book.rows if row.total is None):
        warn(_("{name} has no score yet, and was left blank.", name=row.person.label))
    if options.to == "blackboard" and "|" not in (options.column or ""):
        warn(
            _(
                "Blackboard will add text columns. To fill a column of yours, give"
                " --column its header."
            )
        )
    print(_("Wrote {path}, from {levels}.", path=target, levels=level or " + ".join(book.levels)))
    return 0
