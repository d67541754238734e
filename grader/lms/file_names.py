"""The file names that each LMS gives to a download."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from grader.errors import UnreadableFile
from grader.files import MB, possible_decodings
from grader.gradebook.dates import read_lms_time
from grader.gradebook.people import Person
from grader.i18n import phrase
from grader.lms.archives import Entry
from grader.lms.download import Download, Upload

_D2L_TIME = r"(?P<time>\w{3,9}\.? \d{1,2}, \d{4} \d{1,2}[_:]?\d\d ?[AP]M)"
_D2L_ANY_TIME = r"(?P<time>(?:(?! - )[^/])*\d{4}(?:(?! - )[^/])*)"
_CANVAS_NAME = r"(?P<name>[^\s/.-]*?)(?P<late>_(?i:late))?"
_CANVAS_FILE = r"_(?P<id>\d+)_(?P<serial>\d{3,})_(?P<file>.+)"
# Each stops at the first place that it can, since the student chose all that follows.
_PATTERNS = {
    "Moodle": [
        r"(?P<name>[^/]+?)_(?P<id>\d+)_assignsubmission_(?:file|onlinetext)(?:_?/|_)(?P<file>.*)",
    ],
    "Blackboard": [
        r"[^/]*?_(?P<id>[^_/]+)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)",
    ],
    "Brightspace": [
        rf"(?P<id>\d+)-\d+ - (?P<name>[^/]+?) - {_D2L_ANY_TIME}(?:/| - )(?P<file>.*)",
        r"(?P<id>\d+)-\d+ - (?P<name>[^/]+) - (?P<time>[^/]*)/(?P<file>.*)",
        rf"(?P<id>[^_/]+)_(?P<name>[^/]+?)_{_D2L_TIME}_(?P<file>.+)",
    ],
    "Canvas": [
        r"(?P<late>(?i:late)_)?anon_(?P<id>[^_/]+)_(?P<serial>\d+)_(?P<file>.+)",
        _CANVAS_NAME + _CANVAS_FILE,
        rf"{_CANVAS_NAME}_(?P<id>\d+)_(?P<file>(?:text|link)\.html)",
    ],
}
# A group called `team_1` would otherwise be read as user 1.
_CANVAS_GROUP = re.compile(r"(?P<name>[^\s/.-]*?_\d\d?)(?P<late>_(?i:late))?" + _CANVAS_FILE)
_CANVAS_COPY = re.compile(r"-(?:\d|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.\w+$)")
_GRADESCOPE_LIST = "submission_metadata.yml"


def from_an_lms(entries: list[Entry]) -> Download | None:
    return _from_gradescope(entries) or _from_names(entries)


def _from_names(entries: list[Entry]) -> Download | None:
    """The layout that most names fit. Of two, that which starts the student's part sooner."""
    fits = {}
    for layout, patterns in _PATTERNS.items():
        compiled = [re.compile(pattern, re.DOTALL) for pattern in patterns]
        found = {entry: fit for entry in entries if (fit := _first_fit(compiled, entry.path))}
        if 2 * len(found) > sum(entry.path != "index.html" for entry in entries):
            fits[layout] = _as_groups(found) if layout == "Canvas" else found

    def merit(layout: str) -> tuple[int, int]:
        return len(fits[layout]), sum(len(fit["file"] or "") for fit in fits[layout].values())

    for layout in sorted(fits, key=merit, reverse=True):
        uploads = [_upload(layout, entry, fit) for entry, fit in fits[layout].items()]
        strays = [e for e in entries if e not in fits[layout] and e.path != "index.html"]
        if layout != "Canvas" or _could_be_canvas(uploads):
            uploads = _with_receipts(uploads) if layout == "Blackboard" else uploads
            return Download(layout, uploads, strays)
    return None


def _first_fit(patterns: list[re.Pattern[str]], path: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(path[:1000]) for pattern in patterns)), None)


