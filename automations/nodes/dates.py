"""Dates, times and time zones."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any, Literal
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta
from pydantic import BaseModel, Field

import automations
from automations import Context, PermanentError, values
from automations.graph.fields import Integer, Number
from automations.references.arithmetic import number
from automations.values import Json

_UNIX = {"unix": 1, "unix_ms": 1000}
_UTC_NAME = re.compile(r"GMT|UTC", re.IGNORECASE)
_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600}


class Amount(BaseModel):
    years: Integer = 0
    months: Integer = 0
    weeks: Integer = 0
    days: Integer = 0
    hours: Number = 0
    minutes: Number = 0
    seconds: Number = 0


class Zoned(BaseModel):
    timezone: ZoneInfo = Field(default=ZoneInfo("UTC"), description="Also that of a time that has no offset.")

    def read(self, value: Json, pattern: str = "") -> datetime:
        try:
            if pattern in _UNIX:
                return datetime.fromtimestamp(float(number(value)) / _UNIX[pattern], self.timezone)
            text = values.to_text(value).strip()
            if not pattern and text[4:5] != "-":
                raise ValueError
            if "%Z" in pattern:  # Python would read the name and then drop it
                text, pattern = _UTC_NAME.sub("+0000", text), pattern.replace("%Z", "%z")
            time = datetime.strptime(text, pattern) if pattern else datetime.fromisoformat(text)  # noqa: DTZ007
            return self.real(time if time.tzinfo else time.replace(tzinfo=self.timezone))
        except (ValueError, OverflowError, OSError, re.error):
            iso = 'an ISO time. For another form, set read_as, such as "%d/%m/%Y"'
            expected = f'a time like "{pattern}"' if pattern else iso
            raise PermanentError(f"{values.describe(value)} is not {expected}.") from None

    def real(self, time: datetime) -> datetime:
        """By way of UTC, which moves a time that the clocks skipped to one that exists."""
        return time.astimezone(UTC).astimezone(self.timezone)


class Calculation(Zoned):
    value: Any = "{{ now }}"
    read_as: str = Field(default="", description='"unix", "unix_ms" or a pattern such as %d/%m/%Y. ISO, if left out.')
    add: Amount | None = Field(default=None, description="Negative to go back.")
    start_of: Literal["hour", "day", "week", "month", "year"] | None = None
    format: str = Field(default="%Y-%m-%d %H:%M", max_length=200, pattern=r"^(%[-_0^:]?[A-Za-z%]|[^%\x00])*$")


class Time(BaseModel):
    iso: str
    date: str
    text: str
    unix: int
    weekday: int = Field(description="1 is Monday.")


@automations.node("date.calculate", effect="pure")
def calculate(ctx: Context, settings: Calculation) -> Time:
    """Read a time, move it, and write it in a time zone and a format."""
    time, add = settings.read(settings.value, settings.read_as), settings.add or Amount()
    try:
        # Days keep the time on the clock, and hours are hours, also when the clocks change.
        if days := relativedelta(years=add.years, months=add.months, weeks=add.weeks, days=add.days):
            time += days
        hours = timedelta(hours=add.hours, minutes=add.minutes, seconds=add.seconds)
        time = settings.real(time.astimezone(UTC) + hours)
        if settings.start_of:
            time = settings.real(_start_of(time, settings.start_of))
    except (OverflowError, ValueError):
        raise PermanentError("The result is outside the years 1 to 9999.") from None
    unix = int(time.timestamp())
    # The C library would take the clock's time to be in the worker's zone.
    text = time.strftime(re.sub(r"%%|(%s)", lambda found: str(unix) if found[1] else found[0], settings.format))
    return Time(iso=time.isoformat(), date=time.date().isoformat(), text=text, unix=unix, weekday=time.isoweekday())


def _start_of(time: datetime, unit: str) -> datetime:
    hour = time.replace(minute=0, second=0, microsecond=0)
    day = hour.replace(hour=0, fold=0)
    starts = {
        "hour": hour,
        "day": day,
        "week": day - timedelta(days=day.weekday()),
        "month": day.replace(day=1),
        "year": day.replace(month=1, day=1),
    }
    return starts[unit]


class Span(Zoned):
    start: Any
    end: Any = "{{ now }}"
    unit: Literal["seconds", "minutes", "hours", "days", "months", "years"] = "days"


class Difference(BaseModel):
    value: int


@automations.node("date.difference", effect="pure", passes="value")
def difference(ctx: Context, settings: Span) -> Difference:
    """Count the whole units from one time to another. It is negative if the end comes first."""
    start, end = settings.read(settings.start), settings.read(settings.end)
    if settings.unit in _SECONDS:
        return Difference(value=int((end.timestamp() - start.timestamp()) / _SECONDS[settings.unit]))
    between = relativedelta(end, start)  # by the clock, as both have one zone
    counts = {
        "days": int((end - start) / timedelta(days=1)),
        "months": between.years * 12 + between.months,
        "years": between.years,
    }
    return Difference(value=counts[settings.unit])
