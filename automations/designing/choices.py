"""What the pickers offer. Each list holds only what the user may know of."""

from contextlib import suppress

from automations.access import members, roles, rules, secrets
from automations.access.backends import User
from automations.errors import Denied
from automations.events.types import EVENT_TYPES, NEVER_START_FLOWS
from automations.flows.finding import list_flows
from automations.models import Flow
from automations.records.including import includable
from automations.records.sources import Reach, find_source, offered
from automations.values import Json

MOST = 1_000


def choices(user: User, flow: Flow) -> dict[str, Json]:
    organization = flow.organization
    fields = offered(Reach(user, organization))
    found: dict[str, Json] = {"user": [user.get_username()], "role": [], "secret": [], "model": list(fields)}
    found["event"] = [
        name
        for name, event in EVENT_TYPES.items()
        if not name.startswith(NEVER_START_FLOWS)
        and (not event.permission or rules.allowed(user, event.permission, organization))
    ]
    with suppress(Denied):
        found["secret"] = [secret.name for secret in secrets.list_secrets(user, organization)]
    if rules.allowed(user, rules.VIEW_MEMBERS, organization):
        found["user"] = sorted({*found["user"], *members.member_names(organization, MOST)})
        found["role"] = roles.names_in([organization])
    published = list_flows(user, organization).exclude(published=None).order_by("name")
    found["flow"] = list(published.values_list("name", flat=True)[:MOST])
    found["approver"] = [*(f"role:{name}" for name in found["role"]), *found["user"]]
    found |= {f"relation:{model}": paths for model in fields if (paths := includable(find_source(model)))}
    may_store = rules.allowed(user, rules.CHANGE_SECRET, organization)
    return {"names": found, "fields": fields, "may_store_secrets": may_store}
