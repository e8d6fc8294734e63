import automations
from automations_site.modules.flags import flags
from automations_site.modules.flags.flags import FlagSummary
from automations_site.modules.flags.models import Flag
from automations_site.modules.rows import User, find
from automations_site.modules.shapes import Changes


class NewFlag(automations.InOrganization):
    name: str
    description: str = ""
    enabled: bool = False


class FlagChanges(Changes, automations.InOrganization):
    description: str | None = None
    enabled: bool | None = None


def _flag(user: User, name: str, place: automations.InOrganization) -> Flag:
    return find(flags.visible(user, place.organization_of(user)), name)


@automations.route("GET", "flags/", automations.Page[FlagSummary])
def list_flags(user: User, query: automations.Paging) -> automations.Rows:
    """Feature flags."""
    return automations.Rows(flags.visible(user), flags.summary)


@automations.route("POST", "flags/", FlagSummary, status=201)
def create_flag(user: User, body: NewFlag) -> FlagSummary:
    """Make a feature flag."""
    return flags.summary(flags.create(user, body.organization_of(user), **body.model_dump(exclude={"organization"})))


@automations.route("GET", "flags/<str:name>/", FlagSummary)
def get_flag(user: User, name: str, query: automations.InOrganization) -> FlagSummary:
    """One feature flag."""
    return flags.summary(_flag(user, name, query))


@automations.route("PUT", "flags/<str:name>/", FlagSummary)
def update_flag(user: User, name: str, body: FlagChanges) -> FlagSummary:
    """Turn a feature flag on or off, or describe it."""
    return flags.summary(flags.update(user, _flag(user, name, body), **body.given("organization")))


@automations.route("DELETE", "flags/<str:name>/", automations.Gone)
def delete_flag(user: User, name: str, query: automations.InOrganization) -> automations.Gone:
    """Delete a feature flag."""
    flags.delete(user, _flag(user, name, query))
    return automations.Gone(deleted=name)
