"""What decides which version runs, and with whose rights. All of it goes into the audit log."""

from collections.abc import Collection
from contextlib import suppress
from operator import attrgetter
from uuid import UUID

from django.db import IntegrityError
from django.db.models import Max

from automations import values
from automations.access import audit, rules
from automations.access.backends import User
from automations.conf import config
from automations.errors import Conflict, Invalid, NotFound, StaleDraft, suggestion
from automations.flows import bindings, failures, listening, problems, secret_names, seen_lists, versions, webhooks
from automations.flows.finding import locked
from automations.flows.needs import needs_of
from automations.graph.compiler import compile_flow
from automations.graph.issues import Issues
from automations.graph.plan import Plan
from automations.models import Diagnosis, Flow, Version, Webhook
from automations.records.sources import Reach
from automations.runs import limits
from automations.runs.plans import entrance


def publish(user: User, flow: Flow, revision: int, *, along_with: Collection[UUID] = ()) -> str | None:
    """Make the draft that the owner reviewed the version that runs. Returns the webhook's secret, if it is new.

    It may call the flows `along_with` it, which the same transaction publishes.
    """
    with locked(flow):
        rules.require_owner(user, flow, "publish it")
        require_revision(flow, revision)
        secret_names.require_names(values.decode(flow.draft), flow.organization_id)
        version = _checked(user, flow, flow.draft, flow.published, along_with)
        _rename(user, flow)
        return _make_current(user, flow, version, "flow.published")


def roll_back(user: User, flow: Flow, number: int) -> str | None:
    """Publish an earlier version again, under a new number. The draft and the flow's name stay."""
    with locked(flow):
        rules.require_owner(user, flow, "roll it back")
        earlier = versions.find_version(flow, number)
        return _make_current(user, flow, _checked(user, flow, earlier.document, earlier), "flow.rolled_back")


def require_revision(flow: Flow, revision: int) -> None:
    if revision != flow.revision:
        raise StaleDraft(
            f'The draft of "{flow}" is at revision {flow.revision}, saved by {flow.saved_by}, and not at {revision}.'
            " Look at that one first.",
            flow.revision,
        )


def name_taken(name: str) -> Conflict:
    return Conflict(f'Another flow is already called "{name}".')


def _checked(
    user: User, flow: Flow, text: str, before: Version | None, along_with: Collection[UUID] = ()
) -> tuple[Version, Plan]:
    """The version that publishing would make, unsaved. Its names mean what they meant `before`."""
    document, issues = values.decode(text), Issues()
    plan = compile_flow(document, config(), issues)
    if (queue := plan.file.settings.queue) and queue not in config().queues:
        raise Invalid(f'AUTOMATIONS_QUEUES does not list the queue "{queue}".{suggestion(queue, config().queues)}')
    calls = bindings.bind(flow, document, before)
    problems.require_none(flow, needs_of(plan, issues, calls), along_with)
    lists = values.encode(seen_lists.assign(document, before))
    return Version(flow=flow, document=text, calls=values.encode(calls), lists=lists, author=user), plan


def _rename(user: User, flow: Flow) -> None:
    if name := flow.draft_name:
        previous, flow.name, flow.draft_name = flow.name, name, ""
        try:
            _note(user, flow, "flow.renamed", previous_name=previous)
        except IntegrityError:
            raise name_taken(name) from None


def _make_current(user: User, flow: Flow, checked: tuple[Version, Plan], action: str) -> str | None:
    version, plan = checked
    # A new owner gets a version of their own, even of the same text: their browser runs no other.
    content = attrgetter("document", "calls", "author_id")
    if not (flow.published and content(flow.published) == content(version)):
        version.number = number = (flow.versions.aggregate(last=Max("number"))["last"] or 0) + 1
        version.save()
        before = flow.published_id
        flow.published = version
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
            with suppress(NotFound):  # a secret or a model that is gone is for the new owner to mend
                listening.require_trigger(Reach(user, flow.organization), entrance(flow.published_id).plan)
        previous, flow.owner = flow.owner, user
        # The listener stays as it is, so that a flow whose trigger is broken can be taken over and mended.
        _note(user, flow, "flow.taken_over", previous_owner=previous and previous.get_username())
        failures.tell_heir(user, flow)


def archive(user: User, flow: Flow, *, until_imported: bool = False) -> None:
    """Frees the flow's name and webhook path. Its runs stay, and those under way finish."""
    with locked(flow):
        rules.require_edit(user, flow)
        flow.archived, flow.enabled, flow.was_enabled = True, False, flow.enabled
        if until_imported:  # it keeps its folder and its webhook's secret, for when its file is back
            Webhook.objects.filter(flow=flow).update(path=None)
        else:
            flow.source = flow.source_file = ""
            Webhook.objects.filter(flow=flow).delete()
        _changed(user, flow, "flow.pruned" if until_imported else "flow.archived")


def restore(user: User, flow: Flow, name: str) -> None:
    """A pruned flow becomes a draft again, with its versions, runs and state. A disabled one stays disabled."""
    rules.require_edit(user, flow)
    if Flow.objects.holding(name).filter(organization=flow.organization_id).exists():
        raise name_taken(name)
    flow.archived, flow.enabled = False, flow.was_enabled
    flow.published, flow.name, flow.draft_name = None, name, ""
    _changed(user, flow, "flow.restored")


def _changed(user: User, flow: Flow, action: str, **details: object) -> None:
    _note(user, flow, action, **details)
    listening.update_listener(flow)
    Diagnosis.objects.filter(flow=flow).delete()  # so that admins hear of a flow that is enabled with a problem


def _note(user: User, flow: Flow, action: str, **details: object) -> None:
    flow.save()
    audit.note(user, flow.organization_id, action, flow.name, flow=flow.id, **details)
