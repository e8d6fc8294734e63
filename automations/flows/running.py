"""Starting a run by hand, whatever the flow's trigger."""

from uuid import UUID

from django.db import transaction

from automations import values
from automations.access import rules
from automations.access.backends import AnyOrganization, User
from automations.conf import config
from automations.errors import Invalid
from automations.flows.finding import find_flow
from automations.graph.compiler import compile_flow
from automations.models import Flow, Version
from automations.runs.plans import compiled
from automations.runs.starting import enqueue
from automations.values import Json


def start(
    flow: Flow | UUID | str,
    payload: object = None,
    *,
    user: User,
    organization: AnyOrganization | None = None,
    wake: bool = True,
) -> UUID:
    """Queue a run of the published version, in the current transaction, and return its id."""
    flow = find_flow(user, flow, organization)
    rules.require_run(user, flow)
    if flow.published_id is None:
        raise Invalid(f'"{flow}" has not been published.')
    compiled(flow.published_id)
    return enqueue(flow.id, flow.published_id, flow.owner_id, _admit(payload), actor_id=user.pk, wake=wake)


def start_file(
    document: Json, payload: object, *, user: User, organization: AnyOrganization, wake: bool = True
) -> UUID:
    """Queue a run of a file, with the user's own rights. No flow's draft or published version changes."""
    rules.require(user, rules.ADD_FLOW, organization)
    name, payload = compile_flow(document, config()).file.name, _admit(payload)
    with transaction.atomic():
        # Such runs hang on an archived flow, which keeps their history but takes up no name.
        holder = {
            "organization": organization,
            "name": name,
            "owner": user,
            "archived": True,
            "draft": "null",
        }
        flow = Flow.objects.filter(**holder).first() or Flow.objects.create(**holder)
        text = values.encode(document)
        version = flow.versions.order_by("id").last()
        if version is None or version.document != text:
            version = Version.objects.create(flow=flow, document=text, author=user)
        return enqueue(flow.id, version.id, user.pk, payload, actor_id=user.pk, wake=wake)


def _admit(payload: object) -> Json:
    return values.admit({} if payload is None else payload, config(), "max_body_bytes", "the input")[1]
