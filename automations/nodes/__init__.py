"""The node types that ship with the product. Importing a module registers its nodes."""

from automations.nodes import (
    calling,
    code,
    data,
    flow_control,
    http,
    integrations,
    records,
    state,
    triggers,
    users,
    waiting,
    webhooks,
)

__all__ = [
    "calling",
    "code",
    "data",
    "flow_control",
    "http",
    "integrations",
    "records",
    "state",
    "triggers",
    "users",
    "waiting",
    "webhooks",
]
