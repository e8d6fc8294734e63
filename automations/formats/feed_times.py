"""The times in feeds. feedparser takes a zone that it does not know for UTC, and overlooks "PM"."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from time import struct_time
from zoneinfo import ZoneInfo

from dateutil import parser

# Hours from UTC. Where a name has several meanings, it has that of RFC 822, or is left out, as IST is.
_ZONES = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "CST MDT",
    -5: "EST CDT",
    -4: "AST EDT",
    -3.5: "NST",
    -3: "ADT ART BRT",
    -2.5: "NDT",
    0: "UT UTC GMT Z WET",
    1: "BST CET MET MEZ WAT WEST",
    2: "CEST MEST MESZ EET CAT SAST",
    3: "EEST EAT MSK TRT",
    5: "PKT",
    7: "ICT WIB",
    8: "AWST HKT MYT PHT SGT",
    9: "JST KST",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_SECONDS = {name: int(hours * 3600) for hours, names in _ZONES.items() for name in names.split()}
_REGIONS = {"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles"}
_USUAL = re.compile(r"\w{3}, \d\d? \w{3} \d{4} \d\d:\d\d:\d\d (GMT|[+-]\d{4})")  # which feedparser reads rightly
_GREEK = re.compile(r"[\u03ac-\u03ce].*[+-]\d{4}$")  # whose months feedparser knows
_WEEKDAY = re.compile(r"^[^\W\d]+\.?,")  # in any language
_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|Etc/(?=GMT$|UTC$)")  # dateutil would reverse the sign of GMT+2
_REGION = re.compile(r" ([A-Z][a-z]+/[A-Za-z_]+)$")
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 2))  # noqa: DTZ001


def read(text: str, by_library: struct_time | None) -> datetime | None:
    """In UTC, which a time without a zone is taken to be in. None if it is no time, or its zone is not known."""
    try:
        time = _parse(" ".join(text[:200].split()), by_library)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError, KeyError):
        return None


def _parse(text: str, by_library: struct_time | None) -> datetime:
    if by_library and (_USUAL.fullmatch(text) or _GREEK.search(text)):
        return datetime(*by_library[:6], tzinfo=UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        text = _BEFORE_OFFSET.sub(" ", _WEEKDAY.sub("", text)).strip()
    text, *region = _REGION.split(re.sub(r"(:\d\d):6[01]\b", r"\1:59", text))
    time, again = (parser.parse(text.upper(), default=each, tzinfos=_zone) for each in _DEFAULTS)
    if time != again or re.match(r"\d\d?[./-]\d\d?[./-]", text):
        raise ValueError("A part of the date is missing, or its day and month may be swapped.")
    return time.replace(tzinfo=ZoneInfo(region[0])) if region else time


def _zone(name: str | None, offset: int | None) -> tzinfo:
    if offset is None and name in _REGIONS:
        return ZoneInfo(_REGIONS[name])
    return timezone(timedelta(seconds=_SECONDS[name or "UTC"] if offset is None else offset))
