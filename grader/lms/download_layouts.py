"""Open a download, and work out whose each file is where no LMS has named them."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from grader.course.folders import Course
from grader.errors import GraderError, UnreadableFile
from grader.files import MB
from grader.gradebook.people import Person, squashed
from grader.i18n import _, phrase
from grader.lms.archives import Entry, folder_entries, zip_entries
from grader.lms.download import Download, Upload
from grader.lms.file_names import from_an_lms
from grader.submission.level_detection import without_level

_CODE = (".py", ".ipynb", ".zip")
_NUMBER = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]*\d{3,}[A-Za-z]?(?![A-Za-z0-9])")
_NOT_A_NAME = re.compile(
    r"(?i)(?:第.次)?作业\d*|补交|迟交|最终版?|修改版?|副本|[(（]\d\d?[)）]"
    r"|(?<![a-z\d])(?:(?:hw|homework|lab|submission)\d*|final|late|copy|v\d+|\d+)(?![a-z])"
)
# A year, a date, or a date and a time.
_DATED = re.compile(r"20\d\d|20\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])(\d{4}|\d{6})?")
_LONG_NUMBER_DIGITS = 6
_STUDENT_FIRST = re.compile(rf"[A-Za-z]?\d{{{_LONG_NUMBER_DIGITS}}}")
_MAX_CLASS_ZIPS = 20


def open_download(path: Path, course: Course, leave_out: set[Path]) -> Download:
    try:
        entries = list(folder_entries(path, leave_out)) if path.is_dir() else zip_entries(path)
        classes = _class_zips(entries, course)
        loose = [entry for entry in entries if entry not in classes]
        rest = [_recognise(loose, path.name if path.is_dir() else path.stem, course)]
    except UnreadableFile as refusal:
        raise GraderError(
            phrase(
                "{path} cannot be graded: {reason}. Give a folder or a zip.",
                path=path,
                reason=refusal.reason,
            )
        ) from None
    parts = [*classes.values(), *rest]
    uploads = _told_apart([upload for part in parts for upload in part.uploads])
    if not uploads:
        raise GraderError(phrase("{path} holds no submissions. Check the download.", path=path))
    return Download(parts[0].layout, uploads, [stray for part in parts for stray in part.strays])


def _class_zips(entries: list[Entry], course: Course) -> dict[Entry, Download]:
    """Those zips that are a whole class's download: several numbered students are in them."""
    if len(entries) > _MAX_CLASS_ZIPS or from_an_lms(entries):
        return {}
    classes = {}
    for entry in entries:
        if entry.suffix != ".zip" or "/" in entry.path or _STUDENT_FIRST.match(entry.path):
            continue
        with suppress(UnreadableFile):
            inside = zip_entries(io.BytesIO(entry.read(256 * MB)))
            download = _recognise(inside, entry.path, course)
            owners = {upload.owner for upload in download.uploads}
            sure = [p for p in owners if p.lms or (p.name and _digits(p.id) >= _LONG_NUMBER_DIGITS)]
            if _are_several(sure):
                classes[entry] = download
    return classes


def _recognise(entries: list[Entry], title: str, course: Course) -> Download:
    """Goes down through wrapping folders. `title` may be the name of the only student."""
    strays = [e for e in entries if e.path.startswith("/") or ".." in e.path.split("/")]
    entries = [entry for entry in entries if entry not in strays] if strays else entries
    while not (download := from_an_lms(entries)):
        folders = {entry.path.partition("/")[0] for entry in entries if "/" in entry.path}
        loose = [entry for entry in entries if "/" not in entry.path]
        wrapped = len(folders) == 1 and not any(entry.suffix in _CODE for entry in loose)
        if _is_one_students(title, entries, course):
            owner = _person(without_level(title, course.names))
            download = Download(_("one student's work"), [Upload(owner, e) for e in entries], [])
        elif not wrapped or not without_level(min(folders), course.names):
            download = _from_plain_names(entries, title, course)
        if download:
            break
        title, strays = folders.pop(), strays + loose
        entries = [replace(e, path=e.path.partition("/")[2]) for e in entries if "/" in e.path]
    return replace(download, strays=strays + download.strays)


