"""Starting a flow by hand on records."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Model, Q, QuerySet

from automations.access import rules
from automations.access.backends import User, organization_by_id
from automations.chunks import chunks
from automations.errors import Invalid, NotFound
from automations.flows.finding import list_flows
from automations.models import Flow
from automations.models.ids import new_id
from automations.records.model_source import ModelSource
from automations.records.sources import Reach
from automations.runs.enqueue import batch, enqueue, first_with_key, require_room_for
from automations.runs.plans import Target, entrance
from automations.runs.sql.database import write_turn
from automations.triggers import visible
from automations.triggers.record_filters import OnRecords
from automations.triggers.records import record_payload
from automations.values import Json


@dataclass(frozen=True)
class Started:
    count: int = 0
    hidden: int = 0  # rows that the flow's owner may not see
    is_repeat: bool = False


def payload_for(target: Target, record: Model) -> Json:
    if record.pk is None:
        raise Invalid("The record has not been saved, or has been deleted.")
    source, reach = _source(target, record.__class__), _reach(target)
    for payload in _payloads(source, reach, [record.pk]):
        return payload
    raise NotFound(f"There is no {source.name} with the id {record.pk} that the flow's owner, {reach.user}, may view.")


def start_each(user: User, target: Target, rows: QuerySet[Model], key: str) -> Started:
    """One run for each row that the flow's owner may see, all or none. A second call with the `key` starts nothing."""
    source, reach, key = _source(target, rows.model), _reach(target), f"selection:{user.pk}:{key}"
    if first_with_key(target.flow_id, key):
        return Started(is_repeat=True)
    ids, count = list(dict.fromkeys(rows.order_by("pk").values_list("pk", flat=True))), 0
    require_room_for(entrance(target.version_id), len(ids))
    with write_turn(), transaction.atomic(), batch():
        for payload in (each for some in chunks(ids) for each in _payloads(source, reach, some)):
            # The first run alone carries the key, on whose unique index a simultaneous call waits.
            run_id, dedupe_key = new_id(), "" if count else key
            if enqueue(target, payload, "manual", actor_id=user.pk, dedupe_key=dedupe_key, run_id=run_id) != run_id:
                return Started(is_repeat=True)
            count += 1
    return Started(count, len(ids) - count)


def runnable_flows(user: User) -> QuerySet[Flow]:
    may_run = Q(owner=user.pk) | Q(organization__in=rules.where(user, rules.RUN_FLOW))
    return list_flows(user).filter(may_run, enabled=True, published__isnull=False)


def offered(user: User, model: type[Model]) -> list[Flow]:
    """The flows that the user may run and that are meant for this: by a trigger on the model, or a manual one."""
    found, may_view = [], {}
    for flow in runnable_flows(user).select_related("organization").order_by("name"):
        assert flow.published_id
        target, version = Target(flow.id, flow.published_id, flow.owner_id), entrance(flow.published_id)
        is_manual = version.plan.trigger.type.name == "trigger.manual"
        if version.issues or not (is_manual or isinstance(version.plan.trigger_settings, OnRecords)):
            continue
        try:
            source = _source(target, model)
        except Invalid:
            continue
        if (asked := (source.name, flow.owner_id, flow.organization_id)) not in may_view:
            may_view[asked] = rules.passes(_require_view, source, target)
        found += [flow] * may_view[asked]
    return found


def _require_view(source: ModelSource, target: Target) -> None:
    source.require(_reach(target), "view")


def _source(target: Target, model: type[Model]) -> ModelSource:
    """That of the flow's trigger, which may be on a parent or a child of the model."""
    wanted = getattr(entrance(target.version_id).plan.trigger_settings, "model", None)
    if source := visible.source_of(model, wanted):
        return source
    name = model._meta.label_lower
    raise Invalid(f"The flow's trigger is on {wanted}, and not on {name}." if wanted else f"{name} is not exposed.")


def _reach(target: Target) -> Reach:
    organization_id = entrance(target.version_id).organization_id
    return Reach(rules.run_owner(target.owner_id, organization_id), organization_by_id(organization_id))


def _payloads(source: ModelSource, reach: Reach, ids: Collection[object]) -> Iterable[Json]:
    for id, record in visible.read(source, reach, ids):
        yield record_payload(source.name, "manual", id, record)
