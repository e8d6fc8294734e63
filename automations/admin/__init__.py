"""Pages in Django admin. Importing a module registers its models."""

from automations.admin import access, flows, notices, runs

__all__ = ["access", "flows", "notices", "runs"]
