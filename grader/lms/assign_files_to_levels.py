"""Decide which of a student's files answers which level. Every other file gets a reason."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.api import Grader
from grader.digests import digest
from grader.errors import UnreadableFile
from grader.files import MB
from grader.gradebook.people import Person
from grader.gradebook.records import Attempt, Placement, Submitter
from grader.gradebook.ungraded_messages import file_not_graded, level_not_asked_for
from grader.i18n import Wording, phrase
from grader.lms.archives import Entry, InnerZipOpener
from grader.lms.download_records import Download, Upload
from grader.logs import get_logger
from grader.submission.level_detection import levels_answered
from grader.submission.level_names import extra_levels_in_path, level_in_path
from grader.submission.normalized_hash import normalized_hash
from grader.submission.reading import (
    SIZE_LIMITS,
    Submission,
    gather_submission,
    read_source,
    size_limit,
)
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source

logger = get_logger(__name__)

_MAX_FILES = 200
_MAX_BYTES = 128 * MB
_UNREADABLE_FILE_HASH_LENGTH = 24
_CODE_OR_ARCHIVE_SUFFIX = re.compile(r"(?i)\.(py|ipynb|zip|rar|7z|tar|gz|tgz)\b")
_BACKUP_WORD = re.compile(
    r"(?i)(?<![a-z])(old|backups?|bak|copy|draft|orig)(?![a-z])|备份|副本|旧|草稿"
)
# A student's attempts, each with its submission if its main file could be read.
Work = list[tuple[Attempt, Submission | None]]


@dataclass(eq=False)
class _File:
    """One of a student's files, which has either a `source` or a `problem`."""

    upload: Upload
    entry: Entry
    source: Source | None = None
    problem: Wording = ""
    # It is part of an attempt, as the main file or as a module that the main file imports.
    used: bool = field(default=False, init=False)

    @property
    def may_hold_code(self) -> bool:
        """Whether the file is named as Python code, a notebook or an archive."""
        return bool(_CODE_OR_ARCHIVE_SUFFIX.search(self.entry.name))


@dataclass(frozen=True)
class _Claim:
    """A file's claim to answer a level."""

    file: _File
    attempt: Attempt
    # The file defines every name that the level asks for, or it cannot be read and so may do.
    complete: bool


# Which claim to a level wins, among files that were handed in at one time. The higher value wins,
# and each rule only breaks the ties that the rules above it leave.
PREFERENCE_RULES: dict[str, Callable[[_Claim], float]] = {
    "says which level it answers": lambda claim: claim.attempt.how != "default",
    "holds more than the stub": lambda claim: not claim.attempt.is_untouched_stub,
    "may be code": lambda claim: claim.attempt.how != "aside",
    "is not called a spare": lambda claim: not _BACKUP_WORD.search(claim.attempt.file),
    "is named for the level": lambda claim: claim.attempt.how == "name",
    "is chiefly about the level": lambda claim: claim.attempt.how == "content",
    "was uploaded later": lambda claim: claim.file.upload.serial,
    "defines all that is asked for": lambda claim: claim.complete,
    "was saved later": lambda claim: claim.file.entry.modified,
    "has the plainer name": lambda claim: -len(claim.attempt.file),
}


