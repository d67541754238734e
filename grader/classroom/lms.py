"""Tell from a download's file names which system made it, and whose each file is."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import PurePosixPath

from grader.classroom.archive import Entry, Refused
from grader.classroom.people import Person, squashed
from grader.course import Course
from grader.files import MB, readings
from grader.i18n import _
from grader.placement import without_level

_D2L_TIME = r"(?P<time>\w{3,9}\.? \d{1,2}, \d{4} \d{1,2}[_:]?\d\d ?[AP]M)"
_PATTERNS = {
    "Moodle": [
        r"(?P<name>[^/]+)_(?P<id>\d+)_assignsubmission_(?:file|onlinetext)(?:_?/|_)(?P<file>.*)",
    ],
    "Blackboard": [
        r"[^/]*_(?P<id>[^_/]+)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)",
    ],
    "Brightspace": [
        rf"(?P<id>\d+)-\d+ - (?P<name>[^/]+) - {_D2L_TIME}(?:/| - )(?P<file>.*)",
        r"(?P<id>\d+)-\d+ - (?P<name>[^/]+) - [^/]*/(?P<file>.*)",
        rf"(?P<id>[^_/]+)_(?P<name>[^/]+)_{_D2L_TIME}_(?P<file>.+)",
    ],
    "Canvas": [
        r"(?P<late>(?i:late)_)?anon_(?P<id>[^_/]+)_(?P<serial>\d+)_(?P<file>.+)",
        r"(?P<name>[^\W]*?)(?P<late>_(?i:late))?_(?P<id>\d+)_(?P<serial>\d{3,})_(?P<file>.+)",
        r"(?P<name>[^\W]*?)(?P<late>_(?i:late))?_(?P<id>\d+)_(?P<file>(?:text|link)\.html)",
    ],
}
_TIME_FORMATS = ("%Y-%m-%d-%H-%M-%S", "%b %d, %Y %I:%M%p", "%B %d, %Y %I:%M%p")
_CANVAS_COPY = re.compile(r"-(?:\d|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.\w+$)")
_STUDENT_NUMBER = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]*\d{3,}[A-Za-z]?(?![A-Za-z0-9])")
_GRADESCOPE_LIST = "submission_metadata.yml"


@dataclass(frozen=True)
class Upload:
    """One file that someone handed in. `entry.path` is the name that they gave it."""

    owner: Person
    entry: Entry
    time: datetime | None = None
    late: bool = False
    serial: int = 0


@dataclass(frozen=True)
class Download:
    layout: str
    uploads: list[Upload]
    strays: list[Entry]


def recognise(entries: list[Entry], title: str, course: Course) -> Download:
    """`title` names the folder or zip, which is the student's if no file in it is."""
    strays = [e for e in entries if e.path.startswith("/") or ".." in e.path.split("/")]
    entries = [entry for entry in entries if entry not in strays] if strays else entries
    while True:
        if download := _from_gradescope(entries) or _from_names(entries):
            break
        folders = {entry.path.partition("/")[0] for entry in entries if "/" in entry.path}
        loose_code = any(
            "/" not in e.path and e.suffix in (".py", ".ipynb", ".zip") for e in entries
        )
        if len(folders) != 1 or loose_code or not without_level(course, min(folders)):
            download = _from_plain_names(entries, title, course)
            break
        title = folders.pop()
        strays += [entry for entry in entries if "/" not in entry.path]
        inside = [replace(e, path=e.path.partition("/")[2]) for e in entries if "/" in e.path]
        if _is_one_students(title, inside):
            uploads = [Upload(_person(without_level(course, title)), entry) for entry in inside]
            download = Download(_("a file or folder per student"), uploads, [])
            break
        entries = inside
    return Download(download.layout, _told_apart(download.uploads), strays + download.strays)


def _is_one_students(folder: str, inside: list[Entry]) -> bool:
    numbered = re.match(r"[A-Za-z]?\d{6,}", folder)
    return bool(numbered) and not any(_STUDENT_NUMBER.search(entry.path) for entry in inside)


def _from_names(entries: list[Entry]) -> Download | None:
    for layout, patterns in _PATTERNS.items():
        compiled = [re.compile(pattern) for pattern in patterns]
        uploads, strays = [], []
        for entry in entries:
            found = next(filter(None, (p.fullmatch(entry.path[:1000]) for p in compiled)), None)
            if found:
                uploads.append(_upload(layout, entry, found.groupdict("")))
            elif entry.path != "index.html":
                strays.append(entry)
        if len(uploads) > len(strays):
            uploads = _with_receipts(uploads) if layout == "Blackboard" else uploads
            return Download(layout, uploads, strays)
    return None


