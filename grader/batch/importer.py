"""Import a download into the store, and decide which levels the gradebook has."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from grader.api import Grader
from grader.batch.record_attempts import DownloadRecorder
from grader.course.folders import Course
from grader.errors import GraderError
from grader.gradebook.people import Person
from grader.gradebook.records import Attempt, Settings, Submitter
from grader.gradebook.ungraded_messages import file_not_graded
from grader.i18n import Phrase, Wording, joined, phrase
from grader.lms.assign_files_to_levels import FileAssigner, Work
from grader.lms.download_records import Download
from grader.store.database import Store

# Once a level has this many students, a level that only one student answered is taken as not set.
_MANY_STUDENTS = 6


def import_download(grader: Grader, store: Store, path: Path, download: Download) -> list[Wording]:
    """Store a download's attempts, set the levels, and return warnings for the teacher.

    Call this within one transaction.
    """
    settings = store.settings()
    asked_levels = [name for name in grader.course.level_names if name in settings.asked_levels]
    unplaced = _record_attempts(grader, store, path, download, asked_levels)

    levels = asked_levels
    ignored_levels: list[str] = []
    if not asked_levels:
        levels, ignored_levels = _infer_levels(grader.course, store.attempts())
    if not levels:
        raise GraderError(_nothing_answers_a_level(path, unplaced))
    set_levels(grader, store, levels)

    warnings: list[Wording] = []
    for stray in download.unowned_files:
        reason = stray.problem or phrase("its name does not say whose it is")
        warnings.append(file_not_graded(stray.path, reason))
    warnings += map(_only_one_student_answered, ignored_levels)
    return warnings


def _record_attempts(
    grader: Grader, store: Store, path: Path, download: Download, asked_levels: list[str]
) -> list[Submitter]:
    """Store the attempts. Return the submitters whose files showed no level, if none was asked."""
    recorder = DownloadRecorder(store, str(path))
    unplaced: dict[Person, tuple[Submitter, Work]] = {}

    def placed_work() -> Iterator[tuple[Submitter, Work]]:
        """Yield the work that has a level, and hold the rest back until the levels are known."""
        for submitter, work in FileAssigner(grader, asked_levels).read_students(download):
            if asked_levels or any(attempt.level for attempt, _submission in work):
                yield submitter, work
            else:
                unplaced[submitter.person] = submitter, work

    recorder.add(placed_work())

    levels = asked_levels
    if not levels:
        attempts = recorder.remaining_attempts(is_folder=path.is_dir())
        levels, _ignored = _infer_levels(grader.course, attempts)
    if len(levels) == 1 and unplaced:
        # With one level set, a file that says nothing of its level must be meant for it.
        uploads = [upload for upload in download.uploads if upload.owner in unplaced]
        recorder.add(FileAssigner(grader, levels).read_students(replace(download, uploads=uploads)))
    else:
        recorder.add(unplaced.values())

    recorder.finish(is_folder=path.is_dir())
    return [submitter for submitter, _work in unplaced.values()]


def _infer_levels(course: Course, attempts: list[Attempt]) -> tuple[list[str], list[str]]:
    """Return the levels that seem to be set, and those ignored because only one student answered.

    A level that appears only beside another, or only as its stub, is no part of the assignment,
    unless all the attempts are like that.
    """
    with_level = [attempt for attempt in attempts if attempt.level]
    deliberate = [attempt for attempt in with_level if attempt.is_deliberate]
    submitters_by_level: dict[str, set[str]] = defaultdict(set)
    for attempt in deliberate or with_level:
        submitters_by_level[attempt.level].add(attempt.submitter_key)

    answered = [name for name in course.level_names if name in submitters_by_level]
    if max(map(len, submitters_by_level.values()), default=0) < _MANY_STUDENTS:
        return answered, []
    ignored = [name for name in answered if len(submitters_by_level[name]) == 1]
    return [name for name in answered if name not in ignored], ignored


def default_levels(course: Course, settings: Settings) -> list[str]:
    """Return the levels that were asked for, or else the gradebook's, or else all the course's."""
    wanted = {course.level(name).name for name in settings.asked_levels or settings.levels}
    return [name for name in course.level_names if name in wanted or not wanted]


def set_levels(grader: Grader, store: Store, levels: list[str]) -> None:
    """Prepare these levels, store them as the gradebook's, and record the batch as unfinished."""
    settings = store.settings()
    prepared_levels = [grader.prepare(grader.course.level(name), settings.seed) for name in levels]
    for prepared in prepared_levels:
        prepared.require_reference()
    settings.levels = {prepared.level.name: prepared.fingerprint for prepared in prepared_levels}
    settings.applied_adjustments_digest = None
    store.save_settings(settings)


def _nothing_answers_a_level(path: Path, submitters: list[Submitter]) -> Phrase:
    """Return the error's message, with the first file that was left out as an example."""
    message = phrase(
        "No file in {path} answers a level of this course. Try --level or --course.", path=path
    )
    for submitter in submitters:
        if submitter.left_out:
            file, reason = next(iter(submitter.left_out.items()))
            return joined([message, file_not_graded(file, reason)])
    return message


def _only_one_student_answered(level: str) -> Phrase:
    return phrase(
        "Only one student answered {level}, so it is not counted. If it was set, "
        "name the levels with --level.",
        level=level,
    )
