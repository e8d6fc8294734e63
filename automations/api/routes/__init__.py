"""The REST routes. Importing a module registers them, and its name is their heading in the reference."""

from automations.api.routes import access, approvals, editing, events, flows, runs, webhooks

__all__ = ["access", "approvals", "editing", "events", "flows", "runs", "webhooks"]
