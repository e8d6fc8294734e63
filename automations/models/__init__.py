"""Tables and their constraints.

JSON is kept as text, written by `automations.values`: jsonb would refuse NUL, reorder keys and rewrite numbers.
"""

from automations.models.access import Membership, Organization, Removal, Role, Token
from automations.models.approvals import Approval, Approver, Review
from automations.models.browsers import BrowserCommand, Pairing
from automations.models.files import File
from automations.models.flows import Diagnosis, Draft, Flow, Version, Webhook
from automations.models.notices import AuditEntry, Notification
from automations.models.records import RecordLink
from automations.models.runs import Run, Step
from automations.models.secrets import Grant, Secret
from automations.models.submissions import Submission
from automations.models.tallies import Mark, Overview, Tally
from automations.models.triggers import Listener, Memory, Subscription
from automations.models.waits import NewWait, Receipt, Signal, Start

__all__ = [
    "Approval",
    "Approver",
    "AuditEntry",
    "BrowserCommand",
    "Diagnosis",
    "Draft",
    "File",
    "Flow",
    "Grant",
    "Listener",
    "Mark",
    "Membership",
    "Memory",
    "NewWait",
    "Notification",
    "Organization",
    "Overview",
    "Pairing",
    "Receipt",
    "RecordLink",
    "Removal",
    "Review",
    "Role",
    "Run",
    "Secret",
    "Signal",
    "Start",
    "Step",
    "Submission",
    "Subscription",
    "Tally",
    "Token",
    "Version",
    "Webhook",
]