class FileAssigner:
    """Turns students' uploads into attempts. `asked_levels` is empty if the teacher named none."""

    def __init__(self, grader: Grader, asked_levels: list[str]) -> None:
        self._grader = grader
        self._asked_levels = asked_levels

    def read_students(self, download: Download) -> Iterator[tuple[Submitter, Work]]:
        """Yield each student's work, one at a time so that memory does not grow with the class."""
        uploads_by_owner: dict[Person, list[Upload]] = defaultdict(list)
        for upload in download.uploads:
            uploads_by_owner[upload.owner].append(upload)
        for person, uploads in uploads_by_owner.items():
            yield self.read_student(person, uploads)

    def read_student(self, person: Person, uploads: list[Upload]) -> tuple[Submitter, Work]:
        """Return one student's submitter and attempts. The submitter lists the unused files."""
        submitter = Submitter(person=person)
        if uploads:
            last = max(uploads, key=lambda upload: (str(upload.time or ""), upload.serial))
            submitter.feedback_address = last.feedback_address
            submitter.serial = last.serial

        files = self._read_files(uploads)
        files_by_time = defaultdict(list)
        for file in files:
            files_by_time[file.upload.time, file.upload.unreadable_time].append(file)

        work: Work = []
        for sent_together in files_by_time.values():
            work += self._choose_attempts(sent_together, files, submitter)
        for file in files:
            if file.used:
                submitter.left_out.pop(file.entry.path, None)
        return submitter, work

    def _read_files(self, uploads: list[Upload]) -> list[_File]:
        """Read a student's files, within the limits. The course's own data files are skipped."""
        files = []
        file_count = 0
        total_bytes = 0
        for upload, entry in _expand_zips(uploads):
            if entry.problem:
                files.append(_File(upload=upload, entry=entry, problem=entry.problem))
                continue
            if not entry.name or entry.name in self._grader.data.files:
                continue
            if entry.suffix not in SIZE_LIMITS:
                problem = phrase("only .py and .ipynb files, or zips of them, are graded")
                files.append(_File(upload=upload, entry=entry, problem=problem))
                continue

            file_count += 1
            total_bytes += min(entry.size, size_limit(entry.name))
            if file_count > _MAX_FILES or total_bytes > _MAX_BYTES:
                problem = phrase("it is past the limit of 200 files or 128 MB for a student")
                files.append(_File(upload=upload, entry=entry, problem=problem))
            else:
                files.append(_read_file(upload, entry))
        return files

    def _choose_attempts(
        self, files: list[_File], all_files: list[_File], submitter: Submitter
    ) -> Work:
        """Return the best attempt at each level among `files`, which were handed in together."""
        claims: list[_Claim] = []
        for file in files:
            claims += self._claims_of(file, submitter)
        claims.sort(key=lambda claim: [rule(claim) for rule in PREFERENCE_RULES.values()])
        # The best claim to each level is the last, so it replaces the others.
        winners = {claim.attempt.level: claim for claim in claims}
        work = [_with_submission(claim, all_files) for claim in winners.values()]

        for claim in claims:
            reason = self._why_left_out(claim, winners[claim.attempt.level])
            if reason:
                submitter.left_out[claim.attempt.file] = reason
        for level, claim in winners.items():
            if not claim.file.problem and self._is_wanted(level):
                claim.file.used = True

        # This comes first, so that it replaces no attempt that was handed in with it.
        return _attempt_at_unknown_level(files, claims, submitter) + work

    def _is_wanted(self, level: str) -> bool:
        return not self._asked_levels or level in self._asked_levels

    def _why_left_out(self, claim: _Claim, winner: _Claim) -> Wording:
        """Return why a claim's file is not graded for its level, or "" if it is graded."""
        level = claim.attempt.level
        if claim.file.problem:
            return claim.file.problem
        if not self._is_wanted(level):
            return level_not_asked_for(level)
        if claim is not winner:
            return phrase("{file} answers {level} instead", file=winner.attempt.file, level=level)
        return ""

    def _claims_of(self, file: _File, submitter: Submitter) -> list[_Claim]:
        """Return a file's claims to levels. If it has none, give the submitter the reason.

        The file's name decides. Its content decides only if the name gives no level.
        """
        course = self._grader.course
        path = file.entry.path
        outline = Outline(file.source.text if file.source else "")
        named_level = level_in_path(path, course.level_names)
        if named_level and named_level not in course.level_names:
            submitter.left_out[path] = phrase("this course has no {level}", level=named_level)
            return []

        placements: dict[str, Placement] = {}
        if named_level:
            placements = self._levels_by_name(file, outline, named_level)
        elif file.source:
            placements = self._levels_by_content(outline)
        if not placements:
            submitter.left_out[path] = file.problem or phrase(
                "neither its name nor what it defines says which level it answers"
            )

        claims = []
        for level, how in placements.items():
            attempt = _new_attempt(file, submitter, level, how)
            if file.source:
                attempt.is_untouched_stub = outline.is_untouched(course.stubs[level])
            defines_all = all(map(outline.definition_span, self._required_names(level)))
            claims.append(
                _Claim(file=file, attempt=attempt, complete=defines_all or not file.source)
            )
        return claims

    def _levels_by_name(
        self, file: _File, outline: Outline, first_level: str
    ) -> dict[str, Placement]:
        """Return the levels in a file's name, such as both in `level2&3.py`.

        A readable file answers a further level only if it defines what that level asks for.
        """
        placements: dict[str, Placement] = {first_level: "name" if file.may_hold_code else "aside"}
        # In `level2-3.py`, the 3 may be only a number that the LMS added to a second upload.
        renamed = file.upload.name_in_download
        for level in extra_levels_in_path(
            renamed or file.entry.path, self._grader.course.level_names
        ):
            if not file.source:
                placements[level] = "aside"
            elif all(map(outline.defines, self._required_names(level))):
                placements[level] = "also" if renamed else "name"
        return placements

    def _levels_by_content(self, outline: Outline) -> dict[str, Placement]:
        """Return the levels that some code answers, and the asked level if there is only one."""
        placements: dict[str, Placement] = {}
        answered = levels_answered(
            outline, self._grader.required_names_by_level, self._grader.course.stubs
        )
        for rank, level in enumerate(answered):
            placements[level] = "content" if rank == 0 else "also"
        if len(self._asked_levels) == 1:
            placements.setdefault(self._asked_levels[0], "default")
        return placements

    def _required_names(self, level: str) -> list[str]:
        return self._grader.declaration(self._grader.course.level(level)).required_names


