"""The chore that goes through all flows in turn, records their problems, and tells admins of those that changed."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from time import monotonic
from uuid import UUID

from django.contrib.auth import get_user_model

from automations import values
from automations.access import notifications, rules
from automations.access.backends import User, backend, organization_by_id
from automations.access.credentials import digest
from automations.flows import problems
from automations.links import admin_link
from automations.models import Diagnosis, Flow, Mark
from automations.runs import clock
from automations.runs.sql.database import bounded_transaction, write_turn

MARK = "problems"
EVERY = timedelta(seconds=5)
TURN_FLOWS, TURN_SECONDS = 500, 0.2
# More than this in one turn and organization make one notification, as when the owner of many flows leaves.
MOST_TOLD_SINGLY = 3

Found = tuple[Flow, list[str]]


def diagnose() -> int:
    """One turn, in whichever process comes first. It moves no run."""
    now, marks = clock.now(), Mark.objects.filter(name=MARK)
    mark = marks.first()
    if mark and abs(now - mark.at) < EVERY:
        return 0
    with write_turn():
        if mark is None:
            Mark.objects.bulk_create([mark := Mark(name=MARK, at=now - EVERY)], ignore_conflicts=True)
        if not marks.filter(at=mark.at).update(at=now):
            return 0
    published = Flow.objects.exclude(published=None).defer("draft").order_by("pk")
    flows = list((published.filter(pk__gt=mark.last_flow) if mark.last_flow else published)[:TURN_FLOWS])
    checked, ends = list[Found](), 0.0
    for found in problems.check(flows, in_worker=True):
        checked.append(found)
        ends = ends or monotonic() + TURN_SECONDS  # not counting the first queries, or a slow database would stall it
        if monotonic() > ends:
            break
    reached_end = len(checked) == len(flows) < TURN_FLOWS
    with write_turn():  # first, so that a failure below does not hold up the flows that come after these
        marks.update(last_flow=None if reached_end else checked[-1][0].pk)
    _record(checked)
    return 0


def _record(checked: Sequence[Found]) -> None:
    before = problems.last_found([flow.id for flow, _ in checked])
    changed = defaultdict[object, list[Found]](list)
    for flow, sentences in checked:
        if sentences != before.get(flow.id, []):
            changed[flow.organization_id].append((flow, sentences))
    for organization_id, found in changed.items():
        with bounded_transaction():
            Diagnosis.objects.filter(flow__in=[flow.id for flow, _ in found]).delete()
            rows = (Diagnosis(flow=flow, problems=values.encode(sentences)) for flow, sentences in found if sentences)
            Diagnosis.objects.bulk_create(rows, ignore_conflicts=True)
            if news := [(flow, sentences) for flow, sentences in found if sentences and flow.enabled]:
                _tell(organization_id, news)


def _tell(organization_id: object, news: list[Found]) -> None:
    organization = organization_by_id(organization_id)
    told = defaultdict[User, dict[UUID, Found]](dict)
    for admin in backend().admins(organization):
        if any(rules.allowed(admin, permission, organization) for permission in rules.SEE_FLOWS):
            told[admin] = {flow.id: (flow, sentences) for flow, sentences in news}
    owners = get_user_model()._default_manager.in_bulk({flow.owner_id for flow, _ in news} - {None})
    present = {pk: user for pk, user in owners.items() if user.is_active and backend().is_member(user, organization_id)}
    for flow, sentences in news:
        if flow.owner_id in present:
            told[present[flow.owner_id]][flow.id] = flow, sentences
    for user in sorted(told, key=lambda user: user.pk):
        theirs = list(told[user].values())
        for some in [theirs] if len(theirs) > MOST_TOLD_SINGLY else [[each] for each in theirs]:
            _notify(user, some)


def _notify(user: User, news: list[Found]) -> None:
    (flow, sentences), *others = news
    if others:
        title, link = f"{len(news):,} flows cannot work", admin_link(user, "automations_flow_changelist")
        text = "\n".join(f'"{each}": {its[0]}' for each, its in news)
    elif flow.kind == Flow.Kind.SUBSCRIPTION:
        title, link = (
            f'The outgoing webhook "{flow}" cannot work',
            admin_link(user, "automations_subscription_changelist"),
        )
        text = "\n".join(sentences)
    else:
        title, link = f'"{flow}" cannot work', admin_link(user, "automations_flow_change", flow.id)
        text = "\n".join(sentences)
    notifications.notify([user], flow, f"problems {digest(text)[:8]}", clock.now(), title=title, text=text, link=link)
