"""Drafts. Each save names the revision that it builds on, so that nobody overwrites what they have not seen."""

from dataclasses import dataclass
from itertools import chain, count

from django.db import IntegrityError, transaction

from automations import values
from automations.access import rules
from automations.access.backends import AnyOrganization, User
from automations.conf import config
from automations.flows import bindings, publishing
from automations.flows.finding import locked
from automations.graph.compiler import validate
from automations.graph.file import canonical, parse_file
from automations.graph.issues import Issues
from automations.models import Flow
from automations.values import Json


@dataclass
class Imported:
    flow: Flow
    issues: Issues
    new_secret: str | None


@transaction.atomic
def import_flow(
    user: User, document: Json, organization: AnyOrganization, *, publish: bool = False, revision: int | None = None
) -> Imported:
    """Save a file as the draft of the flow with its name. If it cannot be published, nothing is saved."""
    name, flows = parse_file(document, config()).name, Flow.objects.select_for_update(no_key=True)
    if not (flow := flows.holding(name).filter(organization=organization).order_by("draft_name").first()):
        rules.require(user, rules.ADD_FLOW, organization)
        flow, _ = flows.live().get_or_create(organization=organization, name=name, defaults={"owner": user})
    issues = save_draft(user, flow, document, flow.revision if revision is None else revision)
    return Imported(flow, issues, publishing.publish(user, flow, flow.revision) if publish else None)


@transaction.atomic
def create_flow(user: User, document: Json, organization: AnyOrganization, *, find_free_name: bool = False) -> Flow:
    """Unlike an import, it never overwrites a draft."""
    rules.require(user, rules.ADD_FLOW, organization)
    name = parse_file(document, config()).name
    flows = Flow.objects.filter(organization=organization)
    candidates = chain([name], (f"{name[:190]} {number}" for number in count(2)))
    free = next(each for each in candidates if not flows.holding(each).exists())
    if free != name and not find_free_name:
        raise publishing.name_taken(name)
    return import_flow(user, document | {"name": free}, organization, revision=0).flow


def save_draft(user: User, flow: Flow, document: Json, revision: int) -> Issues:
    """A draft may have errors, as long as it is a flow file. A published flow keeps its name until publishing."""
    name = parse_file(document, config()).name
    try:
        with locked(flow):
            rules.require_edit(user, flow)
            publishing.require_revision(flow, revision)
            if not _is_same(values.decode(flow.draft), document):
                if Flow.objects.holding(name).filter(organization=flow.organization_id).exclude(pk=flow.pk).exists():
                    raise publishing.name_taken(name)
                if flow.published_id is None:
                    flow.name = name
                flow.draft, flow.draft_name = values.encode(document), "" if name == flow.name else name
                flow.revision, flow.saved_by = revision + 1, user.get_username()
                flow.save()
    except IntegrityError:
        raise publishing.name_taken(name) from None
    return validate(document, config())


def _is_same(draft: Json, document: Json) -> bool:
    return draft is not None and values.encode(canonical(draft)) == values.encode(canonical(document))


def export_flow(flow: Flow) -> Json:
    return canonical(bindings.with_current_names(values.decode(flow.draft), flow.published))
