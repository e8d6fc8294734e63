"""The public Python API. Loaded lazily, so that importing the package needs no Django set-up.

What few projects need is in the submodules `permissions`, `routes`, `screens`, `sources`, `toolkit` and `testing`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from automations.admin.records import RecordAdminMixin as RecordAdminMixin
    from automations.engine.context import Context as Context
    from automations.errors import Conflict as Conflict
    from automations.errors import Denied as Denied
    from automations.errors import Error as Error
    from automations.errors import Invalid as Invalid
    from automations.errors import NotFound as NotFound
    from automations.errors import OutcomeUnknown as OutcomeUnknown
    from automations.errors import PermanentError as PermanentError
    from automations.errors import TemporaryError as TemporaryError
    from automations.events.bus import aemit as aemit
    from automations.events.bus import emit as emit
    from automations.events.cause import acting_as as acting_as
    from automations.events.cause import actor_middleware as actor_middleware
    from automations.events.logs import RunFilter as RunFilter
    from automations.events.signals import event_from_signal as event_from_signal
    from automations.events.types import event as event
    from automations.flows.running import astart as astart
    from automations.flows.running import start as start
    from automations.graph.registry import node as node
    from automations.nodes.offering import action as action
    from automations.permissions import *  # noqa: F403
    from automations.records.exposing import expose as expose
    from automations.records.queryset import RecordQuerySet as RecordQuerySet
    from automations.routes import *  # noqa: F403
    from automations.runs.erasing import erase as erase
    from automations.runs.signals import asignal as asignal
    from automations.runs.signals import signal as signal
    from automations.screens import *  # noqa: F403
    from automations.sources import *  # noqa: F403
    from automations.toolkit import *  # noqa: F403

_NAMES = {
    "admin.records": ["RecordAdminMixin"],
    "engine.context": ["Context"],
    "errors": [
        "Conflict",
        "Denied",
        "Error",
        "Invalid",
        "NotFound",
        "OutcomeUnknown",
        "PermanentError",
        "TemporaryError",
    ],
    "events.bus": ["aemit", "emit"],
    "events.cause": ["acting_as", "actor_middleware"],
    "events.logs": ["RunFilter"],
    "events.signals": ["event_from_signal"],
    "events.types": ["event"],
    "flows.running": ["astart", "start"],
    "graph.registry": ["node"],
    "nodes.offering": ["action"],
    "records.exposing": ["expose"],
    "runs.erasing": ["erase"],
    "runs.signals": ["asignal", "signal"],
}
_SUBMODULES = ["permissions", "routes", "screens", "sources", "toolkit", "testing"]
# The submodules' names also answer here. Each is taken from its own home, which may load before the models do.
_ALSO = {
    "access.backends": ["AccessBackend", "backend"],
    "access.members": ["find_member"],
    "access.ready_made": ["extend_roles"],
    "access.rules": ["allowed", "require", "where"],
    "api.routing": ["InOrganization", "Paging", "Rows", "route"],
    "api.shapes": ["Gone", "Page"],
    "admin": ["add_admin_page", "member_site"],
    "admin.forms": ["FormAdmin"],
    "admin.merging": ["Lines"],
    "models.cleaning": ["clean"],
    "records.queryset": ["RecordQuerySet"],
    "records.filters": ["to_query"],
    "records.sources": [
        "Query",
        "Reach",
        "RecordChange",
        "RecordSource",
        "add_record_sources",
        "find_source",
        "report_changes",
    ],
    "browser.finding": ["browser_locator"],
    "browser.page": ["BrowserPage"],
    "graph.fields": ["Integer", "Picker", "SecretName", "Text"],
    "nodes.browser": ["browser_action"],
    "runs.files": ["FileRef", "read_file", "save_file"],
}
_HOMES = {name: home for home, names in (_NAMES | _ALSO).items() for name in names}


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"automations.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'automations' has no attribute {name!r}")
    return getattr(import_module(f"automations.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*(name for names in _NAMES.values() for name in names), *_SUBMODULES]
