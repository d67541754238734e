"""Take a download into the ledger, and settle which levels the gradebook has."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from grader.api import Grader
from grader.batch.record_attempts import Recording
from grader.course.folders import Course
from grader.errors import GraderError
from grader.gradebook.people import Person
from grader.gradebook.records import Attempt, Settings, Submitter
from grader.i18n import Wording, joined, phrase
from grader.lms.assign_files_to_levels import Intake, Work
from grader.lms.download import Download
from grader.store.database import Store

# In a class of this many, a level that one student alone has answered is taken as not set.
_MANY = 6


def take_in(grader: Grader, ledger: Store, path: Path, download: Download) -> list[Wording]:
    """Returns what the teacher should know of it. To be used within one transaction."""
    settings, recording = ledger.settings(), Recording(ledger, str(path))
    asked = [name for name in grader.course.names if name in settings.asked]
    unplaced: dict[Person, tuple[Submitter, Work]] = {}

    def placed() -> Iterator[tuple[Submitter, Work]]:
        for sender, work in Intake(grader, asked).students(download):
            if asked or any(attempt.level for attempt, _submission in work):
                yield sender, work
            else:
                unplaced[sender.person] = sender, work

    recording.add(placed())
    levels = asked or _levels_set(grader, recording.standing(path.is_dir()))[0]
    if len(levels) == 1 and unplaced:
        # With one level set, a file that says nothing of its level must be meant for it.
        uploads = [upload for upload in download.uploads if upload.owner in unplaced]
        recording.add(Intake(grader, levels).students(replace(download, uploads=uploads)))
    else:
        recording.add(unplaced.values())
    recording.finish(mirrored=path.is_dir())
    levels, lone = (asked, []) if asked else _levels_set(grader, ledger.attempts())
    if not levels:
        reasons = [why for sender, _work in unplaced.values() for why in sender.left_out.items()]
        first = [
            phrase("{file} was not graded: {reason}", file=file, reason=why)
            for file, why in reasons[:1]
        ]
        raise GraderError(
            joined(
                [
                    phrase(
                        "No file in {path} answers a level of this course. Try --level or "
                        "--course.",
                        path=path,
                    ),
                    *first,
                ]
            )
        )
    set_levels(grader, ledger, levels)
    strays = [
        (stray.path, stray.problem or phrase("its name does not say whose it is"))
        for stray in download.strays
    ]
    return [
        *(
            phrase("{file} was not graded: {reason}", file=file, reason=reason)
            for file, reason in strays
        ),
        *(
            phrase(
                "Only one student answered {level}, so it is not counted. If it was set, "
                "name the levels with --level.",
                level=level,
            )
            for level in lone
        ),
    ]


def usual_levels(course: Course, settings: Settings) -> list[str]:
    """Those that were asked for; or else the gradebook's; or else all."""
    wanted = {course.level(name).name for name in settings.asked or settings.levels}
    return [name for name in course.names if name in wanted or not wanted]


def set_levels(grader: Grader, ledger: Store, levels: list[str]) -> None:
    settings = ledger.settings()
    exams = [grader.exam(grader.course.level(name), settings.seed) for name in levels]
    for exam in exams:
        exam.require_reference()
    settings.levels = {exam.level.name: exam.fingerprint for exam in exams}
    settings.finished_with = None
    ledger.save_settings(settings)


def _levels_set(grader: Grader, attempts: list[Attempt]) -> tuple[list[str], list[str]]:
    """Those that students have started; and apart, those that only one of many has."""
    started: dict[str, set[str]] = defaultdict(set)
    # A level met only in passing, or only as its stub, is no part of the assignment.
    placed = [attempt for attempt in attempts if attempt.level]
    for attempt in [attempt for attempt in placed if attempt.is_deliberate] or placed:
        started[attempt.level].add(attempt.sender)
    many = max(map(len, started.values()), default=0) >= _MANY
    levels = [name for name in grader.course.names if name in started]
    lone = [name for name in levels if many and len(started[name]) == 1]
    return [name for name in levels if name not in lone], lone
