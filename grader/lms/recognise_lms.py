"""Recognise a download from Moodle, Blackboard, Brightspace or Canvas by its files' names."""

import re
from dataclasses import replace

from grader.errors import UnreadableFile
from grader.files import MB
from grader.gradebook.dates import read_lms_time
from grader.gradebook.people import Person
from grader.lms.archives import Entry
from grader.lms.download_records import Download, Upload
from grader.logs import get_logger
from grader.text_decoding import possible_decodings

logger = get_logger(__name__)

_BRIGHTSPACE_TIME = r"(?P<time>\w{3,9}\.? \d{1,2}, \d{4} \d{1,2}[_:]?\d\d ?[AP]M)"
_BRIGHTSPACE_ANY_TIME = r"(?P<time>(?:(?! - )[^/])*\d{4}(?:(?! - )[^/])*)"
_CANVAS_NAME = r"(?P<name>[^\s/.-]*?)(?P<late>_(?i:late))?"
_CANVAS_FILE = r"_(?P<id>\d+)_(?P<serial>\d{3,})_(?P<file>.+)"
# In each pattern, the LMS's part ends as early as it can, because the student chose the rest.
_PATTERNS_BY_LMS = {
    "Moodle": [
        r"(?P<name>[^/]+?)_(?P<id>\d+)_assignsubmission_(?:file|onlinetext)(?:_?/|_)(?P<file>.*)",
    ],
    "Blackboard": [
        r"[^/]*?_(?P<id>[^_/]+)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)",
    ],
    "Brightspace": [
        rf"(?P<id>\d+)-\d+ - (?P<name>[^/]+?) - {_BRIGHTSPACE_ANY_TIME}(?:/| - )(?P<file>.*)",
        r"(?P<id>\d+)-\d+ - (?P<name>[^/]+) - (?P<time>[^/]*)/(?P<file>.*)",
        rf"(?P<id>[^_/]+)_(?P<name>[^/]+?)_{_BRIGHTSPACE_TIME}_(?P<file>.+)",
    ],
    "Canvas": [
        r"(?P<late>(?i:late)_)?anon_(?P<id>[^_/]+)_(?P<serial>\d+)_(?P<file>.+)",
        _CANVAS_NAME + _CANVAS_FILE,
        rf"{_CANVAS_NAME}_(?P<id>\d+)_(?P<file>(?:text|link)\.html)",
    ],
}
# A group called `team_1` would otherwise be read as user 1.
_CANVAS_GROUP = re.compile(r"(?P<name>[^\s/.-]*?_\d\d?)(?P<late>_(?i:late))?" + _CANVAS_FILE)
_MAX_GROUP_NUMBER_DIGITS = 2
# The digit or UUID that Canvas adds to a file's name when it is uploaded again.
_CANVAS_COPY_SUFFIX = re.compile(r"-(?:\d|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.\w+$)")
# A number of 10 to 13 digits is a student number, and not one of Canvas's serial numbers.
_STUDENT_NUMBERS = range(10**9, 10**13)
# The first line of a Blackboard receipt, such as "Name: Jane Doe (j_doe)".
_RECEIPT_LINE = r"[^:：]*[:：]\s*(?P<name>.*?)\s*\((?P<username>[^()]+)\)\s*"
# An LMS may add this page to a download.
_INDEX_PAGE = "index.html"

# Longer texts are cut to these lengths before they are parsed.
_MAX_PATH_LENGTH = 1000
_MAX_RECEIPT_LINE_LENGTH = 500
_MAX_SERIAL_DIGITS = 18

_Matches = dict[Entry, re.Match[str]]


def download_from_file_names(entries: list[Entry]) -> Download | None:
    """Return the download, if more than half of its files are named as one LMS names them.

    The LMS that fits most names wins. A tie goes to the one that leaves more of the names to the
    students.
    """
    file_count = sum(entry.path != _INDEX_PAGE for entry in entries)
    matches_by_lms: dict[str, _Matches] = {}
    for lms, patterns in _PATTERNS_BY_LMS.items():
        matches = _match_names(entries, patterns)
        if 2 * len(matches) > file_count:
            matches_by_lms[lms] = _with_canvas_groups(matches) if lms == "Canvas" else matches

    def fit(lms: str) -> tuple[int, int]:
        matches = matches_by_lms[lms].values()
        return len(matches), sum(len(match["file"] or "") for match in matches)

    for lms in sorted(matches_by_lms, key=fit, reverse=True):
        matches = matches_by_lms[lms]
        uploads = [_parse_upload(lms, entry, match) for entry, match in matches.items()]
        if lms == "Canvas" and not _could_be_canvas(uploads):
            continue
        if lms == "Blackboard":
            uploads = _with_owners_from_receipts(uploads)
        strays = [entry for entry in entries if entry not in matches and entry.path != _INDEX_PAGE]
        return Download(layout=lms, uploads=uploads, unowned_files=strays)
    return None


def _match_names(entries: list[Entry], patterns: list[str]) -> _Matches:
    """Return each entry whose path fits a pattern, with the match of the first that fits."""
    compiled = [re.compile(pattern, re.DOTALL) for pattern in patterns]
    matches = {}
    for entry in entries:
        for pattern in compiled:
            match = pattern.fullmatch(entry.path[:_MAX_PATH_LENGTH])
            if match:
                matches[entry] = match
                break
    return matches


