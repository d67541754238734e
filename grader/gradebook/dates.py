"""Times, as a teacher types them and as an LMS writes them."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta, timezone

from grader.errors import GraderError
from grader.i18n import phrase

_TYPED = re.compile(
    r"(\d{4})\D(\d\d?)\D(\d\d?)日?(?:[ T]*(\d\d?):(\d\d)(?::(\d\d))?)?"
    r" ?(?P<zone>Z|UTC|(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
)
# How each month begins in English, French, Spanish, Portuguese, German, Dutch and Italian.
_MONTHS = """jan|ene|gen feb|fev mar|mrt apr|avr|abr may|mai|mei|mag jun|juin|giu jul|juil|lug
    aug|aou|ago sep|set oct|okt|out|ott nov dec|dic|dez""".split()  # noqa: SIM905
_CLOCK = r"(?P<hour>\d\d?)(?:[_:.]| ?h ?)?(?P<minute>\d\d)(?:[_:](?P<second>\d\d))?"
_HALF = r"(?P<half>[上下]午)? ?"
_WRITTEN = [
    r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)-(?P<hour>\d\d)-(?P<minute>\d\d)-(?P<second>\d\d)",
    rf"(?P<year>\d{{4}})[-年](?P<month>\d\d?)[-月](?P<day>\d\d?)[日 ]+{_HALF}{_CLOCK}",
    rf"(?P<month>[a-z]+) (?P<day>\d\d?) (?P<year>\d{{4}}) {_CLOCK}",
    rf"(?P<day>\d\d?)(?:er)? (?:de )?(?P<month>[a-z]+) (?:de )?(?P<year>\d{{4}}) {_CLOCK}",
]


def read_deadline(typed: str) -> datetime:
    """Year first, since 03/04 is two different days. What is left out runs to its end."""
    with suppress(ValueError):
        if found := _TYPED.fullmatch(unicodedata.normalize("NFKC", typed).strip()):
            ends = (0, 0, 0, 23, 59, 59)
            parts = [int(part or end) for part, end in zip(found.groups(), ends, strict=False)]
            offset = timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
            zone = timezone(-offset if found["sign"] == "-" else offset) if found["zone"] else None
            return datetime(*parts).replace(tzinfo=zone)  # type: ignore[arg-type]
    raise GraderError(
        phrase(
            "{time} is not a time that we can be sure of. Write the year first, as "
            "2026-03-09 23:59.",
            time=repr(typed),
        )
    )


def read_lms_time(text: str) -> datetime | None:
    """None for any that could be read in two ways."""
    plain = unicodedata.normalize("NFKD", text.lower())
    plain = re.sub(r"[\u0300-\u036f,]|(?<!\d)\.|\.(?!\d)", "", plain)
    plain, half = re.fullmatch(r"(?s)(.*?) ?([ap] ?m)?", plain).groups("")  # type: ignore[union-attr]
    if not (found := next(filter(None, (re.fullmatch(form, plain) for form in _WRITTEN)), None)):
        return None
    parts = found.groupdict("0")
    months = [str(n) for n, starts in enumerate(_MONTHS, 1) if re.match(starts, parts["month"])]
    parts["month"] = next(iter(months), parts["month"])
    half = parts.pop("half", "").strip("0") or half
    with suppress(ValueError):
        fields = {name: int(value) for name, value in parts.items()}
        if half:
            fields["hour"] = fields["hour"] % 12 + 12 * (half[0] in "p下")
        return datetime(**fields)  # type: ignore[arg-type]
    return None