def _is_one_students(title: str, entries: list[Entry], course: Course) -> bool:
    if not _STUDENT_FIRST.match(title) or any(_NUMBER.search(entry.path) for entry in entries):
        return False
    stems = [PurePosixPath(entry.path).stem for entry in entries if entry.suffix in _CODE]
    folders = {entry.path.rpartition("/")[0] for entry in entries if entry.suffix in _CODE}
    has_a_level = any(not without_level(stem, course.names) for stem in stems)
    return len(folders) == 1 and (has_a_level or len(stems) == 1)


def _from_plain_names(entries: list[Entry], title: str, course: Course) -> Download:
    """A file, a zip or a folder for each student. Chaoxing's `2024010101-张三.zip` is one such."""
    texts: dict[Entry, list[str]] = {}
    for entry in entries:
        *folders, file = entry.path.split("/")
        parts = (without_level(part, course.names) for part in [*folders, PurePosixPath(file).stem])
        texts[entry] = list(filter(None, parts))
    firsts = {parts[0] for parts in texts.values() if parts}
    counts = Counter(number for text in firsts for number in set(_NUMBER.findall(text)))
    shared = {number for number, count in counts.items() if count > max(1, len(firsts) / 2)}
    named = {entry: [_person(part, shared) for part in parts] for entry, parts in texts.items()}
    nameless = [entry for entry, people in named.items() if not people]
    if len(nameless) > sum(bool(people) and e.suffix in _CODE for e, people in named.items()):
        return Download(_("one student's work"), [Upload(_person(title), e) for e in entries], [])
    length = _student_number_length([people for people in named.values() if people])
    uploads = [
        Upload(next((p for p in people if length and _digits(p.id) == length), people[0]), entry)
        for entry, people in named.items()
        if people
    ]
    return Download(_("a file, zip or folder per student"), uploads, nameless)


def _student_number_length(paths: list[list[Person]]) -> int | None:
    """Given where a folder that lacks such a number is a section, or late work, and no student."""
    numbers = {p.id for people in paths for p in people if _digits(p.id) >= _LONG_NUMBER_DIGITS}
    length = next((size for size, _count in Counter(map(_digits, numbers)).most_common()), None)
    beneath: dict[Person, list[Person]] = defaultdict(list)
    for top, *below in paths:
        beneath[top] += [person for person in below if _digits(person.id) == length][:1]
    mostly_numbered = 2 * sum(_digits(top.id) == length for top in beneath) >= len(beneath)
    return length if mostly_numbered or any(map(_are_several, beneath.values())) else None


def _are_several(people: list[Person]) -> bool:
    return len({person.id for person in people}) > 1 and len({p.name for p in people}) > 1


def _digits(text: str) -> int:
    return sum(map(str.isdecimal, text))


def _person(text: str, shared: Container[str] = ()) -> Person:
    """`shared` are numbers that most of the class have in their names, such as the course's."""
    numbers = _NUMBER.findall(text)
    if not numbers:
        return Person(text, text)
    number = max(numbers, key=lambda n: (not _DATED.fullmatch(n), n not in shared, _digits(n)))
    name = _NOT_A_NAME.sub(" ", text.replace(number, " ", 1)).replace("_", " ")
    return Person(number, " ".join(filter(None, (word.strip("-+&") for word in name.split()))))


def _told_apart(uploads: list[Upload]) -> list[Upload]:
    """One id is one student, unless it comes with two names of which neither extends the other."""
    kept: dict[str, list[Person]] = defaultdict(list)
    same = {}
    for person in sorted(
        {u.owner for u in uploads}, key=lambda p: (not p.name, len(p.name), p.name)
    ):
        others = kept[person.id.casefold()]
        known = (
            other
            for other in others
            if person.vouched or not person.name or _extends(person.name, other.name)
        )
        same[person] = next(known, person)
        if same[person] is person:
            others.append(person)
    return [replace(upload, owner=same[upload.owner]) for upload in uploads]


def _extends(longer: str, shorter: str) -> bool:
    words = f" {longer} ".replace("-", " ")
    return squashed(longer) == squashed(shorter) or f" {shorter} " in words
