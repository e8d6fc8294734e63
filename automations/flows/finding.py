"""Flows by id or name, among those that a user may see."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet

from automations.access import rules
from automations.access.backends import AnyOrganization, User
from automations.errors import Invalid, NotFound
from automations.flows import problems
from automations.models import Flow
from automations.models.flows import called
from automations.values import Json, storable

_MAY_CHANGE = [
    "name",
    "owner",
    "draft",
    "draft_name",
    "revision",
    "saved_by",
    "published",
    "enabled",
    "archived",
    "key",
    "source",
    "source_file",
]


def list_flows(user: User, organization: AnyOrganization | None = None) -> QuerySet[Flow]:
    flows = rules.flows(user).select_related("published").defer("draft", "published__document")
    return flows if organization is None else flows.filter(organization=organization)


def find_flow(user: User, flow: Flow | UUID | str, organization: AnyOrganization | None = None) -> Flow:
    text = storable(str(flow.pk if isinstance(flow, Flow) else flow))
    # An id is never read as a name, or a flow could be named after another's id to stand in for it.
    which = called(text) if isinstance(flow, str) else Q(pk=text)
    found = list(list_flows(user, organization).filter(which)[:2])
    if not found:
        raise NotFound(f'There is no flow "{text}".')
    if len(found) > 1:
        raise Invalid(f'Several organizations have a flow "{text}". Give its id, or name the organization.')
    return found[0]


def find_flow_id(user: User, flow: str, organization: AnyOrganization | None = None) -> UUID:
    """For filtering runs, which a user may see without seeing their flow."""
    try:
        return UUID(flow)
    except ValueError:
        return find_flow(user, flow, organization).id


@contextmanager
def locked(flow: Flow) -> Iterator[None]:
    """A transaction in which `flow` is up to date and stays so."""
    with transaction.atomic():
        flow.refresh_from_db(from_queryset=Flow.objects.select_for_update(no_key=True), fields=_MAY_CHANGE)
        if flow.archived:
            raise NotFound(f'"{flow}" has been archived.')
        yield


def summary(flow: Flow) -> dict[str, Json]:
    return summaries([flow])[0]


def summaries(flows: Sequence[Flow]) -> list[dict[str, Json]]:
    """Checking them together takes far fewer queries."""
    found = problems.of_each(flows)
    return [{**_stored(flow), "problems": found[flow.id]} for flow in flows]


def _stored(flow: Flow) -> dict[str, Json]:
    version = flow.published.number if flow.published else None
    return {
        "id": flow.id,
        "name": flow.name,
        "version": version,
        "revision": flow.revision,
        "enabled": flow.enabled,
        "owner": flow.owner_id,
        "organization": flow.organization_id,
    }


def details(user: User, flow: Flow) -> dict[str, Json]:
    """With what the user may do to it."""
    may = {
        "edit": rules.passes(rules.require_edit, user, flow),
        "publish": rules.passes(rules.require_owner, user, flow, "publish it"),
        "run": rules.passes(rules.require_run, user, flow),
        "take_over": flow.owner_id != user.pk and rules.allowed(user, rules.CHANGE_FLOW, flow.organization),
    }
    return {
        **summary(flow),
        "owner_name": flow.owner and flow.owner.get_username(),
        "saved_by": flow.saved_by,
        "is_published": bool(flow.published and flow.published.document == flow.draft),
        "may": may,
    }
