"""Decide which of a student's files answers which level. Every other file gets a reason."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from grader.api import Grader
from grader.classroom.archive import Entry, Refused, Unpacker
from grader.classroom.download import Download, Upload
from grader.classroom.people import Person
from grader.classroom.store import Answer, Student
from grader.course import Level
from grader.files import MB
from grader.i18n import _
from grader.markers import Outline
from grader.placement import level_in_name, levels_answered
from grader.source import Source
from grader.submission import SIZE_LIMITS, Submission, Unreadable, gather, read_source, size_limit

_MAX_FILES = 200
_MAX_BYTES = 128 * MB
_MAY_HOLD_CODE = re.compile(r"(?i)\.(py|ipynb|zip|rar|7z|tar|gz|tgz)\b")
Work = list[tuple[Answer, Submission]]


@dataclass(frozen=True, eq=False)
class _File:
    upload: Upload
    entry: Entry
    source: Source
    unreadable: str


@dataclass(frozen=True)
class _Claim:
    """A file's claim to answer a level. Of several, the greatest `strength` wins."""

    file: _File
    level: Level
    how: str
    untouched: bool
    strength: tuple[object, ...]


class Intake:
    def __init__(self, grader: Grader, levels: list[Level]) -> None:
        self._grader = grader
        self._asked = levels

    def students(self, download: Download) -> Iterator[tuple[Student, Work]]:
        """One at a time, so that memory does not grow with the class."""
        groups: dict[Person, list[Upload]] = defaultdict(list)
        for upload in download.uploads:
            groups[upload.owner].append(upload)
        return (self.student(person, uploads) for person, uploads in groups.items())

    def student(self, person: Person, uploads: list[Upload]) -> tuple[Student, Work]:
        student = Student(person)
        work = self._place(list(self._code_files(uploads, student)), student)
        named = (level_in_name(self._grader.course, path) for path in student.left_out)
        set_levels = self._asked or self._grader.course.levels
        due = {level.name for level in named if isinstance(level, Level) and level in set_levels}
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
                    raise Refused(entry.problem)
                if not name or name in self._grader.data.files:
                    continue
                if entry.suffix not in SIZE_LIMITS:
                    raise Refused(_("only .py and .ipynb files, or zips of them, are graded"))
                count, size = count + 1, size + min(entry.size, size_limit(name))
                if count > _MAX_FILES or size > _MAX_BYTES:
                    raise Refused(_("it is past the limit of 200 files or 128 MB for a student"))
                yield _read(upload, entry)
            except Refused as refusal:
                student.left_out[entry.path] = str(refusal)
                student.unread |= bool(_MAY_HOLD_CODE.search(name))

    def _place(self, files: list[_File], student: Student) -> Work:
        claims = [claim for file in files for claim in self._claims(file, student)]
        best: dict[Level, _Claim] = {}
        for claim in sorted(claims, key=lambda claim: claim.strength):
            if not self._asked or claim.level in self._asked:
                best[claim.level] = claim
        answers = []
        used: set[_File] = set()
        for claim in best.values():
            submission = _with_siblings(claim.file, files, used)
            upload = claim.file.upload
            answer = Answer(
                claim.level.name,
                claim.file.entry.path,
                claim.how,
                upload.late,
                upload.time,
                claim.untouched,
            )
            answers.append((answer, submission))
        for claim in claims:
            winner = best.get(claim.level)
            if claim.file not in used and (
                not winner or winner.file.upload.time == claim.file.upload.time
            ):
                student.left_out[claim.file.entry.path] = (
                    _(
                        "{file} answers {level} instead",
                        file=winner.file.entry.path,
                        level=claim.level.name,
                    )
                    if winner
                    else _("it answers {level}, which was not asked for", level=claim.level.name)
                )
        for file in used:
            student.left_out.pop(file.entry.path, None)
        return answers

    def _claims(self, file: _File, student: Student) -> list[_Claim]:
        course, outline = self._grader.course, Outline(file.source.text)
        named = level_in_name(course, file.entry.path)
        if isinstance(named, str):
            student.left_out[file.entry.path] = _("this course has no {level}", level=named)
            return []
        if named:
            found = [(named, "name")]
        else:
            answered = levels_answered(outline, map(self._grader.declaration, course.levels))
            found = [(level, "also" if n else "content") for n, level in enumerate(answered)]
        if not named and len(self._asked) == 1 and all(lv not in self._asked for lv, _how in found):
            found.append((self._asked[0], "default"))
        if not found:
            reason = _("neither its name nor what it defines says which level it answers")
            student.left_out[file.entry.path] = file.unreadable or reason
        upload, claims = file.upload, []
        for level, how in found:
            needs = self._grader.declaration(level).needs
            untouched = not any(outline.code) or outline.same_code_as(level.stub)
            strength = (
                how != "default",
                not untouched,
                upload.time.isoformat() if upload.time else "",
                how == "name",
                how == "content",
                all(map(outline.definition, needs)),
                upload.serial,
                file.entry.modified,
            )
            claims.append(_Claim(file, level, how, untouched, strength))
        return claims


def _read(upload: Upload, entry: Entry) -> _File:
    name = posixpath.basename(entry.path)
    try:
        return _File(upload, entry, read_source(name, entry.read(size_limit(name))), "")
    except Unreadable as problem:
        return _File(upload, entry, Source(name, ""), str(problem))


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

    return Submission(gather(main.source, sibling).sources, main.unreadable)
