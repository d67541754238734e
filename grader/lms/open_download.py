"""Open a download, and work out whose each file is if no LMS has named the files."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PurePosixPath

from grader.course.folders import Course
from grader.errors import GraderError, UnreadableFile
from grader.files import MB
from grader.gradebook.people import Person, normalize_text
from grader.i18n import _, phrase
from grader.lms.archives import Entry, folder_entries, zip_entries
from grader.lms.download_records import Download, Upload, download_time
from grader.lms.gradescope_download import download_from_gradescope
from grader.lms.moodle_worksheet import add_worksheet_times, parse_worksheet
from grader.lms.recognise_lms import download_from_file_names
from grader.logs import get_logger
from grader.submission.level_names import strip_level_names
from grader.tables import read_sheets

logger = get_logger(__name__)

_CODE_SUFFIXES = (".py", ".ipynb", ".zip")
# At least three digits, perhaps with letters around them. It may be a student's id.
_NUMBER = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]*\d{3,}[A-Za-z]?(?![A-Za-z0-9])")
# The words that students put in a file's name beside their own name.
_NOT_A_NAME = re.compile(
    r"(?i)(?:第.次)?作业\d*|补交|迟交|最终版?|修改版?|副本|[(（]\d\d?[)）]"
    r"|(?<![a-z\d])(?:(?:hw|homework|lab|submission)\d*|final|late|copy|v\d+|\d+)(?![a-z])"
)
# A year, a date, or a date and a time.
_DATE = re.compile(r"20\d\d|20\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])(\d{4}|\d{6})?")
_MIN_STUDENT_NUMBER_DIGITS = 6
_STUDENT_NUMBER_START = re.compile(rf"[A-Za-z]?\d{{{_MIN_STUDENT_NUMBER_DIGITS}}}")
# In a download with more files than this, no zip is taken for a whole class's.
_MAX_CLASS_ZIPS = 20
_MAX_CLASS_ZIP_BYTES = 256 * MB


def open_download(path: Path, course: Course, leave_out: set[Path]) -> Download:
    """Return the download in a folder or a zip. Raise GraderError if it has no submissions.

    A download from Moodle takes its times from a grading worksheet that lies in its folder.
    """
    worksheets = _worksheets_in(path, leave_out)
    download = _read_download(path, course, leave_out | set(worksheets))
    if worksheets and download.layout != "Moodle":
        return _read_download(path, course, leave_out)

    for worksheet in worksheets:
        try:
            download = add_worksheet_times(download, worksheet, is_required=True)
        except GraderError:
            problem = phrase("it is a worksheet, but has no times for this download")
            download.unowned_files.append(Entry(worksheet.name, problem=problem))
    return download


def _worksheets_in(folder: Path, leave_out: set[Path]) -> list[Path]:
    """Return the grading worksheets at the top of a folder, oldest first.

    A file that a student handed in through Moodle is never taken for one.
    """
    worksheets = []
    for path in folder.glob("*.csv"):
        if "_assignsubmission_" in path.name or path in leave_out or not path.is_file():
            continue
        try:
            if parse_worksheet(read_sheets(path)[0]):
                worksheets.append(path)
        except (GraderError, OSError):
            logger.debug("%s cannot be read as a worksheet", path, exc_info=True)
    return sorted(worksheets, key=lambda path: path.stat().st_mtime)


def _read_download(path: Path, course: Course, leave_out: set[Path]) -> Download:
    try:
        if path.is_dir():
            entries = list(folder_entries(path, leave_out))
            title = path.name
        else:
            entries = zip_entries(path)
            title = path.stem
        class_zips = _class_zips(entries, course)
        other_entries = [entry for entry in entries if entry not in class_zips]
        parts = [*class_zips.values(), _recognise_layout(other_entries, title, course)]
    except UnreadableFile as error:
        raise GraderError(
            phrase(
                "{path} cannot be graded: {reason}. Give a folder or a zip.",
                path=path,
                reason=error.reason,
            )
        ) from None

    uploads: list[Upload] = []
    strays: list[Entry] = []
    for part in parts:
        uploads += part.uploads
        strays += part.unowned_files
    if not uploads:
        raise GraderError(phrase("{path} holds no submissions. Check the download.", path=path))
    return Download(
        layout=parts[0].layout,
        uploads=_merge_owners(uploads),
        unowned_files=strays,
        made_at=download_time(path),
        zip_time=None if path.is_dir() else _newest_moodle_file(uploads),
    )


def _newest_moodle_file(uploads: list[Upload]) -> datetime | None:
    times = [upload.entry.modified for upload in uploads if upload.owner.lms == "Moodle"]
    return datetime.fromtimestamp(max(times)) if any(times) else None


def _download_from_lms(entries: list[Entry]) -> Download | None:
    return download_from_gradescope(entries) or download_from_file_names(entries)


def _class_zips(entries: list[Entry], course: Course) -> dict[Entry, Download]:
    """Return the zips that are a whole class's download, because they hold several students."""
    if len(entries) > _MAX_CLASS_ZIPS or _download_from_lms(entries):
        return {}

    downloads = {}
    for entry in entries:
        if entry.suffix != ".zip" or "/" in entry.path or _STUDENT_NUMBER_START.match(entry.path):
            continue
        try:
            inside = zip_entries(io.BytesIO(entry.read(_MAX_CLASS_ZIP_BYTES)))
            download = _recognise_layout(inside, entry.path, course)
        except UnreadableFile:
            logger.debug("%r cannot be read as a class's zip", entry.path, exc_info=True)
            continue
        owners = {upload.owner for upload in download.uploads}
        if _are_several([owner for owner in owners if _is_surely_a_student(owner)]):
            downloads[entry] = download
    return downloads


