"""The file names that each LMS gives to a download."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from grader.classroom.intake.archive import Entry
from grader.classroom.intake.download import Download, Upload
from grader.classroom.people import Person
from grader.errors import Unreadable
from grader.files import MB, readings

_D2L_TIME = r"(?P<time>\w{3,9}\.? \d{1,2}, \d{4} \d{1,2}[_:]?\d\d ?[AP]M)"
_PATTERNS = {
    "Moodle": [
        r"(?P<name>[^/]+)_(?P<id>\d+)_assignsubmission_(?:file|onlinetext)(?:_?/|_)(?P<file>.*)"
    ],
    "Blackboard": [
        r"[^/]*_(?P<id>[^_/]+)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)"
    ],
    "Brightspace": [
        rf"(?P<id>\d+)-\d+ - (?P<name>[^/]+) - {_D2L_TIME}(?:/| - )(?P<file>.*)",
        r"(?P<id>\d+)-\d+ - (?P<name>[^/]+) - (?P<time>[^/]*)/(?P<file>.*)",
        rf"(?P<id>[^_/]+)_(?P<name>[^/]+)_{_D2L_TIME}_(?P<file>.+)",
    ],
    "Canvas": [
        r"(?P<late>(?i:late)_)?anon_(?P<id>[^_/]+)_(?P<serial>\d+)_(?P<file>.+)",
        r"(?P<name>[^\W]*?)(?P<late>_(?i:late))?_(?P<id>\d+)_(?P<serial>\d{3,})_(?P<file>.+)",
        r"(?P<name>[^\W]*?)(?P<late>_(?i:late))?_(?P<id>\d+)_(?P<file>(?:text|link)\.html)",
    ],
}
_TIME_FORMATS = [
    "%Y-%m-%d-%H-%M-%S",
    *(
        f"{day} {clock}"
        for day in ("%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y", "%Y年%m月%d日", "%Y-%m-%d")
        for clock in ("%I:%M%p", "%H:%M")
    ),
]
_CANVAS_COPY = re.compile(r"-(?:\d|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.\w+$)")
_GRADESCOPE_LIST = "submission_metadata.yml"


def from_an_lms(entries: list[Entry]) -> Download | None:
    return _from_gradescope(entries) or _from_names(entries)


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
        if len(uploads) > len(strays) and (layout != "Canvas" or _could_be_canvas(uploads)):
            uploads = _with_receipts(uploads) if layout == "Blackboard" else uploads
            return Download(layout, uploads, strays)
    return None


def _could_be_canvas(uploads: list[Upload]) -> bool:
    """People also name files `hw_2026_2024010103_level2.py`, with the student number third."""
    owners = {upload.owner for upload in uploads}
    if any(10**9 <= upload.serial < 10**13 for upload in uploads):
        return False
    repeats = len(owners) == 1 and len({upload.entry.path for upload in uploads}) + 1 < len(uploads)
    return len({owner.id for owner in owners}) == len(owners) and not repeats


def _upload(layout: str, entry: Entry, fields: dict[str, str]) -> Upload:
    internal = layout != "Blackboard" and fields["id"].isdecimal() or layout == "Canvas"
    owner = Person(fields["id"], fields.get("name", ""), layout if internal else "")
    file = _CANVAS_COPY.sub("", fields["file"]) if layout == "Canvas" else fields["file"]
    if layout == "Canvas" and re.search(r"(?i)(level|step)\.\w+$", file):
        file = fields["file"]  # The number in level-3.py is not a copy's.
    late, serial = bool(fields.get("late")), int(fields.get("serial", "0")[:18])
    return Upload(owner, replace(entry, path=file), _time(fields.get("time", "")), late, serial)


def _time(text: str) -> datetime | None:
    text = re.sub(r"[.,]", "", text).replace("Sept ", "Sep ")
    text = re.sub(
        r" ?([上下])午 ?(\S+)$", lambda m: f" {m[2]}{'AM' if m[1] == '上' else 'PM'}", text
    )
    text = re.sub(r"(?i)( \d\d?)[_:]?(\d\d) ?([AP]M)?$", r"\1:\2\3", text)
    for layout in _TIME_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text, layout)
    return None


def _with_receipts(uploads: list[Upload]) -> list[Upload]:
    """Blackboard's receipts hold the names, and the whole of a username that has a `_` in it."""
    owners = {}
    for receipt in (upload for upload in uploads if not upload.entry.path):
        with suppress(Unreadable, IndexError):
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
        files = [entry for entry in entries if entry is not listing]
        folders = {entry.path.partition("/")[0] for entry in files}
        for entry in files + [Entry(f"{name}/") for name in records if name not in folders]:
            folder, _slash, file = entry.path.partition("/")
            record = records.get(folder, {})
            time = _gradescope_time(record.get(":created_at", ""))
            for owner in record.get(":submitters", []):
                name, email = owner.get(":name", ""), owner.get(":email", "")
                person = Person(
                    owner.get(":sid") or email or name, name, aliases=(("email", email),)
                )
                uploads.append(Upload(person, replace(entry, path=file), time))
            if not record.get(":submitters"):
                strays.append(entry)
    except (yaml.YAMLError, AttributeError, TypeError) as error:
        raise Unreadable("left-out.damaged-metadata") from error
    return Download("Gradescope", uploads, strays)


def _gradescope_time(text: str) -> datetime | None:
    with suppress(ValueError):
        stamp = re.sub(r"\.\d+| (?=[-+Z])", "", text).replace("Z", "+00:00")
        return datetime.fromisoformat(stamp).astimezone().replace(tzinfo=None)
    return None
