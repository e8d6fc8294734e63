"""An approval as a card in the inbox's form, and the edits that come back from it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from django.http import QueryDict
from django.utils.translation import gettext as _

from automations import values
from automations.conf import config
from automations.errors import Invalid
from automations.models import Approval
from automations.values import Json

LONGEST_INPUT = 50_000


def fitting(cards: Iterable[Json]) -> Iterator[Json]:
    """One form posts them all, and Django refuses more than 1,000 fields or 2.5 MB."""
    fields = characters = 0
    for card in cards:
        is_first = not fields
        inputs = [row["text"] for row in card["rows"] if "input" in row]
        fields += 2 + len(inputs)
        characters += sum(map(len, inputs))
        if not is_first and (fields > 800 or characters > 4 * LONGEST_INPUT):
            return
        yield card


def as_card(approval: dict[str, Json], typed: QueryDict) -> dict[str, Json]:
    item, card = approval["item"], approval["id"]
    is_open = approval["status"] == "pending"
    fields = dict.fromkeys(approval["editable"]) | item | approval["edits"] if isinstance(item, dict) else {"": item}
    order = dict.fromkeys([*(item if isinstance(item, dict) else ()), *fields])
    rows = []
    for name in order:
        text, row = _as_text(fields[name]), {"name": name, "was_edited": name in approval["edits"]}
        if is_open and name in approval["editable"] and len(text) <= LONGEST_INPUT:
            row["input"] = key = f"{card}-{approval['editable'].index(name)}"
            row["lines"] = min(text.count("\n") + 1 + len(text) // 50, 10)
            row["is_number"] = type(fields[name]) in (int, float)
            stored, text = text, str(typed.get(key, text))
            row["was_typed"] = _lines(text) != _lines(stored)
        rows.append(row | {"text": text})
    return approval | {
        "rows": rows,
        "outcome": Approval.Status(approval["status"]).label,
        "was_typed": any(row.get("was_typed") for row in rows) or typed.get(f"{card}-comment"),
        "typed": typed.get(f"{card}-comment", ""),
        "selected": str(card) in typed.getlist("selected"),
    }


def _as_text(value: Json) -> str:
    return values.pretty(value) if isinstance(value, dict | list) else values.to_text(value)


def typed_edits(approval: dict[str, Json], form: QueryDict) -> dict[str, Json]:
    """Text stays text, and anything else keeps its kind."""
    edits = {}
    for index, name in enumerate(approval["editable"]):
        was, typed = approval["item"].get(name), form.get(f"{approval['id']}-{index}")
        if typed is None or _lines(str(typed)) == _lines(_as_text(was)):
            continue
        if was is None or isinstance(was, str):
            edits[name] = "\n".join(_lines(str(typed)))
            continue
        with suppress(Invalid):
            edits[name] = values.parse(str(typed), config(), name)
        if _kind(edits.get(name)) != _kind(was):
            raise Invalid(str(_kind(was)) % {"name": name, "typed": values.describe(typed)})
    return edits


def _lines(text: str) -> list[str]:
    """As a browser sends them back."""
    return re.split(r"\r\n|\r|\n", text.replace("\0", "\ufffd"))


def _kind(value: Json) -> str | None:
    """As the sentence that asks for a value of this kind."""
    number = _("%(name)s must be a number, not %(typed)s.")
    return {
        bool: _("%(name)s must be true or false, not %(typed)s."),
        int: number,
        float: number,
        list: _("%(name)s must be a JSON list, not %(typed)s."),
        dict: _("%(name)s must be a JSON object, not %(typed)s."),
    }.get(type(value))
