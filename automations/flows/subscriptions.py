"""Outgoing webhooks. Each is a hidden flow of one node, so a delivery is a run, and its log the run's steps."""

import base64
import secrets
from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from automations import values
from automations.access import audit, rules
from automations.access.backends import AnyOrganization, User
from automations.access.encryption import encrypt
from automations.errors import Invalid, NotFound
from automations.events.types import RECORD_PREFIX, check_name
from automations.flows import problems
from automations.flows.listening import require_hearing
from automations.models import Flow, Listener, Subscription, Version
from automations.net.urls import parse_target
from automations.records.outbox.judging import require_audible
from automations.records.sources import Reach
from automations.values import Json

DELIVER = "webhook.deliver"
_DOCUMENT = {
    "name": "Outgoing webhook",
    # About two days in all.
    "settings": {"retry": {"attempts": 20, "delay_seconds": 5, "max_delay_seconds": 6 * 3600}},
    "nodes": [{"name": "event", "type": "trigger.manual"}, {"name": "deliver", "type": DELIVER}],
    "edges": [{"from": "event", "to": "deliver"}],
}


@transaction.atomic
def subscribe(user: User, organization: AnyOrganization, url: str, events: Sequence[str]) -> tuple[Subscription, str]:
    """The subscription and its signing secret."""
    rules.require(user, rules.SUBSCRIBE, organization)
    target = parse_target(url)
    topics = list(dict.fromkeys(name.lower() if name.startswith(RECORD_PREFIX) else name for name in events))
    if not topics:
        raise Invalid("Name at least one event.")
    for topic in topics:
        require_hearing(Reach(user, organization), check_name(topic))
        if topic.startswith(RECORD_PREFIX):
            require_audible(topic.removeprefix(RECORD_PREFIX), Reach(user, organization), publishing=True)

    flow = Flow.objects.create(
        organization=organization, kind=Flow.Kind.SUBSCRIPTION, name=f"To {target.host}"[:200], owner=user
    )
    flow.published = Version.objects.create(flow=flow, number=1, document=values.encode(_DOCUMENT), author=user)
    flow.save()
    for topic in topics:  # not in bulk, as the outbox learns of a listener by post_save
        Listener.objects.create(flow=flow, organization=organization, topic=topic)
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    subscription = Subscription.objects.create(
        flow=flow, url=target.url, events=values.encode(topics), ciphertext=encrypt(secret)
    )
    audit.note(user, organization.pk, "subscription.created", target.host, id=flow.id, events=topics)
    return subscription, secret


@transaction.atomic
def unsubscribe(user: User, subscription_id: UUID) -> None:
    subscription = rules.subscriptions(user).filter(pk=subscription_id).first()
    if subscription is None:
        raise NotFound(f'There is no subscription "{subscription_id}".')
    flow = subscription.flow
    flow.listeners.all().delete()
    subscription.delete()
    audit.note(user, flow.organization_id, "subscription.deleted", flow.name.removeprefix("To "), id=flow.id)


def list_subscriptions(user: User) -> QuerySet[Subscription]:
    return rules.subscriptions(user).select_related("flow").order_by("flow")


def summary(subscription: Subscription) -> dict[str, Json]:
    return summaries([subscription])[0]


def summaries(subscriptions: Sequence[Subscription]) -> list[dict[str, Json]]:
    found = problems.of_each([each.flow for each in subscriptions])
    return [
        {"id": each.flow_id, "url": each.url, "events": values.decode(each.events), "problems": found[each.flow_id]}
        for each in subscriptions
    ]
