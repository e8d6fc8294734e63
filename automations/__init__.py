"""The public Python API. Loaded lazily, so that importing the package needs no Django set-up."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from automations.access.backends import AccessBackend as AccessBackend
    from automations.access.backends import backend as backend
    from automations.access.members import find_member as find_member
    from automations.access.ready_made import extend_roles as extend_roles
    from automations.access.rules import allowed as allowed
    from automations.access.rules import require as require
    from automations.access.rules import where as where
    from automations.admin import add_admin_page as add_admin_page
    from automations.admin import member_site as member_site
    from automations.admin.forms import FormAdmin as FormAdmin
    from automations.admin.forms import Lines as Lines
    from automations.api.routing import InOrganization as InOrganization
    from automations.api.routing import Paging as Paging
    from automations.api.routing import Rows as Rows
    from automations.api.routing import route as route
    from automations.api.shapes import Gone as Gone
    from automations.api.shapes import Page as Page
    from automations.browser.finding import browser_locator as browser_locator
    from automations.browser.page import BrowserPage as BrowserPage
    from automations.engine.context import Context as Context
    from automations.errors import Conflict as Conflict
    from automations.errors import Denied as Denied
    from automations.errors import Error as Error
    from automations.errors import Invalid as Invalid
    from automations.errors import NotFound as NotFound
    from automations.errors import OutcomeUnknown as OutcomeUnknown
    from automations.errors import PermanentError as PermanentError
    from automations.errors import TemporaryError as TemporaryError
    from automations.events.bus import emit as emit
    from automations.events.cause import acting_as as acting_as
    from automations.events.cause import actor_middleware as actor_middleware
    from automations.events.logs import RunFilter as RunFilter
    from automations.events.types import event as event
    from automations.flows.running import start as start
    from automations.graph.fields import Integer as Integer
    from automations.graph.fields import Picker as Picker
    from automations.graph.fields import SecretName as SecretName
    from automations.graph.fields import Text as Text
    from automations.graph.registry import node as node
    from automations.models.cleaning import clean as clean
    from automations.nodes.browser import browser_action as browser_action
    from automations.records.exposing import expose as expose
    from automations.records.filters import to_query as to_query
    from automations.records.queryset import RecordQuerySet as RecordQuerySet
    from automations.records.sources import Query as Query
    from automations.records.sources import Reach as Reach
    from automations.records.sources import RecordChange as RecordChange
    from automations.records.sources import RecordSource as RecordSource
    from automations.records.sources import add_record_sources as add_record_sources
    from automations.records.sources import find_source as find_source
    from automations.records.sources import report_changes as report_changes
    from automations.runs.files import FileRef as FileRef
    from automations.runs.files import read_file as read_file
    from automations.runs.files import save_file as save_file
    from automations.runs.signals import signal as signal

_NAMES = {
    "access.backends": ["AccessBackend", "backend"],
    "access.members": ["find_member"],
    "access.ready_made": ["extend_roles"],
    "access.rules": ["allowed", "require", "where"],
    "admin": ["add_admin_page", "member_site"],
    "admin.forms": ["FormAdmin", "Lines"],
    "api.routing": ["InOrganization", "Paging", "Rows", "route"],
    "api.shapes": ["Gone", "Page"],
    "browser.finding": ["browser_locator"],
    "browser.page": ["BrowserPage"],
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
    "events.signals": ["event_from_signal"],
    "events.cause": ["acting_as", "actor_middleware"],
    "events.logs": ["RunFilter"],
    "events.types": ["event"],
    "flows.running": ["astart", "start"],
    "graph.fields": ["Integer", "Picker", "SecretName", "Text"],
    "graph.registry": ["node"],
    "models.cleaning": ["clean"],
    "nodes.browser": ["browser_action"],
    "records.exposing": ["expose"],
    "records.filters": ["to_query"],
    "records.queryset": ["RecordQuerySet"],
    "records.sources": [
        "Query",
        "Reach",
        "RecordChange",
        "RecordSource",
        "add_record_sources",
        "find_source",
        "report_changes",
    ],
    "runs.files": ["FileRef", "read_file", "save_file"],
    "runs.signals": ["asignal", "signal"],
    "runs.erasing": ["erase"],
    "admin.records": ["RecordAdminMixin"],
    "nodes.offering": ["action"],
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'automations' has no attribute {name!r}")
    return getattr(import_module(f"automations.{_HOMES[name]}"), name)
