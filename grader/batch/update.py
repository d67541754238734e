"""The change that `grader batch` makes to a term, before it grades what is pending."""

from pathlib import Path
from typing import NamedTuple

from grader.batch.importer import DownloadImporter
from grader.batch.outputs import require_writable_outputs
from grader.course.folders import Course
from grader.errors import GraderError
from grader.gradebook.records import Assignment
from grader.gradebook.roster_changes import RosterRow
from grader.i18n import Wording, phrase
from grader.lms.download_records import Download
from grader.lms.moodle_worksheet import add_worksheet_times
from grader.lms.open_download import open_download
from grader.lms.roster import read_roster
from grader.term.options import ClassOptions
from grader.term.update import TermUpdate


class BatchInput(NamedTuple):
    """The files that the teacher gave to a batch."""

    roster: list[RosterRow] | None
    path: Path | None
    download: Download | None


def read_input(
    course: Course, path: Path | None, out: Path, roster: Path | None, worksheet: Path | None
) -> BatchInput:
    """Read the roster, and list the download at `path`. Nothing is written."""
    rows = read_roster(roster) if roster else None
    if not path:
        if worksheet:
            raise GraderError(phrase("Give --worksheet together with its download."))
        return BatchInput(roster=rows, path=None, download=None)

    not_submissions = {one.resolve() for one in (out, roster, worksheet) if one}
    download = open_download(path.resolve(), course, not_submissions)
    if worksheet:
        download = add_worksheet_times(download, worksheet, is_required=True)
    elif roster:
        download = add_worksheet_times(download, roster, is_required=False)
    return BatchInput(roster=rows, path=path.resolve(), download=download)


def apply_batch(update: TermUpdate, options: ClassOptions, given: BatchInput) -> list[Wording]:
    """Apply the options and the input, and publish. Return the download's warnings."""
    store = update.store
    require_writable_outputs(store)
    chosen = update.editor.apply(options, has_download=bool(given.download))

    importer = None
    if chosen and given.path and given.download:
        grader = update.publisher.grader
        if not chosen.course_version:
            grader.reference_runner.warm()  # It loads while the files are read.
        levels = _levels_to_expect(chosen, options)
        importer = DownloadImporter(grader, store, chosen, given.path, given.download, levels)
        with update.publisher.errors_about_source():
            importer.read()
    elif chosen and not chosen.levels and not chosen.levels_were_named:
        chosen.levels = list(update.publisher.grader.course.level_names)

    with update.committing(chosen, given.roster):
        if importer:
            importer.record(has_new_roster=bool(given.roster))
        settings = store.settings()
        settings.batch_is_unfinished = True
        store.save_settings(settings)
    return importer.warnings if importer else []


def _levels_to_expect(assignment: Assignment, options: ClassOptions) -> list[str]:
    """Return the levels that a download is meant to answer, or none if it must show them."""
    if not assignment.levels_were_named:
        return []
    return options.levels or assignment.levels
