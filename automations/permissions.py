"""Public. Asking who may do what, and bringing your own tenants."""

from automations.access.backends import AccessBackend, backend
from automations.access.members import find_member
from automations.access.ready_made import extend_roles
from automations.access.rules import allowed, require, where

__all__ = ["AccessBackend", "allowed", "backend", "extend_roles", "find_member", "require", "where"]
