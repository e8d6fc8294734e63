"""An approval as a card in the inbox's form, and the edits that come back from it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from uuid import UUID

from django.http import QueryDict
from django.utils.translation import gettext as _

from automations import values
from automations.conf import config
from automations.errors import Invalid
from automations.models import Approval
from automations.values import Json

LONGEST_INPUT = 50_000
NEIGHBOURS = 100  # items that are read to learn what an empty field holds
_PLAIN = re.compile(r"true|false|-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,100})?")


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


def as_card(approval: dict[str, Json], typed: QueryDict, *, has_inputs: bool) -> dict[str, Json]:
    item, card = approval["item"], approval["id"]
    is_open = approval["status"] == "pending"
    typed = typed if is_open else QueryDict()
    fields = dict.fromkeys(approval["editable"]) | item | approval["edits"] if isinstance(item, dict) else {"": item}
    order = dict.fromkeys([*(item if isinstance(item, dict) else ()), *fields])
    rows = []
    for name in order:
        text, row = _as_text(fields[name]), {"name": name, "was_edited": name in approval["edits"]}
        if has_inputs and name in approval["editable"] and len(text) <= LONGEST_INPUT:
            row["input"] = key = f"{card}-{approval['editable'].index(name)}"
            row["lines"] = min(text.count("\n") + 1 + len(text) // 50, 10)
            row["is_number"] = type(fields[name]) in (int, float)
            stored, text = text, str(typed.get(key, text))
            row["was_typed"] = _lines(text) != _lines(stored)
        rows.append(row | {"text": text})
    return approval | {
        "rows": rows,
        "is_open": is_open,
        "outcome": Approval.Status(approval["status"]).label,
        "was_typed": any(row.get("was_typed") for row in rows) or typed.get(f"{card}-comment"),
        "typed": typed.get(f"{card}-comment", approval["comment"]),
        "selected": str(card) in typed.getlist("selected"),
    }


def _as_text(value: Json) -> str:
    return values.pretty(value) if isinstance(value, dict | list) else values.to_text(value)


def typed_edits(approval: dict[str, Json], form: QueryDict) -> dict[str, Json]:
    """Each field keeps its kind. An empty one takes the kind that it has in the other items."""
    edits = {}
    for index, name in enumerate(approval["editable"]):
        was, typed = approval["item"].get(name), form.get(f"{approval['id']}-{index}")
        if typed is None or _lines(str(typed)) == _lines(_as_text(was)):
            continue
        text = "\n".join(_lines(str(typed)))
        if was in (None, ""):
            was = _usual_value(approval["id"], name, otherwise=was)
        if was is None:
            edits[name] = _as_written(text)
        elif isinstance(was, str):
            edits[name] = text
        else:
            with suppress(Invalid):
                edits[name] = values.parse(text, config(), name)
            if _kind(edits.get(name)) != _kind(was):
                raise Invalid(str(_kind(was)) % {"name": name, "typed": values.describe(typed)})
    return edits


def _usual_value(approval_id: UUID, name: str, *, otherwise: Json) -> Json:
    """One that the field has in the items that were asked about together, if all are of one kind."""
    together = Approval.objects.filter(review__approvals=approval_id).order_by("index")
    items = map(values.decode, together.values_list("item", flat=True)[:NEIGHBOURS])
    held = [item[name] for item in items if isinstance(item, dict) and item.get(name) not in (None, "")]
    return held[0] if len(set(map(_kind, held))) == 1 else otherwise


def _as_written(text: str) -> Json:
    """A plain number, true or false. What would lose a digit, such as 007, stays text."""
    if not _PLAIN.fullmatch(text.strip()):
        return text
    value = values.decode(text.strip())
    return text if isinstance(value, float) and Decimal(repr(value)) != Decimal(text) else value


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
