from uuid import UUID

from automations.access.backends import User
from automations.api import shapes
from automations.api.routing import InOrganization, PagingAcross, Rows, route
from automations.api.shapes import Page
from automations.flows import subscriptions, webhooks
from automations.values import Json


@route("GET", "webhooks/", Page[shapes.Webhook])
def list_webhooks(user: User, query: PagingAcross) -> Rows:
    """The addresses at which flows listen."""
    rows = query.within(user, webhooks.list_webhooks(user), "flow__organization")
    return Rows(rows, lambda row: {"flow": row.flow_id, "url": webhooks.url_of(row.path)})


@route("GET", "subscriptions/", Page[shapes.Subscription])
def list_subscriptions(user: User, query: PagingAcross) -> Rows:
    """Outgoing webhooks. Their deliveries are the runs of the flow with the same id."""
    rows = query.within(user, subscriptions.list_subscriptions(user), "flow__organization")
    return Rows(rows, subscriptions.summaries, by_page=True)


class Subscribing(InOrganization):
    url: str
    events: list[str]


@route("POST", "subscriptions/", shapes.NewSubscription, status=201)
def subscribe(user: User, body: Subscribing) -> Json:
    """Have events posted to a URL. The signing secret is in this answer alone."""
    subscription, secret = subscriptions.subscribe(user, body.organization_of(user), body.url, body.events)
    return {**subscriptions.summary(subscription), "secret": secret}


@route("DELETE", "subscriptions/<uuid:subscription>/", shapes.Gone)
def unsubscribe(user: User, subscription: UUID) -> Json:
    """End a subscription."""
    subscriptions.unsubscribe(user, subscription)
    return {"deleted": subscription}
