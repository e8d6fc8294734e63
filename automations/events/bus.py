"""Emitting. The flows that listen get their runs at once, in the emitter's transaction."""

from dataclasses import dataclass

from automations import values
from automations.access import rules
from automations.access.backends import AnyOrganization, User
from automations.conf import config
from automations.errors import Denied, Invalid
from automations.events import cause
from automations.events.types import EVENT_TYPES, NEVER_START_FLOWS, RECORD_PREFIX, check_name
from automations.hooks import hooks
from automations.values import Json


@dataclass(frozen=True)
class Event:
    name: str
    payload: Json
    organization_id: object
    actor: User | None


def emit(
    name: str, payload: object = None, *, organization: AnyOrganization | None = None, actor: User | None = None
) -> None:
    """Start the flows that listen, in the current transaction.

    They are those of `organization`, else of the actor's organizations, else of the default one.
    Inside a run, the organization is the run's and the actor its owner.
    """
    if check_name(name).startswith(RECORD_PREFIX):
        raise Invalid(f'Names that start with "{RECORD_PREFIX}" are for changes to exposed models.')
    _, data = values.admit({} if payload is None else payload, config(), "max_body_bytes", "the event's payload")
    behind = cause.current.get()
    organization_id = behind.organization_id if organization is None else organization.pk
    publish(Event(name, data, organization_id, cause.signed_in(behind.actor() if actor is None else actor)))


def emit_as(user: User, organization: AnyOrganization, name: str, payload: Json) -> None:
    """For people and scripts, who must not be able to forge what the project's own code vouches for."""
    rules.require(user, rules.EMIT, organization)
    if name in EVENT_TYPES or name.startswith((RECORD_PREFIX, *NEVER_START_FLOWS)):
        raise Denied(f'Only the project\'s code emits "{name}".')
    emit(name, payload, organization=organization, actor=user)


def publish(event: Event) -> None:
    hooks.event_emitted(event)
