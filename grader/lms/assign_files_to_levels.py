"""Decide which of a student's files answers which level. Every other file gets a reason."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.api import Grader
from grader.errors import UnreadableFile
from grader.files import MB, digest
from grader.gradebook.people import Person
from grader.gradebook.records import Attempt, How, Submitter
from grader.i18n import Wording, phrase
from grader.lms.archives import Entry, Unpacker
from grader.lms.download import Download, Upload
from grader.submission.level_detection import further_levels, level_in_name, levels_answered
from grader.submission.normalized_hash import normalized_hash
from grader.submission.outline import Outline
from grader.submission.reading import SIZE_LIMITS, Submission, gather, read_source, size_limit
from grader.submission.source import Source

_MAX_FILES = 200
_MAX_BYTES = 128 * MB
_MAY_HOLD_CODE = re.compile(r"(?i)\.(py|ipynb|zip|rar|7z|tar|gz|tgz)\b")
_SPARE = re.compile(r"(?i)(?<![a-z])(old|backups?|bak|copy|draft|orig)(?![a-z])|备份|副本|旧|草稿")
Work = list[tuple[Attempt, Submission | None]]


@dataclass(eq=False)
class _File:
    """It has either a source or a problem."""

    upload: Upload
    entry: Entry
    source: Source | None = None
    problem: Wording = ""
    used: bool = field(default=False, init=False)


@dataclass(frozen=True)
class Claim:
    """A file's claim to answer a level."""

    file: _File
    attempt: Attempt
    complete: bool


# Which of several claims wins, in what was handed in at one time. Each rule only breaks the ties
# that those above it leave.
RULES: dict[str, Callable[[Claim], float]] = {
    "says which level it answers": lambda claim: claim.attempt.how != "default",
    "holds more than the stub": lambda claim: not claim.attempt.untouched,
    "may be code": lambda claim: claim.attempt.how != "aside",
    "is not called a spare": lambda claim: not _SPARE.search(claim.attempt.file),
    "is named for the level": lambda claim: claim.attempt.how == "name",
    "is chiefly about the level": lambda claim: claim.attempt.how == "content",
    "was uploaded later": lambda claim: claim.file.upload.serial,
    "defines all that is asked for": lambda claim: claim.complete,
    "was saved later": lambda claim: claim.file.entry.modified,
    "has the plainer name": lambda claim: -len(claim.attempt.file),
}