def _expand_zips(uploads: list[Upload]) -> list[tuple[Upload, Entry]]:
    """Return each file of these uploads, with its upload.

    The shallowest come first, so that a stray copy of a library cannot crowd out the answers.
    """
    opener = InnerZipOpener()
    files = []
    for upload in uploads:
        for entry in opener.expand(upload.entry):
            files.append((upload, entry))
    return sorted(files, key=lambda pair: pair[1].path.count("/"))


def _read_file(upload: Upload, entry: Entry) -> _File:
    try:
        source = read_source(entry.name, entry.read(size_limit(entry.name)))
    except UnreadableFile as error:
        return _File(upload=upload, entry=entry, problem=error.reason)
    return _File(upload=upload, entry=entry, source=source)


def _new_attempt(file: _File, submitter: Submitter, level: str, how: Placement) -> Attempt:
    upload = file.upload
    return Attempt(
        submitter_key=submitter.key,
        level=level,
        file=file.entry.path,
        how=how,
        normalized_hash=_unreadable_file_hash(file.entry) if file.problem else "",
        problem=file.problem,
        time=upload.time,
        serial=upload.serial,
        late=upload.late,
        unreadable_time=upload.unreadable_time,
        team=upload.team,
    )


def _unreadable_file_hash(entry: Entry) -> str:
    """Return a hash of a file that cannot be graded, so that a new file of its name is noticed."""
    try:
        return digest(str(entry.size), entry.read(MB))[:_UNREADABLE_FILE_HASH_LENGTH]
    except UnreadableFile:
        logger.debug("%r could not be hashed", entry.path, exc_info=True)
        return ""


def _attempt_at_unknown_level(
    files: list[_File], claims: list[_Claim], submitter: Submitter
) -> Work:
    """Return one attempt with no level, if a file that claims no level may hold an answer.

    The file is the first of these: unreadable code or an unreadable archive; code that defines
    something; any file at all, if nothing claims a level. With no such file, return no attempt.
    """
    claiming = {claim.file for claim in claims}
    unused = [file for file in files if file not in claiming and not file.used]
    unreadable = [file for file in unused if file.problem and file.may_hold_code]
    unrecognised = [
        file for file in unused if file.source and Outline(file.source.text).definitions
    ]

    if unreadable:
        attempt = _new_attempt(unreadable[0], submitter, "", "content")
    elif unrecognised:
        attempt = _new_attempt(unrecognised[0], submitter, "", "aside")
    elif unused and not claims:
        attempt = _new_attempt(unused[0], submitter, "", "aside")
    else:
        return []
    attempt.problem = submitter.left_out[attempt.file]
    return [(attempt, None)]


def _with_submission(claim: _Claim, files: list[_File]) -> tuple[Attempt, Submission | None]:
    """Return a claim's attempt, and its submission: the file with the modules that it imports.

    The modules come from the student's own `files`. A version that was handed in at the same time
    is preferred, and otherwise the latest.
    """
    main = claim.file
    if not main.source:
        return claim.attempt, None

    def preference(file: _File) -> tuple[bool, str, int]:
        return file.upload.time == main.upload.time, str(file.upload.time), file.upload.serial

    file_by_path = {file.entry.path: file for file in sorted(files, key=preference)}
    folder = posixpath.dirname(claim.attempt.file)
    unreadable_modules: list[_File] = []

    def read_module(name: str) -> Source | None:
        file = file_by_path.get(posixpath.join(folder, name))
        if file is None:
            return None
        file.used = bool(file.source)
        if not file.source:
            unreadable_modules.append(file)
        return file.source

    submission = gather_submission(main.source, read_module)
    problem: Wording = submission.unreadable_reason or ""
    if not problem and unreadable_modules:
        module = unreadable_modules[0]
        problem = file_not_graded(module.entry.path, module.problem)

    attempt = replace(
        claim.attempt,
        files_hash=submission.fingerprint,
        normalized_hash=normalized_hash(submission),
        problem=problem,
    )
    return attempt, submission
