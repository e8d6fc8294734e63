"""Starting a run by hand, whatever the flow's trigger."""

from contextlib import suppress
from uuid import UUID

from asgiref.sync import sync_to_async
from django.db import transaction
from django.db.models import Model

from automations import values
from automations.access import rules
from automations.access.backends import AnyOrganization, User, organization_by_id
from automations.conf import config
from automations.engine.context import Context
from automations.engine.pins import read_pins
from automations.errors import Invalid, NotFound
from automations.events import cause
from automations.flows import bindings, on_records, secret_names, seen_lists
from automations.flows.bindings import Bindings
from automations.flows.finding import find_flow
from automations.graph.compiler import compile_flow
from automations.graph.file import parse_file
from automations.graph.plan import Plan
from automations.models import Flow, Run, Version
from automations.runs import clock
from automations.runs.enqueue import enqueue
from automations.runs.plans import Target, entrance
from automations.triggers.schedules import ScheduleSettings
from automations.values import Json

Pins = dict[str, Json]


def start(
    flow: Flow | UUID | str,
    payload: object = None,
    *,
    user: User,
    record: Model | None = None,
    organization: AnyOrganization | None = None,
    refuse_if_full: bool = False,
    wake: bool = True,
    request_key: str = "",
) -> UUID:
    """Queue a run of the published version, in the current transaction, and return its id.

    With a `record`, the payload is a record trigger's, and the flow's owner must be able to see the row.
    A `request_key` that the user has given before gets that run's id, and starts none.
    """
    if record is not None and not (isinstance(record, Model) and payload is None):
        raise Invalid("record takes a model instance, and goes in place of a payload.")
    if organization is None and (of_this_run := cause.current.get().organization_id) is not None:
        organization = organization_by_id(of_this_run)
    target = runnable(user, flow, organization)
    if record is not None:
        payload = on_records.payload_for(target, record)
    payload = _payload(entrance(target.version_id).plan, payload)
    key = _dedupe_key(user, "manual", request_key)
    return enqueue(
        target, payload, "manual", actor_id=user.pk, dedupe_key=key, refuse_if_full=refuse_if_full, wake=wake
    )


def _dedupe_key(user: User, origin: str, request_key: str) -> str:
    return request_key and f"{origin}:{user.pk}:{request_key}"


astart = sync_to_async(start)


def runnable(user: User, flow: Flow | UUID | str, organization: AnyOrganization | None) -> Target:
    flow = find_flow(user, flow, organization)
    rules.require_run(user, flow)
    if flow.published_id is None:
        raise Invalid(f'"{flow}" has not been published.')
    return Target(flow.id, flow.published_id, flow.owner_id)


def called_from(ctx: Context, flow: str) -> Target:
    """The flow that a node of a run names."""
    calls = Run.objects.values_list("version__calls", flat=True).get(pk=ctx.run_id)
    return named_in(values.decode(calls), flow, ctx.owner, ctx.organization)


def named_in(calls: Bindings, name: str, user: User, organization: AnyOrganization) -> Target:
    """The flow that a version meant by a name. One that comes from a run's data means whichever flow has it now."""
    if name not in calls:
        return runnable(user, name, organization)
    if flow_id := calls[name]:
        with suppress(NotFound):
            return runnable(user, UUID(flow_id), organization)
    raise bindings.gone(name, is_archived=bool(flow_id and Flow.objects.filter(pk=flow_id, archived=True).exists()))


def start_draft(
    flow: Flow,
    payload: object,
    *,
    user: User,
    document: Json = None,
    pins: Pins | None = None,
    wake: bool = True,
    request_key: str = "",
) -> UUID:
    """Queue a test of the draft, or of an unsaved `document`, with the tester's own rights."""
    rules.require_edit(user, flow)
    author = user
    if document is None:
        # In one query, or a save in between would pass another's text off as the tester's own.
        draft, saved_by = Flow.objects.values_list("draft", "saved_by").get(pk=flow.pk)
        document, author = values.decode(draft), user if saved_by == user.get_username() else None
    return _start_test(flow, document, payload, user, author, pins or {}, wake, request_key)


@transaction.atomic
def start_file(
    document: Json,
    payload: object,
    *,
    user: User,
    organization: AnyOrganization,
    pins: Pins | None = None,
    wake: bool = True,
) -> UUID:
    """Queue a test of a file, with the user's own rights. No flow's draft or published version changes."""
    rules.require(user, rules.ADD_FLOW, organization)
    name = parse_file(document, config()).name
    holder = {"organization": organization, "name": name, "owner": user, "kind": Flow.Kind.FILE}
    # Locked, as the pruner deletes an empty holder.
    flow = Flow.objects.select_for_update(no_key=True).filter(**holder).first() or Flow.objects.create(**holder)
    return _start_test(flow, document, payload, user, user, pins or {}, wake)


@transaction.atomic
def _start_test(
    flow: Flow,
    document: Json,
    payload: object,
    user: User,
    author: User | None,
    pins: Pins,
    wake: bool,
    request_key: str = "",
) -> UUID:
    """`author` is the tester if they sent or saved this very text. Only then may it drive their browser."""
    plan = compile_flow(document, config())
    secret_names.require_names(document, flow.organization_id)
    read_pins(plan, pins)
    payload = _payload(plan, payload)
    content = {
        "document": values.encode(document),
        "pins": values.admit(pins, config(), "max_body_bytes", "the pins")[0],
        "calls": values.encode(bindings.bind(flow, document, flow.published)),
        "lists": values.encode(seen_lists.assign(document, flow.published)),
    }
    # Locked, as the pruner deletes a version that no run uses.
    version = flow.versions.select_for_update(no_key=True).filter(number=None, author=author).order_by("id").last()
    if version is None or any(getattr(version, name) != text for name, text in content.items()):
        version = Version.objects.create(flow=flow, author=author, **content)
    key = _dedupe_key(user, "test", request_key)
    return enqueue(Target(flow.id, version.id, user.pk), payload, "test", actor_id=user.pk, dedupe_key=key, wake=wake)


def _payload(plan: Plan, given: object) -> Json:
    if given is None:
        is_schedule = isinstance(plan.trigger_settings, ScheduleSettings)
        given = dict.fromkeys(["scheduled_for", "fired_at"], clock.now()) if is_schedule else {}
    return values.admit(given, config(), "max_body_bytes", "the input")[1]
