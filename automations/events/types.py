"""Event types that code has registered."""

import re
from dataclasses import dataclass
from typing import Literal, get_args
from uuid import UUID

from pydantic import BaseModel

from automations.access import rules
from automations.errors import Invalid

RECORD_PREFIX = "record."
# Otherwise a flow could start itself for ever, or from a flag's change in another organization.
NEVER_START_FLOWS = ("automation.", "feature_flag.")

Audience = Literal["organization", "actor"]

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:-]{0,199}")


@dataclass(frozen=True)
class EventType:
    name: str
    fields: type[BaseModel]
    permission: str | None
    audience: Audience


EVENT_TYPES: dict[str, EventType] = {}


def event(name: str, fields: type[BaseModel], *, permission: str | None, audience: Audience = "organization") -> None:
    """Register an event type. `permission` is what a flow's owner or a subscriber needs in order to hear it.

    With `audience="actor"`, an event that names no organization goes to those of its actor.
    """
    if audience not in get_args(Audience):
        raise ValueError(f'audience is "organization" or "actor", not {audience!r}.')
    if check_name(name) in EVENT_TYPES or name.startswith(RECORD_PREFIX):
        raise ValueError(f"The event name {name} is taken.")
    EVENT_TYPES[name] = EventType(name, fields, permission, audience)


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise Invalid('An event\'s name is up to 200 letters, digits, "_", ".", ":" and "-".')
    return name


def describe(event_type: EventType) -> dict[str, object]:
    schema = event_type.fields.model_json_schema(mode="serialization")
    return {"name": event_type.name, "permission": event_type.permission, "fields": schema.get("properties", {})}


class RunEvent(BaseModel):
    """No data and no error: whoever may see those reads the run."""

    run_id: UUID
    flow_id: UUID
    status: str


RUN_STARTED, RUN_SUCCEEDED, RUN_FAILED = RUN_EVENTS = tuple(
    f"automation.run_{what}" for what in ("started", "succeeded", "failed")
)
for _name in RUN_EVENTS:
    event(_name, RunEvent, permission=rules.VIEW_RUN)
