"""Decide which of a student's files answers which level. Every other file gets a reason."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from grader.classroom.intake.archive import Entry, Unpacker
from grader.classroom.intake.download import Download, Upload
from grader.classroom.people import Person
from grader.classroom.store import Answer, Student
from grader.course.folders import Level
from grader.errors import Unreadable
from grader.files import MB
from grader.grading.api import Grader
from grader.i18n import Words, phrase
from grader.submission.outline import Outline
from grader.submission.placement import level_in_name, levels_answered
from grader.submission.reading import SIZE_LIMITS, Submission, gather, read_source, size_limit
from grader.submission.source import Source

_MAX_FILES = 200
_MAX_BYTES = 128 * MB
_MAY_HOLD_CODE = re.compile(r"(?i)\.(py|ipynb|zip|rar|7z|tar|gz|tgz)\b")
Work = list[tuple[Answer, Submission]]


@dataclass(frozen=True, eq=False)
class _File:
    upload: Upload
    entry: Entry
    source: Source
    unreadable: Words


@dataclass(frozen=True)
class Claim:
    """A file's claim to answer a level."""

    file: _File
    answer: Answer
    complete: bool


# Which of several claims to one level wins. Each rule only breaks the ties left by those above it.
RULES: dict[str, Callable[[Claim], float | str]] = {
    "says which level it answers": lambda claim: claim.answer.how != "default",
    "holds more than the stub": lambda claim: not claim.answer.untouched,
    "was handed in later": lambda claim: str(claim.answer.time or ""),
    "is named for the level": lambda claim: claim.answer.how == "name",
    "is chiefly about the level": lambda claim: claim.answer.how == "content",
    "defines all that is asked for": lambda claim: claim.complete,
    "was uploaded later": lambda claim: claim.file.upload.serial,
    "was saved later": lambda claim: claim.file.entry.modified,
}


class Intake:
    def __init__(self, grader: Grader, levels: list[Level]) -> None:
        self._grader = grader
        self._asked = [level.name for level in levels]

    def students(self, download: Download) -> Iterator[tuple[Student, Work]]:
        """One at a time, so that memory does not grow with the class."""
        groups: dict[Person, list[Upload]] = defaultdict(list)
        for upload in download.uploads:
            groups[upload.owner].append(upload)
        return (self.student(person, uploads) for person, uploads in groups.items())

    def student(self, person: Person, uploads: list[Upload]) -> tuple[Student, Work]:
        student = Student(person)
        work = self._place(list(self._code_files(uploads, student)), student)
        levels = self._grader.course.names
        due = {level_in_name(path, levels) for path in student.left_out} & {
            *(self._asked or levels)
        }
        student.unread |= bool(due - {answer.level for answer, _submission in work})
        return student, work

    def _code_files(self, uploads: list[Upload], student: Student) -> Iterator[_File]:
        unpacker, count, size = Unpacker(), 0, 0
        every = [(upload, entry) for upload in uploads for entry in unpacker.expand(upload.entry)]
        # Shallowest first, so that a stray copy of a library cannot crowd out the answers.
        for upload, entry in sorted(every, key=lambda pair: pair[1].path.count("/")):
            name = posixpath.basename(entry.path)
            try:
                if entry.problem:
                    raise Unreadable(entry.problem.key)
                if not name or name in self._grader.data.files:
                    continue
                if entry.suffix not in SIZE_LIMITS:
                    raise Unreadable("left-out.not-code")
                count, size = count + 1, size + min(entry.size, size_limit(name))
                if count > _MAX_FILES or size > _MAX_BYTES:
                    raise Unreadable("left-out.too-many-files")
                yield _read(upload, entry)
            except Unreadable as refusal:
                student.left_out[entry.path] = refusal.reason
                student.unread |= bool(_MAY_HOLD_CODE.search(name))

    def _place(self, files: list[_File], student: Student) -> Work:
        claims = [claim for file in files for claim in self._claims(file, student)]
        claims.sort(key=lambda claim: [rule(claim) for rule in RULES.values()])
        wanted = self._asked or self._grader.course.names
        best = {claim.answer.level: claim for claim in claims if claim.answer.level in wanted}
        used: set[_File] = set()
        work = [(claim.answer, _with_siblings(claim.file, files, used)) for claim in best.values()]
        for claim in claims:
            level, path = claim.answer.level, claim.answer.file
            if level not in best:
                student.left_out[path] = phrase("left-out.level-not-set", level=level)
            elif (winner := best[level].answer).time == claim.answer.time:
                student.left_out[path] = phrase(
                    "left-out.another-file", file=winner.file, level=level
                )
        for file in used:
            student.left_out.pop(file.entry.path, None)
        return work

    def _claims(self, file: _File, student: Student) -> Iterator[Claim]:
        course, outline, path = self._grader.course, Outline(file.source.text), file.entry.path
        named = level_in_name(path, course.names)
        if named and named not in course.names:
            student.left_out[path] = phrase("left-out.no-such-level", level=named)
            return
        if named:
            found = {named: "name"}
        else:
            answered = levels_answered(outline, self._grader.needs, course.stubs)
            found = {level: "also" if n else "content" for n, level in enumerate(answered)}
            if len(self._asked) == 1:
                found.setdefault(self._asked[0], "default")
        if not found:
            student.left_out[path] = file.unreadable or phrase("left-out.no-level")
        for level, how in found.items():
            untouched = outline.is_untouched(course.stubs[level])
            answer = Answer(level, path, how, file.upload.late, file.upload.time, untouched)
            needs = self._grader.declaration(course.level(level)).needs
            yield Claim(file, answer, all(map(outline.definition, needs)))


def _read(upload: Upload, entry: Entry) -> _File:
    name = posixpath.basename(entry.path)
    try:
        return _File(upload, entry, read_source(name, entry.read(size_limit(name))), "")
    except Unreadable as problem:
        return _File(upload, entry, Source(name, ""), problem.reason)


def _with_siblings(main: _File, files: list[_File], used: set[_File]) -> Submission:
    """Siblings come from the student's own files, and from the same attempt where it has them."""
    folder = posixpath.dirname(main.entry.path)
    ordered = sorted(
        files, key=lambda file: (file.upload.time == main.upload.time, file.upload.serial)
    )
    by_path = {file.entry.path: file for file in ordered if not file.unreadable}
    used.add(main)

    def sibling(name: str) -> Source | None:
        if file := by_path.get(posixpath.join(folder, name)):
            used.add(file)
        return file.source if file else None

    return (
        Submission([main.source], main.unreadable)
        if main.unreadable
        else gather(main.source, sibling)
    )