def _with_canvas_groups(matches: _Matches) -> _Matches:
    """Read each very short id as the end of a group's name, as in `team_1`.

    If any such name cannot be read in that way, this Canvas has users with short ids, and nothing
    is changed.
    """
    group_matches = {}
    for entry, match in matches.items():
        if len(match["id"]) > _MAX_GROUP_NUMBER_DIGITS:
            continue
        group_match = _CANVAS_GROUP.fullmatch(entry.path[:_MAX_PATH_LENGTH])
        if not group_match or group_match.end("name") != match.end("id"):
            return matches
        group_matches[entry] = group_match
    return matches | group_matches


def _could_be_canvas(uploads: list[Upload]) -> bool:
    """Say whether names that fit Canvas's pattern may really come from Canvas.

    People also name files `hw_2026_2024010103_level2.py`, with the student number third. The signs
    are a very long serial number, one owner who repeats file names, or one id with several names.
    """
    if any(upload.serial in _STUDENT_NUMBERS for upload in uploads):
        return False
    owners = {upload.owner for upload in uploads}
    repeated_names = len(uploads) - len({upload.entry.path for upload in uploads})
    if len(owners) == 1 and repeated_names > 1:
        return False
    return len({owner.id for owner in owners}) == len(owners)


def _parse_upload(lms: str, entry: Entry, match: re.Match[str]) -> Upload:
    """Return the upload that a file's name describes."""
    fields = match.groupdict("")
    owner = _parse_owner(lms, fields)
    serial = int(fields.get("serial", "0")[:_MAX_SERIAL_DIGITS])
    time_text = fields.get("time", "")
    time = read_lms_time(time_text)
    name_in_download = fields["file"]
    own_name = _without_copy_suffix(name_in_download) if lms == "Canvas" else name_in_download
    return Upload(
        owner=owner,
        entry=replace(entry, path=own_name),
        time=time,
        late=bool(fields.get("late")),
        serial=serial,
        unreadable_time="" if time else time_text,
        feedback_address=_feedback_address(lms, owner, serial, entry.path[: match.start("file")]),
        name_in_download="" if own_name == name_in_download else name_in_download,
    )


def _parse_owner(lms: str, fields: dict[str, str]) -> Person:
    owner_id = fields["id"]
    name = fields.get("name", "")
    if lms == "Canvas" and "name" in fields and not name:
        name = "?"  # Without a name, the owner would be taken for anonymous.
    id_is_internal = lms == "Canvas" or (lms != "Blackboard" and owner_id.isdecimal())
    return Person(
        id=owner_id,
        name=name,
        lms=lms if id_is_internal else "",
        # Moodle numbers its participants afresh for each assignment.
        id_is_verified=lms != "Moodle",
    )


def _without_copy_suffix(file_name: str) -> str:
    """Remove what Canvas adds to the name of a second upload. The 3 in `level-3.py` is kept."""
    plain = _CANVAS_COPY_SUFFIX.sub("", file_name)
    if re.search(r"(?i)(level|step)\.\w+$", plain):
        return file_name
    return plain


def _feedback_address(lms: str, owner: Person, serial: int, prefix_in_download: str) -> str:
    """Return what a file's name must begin with for the LMS to hand it to the owner, or ""."""
    if lms == "Moodle":
        return f"{owner.name.replace('_', ' ')}_{owner.id}_assignsubmission_file_"
    if lms == "Canvas" and serial:
        # Canvas takes the first two numbers in a name for the user's and the attachment's.
        name = re.sub(r"[0-9_?]", "", owner.name) or "student"
        return f"{name}_{owner.id}_{serial}_"
    if lms == "Brightspace":
        return prefix_in_download
    return ""


def _with_owners_from_receipts(uploads: list[Upload]) -> list[Upload]:
    """Return Blackboard's uploads with the owners that its receipts name.

    Only a receipt holds the student's name, and the whole of a username that has a `_` in it.
    """
    full_owners = {}
    for upload in uploads:
        is_receipt = not upload.entry.path
        if is_receipt:
            full_owner = _read_receipt(upload)
            if full_owner:
                full_owners[upload.owner, upload.time] = full_owner
    return [
        replace(upload, owner=full_owners.get((upload.owner, upload.time), upload.owner))
        for upload in uploads
    ]


def _read_receipt(receipt: Upload) -> Person | None:
    """Return the student whom a Blackboard receipt names, if it can be read."""
    try:
        texts = possible_decodings(receipt.entry.read(MB))
    except UnreadableFile:
        logger.warning("The Blackboard receipt of %r is damaged", receipt.owner.id, exc_info=True)
        return None
    if not texts:
        logger.warning("The Blackboard receipt of %r is not text", receipt.owner.id)
        return None

    first_line = texts[0].partition("\n")[0][:_MAX_RECEIPT_LINE_LENGTH]
    match = re.fullmatch(_RECEIPT_LINE, first_line)
    if not match:
        return None
    return Person(id=match["username"], name=match["name"], id_is_verified=True)
