"""An agent pays for every character, so results leave out what is empty and say where they cut."""

from automations import values
from automations.values import Json


def filled(row: dict[str, Json], *without: str) -> dict[str, Json]:
    return {name: value for name, value in row.items() if name not in without and value not in (None, "", [], {})}


def cut(value: Json, most: int) -> Json:
    text = values.encode(value)
    return value if len(text) <= most else f"{text[:most]}… (cut, of {len(text):,} characters)"
