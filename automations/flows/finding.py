"""Flows by id or name, among those that a user may see."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet

from automations.access import rules
from automations.access.backends import AnyOrganization, User
from automations.errors import Invalid, NotFound
from automations.models import Flow
from automations.values import Json, storable

_MAY_CHANGE = ["name", "owner", "draft", "revision", "saved_by", "published", "enabled", "archived"]


def list_flows(user: User, organization: AnyOrganization | None = None) -> QuerySet[Flow]:
    flows = rules.flows(user).select_related("published").defer("draft", "published__document")
    return flows if organization is None else flows.filter(organization=organization)


def find_flow(user: User, flow: Flow | UUID | str, organization: AnyOrganization | None = None) -> Flow:
    text = storable(str(flow.pk if isinstance(flow, Flow) else flow))
    match = Q(name=text)
    with suppress(ValueError):
        match |= Q(pk=UUID(text))
    found = [] if "\0" in text else list(list_flows(user, organization).filter(match)[:2])
    if not found:
        raise NotFound(f'There is no flow "{text}".')
    if len(found) > 1:
        raise Invalid(f'Several organizations have a flow "{text}". Give its id, or name the organization.')
    return found[0]


def find_flow_id(user: User, flow: str) -> UUID:
    """For filtering runs, which a user may see without seeing their flow."""
    try:
        return UUID(flow)
    except ValueError:
        return find_flow(user, flow).id


@contextmanager
def locked(flow: Flow) -> Iterator[None]:
    """A transaction in which `flow` is up to date and stays so."""
    with transaction.atomic():
        flow.refresh_from_db(from_queryset=Flow.objects.select_for_update(no_key=True), fields=_MAY_CHANGE)
        if flow.archived:
            raise NotFound(f'"{flow}" has been archived.')
        yield


def summary(flow: Flow) -> dict[str, Json]:
    version = flow.published.number if flow.published else None
    return {
        "id": flow.id,
        "name": flow.name,
        "version": version,
        "revision": flow.revision,
        "enabled": flow.enabled,
        "owner": flow.owner_id,
    }
