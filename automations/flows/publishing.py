"""What decides which version runs, and with whose rights. All of it goes into the audit log."""

from django.db.models import Max

from automations import values
from automations.access import audit, rules
from automations.access.backends import User
from automations.conf import config
from automations.errors import Invalid, StaleDraft, suggestion
from automations.flows import failures, listening, versions, webhooks
from automations.flows.finding import locked
from automations.graph.compiler import compile_flow
from automations.models import Flow, Version, Webhook
from automations.records.sources import Reach
from automations.runs import limits
from automations.runs.plans import entrance


def publish(user: User, flow: Flow, revision: int) -> str | None:
    """Make the draft that the owner reviewed the version that runs. Returns the webhook's secret, if it is new."""
    with locked(flow):
        rules.require_owner(user, flow, "publish it")
        require_revision(flow, revision)
        return _make_current(user, flow, flow.draft, "flow.published")


def roll_back(user: User, flow: Flow, number: int) -> str | None:
    """Publish an earlier version again, under a new number. The draft stays."""
    with locked(flow):
        rules.require_owner(user, flow, "roll it back")
        return _make_current(user, flow, versions.find_version(flow, number).document, "flow.rolled_back")


def require_revision(flow: Flow, revision: int) -> None:
    if revision != flow.revision:
        raise StaleDraft(
            f'The draft of "{flow}" is at revision {flow.revision}, saved by {flow.saved_by}, and not at {revision}.'
            " Look at that one first.",
            flow.revision,
        )


def _make_current(user: User, flow: Flow, document: str, action: str) -> str | None:
    plan = compile_flow(values.decode(document), config())
    listening.require_trigger(Reach(user, flow.organization), plan)
    failures.require_failure_flow(user, flow.organization, plan)
    if (queue := plan.file.settings.queue) and queue not in config().queues:
        raise Invalid(f'AUTOMATIONS_QUEUES does not list the queue "{queue}".{suggestion(queue, config().queues)}')
    # A new owner gets a version of their own, even of the same text: their browser runs no other.
    if not (flow.published and (flow.published.document, flow.published.author_id) == (document, user.pk)):
        number = (flow.versions.aggregate(last=Max("number"))["last"] or 0) + 1
        before = flow.published_id
        flow.published = Version.objects.create(flow=flow, number=number, document=document, author=user)
        _changed(user, flow, action, version=number)
        limits.republished(flow.id, before)
    return webhooks.listen(flow, plan)


def set_enabled(user: User, flow: Flow, enabled: bool) -> None:
    """A disabled flow's trigger starts no runs. Those that have started go on."""
    with locked(flow):
        if enabled:
            rules.require_owner(user, flow, "enable it")
        else:
            rules.require_edit(user, flow)
        if flow.enabled != enabled:
            flow.enabled = enabled
            _changed(user, flow, "flow.enabled" if enabled else "flow.disabled")


def take_over(user: User, flow: Flow) -> None:
    """New runs are the user's from now on. Earlier ones stay with the owner that they started with."""
    with locked(flow):
        rules.require(user, rules.CHANGE_FLOW, flow.organization)
        if flow.published_id:
            listening.require_trigger(Reach(user, flow.organization), entrance(flow.published_id).plan)
        previous, flow.owner = flow.owner, user
        # The listener stays as it is, so that a flow whose trigger is broken can be taken over and mended.
        _note(user, flow, "flow.taken_over", previous_owner=previous and previous.get_username())
        failures.tell_heir(user, flow)


def archive(user: User, flow: Flow) -> None:
    """Frees the flow's name and webhook path. Its runs stay, and those under way finish."""
    with locked(flow):
        rules.require_edit(user, flow)
        flow.archived, flow.enabled = True, False
        Webhook.objects.filter(flow=flow).delete()
        _changed(user, flow, "flow.archived")


def _changed(user: User, flow: Flow, action: str, **details: object) -> None:
    _note(user, flow, action, **details)
    listening.update_listener(flow)


def _note(user: User, flow: Flow, action: str, **details: object) -> None:
    flow.save()
    audit.note(user, flow.organization_id, action, flow.name, flow=flow.id, **details)
