"""The event trigger."""

import logging
from contextlib import suppress
from typing import Annotated

from django.db.models import Exists, Model, Q
from pydantic import AfterValidator, BaseModel

from automations.access import rules
from automations.access.backends import backend
from automations.errors import Denied
from automations.events import bus
from automations.events.types import EVENT_TYPES, NEVER_START_FLOWS, RECORD_PREFIX, check_name
from automations.graph.fields import Filter, Picker, as_validator
from automations.records.sources import Reach, Record
from automations.runs import record_links
from automations.triggers import visible
from automations.triggers.listeners import Listening, listening

logger = logging.getLogger(__name__)


def _starts_flows(name: str) -> str:
    if name.startswith(NEVER_START_FLOWS):
        raise ValueError(f"{name} never starts a flow. An outgoing webhook can subscribe to it")
    if name.startswith(RECORD_PREFIX):
        raise ValueError("use trigger.record for changes to records")
    return name


class EventSettings(BaseModel):
    event: Annotated[str, as_validator(check_name), AfterValidator(_starts_flows), Picker("event")]
    when: Filter = ""


def permission_for(name: str) -> str | None:
    return EVENT_TYPES[name].permission if name in EVENT_TYPES else None


def dispatch(event: bus.Event) -> None:
    def start(listener: Listening) -> None:
        payload, permission = event.payload, permission_for(event.name)
        if permission or event.shown:
            reach = listener.reach()
            if permission:
                rules.require(reach.user, permission, reach.organization)
            for key, row in event.shown.items():
                payload = payload | {key: payload[key] | _exposed_fields(row, reach)}
        records = [(record_links.names_of(row.__class__)[0], row.pk) for row in event.records]
        listener.fire(event.name, payload, event.actor and event.actor.pk, records)

    for listener in listening(Q(topic=event.name) & _audience(event)):
        listener.safely(event.name, start)


def _exposed_fields(row: Model, reach: Reach) -> Record:
    with suppress(Denied):
        if source := visible.source_of(row.__class__):
            for _, record in visible.read(source, reach, [row.pk]):
                return record
    return {}


def _audience(event: bus.Event) -> Q:
    """As one condition, so that an event costs one query when nobody listens."""
    if event.organization_id is not None:
        return Q(organization=event.organization_id)
    default = Q(organization=(default_id := backend().default_organization_id))
    if event.actor is not None and event.name in EVENT_TYPES and EVENT_TYPES[event.name].audience == "actor":
        own = backend().own_organizations(event.actor)
        return Q(organization__in=own.values("pk")) | (default & ~Q(Exists(own)))
    if default_id is None:
        logger.warning("No flow gets the event %s: it names no organization, and there is no default one.", event.name)
    return default
