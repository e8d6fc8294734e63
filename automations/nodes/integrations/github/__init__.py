"""GitHub's REST API and its webhooks."""

from automations.nodes.integrations.github import events, issues, pulls

__all__ = ["events", "issues", "pulls"]