class Intake:
    def __init__(self, grader: Grader, asked: list[str]) -> None:
        self._grader = grader
        self._asked = asked

    def students(self, download: Download) -> Iterator[tuple[Submitter, Work]]:
        """One at a time, so that memory does not grow with the class."""
        groups: dict[Person, list[Upload]] = defaultdict(list)
        for upload in download.uploads:
            groups[upload.owner].append(upload)
        return (self.student(person, uploads) for person, uploads in groups.items())

    def student(self, person: Person, uploads: list[Upload]) -> tuple[Submitter, Work]:
        last = max(uploads, key=lambda up: (str(up.time or ""), up.serial), default=None)
        sender = Submitter(person, {}, last.address if last else "", last.serial if last else 0)
        files, occasions = list(self._files(uploads)), defaultdict(list)
        for file in files:
            occasions[file.upload.time, file.upload.time_unread].append(file)
        work = [one for some in occasions.values() for one in self._place(some, files, sender)]
        for file in (file for file in files if file.used):
            sender.left_out.pop(file.entry.path, None)
        return sender, work

    def _files(self, uploads: list[Upload]) -> Iterator[_File]:
        unpacker, count, size = Unpacker(), 0, 0
        every = [(upload, entry) for upload in uploads for entry in unpacker.expand(upload.entry)]
        # Shallowest first, so that a stray copy of a library cannot crowd out the answers.
        for upload, entry in sorted(every, key=lambda pair: pair[1].path.count("/")):
            name = posixpath.basename(entry.path)
            if entry.problem:
                yield _File(upload, entry, problem=entry.problem)
            elif name and name not in self._grader.data.files:
                try:
                    if entry.suffix not in SIZE_LIMITS:
                        raise UnreadableFile(
                            phrase("only .py and .ipynb files, or zips of them, are graded")
                        )
                    count, size = count + 1, size + min(entry.size, size_limit(name))
                    if count > _MAX_FILES or size > _MAX_BYTES:
                        raise UnreadableFile(
                            phrase("it is past the limit of 200 files or 128 MB for a student")
                        )
                    yield _File(upload, entry, read_source(name, entry.read(size_limit(name))))
                except UnreadableFile as refusal:
                    yield _File(upload, entry, problem=refusal.reason)

    def _place(self, files: list[_File], every: list[_File], sender: Submitter) -> Work:
        """The attempts in `files`, which were handed in together."""
        claims = [claim for file in files for claim in self._claims(file, sender)]
        claims.sort(key=lambda claim: [rule(claim) for rule in RULES.values()])
        best = {claim.attempt.level: claim for claim in claims}
        work = [_read(claim, every) for claim in best.values()]
        for claim in claims:
            level, path, problem = claim.attempt.level, claim.attempt.file, claim.file.problem
            if problem or (self._asked and level not in self._asked):
                sender.left_out[path] = problem or phrase(
                    "it answers {level}, which was not asked for", level=level
                )
            elif (winner := best[level].attempt.file) != path or claim is not best[level]:
                sender.left_out[path] = phrase(
                    "{file} answers {level} instead", file=winner, level=level
                )
        for claim in best.values():
            claim.file.used = not claim.file.problem and claim.attempt.level in (
                self._asked or best
            )
        # First, so that it takes the place of nothing that came with it.
        return [*_unplaced(files, claims, sender), *work]

    def _claims(self, file: _File, sender: Submitter) -> Iterator[Claim]:
        course, path = self._grader.course, file.entry.path
        outline = Outline(file.source.text if file.source else "")
        named, found = level_in_name(path, course.names), dict[str, How]()
        if named and named not in course.names:
            sender.left_out[path] = phrase("this course has no {level}", level=named)
            return
        if named:
            found[named] = "name" if _MAY_HOLD_CODE.search(path.rpartition("/")[2]) else "aside"
            further: How = "also" if file.upload.renamed else "name"
            for level in further_levels(file.upload.renamed or path, course.names):
                if not file.source or all(map(outline.defines, self._needs(level))):
                    found[level] = further if file.source else "aside"
        elif file.source:
            answered = levels_answered(outline, self._grader.needs, course.stubs)
            found = {level: "also" if n else "content" for n, level in enumerate(answered)}
            if len(self._asked) == 1:
                found.setdefault(self._asked[0], "default")
        if not found:
            sender.left_out[path] = file.problem or phrase(
                "neither its name nor what it defines says which level it answers"
            )
        for level, how in found.items():
            attempt = _attempt(file, sender, level, how)
            attempt.untouched = bool(file.source) and outline.is_untouched(course.stubs[level])
            # A file that we cannot read may well be the complete one.
            complete = all(map(outline.definition, self._needs(level))) or not file.source
            yield Claim(file, attempt, complete)

    def _needs(self, level: str) -> list[str]:
        return self._grader.declaration(self._grader.course.level(level)).needs


def _attempt(file: _File, sender: Submitter, level: str, how: How) -> Attempt:
    upload = file.upload
    attempt = Attempt(sender.key, level, file.entry.path, how, problem=file.problem)
    if file.problem:  # So that another file of the same name is known for new work.
        with suppress(UnreadableFile):
            attempt.gist = digest(str(file.entry.size), file.entry.read(MB))[:24]
    when = {
        name: getattr(upload, name) for name in ("time", "serial", "late", "time_unread", "team")
    }
    return replace(attempt, **when)


def _unplaced(files: list[_File], claims: list[Claim], sender: Submitter) -> Work:
    """One attempt at no level in particular, if an answer may lie in a file that answers none."""
    claimed = {claim.file for claim in claims}
    rest = [file for file in files if file not in claimed and not file.used]
    sealed = [
        f for f in rest if f.problem and _MAY_HOLD_CODE.search(f.entry.path.rpartition("/")[2])
    ]
    unknown = [f for f in rest if f.source and Outline(f.source.text).definitions]
    for file in (sealed or unknown or ([] if claims else rest))[:1]:
        attempt = _attempt(file, sender, "", "content" if sealed else "aside")
        return [(replace(attempt, problem=sender.left_out[file.entry.path]), None)]
    return []


def _read(claim: Claim, files: list[_File]) -> tuple[Attempt, Submission | None]:
    """Siblings come from the student's own files, and from the same attempt where it has them."""
    main, attempt = claim.file, claim.attempt
    if not main.source:
        return attempt, None
    folder, when = posixpath.dirname(attempt.file), main.upload.time
    ordered = sorted(
        files, key=lambda f: (f.upload.time == when, str(f.upload.time), f.upload.serial)
    )
    by_path, unread = {file.entry.path: file for file in ordered}, list[_File]()

    def sibling(name: str) -> Source | None:
        if file := by_path.get(posixpath.join(folder, name)):
            file.used = bool(file.source)
            unread.extend([] if file.source else [file])
        return file.source if file else None

    submission = gather(main.source, sibling)
    problems = [
        phrase("{file} was not graded: {reason}", file=file.entry.path, reason=file.problem)
        for file in unread
    ]
    problem = submission.unreadable or next(iter(problems), "")
    code, gist = submission.fingerprint, normalized_hash(submission)
    return replace(attempt, code=code, gist=gist, problem=problem), submission
