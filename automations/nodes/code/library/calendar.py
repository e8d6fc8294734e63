import datetime
from typing import Any

MONDAY, TUESDAY, WEDNESDAY, THURSDAY, FRIDAY, SATURDAY, SUNDAY = range(7)
day_name = [datetime.date(2001, 1, day).strftime("%A") for day in range(1, 8)]
day_abbr = [name[:3] for name in day_name]
month_name = ["", *[datetime.date(2001, month, 1).strftime("%B") for month in range(1, 13)]]
month_abbr = [name[:3] for name in month_name]


def isleap(year: int) -> bool:
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


def weekday(year: int, month: int, day: int) -> int:
    return datetime.date(year, month, day).weekday()


def monthrange(year: int, month: int) -> tuple[int, int]:
    return weekday(year, month, 1), 28 + isleap(year) if month == 2 else 31 - (month in (4, 6, 9, 11))


def timegm(parts: Any) -> int:
    days = datetime.date(parts[0], parts[1], 1).toordinal() - datetime.date(1970, 1, 1).toordinal() + parts[2] - 1
    return int(((days * 24 + parts[3]) * 60 + parts[4]) * 60 + parts[5])
