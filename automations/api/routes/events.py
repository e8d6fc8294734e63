from typing import Any

from automations.access.backends import User
from automations.api import shapes
from automations.api.routing import InOrganization, route
from automations.api.shapes import Page
from automations.events import bus, types
from automations.runs import signals
from automations.values import Json


class Emit(InOrganization):
    name: str
    payload: Any = None


@route("POST", "events/", shapes.Named, status=202)
def emit(user: User, body: Emit) -> Json:
    """Emit an event of your own. The types that code has registered are refused."""
    bus.emit_as(user, body.organization_of(user), body.name, body.payload)
    return {"name": body.name}


@route("GET", "event-types/", Page[shapes.EventType])
def list_event_types(user: User) -> Json:
    """The registered types, with their fields."""
    return {"results": [types.describe(each) for each in types.EVENT_TYPES.values()], "next": None}


class Signal(InOrganization):
    key: str | int
    payload: Any = None


@route("POST", "signals/", shapes.Woken)
def signal(user: User, body: Signal) -> Json:
    """Wake the runs that wait on a key."""
    return {"woken": signals.signal_as(user, body.organization_of(user), body.key, body.payload)}
