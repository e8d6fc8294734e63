from automations import routes
from automations_site.modules.flags import flags
from automations_site.modules.flags.flags import FlagSummary
from automations_site.modules.flags.models import Flag
from automations_site.modules.rows import User, find
from automations_site.modules.shapes import Changes


class NewFlag(routes.InOrganization):
    name: str
    description: str = ""
    enabled: bool = False


class FlagChanges(Changes, routes.InOrganization):
    description: str | None = None
    enabled: bool | None = None


def _flag(user: User, name: str, place: routes.InOrganization) -> Flag:
    return find(flags.visible(user, place.organization_of(user)), name)


@routes.route("GET", "flags/", routes.Page[FlagSummary])
def list_flags(user: User, query: routes.Paging) -> routes.Rows:
    """Feature flags."""
    return routes.Rows(flags.visible(user), flags.summary)


@routes.route("POST", "flags/", FlagSummary, status=201)
def create_flag(user: User, body: NewFlag) -> FlagSummary:
    """Make a feature flag."""
    return flags.summary(flags.create(user, body.organization_of(user), **body.model_dump(exclude={"organization"})))


@routes.route("GET", "flags/<str:name>/", FlagSummary)
def get_flag(user: User, name: str, query: routes.InOrganization) -> FlagSummary:
    """One feature flag."""
    return flags.summary(_flag(user, name, query))


@routes.route("PUT", "flags/<str:name>/", FlagSummary)
def update_flag(user: User, name: str, body: FlagChanges) -> FlagSummary:
    """Turn a feature flag on or off, or describe it."""
    return flags.summary(flags.update(user, _flag(user, name, body), **body.given("organization")))


@routes.route("DELETE", "flags/<str:name>/", routes.Gone)
def delete_flag(user: User, name: str, query: routes.InOrganization) -> routes.Gone:
    """Delete a feature flag."""
    flags.delete(user, _flag(user, name, query))
    return routes.Gone(deleted=name)
