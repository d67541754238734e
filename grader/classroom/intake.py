"""Decide which of a student's files answers which level. Every other file gets a reason."""

import io
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from grader.api import Grader
from grader.classroom.archive import Entry, Refused, Unpacker, folder_entries, zip_entries
from grader.classroom.lms import Download, Upload, recognise
from grader.classroom.people import Person
from grader.classroom.store import Answer, Student
from grader.course import Level
from grader.errors import GraderError
from grader.files import MB
from grader.i18n import _
from grader.markers import Outline
from grader.placement import level_in_name, levels_answered
from grader.source import Source
from grader.submission import SIZE_LIMITS, Submission, Unreadable, gather, read_source, size_limit

_MAX_FILES = 200
_MAX_BYTES = 128 * MB


def open_download(path: Path, grader: Grader, leave_out: set[Path]) -> Download:
    try:
        entries = list(folder_entries(path, leave_out)) if path.is_dir() else zip_entries(path)
        download = recognise(entries, path.name if path.is_dir() else path.stem, grader.course)
        if len(entries) == 1 and entries[0].suffix == ".zip":
            download = _unwrapped(entries[0], grader) or download
    except Refused as refusal:
        message = _(
            "{path} cannot be graded: {reason}. Give a folder or a zip.", path=path, reason=refusal
        )
        raise GraderError(message) from None
    if not download.uploads:
        raise GraderError(_("{path} holds no submissions. Check the download.", path=path))
    return download


def _unwrapped(only: Entry, grader: Grader) -> Download | None:
    """A lone zip is a whole class's download if several student numbers are found in it."""
    with suppress(Refused):
        inner = recognise(zip_entries(io.BytesIO(only.read(1024 * MB))), only.path, grader.course)
        if (
            len({upload.owner for upload in inner.uploads if upload.owner.id != upload.owner.name})
            > 1
        ):
            return inner
    return None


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
    strength: tuple[object, ...]


class Intake:
    def __init__(self, grader: Grader, levels: list[Level]) -> None:
        self._grader = grader
        self._asked = levels

    def students(
        self, download: Download
    ) -> Iterator[tuple[Student, list[tuple[Answer, Submission]]]]:
        """One at a time, so that memory does not grow with the class."""
        groups: dict[Person, list[Upload]] = defaultdict(list)
        for upload in download.uploads:
            groups[upload.owner].append(upload)
        for person, uploads in groups.items():
            student = Student(person)
            files = list(self._code_files(uploads, student))
            yield student, self._place(files, student)

    def _code_files(self, uploads: list[Upload], student: Student) -> Iterator[_File]:
        unpacker, count, size = Unpacker(), 0, 0
        for upload in uploads:
            for entry in unpacker.expand(upload.entry):
                try:
                    if entry.problem:
                        raise Refused(entry.problem)
                    if entry.suffix not in SIZE_LIMITS:
                        if (
                            not entry.path
                            or posixpath.basename(entry.path) in self._grader.data.files
                        ):
                            continue
                        raise Refused(_("only .py and .ipynb files, or zips of them, are graded"))
                    count, size = count + 1, size + min(entry.size, size_limit(entry.path))
                    if count > _MAX_FILES or size > _MAX_BYTES:
                        raise Refused(
                            _("it is past the limit of 200 files or 128 MB for a student")
                        )
                    yield _read(upload, entry)
                except Refused as refusal:
                    student.left_out[entry.path] = str(refusal)

    def _place(self, files: list[_File], student: Student) -> list[tuple[Answer, Submission]]:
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
                claim.level.name, claim.file.entry.path, claim.how, upload.late, upload.time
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
            strength = (
                how != "default",
                upload.time.isoformat() if upload.time else "",
                how == "name",
                bool(outline.text.strip()) and outline.code != level.stub.code,
                how == "content",
                all(map(outline.definition, needs)),
                upload.serial,
                file.entry.modified,
            )
            claims.append(_Claim(file, level, how, strength))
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
