"""When a schedule is due."""

from calendar import monthrange
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import BaseModel, BeforeValidator, Field, WithJsonSchema, model_validator

from automations.graph.fields import Integer, one_of

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_FORMS = ("every_minutes", "cron", "daily", "weekly", "monthly")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _weekday(text: object) -> str:
    name = str(text).lower()
    if not any(name in (day, day[:3]) for day in _DAYS):
        raise ValueError('a weekday is written like "mon" or "monday"')
    return name[:3]


Weekday = Annotated[str, BeforeValidator(_weekday), WithJsonSchema({"enum": [day[:3] for day in _DAYS]})]


class Daily(BaseModel):
    at: str = Field(default="00:00", pattern=r"^([01]?[0-9]|2[0-3]):[0-5][0-9]$", json_schema_extra={"format": "time"})

    def cron(self, day: str = "*", weekday: str = "*") -> str:
        hour, minute = self.at.split(":")
        return f"{minute} {hour} {day} * {weekday}"


class Weekly(Daily):
    days: list[Weekday] = Field(min_length=1)


class Monthly(Daily):
    day: Annotated[Integer, Field(ge=1, le=31)] | Literal["last"] | None = Field(
        default=None, description='1 to 31, or "last". Or give a weekday and a week instead.'
    )
    weekday: Weekday | None = None
    nth: Literal[1, 2, 3, 4, 5, "last"] | None = Field(default=None, title="Week")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.day is None, self.weekday is None, self.nth is None) not in (
            (False, True, True),
            (True, False, False),
        ):
            raise ValueError("give either day, or weekday and nth")
        return self


class ScheduleSettings(BaseModel):
    model_config = one_of(*_FORMS)

    every_minutes: Integer | None = Field(default=None, ge=1, le=527_040, title="Interval", description="In minutes.")
    cron: str | None = None
    daily: Daily | None = None
    weekly: Weekly | None = None
    monthly: Monthly | None = None
    timezone: ZoneInfo = ZoneInfo("UTC")

    @model_validator(mode="after")
    def _comes_round(self) -> Self:
        if sum(getattr(self, form) is not None for form in _FORMS) != 1:
            raise ValueError(f"Give exactly one of {', '.join(_FORMS)}")
        try:
            next(self.times(_EPOCH))
        except (CronSimError, StopIteration) as error:
            raise ValueError(f"cron: {str(error) or 'It never comes round'}") from None
        return self

    def next_times(self, after: datetime, count: int) -> list[str]:
        """In the schedule's own time zone."""
        return [time.astimezone(self.timezone).isoformat() for time in islice(self.times(after), count)]

    def times(self, after: datetime) -> Iterator[datetime]:
        """The due instants from then on, in UTC."""
        for time in self._candidates(after):
            # Strictly later: a fixed time in a repeated hour comes up again, as do all that a skipped hour held.
            if time.astimezone(UTC) > after:
                yield (after := time.astimezone(UTC))

    def _candidates(self, after: datetime) -> Iterator[datetime]:
        if self.every_minutes:
            step = timedelta(minutes=self.every_minutes)
            time = after - (after - _EPOCH) % step
            while True:
                yield (time := time + step)
        fields, shift = self._cron().split(), timedelta()
        # With six fields, cronsim would skip or repeat a fixed time when the clocks change.
        if len(fields) == 6 and fields[0] in {f"{second:{width}}" for second in range(60) for width in ("d", "02d")}:
            shift = timedelta(seconds=int(fields.pop(0)))
        day = self.monthly.day if self.monthly else None
        for time in CronSim(" ".join(fields), (after - shift).astimezone(self.timezone)):
            if not isinstance(day, int) or time.day == min(day, monthrange(time.year, time.month)[1]):
                yield time.astimezone(UTC) + shift

    def _cron(self) -> str:
        if self.weekly:
            return self.weekly.cron(weekday=",".join(self.weekly.days))
        if (monthly := self.monthly) and monthly.weekday:
            number = [day[:3] for day in _DAYS].index(monthly.weekday) + 1
            return monthly.cron(weekday=f"{number}L" if monthly.nth == "last" else f"{number}#{monthly.nth}")
        if monthly:  # the last day stands in for one that a month lacks
            return monthly.cron(day="L" if monthly.day == "last" else f"{monthly.day},L")
        return self.daily.cron() if self.daily else self.cron or ""
