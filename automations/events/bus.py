"""Emitting. The flows that listen get their runs at once, in the emitter's transaction."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from asgiref.sync import sync_to_async
from django.db.models import Model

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
    records: Collection[Model] = ()
    # By key of the payload: rows whose exposed fields go there, for each flow whose owner may see them.
    shown: Mapping[str, Model] = field(default_factory=dict)


def emit(
    name: str,
    payload: object = None,
    *,
    organization: AnyOrganization | None = None,
    actor: User | None = None,
    record: Model | None = None,
) -> None:
    """Start the flows that listen, in the current transaction.

    They are those of `organization`, else of the current run's, else of the default one. A type that is registered
    with `audience="actor"` goes to the actor's organizations before the default one. The runs count as `record`'s.
    """
    if record is not None and not (isinstance(record, Model) and record.pk is not None):
        raise Invalid("record must be a model instance that has been saved.")
    emit_about(name, payload, [] if record is None else [record], organization, actor=actor)


aemit = sync_to_async(emit)


def emit_about(
    name: str,
    payload: object,
    records: Collection[Model],
    organization: AnyOrganization | None,
    *,
    actor: User | None = None,
    shown: Mapping[str, Model] | None = None,
) -> None:
    if check_name(name).startswith(RECORD_PREFIX):
        raise Invalid(f'Names that start with "{RECORD_PREFIX}" are for changes to exposed models.')
    _, data = values.admit({} if payload is None else payload, config(), "max_body_bytes", "the event's payload")
    behind = cause.current.get()
    organization_id = behind.organization_id if organization is None else organization.pk
    actor = cause.signed_in(behind.actor() if actor is None else actor)
    publish(Event(name, data, organization_id, actor, records, shown or {}))


def emit_as(user: User, organization: AnyOrganization, name: str, payload: Json) -> None:
    """For people and scripts, who must not be able to forge what the project's own code vouches for."""
    rules.require(user, rules.EMIT, organization)
    if name in EVENT_TYPES or name.startswith((RECORD_PREFIX, *NEVER_START_FLOWS)):
        raise Denied(f'Only the project\'s code emits "{name}".')
    emit(name, payload, organization=organization, actor=user)


def publish(event: Event) -> None:
    hooks.event_emitted(event)