def _is_surely_a_student(person: Person) -> bool:
    return bool(person.lms or (person.name and _has_student_number(person)))


def _recognise_layout(entries: list[Entry], title: str, course: Course) -> Download:
    """Return the download in these entries, going down through any folders that only wrap it.

    `title` is the name of the folder or zip that holds them. It may name the only student.
    """
    strays = [entry for entry in entries if _leads_outside(entry)]
    entries = [entry for entry in entries if not _leads_outside(entry)]
    while True:
        download = _download_from_lms(entries)
        if download:
            break
        if _is_one_students_work(title, entries, course):
            download = _one_students_download(
                strip_level_names(title, _course_words(course)), entries
            )
            break
        wrapper = _wrapping_folder(entries, course)
        if wrapper is None:
            download = _download_from_plain_names(entries, title, course)
            break

        title = wrapper
        strays += [entry for entry in entries if "/" not in entry.path]
        wrapped = [entry for entry in entries if "/" in entry.path]
        entries = [replace(entry, path=entry.path.partition("/")[2]) for entry in wrapped]
    return replace(download, unowned_files=strays + download.unowned_files)


def _course_words(course: Course) -> list[str]:
    """Return the names of the levels and of their files and folders, which name no student."""
    words = list(course.level_names)
    for level in course.levels:
        main_paths = [earlier.main_path for earlier in level.used_levels]
        for path in [*level.stub_files, *main_paths]:
            words += path.removesuffix(".py").split("/")
    return words


def _leads_outside(entry: Entry) -> bool:
    return entry.path.startswith("/") or ".." in entry.path.split("/")


def _wrapping_folder(entries: list[Entry], course: Course) -> str | None:
    """Return the only top folder, if there is no code beside it and it is not just a level's."""
    folders = {entry.path.partition("/")[0] for entry in entries if "/" in entry.path}
    if len(folders) != 1:
        return None
    if any("/" not in entry.path and entry.suffix in _CODE_SUFFIXES for entry in entries):
        return None
    folder = folders.pop()
    if not strip_level_names(folder, _course_words(course)):
        return None
    return folder


def _is_one_students_work(title: str, entries: list[Entry], course: Course) -> bool:
    """Say whether the entries all belong to the student whose number begins the title.

    No path may hold a number, and all the code must be in one folder. There must be only one code
    file, or a file that is named for just a level.
    """
    if not _STUDENT_NUMBER_START.match(title):
        return False
    if any(_NUMBER.search(entry.path) for entry in entries):
        return False

    code_paths = [entry.path for entry in entries if entry.suffix in _CODE_SUFFIXES]
    folders = {path.rpartition("/")[0] for path in code_paths}
    stems = [PurePosixPath(path).stem for path in code_paths]
    has_level_file = any(not strip_level_names(stem, _course_words(course)) for stem in stems)
    return len(folders) == 1 and (has_level_file or len(code_paths) == 1)


def _one_students_download(title: str, entries: list[Entry]) -> Download:
    owner = _parse_person(title)
    uploads = [Upload(owner=owner, entry=entry) for entry in entries]
    return Download(layout=_("one student's work"), uploads=uploads, unowned_files=[])


def _download_from_plain_names(entries: list[Entry], title: str, course: Course) -> Download:
    """Return a download that has a file, a zip or a folder for each student.

    Chaoxing's `2024010101-张三.zip` is an example. But if the files that name nobody outnumber the
    code files that name somebody, they are all one student's work.
    """
    parts_by_entry = {entry: _path_parts(entry, course) for entry in entries}
    common_numbers = _common_numbers({parts[0] for parts in parts_by_entry.values() if parts})

    people_by_entry: dict[Entry, list[Person]] = {}
    nameless = []
    for entry, parts in parts_by_entry.items():
        if parts:
            people_by_entry[entry] = [_parse_person(part, common_numbers) for part in parts]
        else:
            nameless.append(entry)
    named_code_files = sum(entry.suffix in _CODE_SUFFIXES for entry in people_by_entry)
    if len(nameless) > named_code_files:
        return _one_students_download(title, entries)

    number_length = _student_number_length(list(people_by_entry.values()))
    uploads = []
    for entry, people in people_by_entry.items():
        owner = _first_with_number_of_length(people, number_length) or people[0]
        uploads.append(Upload(owner=owner, entry=entry))
    return Download(
        layout=_("a file, zip or folder per student"), uploads=uploads, unowned_files=nameless
    )


