import datetime as native

UTC = native.timezone.utc  # noqa: UP017
MINYEAR, MAXYEAR = 1, 9999
