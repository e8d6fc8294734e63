import os
import signal
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.contrib.auth.models import Group
from django.db import transaction
from pydantic import BaseModel

import automations

# What `probe.call` and its kin do. A test puts its own function here.
hook = {}


class Given(BaseModel):
    value: Any = None


def call_hook(ctx: automations.Context, settings: Given):
    return hook["call"](ctx, settings.value)


for effect in ("pure", "database", "external"):
    automations.node(f"probe.{effect}", effect=effect)(call_hook)
automations.node("probe.gate", effect="pure", outputs=["yes", "no"])(call_hook)
automations.node("probe.fork", outputs=["yes", "no"])(call_hook)
automations.node("probe.steady", steady_now=True)(call_hook)


class NewGroup(BaseModel):
    name: str
    on_commit_fails: bool = False


@automations.node("probe.add_group", effect="database", permission="auth.add_group")
def add_group(ctx: automations.Context, settings: NewGroup):
    Group.objects.create(name=settings.name)
    if settings.on_commit_fails:
        transaction.on_commit(lambda: 1 / 0)
    return {"by": ctx.owner.username}


class Receipt(BaseModel):
    amount: Decimal
    at: datetime
    id: UUID


@automations.node("probe.receipt", effect="pure")
def receipt(ctx: automations.Context, settings: Given) -> Receipt:
    return Receipt(amount=Decimal("19.90"), at=datetime(2030, 1, 2, tzinfo=UTC), id=UUID(int=1))


@automations.node("probe.crash")
def crash(ctx: automations.Context, settings: Given):
    os.kill(os.getpid(), signal.SIGKILL)


@automations.browser_locator("127.0.0.1", "search")
def search_box(page: automations.BrowserPage):
    return next(each.selector for each in page.elements("input") if each.attributes.get("placeholder") == "Search")


automations.browser_action(
    "probe.headings",
    {
        "description": "Read the heading of each of a site's pages.",
        "inputs": {"site": {}, "pages": {"type": "list", "default": ["a"]}},
        "steps": [
            {
                "do": "repeat",
                "over": "{{ $json.pages }}",
                "steps": [
                    {"do": "go_to", "url": "{{ $json.site }}/page?name={{ vars.item }}"},
                    {"do": "extract", "locator": "search", "selectors": ["h1"], "as": "found", "append": True},
                ],
            }
        ],
        "outputs": {"headings": "{{ vars.found }}"},
    },
)