def _path_parts(entry: Entry, course: Course) -> list[str]:
    """Return the parts of a path that may name its owner, without level names and the suffix."""
    *folders, file = entry.path.split("/")
    parts = [
        strip_level_names(part, _course_words(course))
        for part in [*folders, PurePosixPath(file).stem]
    ]
    return [part for part in parts if part]


def _common_numbers(names: set[str]) -> set[str]:
    """Return the numbers that most of these names hold, such as the course's number."""
    counts: Counter[str] = Counter()
    for name in names:
        counts.update(set(_NUMBER.findall(name)))
    return {number for number, count in counts.items() if count > max(1, len(names) / 2)}


def _student_number_length(paths: list[list[Person]]) -> int | None:
    """Return how many digits a student number has, or None if every top folder is a student's.

    Each of `paths` has the person that each part of one path names. Where a length is returned, a
    top folder without such a number may be for a section or for late work. That is so if at least
    half of the top folders have such a number, or if one of them holds several students.
    """
    numbers: set[str] = set()
    for people in paths:
        numbers.update(person.id for person in people if _has_student_number(person))
    if not numbers:
        return None
    length, _count = Counter(map(_count_digits, sorted(numbers))).most_common()[0]

    students_by_top_folder: dict[Person, list[Person]] = {}
    for top, *below in paths:
        students = students_by_top_folder.setdefault(top, [])
        student = _first_with_number_of_length(below, length)
        if student:
            students.append(student)

    numbered = sum(_count_digits(top.id) == length for top in students_by_top_folder)
    is_mostly_numbered = 2 * numbered >= len(students_by_top_folder)
    if is_mostly_numbered or any(map(_are_several, students_by_top_folder.values())):
        return length
    return None


def _first_with_number_of_length(people: list[Person], length: int | None) -> Person | None:
    for person in people:
        if _count_digits(person.id) == length:
            return person
    return None


def _are_several(people: list[Person]) -> bool:
    """Say whether the people have more than one id and more than one name."""
    ids = {person.id for person in people}
    names = {person.name for person in people}
    return len(ids) > 1 and len(names) > 1


def _has_student_number(person: Person) -> bool:
    return _count_digits(person.id) >= _MIN_STUDENT_NUMBER_DIGITS


def _count_digits(text: str) -> int:
    return sum(map(str.isdecimal, text))


def _parse_person(text: str, common_numbers: Container[str] = ()) -> Person:
    """Return the person in a file's or a folder's name. With no number, the text is the id too.

    The id is the number that is not a date, then is not common in the class, and then is longest.
    """
    numbers = _NUMBER.findall(text)
    if not numbers:
        return Person(id=text, name=text)

    def likeness_to_an_id(number: str) -> tuple[bool, bool, int]:
        return not _DATE.fullmatch(number), number not in common_numbers, _count_digits(number)

    student_id = max(numbers, key=likeness_to_an_id)
    rest = _NOT_A_NAME.sub(" ", text.replace(student_id, " ", 1)).replace("_", " ")
    words = [word.strip("-+&") for word in rest.split()]
    return Person(id=student_id, name=" ".join(word for word in words if word))


def _merge_owners(uploads: list[Upload]) -> list[Upload]:
    """Return the uploads with one owner for each student, under their shortest name.

    One id is one student, unless it is unverified and comes with two names of which neither
    extends the other.
    """
    owners = {upload.owner for upload in uploads}
    students_by_id: dict[str, list[Person]] = defaultdict(list)
    student_by_owner = {}
    for owner in sorted(
        owners, key=lambda owner: (not owner.name, len(owner.name), owner.name, owner.id)
    ):
        students = students_by_id[owner.id.casefold()]
        for student in students:
            if owner.id_is_verified or not owner.name or _name_extends(owner.name, student.name):
                student_by_owner[owner] = student
                break
        else:
            student_by_owner[owner] = owner
            students.append(owner)
    return [replace(upload, owner=student_by_owner[upload.owner]) for upload in uploads]


def _name_extends(longer: str, shorter: str) -> bool:
    """Say whether two names are the same, or the longer holds the shorter as whole words."""
    padded = f" {longer} ".replace("-", " ")
    return normalize_text(longer) == normalize_text(shorter) or f" {shorter} " in padded
