"""Import a download into one assignment, and find its levels if the teacher named none."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from grader.api import Grader
from grader.batch.record_attempts import DownloadRecorder
from grader.course.folders import Course
from grader.errors import GraderError
from grader.gradebook.missing_work import is_for_other_levels
from grader.gradebook.people import Person
from grader.gradebook.records import Assignment, Attempt, Submitter, levels_of
from grader.gradebook.ungraded_messages import file_not_graded
from grader.i18n import Phrase, Wording, joined, phrase
from grader.lms.assign_files_to_levels import FileAssigner, Work
from grader.lms.download_records import Download
from grader.store.enrolment import give_work_to_groups, regroup, require_same_owners
from grader.store.tables import Store
from grader.submission.level_detection import levels_answered
from grader.submission.reading import Submission
from grader.submission.regions_and_definitions import Outline

# Once a level has this many students, a level that only one student answered is not counted.
_MANY_STUDENTS = 6


class DownloadImporter:
    """Imports one download. Call `read`, and then `record` within a transaction.

    `asked_levels` are those that the download is meant to answer. It is empty if they are unknown.
    """

    def __init__(
        self,
        grader: Grader,
        store: Store,
        assignment: Assignment,
        path: Path,
        download: Download,
        asked_levels: list[str],
    ) -> None:
        self._grader = grader
        self._store = store
        self._assignment = assignment
        self._path = path
        self._download = download
        self._asked_levels = asked_levels
        self._other_assignments = [one for one in store.assignments() if one.id != assignment.id]
        self._other_assignments_levels = levels_of(self._other_assignments)
        self._work: dict[Person, tuple[Submitter, list[Attempt]]] = {}
        self.warnings: list[Wording] = []

    def read(self) -> None:
        """Read and store every file. Nothing counts yet, and a running server does not wait."""
        download = self._download
        self._keep(FileAssigner(self._grader, self._asked_levels).read_students(download))
        for stray in download.unowned_files:
            reason = stray.problem or phrase("its name does not say which student it belongs to")
            self.warnings.append(file_not_graded(stray.path, reason))
        self._refuse_other_assignments_download()
        if self._asked_levels:
            return

        levels, _ignored = _infer_levels(self._grader.course, self._expected_attempts())
        unplaced = {
            person
            for person, (_submitter, attempts) in self._work.items()
            if not any(attempt.level for attempt in attempts)
        }
        if len(levels) == 1 and unplaced:
            # With one level set, a file that says nothing of its level must be meant for it.
            uploads = [upload for upload in download.uploads if upload.owner in unplaced]
            assigner = FileAssigner(self._grader, levels)
            self._keep(assigner.read_students(replace(download, uploads=uploads)))
        self._assignment.levels = levels

    def _keep(self, students: Iterable[tuple[Submitter, Work]]) -> None:
        """Store the files, and keep only the attempts, so that memory does not grow with them."""
        for submitter, work in students:
            with self._store.transaction():
                for attempt, submission in work:
                    attempt.zip_time = self._download.zip_time
                    if submission:
                        self._store.attempts.add_files(attempt.level, submission)
                        attempt.is_other_work = self._is_other_work(attempt, submission)
            self._work[submitter.person] = submitter, [attempt for attempt, _files in work]

    def _is_other_work(self, attempt: Attempt, submission: Submission) -> bool:
        """Say whether a file's code shows that it is for another assignment, and not misnamed."""
        if attempt.level not in self._other_assignments_levels:
            return False
        grader = self._grader
        outline = Outline(submission.main.text)
        answered = levels_answered(outline, grader.required_names_by_level, grader.course.stubs)
        return bool(answered) and not set(answered).intersection(self._assignment.levels)

    def _refuse_other_assignments_download(self) -> None:
        """Raise if no file answers this assignment, and some plainly answer another."""
        attempts = [attempt for _submitter, own in self._work.values() for attempt in own]
        if any(one.is_deliberate and one.level in self._assignment.levels for one in attempts):
            return
        counts = Counter(attempt.level for attempt in attempts if attempt.is_other_work)
        if not counts:
            return
        [(level, _count)] = counts.most_common(1)
        other = next(one for one in self._other_assignments if level in one.levels)
        raise GraderError(
            phrase(
                "This download has answers for “{other}”, and none for “{name}”. Check that you "
                "chose the right download and the right assignment. Nothing was changed.",
                other=other.name,
                name=self._assignment.name,
            )
        )

    def _expected_attempts(self) -> list[Attempt]:
        """Return the download's attempts, and the earlier ones that it does not take back."""
        taken_back = set()
        if self._path.is_dir():
            holdings = self._store.attempts.holdings(self._assignment.id)
            taken_back = {number for origin, number in holdings if origin == str(self._path)}
        earlier = self._store.attempts.downloaded(self._assignment.id)
        attempts = [attempt for attempt in earlier if attempt.number not in taken_back]
        for _submitter, own in self._work.values():
            attempts += own
        return attempts

    def record(self, *, has_new_roster: bool) -> None:
        """Store the attempts, and set the assignment's levels if they were not named."""
        store = self._store
        assignment = self._assignment
        last_number = store.attempts.last_number()
        recorder = DownloadRecorder(store, assignment.id, str(self._path))
        recorder.add(self._work.values())
        recorder.finish(is_folder=self._path.is_dir())

        submitters = [submitter for submitter, _attempts in self._work.values()]
        with_new_work = [
            submitter
            for submitter, attempts in self._work.values()
            if any(attempt.number > last_number for attempt in attempts)
        ]
        require_same_owners(store, assignment.id, with_new_work)
        if has_new_roster:
            regroup(store, assignment.id, submitters)
        give_work_to_groups(store, assignment.id, submitters, self._download.participants)

        if not assignment.levels_were_named:
            attempts = store.attempts.downloaded(assignment.id)
            assignment.levels, ignored = _infer_levels(self._grader.course, attempts)
            self.warnings += map(_only_one_student_answered, ignored)
        if not assignment.levels:
            raise GraderError(_nothing_answers_a_level(self._path, submitters))
        self._note_download_time()

    def _note_download_time(self) -> None:
        """Remember when the newest download was made. One for another assignment does not count."""
        assignment = self._assignment
        made_at = self._download.made_at
        attempts = [attempt for _submitter, own in self._work.values() for attempt in own]
        has_answers = any(attempt.level for attempt in attempts)
        if made_at and has_answers and not is_for_other_levels(attempts, assignment.levels):
            assignment.downloaded_at = max(made_at, assignment.downloaded_at or made_at)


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
        "Only one student answered {level}, so it is not counted. If it is part of the "
        "assignment, name the assignment's levels with --level.",
        level=level,
    )
