"""Tables and their constraints.

JSON is kept as text, written by `automations.values`: jsonb would refuse NUL, reorder keys and rewrite numbers.
"""

from automations.models.access import Membership, Organization, Role, Token
from automations.models.flows import Flow, Version, Webhook
from automations.models.runs import Run, Step

__all__ = ["Flow", "Membership", "Organization", "Role", "Run", "Step", "Token", "Version", "Webhook"]