def _as_groups(found: dict[Entry, re.Match[str]]) -> dict[Entry, re.Match[str]]:
    """Unless this Canvas has users with such short numbers."""
    short = [entry for entry, fit in found.items() if len(fit["id"]) <= 2]
    groups = {entry: fit for entry in short if (fit := _CANVAS_GROUP.fullmatch(entry.path[:1000]))}
    sure = {
        entry: fit for entry, fit in groups.items() if fit.end("name") == found[entry].end("id")
    }
    return found | sure if len(sure) == len(short) else found


def _could_be_canvas(uploads: list[Upload]) -> bool:
    """People also name files `hw_2026_2024010103_level2.py`, with the student number third."""
    owners = {upload.owner for upload in uploads}
    if any(10**9 <= upload.serial < 10**13 for upload in uploads):
        return False
    repeats = len(owners) == 1 and len({upload.entry.path for upload in uploads}) + 1 < len(uploads)
    return len({owner.id for owner in owners}) == len(owners) and not repeats


def _upload(layout: str, entry: Entry, fit: re.Match[str]) -> Upload:
    fields = fit.groupdict("")
    id, file = fields["id"], fields["file"]
    name, time = fields.get("name", ""), fields.get("time", "")
    internal = layout == "Canvas" or (layout != "Blackboard" and id.isdecimal())
    if layout == "Canvas" and "name" in fields:
        name = name or "?"  # Without one, it would be taken for anonymous.
    # Moodle numbers its participants afresh for each assignment.
    owner = Person(id, name, layout if internal else "", vouched=layout != "Moodle")
    # The number in level-3.py is not a copy's.
    plain = _CANVAS_COPY.sub("", file) if layout == "Canvas" else file
    plain = file if re.search(r"(?i)(level|step)\.\w+$", plain) else plain
    serial, when = int(fields.get("serial", "0")[:18]), read_lms_time(time)
    address = {
        "Moodle": f"{name.replace('_', ' ')}_{id}_assignsubmission_file_",
        # Canvas takes the first two numbers in a name for the user's and the attachment's.
        "Canvas": f"{re.sub(r'[0-9_?]', '', name) or 'student'}_{id}_{serial}_" if serial else "",
        "Brightspace": entry.path[: fit.start("file")],
    }
    facts = bool(fields.get("late")), serial, "" if when else time, address.get(layout, "")
    return Upload(owner, replace(entry, path=plain), when, *facts, "" if plain == file else file)


def _with_receipts(uploads: list[Upload]) -> list[Upload]:
    """Blackboard's receipts hold the names, and the whole of a username that has a `_` in it."""
    owners = {}
    for receipt in (upload for upload in uploads if not upload.entry.path):
        with suppress(UnreadableFile, IndexError):
            first_line = possible_decodings(receipt.entry.read(MB))[0].partition("\n")[0][:500]
            if named := re.fullmatch(r"[^:：]*[:：]\s*(.*?)\s*\(([^()]+)\)\s*", first_line):
                owners[receipt.owner, receipt.time] = Person(named[2], named[1], vouched=True)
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
            team = folder * (len(record.get(":submitters", [])) > 1)
            for owner in record.get(":submitters", []):
                name, email = owner.get(":name", ""), owner.get(":email", "")
                person = Person(
                    owner.get(":sid") or email or name,
                    name,
                    aliases=(("email", email),),
                    vouched=True,
                )
                uploads.append(Upload(person, replace(entry, path=file), time, team=team))
            if not record.get(":submitters"):
                strays.append(entry)
    except (yaml.YAMLError, AttributeError, TypeError) as error:
        raise UnreadableFile(phrase("its submission_metadata.yml is damaged")) from error
    return Download("Gradescope", uploads, strays)


def _gradescope_time(text: str) -> datetime | None:
    with suppress(ValueError):
        stamp = re.sub(r"\.\d+| (?=[-+Z])", "", text).replace("Z", "+00:00")
        return datetime.fromisoformat(stamp)
    return None
