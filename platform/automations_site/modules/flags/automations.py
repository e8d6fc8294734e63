import automations
from automations import permissions
from automations_site.modules.flags.flags import CHANGE, CREATED, DELETED, UPDATED, VIEW, FlagSummary

permissions.extend_roles(viewer=[VIEW], builder=[VIEW], admin=[VIEW, CHANGE])

# No flow can listen to a name that starts with "feature_flag.", but an outgoing webhook can.
for _name in (CREATED, UPDATED, DELETED):
    automations.event(_name, FlagSummary, permission=VIEW)
