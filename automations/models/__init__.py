"""Tables and their constraints.

JSON is kept as text, written by `automations.values`: jsonb would refuse NUL, reorder keys and rewrite numbers.
"""

from automations.models.access import Membership, Organization, Role, Token
from automations.models.flows import Flow, Version, Webhook
from automations.models.notices import AuditEntry, Notification
from automations.models.runs import Run, Step
from automations.models.secrets import Grant, Secret
from automations.models.triggers import Listener, Memory, Subscription

__all__ = [
    "AuditEntry",
    "Flow",
    "Grant",
    "Listener",
    "Membership",
    "Memory",
    "Notification",
    "Organization",
    "Role",
    "Run",
    "Secret",
    "Step",
    "Subscription",
    "Token",
    "Version",
    "Webhook",
]
