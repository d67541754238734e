"""The change that `grader batch` or an upload makes to a term, before pending work is graded."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from grader.batch.importer import DownloadImporter
from grader.batch.outputs import require_writable_outputs
from grader.batch.unowned_files import UnownedFiles
from grader.course.folders import Course
from grader.errors import GraderError
from grader.gradebook.records import Assignment, Student
from grader.gradebook.roster_changes import RosterRow
from grader.i18n import Wording, phrase
from grader.lms.download_records import Download
from grader.lms.moodle_worksheet import add_worksheet_times
from grader.lms.open_download import open_download
from grader.lms.roster import read_roster
from grader.lms.worksheet_age import require_same_age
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


class Imported(NamedTuple):
    """What the teacher should know about a download that has been imported."""

    warnings: list[Wording]
    # The code that names nobody, by its path, each with the owner that it has been given, if any.
    unowned_files: dict[str, Student | None]


def apply_batch(
    update: TermUpdate,
    options: ClassOptions,
    given: BatchInput,
    *,
    file_owners: Mapping[str, int] | None = None,
    writes_outputs: bool = True,
) -> Imported:
    """Apply the options and the input, and publish.

    `file_owners` says whose the files are that name nobody. With `writes_outputs`, the batch is
    unfinished until the results folder's files have been written.
    """
    store = update.store
    if writes_outputs:
        require_writable_outputs(store)
    chosen = update.editor.apply(options, has_download=bool(given.download))

    importer = None
    unowned = None
    if chosen and given.path and given.download:
        require_same_age(given.download, chosen.policy.tzinfo)
        grader = update.publisher.grader
        if not chosen.course_version:
            grader.reference_runner.warm()  # It loads while the files are read.
        levels = _levels_to_expect(chosen, options)
        unowned = UnownedFiles(store, chosen.id, given.download, file_owners or {})
        download = unowned.with_owners()
        importer = DownloadImporter(grader, store, chosen, given.path, download, levels)
        with update.publisher.errors_about_source():
            importer.read()
    elif chosen and not chosen.levels and not chosen.levels_were_named:
        chosen.levels = list(update.publisher.grader.course.level_names)

    with update.committing(chosen, given.roster, imports=bool(importer)):
        if importer and unowned:
            importer.record(has_new_roster=bool(given.roster))
            unowned.record()
        if writes_outputs:
            settings = store.settings()
            settings.batch_is_unfinished = True
            store.save_settings(settings)
    if not importer or not unowned:
        return Imported(warnings=[], unowned_files={})
    owners = {entry.path: owner for entry, owner in unowned.owners.items()}
    return Imported(warnings=importer.warnings, unowned_files=owners)


def _levels_to_expect(assignment: Assignment, options: ClassOptions) -> list[str]:
    """Return the levels that a download is meant to answer, or none if it must show them."""
    if not assignment.levels_were_named:
        return []
    return options.levels or assignment.levels
