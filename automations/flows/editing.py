"""Drafts and publishing."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Max

from automations import values
from automations.access import rules
from automations.access.backends import AnyOrganization, User
from automations.conf import config
from automations.flows import webhooks
from automations.graph.compiler import compile_flow, validate
from automations.graph.file import parse_file
from automations.graph.issues import Issues
from automations.models import Flow, Version
from automations.values import Json


@dataclass
class Imported:
    flow: Flow
    issues: Issues
    new_secret: str | None


def import_flow(user: User, document: Json, organization: AnyOrganization, *, publish: bool = False) -> Imported:
    """Save a file as the draft of the flow with its name. If it cannot be published, nothing is saved."""
    name = parse_file(document, config()).name
    issues = validate(document, config())
    with transaction.atomic():
        flow, created = Flow.objects.select_for_update(no_key=True).get_or_create(
            organization=organization, name=name, archived=False, defaults={"owner": user}
        )
        if created:
            rules.require(user, rules.ADD_FLOW, organization)
        rules.require_edit(user, flow)
        flow.draft = values.encode(document)
        flow.save(update_fields=["draft", "updated_at"])
        return Imported(flow, issues, _publish(user, flow) if publish else None)


def _publish(user: User, flow: Flow) -> str | None:
    """Make the draft the version that new runs use. Returns the webhook's secret, if it is new."""
    rules.require_owner(user, flow, "publish it")
    plan = compile_flow(values.decode(flow.draft), config())
    if not (flow.published and flow.published.document == flow.draft):
        number = (flow.versions.aggregate(last=Max("number"))["last"] or 0) + 1
        flow.published = Version.objects.create(flow=flow, number=number, document=flow.draft, author=user)
        flow.save(update_fields=["published"])
    return webhooks.listen(flow, plan)


def export_flow(flow: Flow) -> Json:
    return values.decode(flow.draft)


def set_enabled(user: User, flow: Flow, enabled: bool) -> None:
    """A disabled flow's trigger starts no runs. Those that have started go on."""
    if enabled:
        rules.require_owner(user, flow, "enable it")
    else:
        rules.require_edit(user, flow)
    flow.enabled = enabled
    flow.save(update_fields=["enabled", "updated_at"])
