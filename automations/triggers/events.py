"""The event trigger."""

from typing import Annotated

from django.db.models import Exists, Q
from pydantic import AfterValidator, BaseModel

from automations.access import rules
from automations.access.backends import backend
from automations.events import bus
from automations.events.types import EVENT_TYPES, NEVER_START_FLOWS, RECORD_PREFIX, check_name
from automations.graph.fields import Filter, Picker, as_validator
from automations.triggers.listeners import Listening, listening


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
        if permission := permission_for(event.name):
            reach = listener.reach()
            rules.require(reach.user, permission, reach.organization)
        listener.fire(event.name, event.payload, event.actor and event.actor.pk)

    for listener in listening(Q(topic=event.name) & _audience(event)):
        listener.safely(event.name, start)


def _audience(event: bus.Event) -> Q:
    """As one condition, so that an event costs one query when nobody listens."""
    if event.organization_id is not None:
        return Q(organization=event.organization_id)
    default = Q(organization=backend().default_organization_id)
    if event.actor is None:
        return default
    own = backend().own_organizations(event.actor)
    return Q(organization__in=own.values("pk")) | (default & ~Q(Exists(own)))