def _upload(layout: str, entry: Entry, fields: dict[str, str]) -> Upload:
    internal = layout != "Blackboard" and fields["id"].isdecimal() or layout == "Canvas"
    owner = Person(fields["id"], fields.get("name", ""), layout if internal else "")
    file = _CANVAS_COPY.sub("", fields["file"]) if layout == "Canvas" else fields["file"]
    if layout == "Canvas" and re.search(r"(?i)(level|step)\.\w+$", file):
        file = fields["file"]  # The number in level-3.py is not a copy's.
    late, serial = bool(fields.get("late")), int(fields.get("serial", "0")[:18])
    return Upload(owner, replace(entry, path=file), _time(fields.get("time", "")), late, serial)


def _time(text: str) -> datetime | None:
    text = (
        re.sub(r"[_:]?(\d\d) ?([AP]M)$", r":\1\2", text).replace(".", "").replace("Sept ", "Sep ")
    )
    for layout in _TIME_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text, layout)
    return None


def _with_receipts(uploads: list[Upload]) -> list[Upload]:
    """Blackboard's receipts hold the names, and the whole of a username that has a `_` in it."""
    owners = {}
    for receipt in (upload for upload in uploads if not upload.entry.path):
        with suppress(Refused, IndexError):
            first_line = readings(receipt.entry.read(MB))[0].partition("\n")[0][:500]
            if named := re.fullmatch(r"[^:：]*[:：]\s*(.*?)\s*\(([^()]+)\)\s*", first_line):
                owners[receipt.owner, receipt.time] = Person(named[2], named[1])
    return [replace(u, owner=owners.get((u.owner, u.time), u.owner)) for u in uploads]


def _from_gradescope(entries: list[Entry]) -> Download | None:
    listing = next((entry for entry in entries if entry.path == _GRADESCOPE_LIST), None)
    if listing is None:
        return None
    import yaml

    uploads, strays = [], []
    try:
        # The base loader builds only strings, so that an id keeps its leading zeros.
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        records = yaml.load(listing.read(512 * MB), loader)
        for entry in (entry for entry in entries if entry is not listing):
            folder, _slash, file = entry.path.partition("/")
            record = records.get(folder, {})
            time = _gradescope_time(record.get(":created_at", ""))
            for owner in record.get(":submitters", []):
                name, email = owner.get(":name", ""), owner.get(":email", "")
                person = Person(owner.get(":sid") or email or name, name, aliases=(email,))
                uploads.append(Upload(person, replace(entry, path=file), time))
            if not record.get(":submitters"):
                strays.append(entry)
    except (yaml.YAMLError, AttributeError, TypeError) as error:
        raise Refused(_("its submission_metadata.yml is damaged")) from error
    return Download("Gradescope", uploads, strays)


def _gradescope_time(text: str) -> datetime | None:
    with suppress(ValueError):
        stamp = re.sub(r"\.\d+| (?=[-+Z])", "", text).replace("Z", "+00:00")
        return datetime.fromisoformat(stamp).astimezone().replace(tzinfo=None)
    return None


def _from_plain_names(entries: list[Entry], title: str, course: Course) -> Download:
    """A file, a zip or a folder for each student. Chaoxing's `2024010101-张三.zip` is one such."""
    uploads, nameless = [], []
    for entry in entries:
        *folders, file = entry.path.split("/")
        parts = [*folders, PurePosixPath(file).stem]
        depth = next((n for n, part in enumerate(parts) if without_level(course, part)), None)
        if depth is None:
            nameless.append(entry)
        else:
            uploads.append(Upload(_person(without_level(course, parts[depth])), entry))
    if len(nameless) > sum(upload.entry.suffix in (".py", ".ipynb", ".zip") for upload in uploads):
        uploads, nameless = [Upload(_person(title), entry) for entry in entries], []
    zips = bool(uploads) and all(upload.entry.suffix == ".zip" for upload in uploads)
    layout = _("a zip per student") if zips else _("a file or folder per student")
    return Download(layout, uploads, nameless)


def _person(text: str) -> Person:
    numbers = _STUDENT_NUMBER.findall(text)
    if not numbers:
        return Person(text, text)
    number = max(numbers, key=lambda candidate: sum(map(str.isdecimal, candidate)))
    name = re.sub(r"\s*[(（]\d{1,2}[)）]$", "", text.replace(number, " ", 1))
    return Person(number, " ".join(name.replace("_", " ").strip(" -+").split()))


def _told_apart(uploads: list[Upload]) -> list[Upload]:
    """One id is one student, unless it comes with two names of which neither extends the other."""
    kept: dict[str, list[Person]] = defaultdict(list)
    same = {}
    for person in sorted(
        {u.owner for u in uploads}, key=lambda p: (not p.name, len(p.name), p.name)
    ):
        others = kept[person.id.casefold()]
        known = (other for other in others if not person.name or _extends(person.name, other.name))
        same[person] = next(known, person)
        if same[person] is person:
            others.append(person)
    return [replace(upload, owner=same[upload.owner]) for upload in uploads]


def _extends(longer: str, shorter: str) -> bool:
    return squashed(longer) == squashed(shorter) or f" {shorter} " in f" {longer} ".replace(
        "-", " "
    )
