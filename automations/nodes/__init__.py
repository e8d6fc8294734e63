"""The node types that ship with the product. Importing a module registers its nodes."""

from automations.nodes import code, data, flow_control, http, records, state, triggers, users, webhooks

__all__ = ["code", "data", "flow_control", "http", "records", "state", "triggers", "users", "webhooks"]
