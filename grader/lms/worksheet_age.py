"""Check that a Moodle download and its worksheet show the same submissions.

The download has the files, and the worksheet has their times. If a student hands in again between
the two downloads, one submission's files would get the other's time.
"""

from collections import Counter
from datetime import datetime, timedelta, tzinfo

from grader.errors import GraderError
from grader.gradebook.dates import instant
from grader.gradebook.people import Person
from grader.i18n import phrase
from grader.lms.download_records import Download

# A worksheet's times have no seconds.
_MINUTE = timedelta(minutes=1)
# Two files that were saved within this time count as downloaded together.
_TOGETHER = timedelta(minutes=10)
# The clocks of two zones differ by a multiple of the first, and by at most the second.
_ZONE_STEP = timedelta(minutes=15)
_MAX_ZONE_OFFSET = timedelta(hours=26)


def require_same_age(download: Download, zone: tzinfo) -> None:
    """Raise GraderError if the download or its worksheet has work that the other lacks."""
    if not download.worksheet_made_at:
        return
    times = {upload.owner: upload.time for upload in download.uploads if upload.time}

    missing_files = _only_in_worksheet(download, times, zone)
    if missing_files:
        raise GraderError(
            phrase(
                "The worksheet is newer than the download: {name} handed in after the download "
                "was made. Download both again. Nothing was changed.",
                name=missing_files[0].name,
            )
        )
    missing_times = _only_in_download(download, times)
    if missing_times:
        raise GraderError(
            phrase(
                "The worksheet is older than the download: a file of {name} is newer than every "
                "submission in the worksheet. Download the worksheet again. If you changed that "
                "file yourself, save it again in the unzipped folder, and grade that folder. "
                "Nothing was changed.",
                name=missing_times[0].name,
            )
        )


def _only_in_worksheet(
    download: Download, times: dict[Person, datetime], zone: tzinfo
) -> list[Person]:
    """Return those who handed in after the download was made, and before the worksheet was.

    Files that were downloaded together are trusted, because the zone may not be Moodle's.
    """
    made_at = download.made_at
    assert download.worksheet_made_at
    if not made_at or download.worksheet_made_at - made_at < _TOGETHER:
        return []
    later = [person for person, time in times.items() if instant(time, zone) > made_at]
    if download.zip_time:
        return later

    # A folder keeps its time when a newer download is unzipped over its files.
    updated = {one.owner for one in download.uploads if one.entry.modified > made_at.timestamp()}
    return [person for person in later if person not in updated]


def _only_in_download(download: Download, times: dict[Person, datetime]) -> list[Person]:
    """Return those who have a file that is newer than every time in the worksheet."""
    file_times = _file_times(download)
    differences = [file_times[one] - time for one, time in times.items() if one in file_times]
    offset = _zone_offset(differences)
    if offset is None:
        return []
    last = max(times.values())
    return [person for person, time in file_times.items() if time - last > offset + 2 * _MINUTE]


def _file_times(download: Download) -> dict[Person, datetime]:
    """Return the time that Moodle gave each student's newest file.

    That is when they uploaded it. In an older Moodle, it is when the zip was made.
    """
    oldest_first = sorted(download.uploads, key=lambda upload: upload.entry.modified)
    return {
        upload.owner: datetime.fromtimestamp(upload.entry.modified)
        for upload in oldest_first
        if upload.entry.modified > 0 and not upload.entry.was_saved_here
    }


def _zone_offset(differences: list[timedelta]) -> timedelta | None:
    """Return how far the zip's clock is ahead of the worksheet's, if half of the class agree on it.

    The zip uses the server's zone, and the worksheet uses the teacher's. The times of one student
    need not agree, because they may press "Submit" long after their upload.
    """
    counts: Counter[timedelta] = Counter()
    for difference in differences:
        offset = round(difference / _ZONE_STEP) * _ZONE_STEP
        if abs(difference - offset) <= _MINUTE and abs(offset) <= _MAX_ZONE_OFFSET:
            counts[offset] += 1
    agreed = [offset for offset, count in counts.items() if 2 * count >= len(differences)]
    return max(agreed, default=None)
