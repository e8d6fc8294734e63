"""Emitting events and signals, and the `subscription` commands."""

from collections.abc import Callable
from typing import Annotated
from uuid import UUID

import typer

from automations.cli.options import AsJson, AsUser, InOrganization, acting_user, read_input, user_and_organization
from automations.cli.output import print_done, print_rows
from automations.events import bus
from automations.flows import subscriptions
from automations.runs import signals


def emit(
    name: str,
    payload: Annotated[str, typer.Option("--input", metavar="JSON|@FILE")] = "{}",
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Emit an event of your own. Those that code has registered cannot be emitted here."""
    bus.emit_as(*user_and_organization(as_user, org), name, read_input(payload))
    print_done({"name": name}, f"{name} is emitted.", as_json)


def signal(
    key: str,
    payload: Annotated[str, typer.Option("--input", metavar="JSON|@FILE")] = "null",
    as_json: AsJson = False,
    as_user: AsUser = None,
    org: InOrganization = None,
) -> None:
    """Wake the runs that wait on a key."""
    woken = signals.signal_as(*user_and_organization(as_user, org), key, read_input(payload))
    print_done({"woken": woken}, f"{woken:,} woken.", as_json)


def add(
    url: str, events: list[str], as_json: AsJson = False, as_user: AsUser = None, org: InOrganization = None
) -> None:
    """Have these events posted to a URL."""
    subscription, secret = subscriptions.subscribe(*user_and_organization(as_user, org), url, events)
    summary = subscriptions.summary(subscription)
    print_done({**summary, "secret": secret}, f"Id:     {summary['id']}\nSecret: {secret} (shown only now)", as_json)


def list_subscriptions(as_json: AsJson = False, as_user: AsUser = None) -> None:
    """List the subscriptions. `runs list --flow ID` shows one's deliveries."""
    found = subscriptions.list_subscriptions(acting_user(as_user))
    print_rows(subscriptions.summaries(list(found)), as_json)


def delete(id: UUID, as_json: AsJson = False, as_user: AsUser = None) -> None:
    """End a subscription."""
    subscriptions.unsubscribe(acting_user(as_user), id)
    print_done({"id": id}, "The subscription has ended.", as_json)


SUBSCRIPTION_COMMANDS: dict[str, Callable[..., None]] = {"add": add, "list": list_subscriptions, "delete": delete}
