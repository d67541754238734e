"""Parse times, as a teacher types them and as an LMS writes them."""

import re
import unicodedata
from contextlib import suppress
from contextvars import ContextVar
from datetime import MAXYEAR, MINYEAR, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import available_timezones

from grader.errors import GraderError
from grader.i18n import phrase

_DEADLINE = re.compile(
    r"(?P<year>\d{4})\D(?P<month>\d\d?)\D(?P<day>\d\d?)日?"
    r"(?:[ T]*(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?)?"
    r" ?(?P<zone>Z|UTC|(?P<sign>[-+])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?)?"
)
# How each month's name begins in English, French, Spanish, Portuguese, German, Dutch and Italian.
_MONTH_PREFIXES = [
    "jan|ene|gen",
    "feb|fev",
    "mar|mrt",
    "apr|avr|abr",
    "may|mai|mei|mag",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|aou|ago",
    "sep|set",
    "oct|okt|out|ott",
    "nov",
    "dec|dic|dez",
]
_CLOCK = r"(?P<hour>\d\d?)(?:[_:.]| ?h ?)?(?P<minute>\d\d)(?:[_:](?P<second>\d\d))?"
_CHINESE_AM_PM = r"(?P<am_pm>[上下]午)? ?"
_LMS_FORMATS = [
    # 2026-03-09-23-59-00
    r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)-(?P<hour>\d\d)-(?P<minute>\d\d)-(?P<second>\d\d)",
    # 2026年3月9日 下午11:59
    rf"(?P<year>\d{{4}})[-年](?P<month>\d\d?)[-月](?P<day>\d\d?)[日 ]+{_CHINESE_AM_PM}{_CLOCK}",
    # mar 9 2026 1159
    rf"(?P<month>[a-z]+) (?P<day>\d\d?) (?P<year>\d{{4}}) {_CLOCK}",
    # 9 de marzo de 2026 23:59
    rf"(?P<day>\d\d?)(?:er)? (?:de )?(?P<month>[a-z]+) (?:de )?(?P<year>\d{{4}}) {_CLOCK}",
]
# Accents, commas, and each full stop that is not between two digits.
_IGNORED_MARKS = r"[\u0300-\u036f,]|(?<!\d)\.|\.(?!\d)"
_TEXT_THEN_AM_PM = r"(?s)(.*?) ?([ap] ?m)?"

# The zone in which times are shown, if that is not their assignment's.
readers_zone: ContextVar[tzinfo | None] = ContextVar("readers_zone", default=None)


def now() -> datetime:
    """Return the time. Every rule that depends on the clock reads it here."""
    return datetime.now(timezone.utc)


def instant(time: datetime, zone: tzinfo, *, latest: bool = False) -> datetime:
    """Return a time in UTC. One with no offset is the time on a clock in `zone`.

    When the clocks change, such a time can have two readings. `latest` chooses between them, so
    that a deadline and an attempt can each be read in the student's favour.

    A time in the calendar's first or last year, which is typed for "always" or "never", is moved by
    a year. Otherwise another zone or some extra minutes would take it off the calendar.
    """
    if time.year in (MINYEAR, MAXYEAR):
        time = time.replace(year=min(max(time.year, MINYEAR + 1), MAXYEAR - 1))
    if time.tzinfo:
        return time.astimezone(timezone.utc)
    readings = [time.replace(tzinfo=zone, fold=fold).astimezone(timezone.utc) for fold in (0, 1)]
    return max(readings) if latest else min(readings)


@cache
def zone_names() -> dict[str, str]:
    """Return the name of each time zone, by that name in lower case."""
    return {name.casefold(): name for name in available_timezones()}


def read_zone(typed: str) -> str:
    """Return the exact name of a time zone that was typed in any letter case, or raise."""
    name = zone_names().get(typed.strip().replace(" ", "_").casefold())
    if name:
        return name
    raise GraderError(
        phrase(
            "{zone} is not the name of a time zone. Write it like Asia/Shanghai or "
            "America/New_York.",
            zone=repr(typed),
        )
    )


def local_zone() -> str:
    """Return the name of this machine's time zone, or an empty text if it has none."""
    from tzlocal import get_localzone_name

    try:
        return read_zone(get_localzone_name() or "UTC")
    except (GraderError, LookupError, ValueError):
        return ""


def read_opening(typed: str) -> datetime:
    """Return a typed time that begins a period. With no clock time, it is the start of its day."""
    time = read_deadline(typed)
    found = _DEADLINE.fullmatch(unicodedata.normalize("NFKC", typed).strip())
    assert found
    if not found["hour"]:
        return time.replace(hour=0, minute=0, second=0)
    return time.replace(second=int(found["second"] or 0))


def read_deadline(typed: str) -> datetime:
    """Return the deadline that a teacher typed, or raise GraderError.

    The year must come first, because 03/04 can mean two different days. A deadline with no time
    runs to the end of its day, and one with no seconds to the end of its minute.
    """
    found = _DEADLINE.fullmatch(unicodedata.normalize("NFKC", typed).strip())
    if found:
        with suppress(ValueError):  # There is no such day or zone. The error below reports it.
            return datetime(
                year=int(found["year"]),
                month=int(found["month"]),
                day=int(found["day"]),
                hour=int(found["hour"] or 23),
                minute=int(found["minute"] or 59),
                second=int(found["second"] or 59),
                tzinfo=_typed_zone(found),
            )
    raise GraderError(
        phrase(
            "{time} is not a clear date or time. Write the year first, like 2026-03-09 23:59.",
            time=repr(typed),
        )
    )


def _typed_zone(deadline: re.Match[str]) -> timezone | None:
    """Return the time zone at the end of a typed deadline, if it has one."""
    if not deadline["zone"]:
        return None
    hours = int(deadline["zone_hours"] or 0)
    minutes = int(deadline["zone_minutes"] or 0)
    offset = timedelta(hours=hours, minutes=minutes)
    if deadline["sign"] == "-":
        return timezone(-offset)
    return timezone(offset)


def read_lms_time(text: str) -> datetime | None:
    """Return the time that an LMS wrote, or None if it is unreadable or has two readings."""
    plain = re.sub(_IGNORED_MARKS, "", unicodedata.normalize("NFKD", text.lower()))
    pieces = re.fullmatch(_TEXT_THEN_AM_PM, plain)
    assert pieces  # The pattern matches any text.
    plain, am_pm = pieces.groups("")

    for pattern in _LMS_FORMATS:
        found = re.fullmatch(pattern, plain)
        if found:
            return _to_datetime(found, am_pm)
    return None


def _to_datetime(found: re.Match[str], english_am_pm: str) -> datetime | None:
    """Return the time in a match of one of `_LMS_FORMATS`, or None if there is no such time."""
    hour = int(found["hour"])
    am_pm = found.groupdict().get("am_pm") or english_am_pm
    if am_pm:
        hour %= 12
    if am_pm.startswith(("p", "下")):
        hour += 12

    try:
        return datetime(
            year=int(found["year"]),
            month=_month_number(found["month"]),
            day=int(found["day"]),
            hour=hour,
            minute=int(found["minute"]),
            second=int(found["second"] or 0),
        )
    except ValueError:  # The caller keeps the text, and reports it where the time matters.
        return None


def _month_number(month: str) -> int:
    """Return the number for a month's name or digits. Raise ValueError for an unknown name."""
    for number, prefixes in enumerate(_MONTH_PREFIXES, 1):
        if re.match(prefixes, month):
            return number
    return int(month)
