"""The public Python API. Loaded lazily, so that importing the package needs no Django set-up."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from automations.access.backends import AccessBackend as AccessBackend
    from automations.admin import member_site as member_site
    from automations.engine.context import Context as Context
    from automations.errors import PermanentError as PermanentError
    from automations.errors import TemporaryError as TemporaryError
    from automations.events.bus import emit as emit
    from automations.events.cause import acting_as as acting_as
    from automations.events.cause import actor_middleware as actor_middleware
    from automations.events.types import event as event
    from automations.flows.running import start as start
    from automations.graph.fields import Picker as Picker
    from automations.graph.fields import SecretName as SecretName
    from automations.graph.registry import node as node
    from automations.records.exposing import expose as expose
    from automations.records.queryset import RecordQuerySet as RecordQuerySet
    from automations.records.sources import RecordChange as RecordChange
    from automations.records.sources import RecordSource as RecordSource
    from automations.records.sources import add_record_sources as add_record_sources
    from automations.records.sources import report_changes as report_changes
    from automations.runs.signals import signal as signal

_NAMES = {
    "access.backends": ["AccessBackend"],
    "admin": ["member_site"],
    "engine.context": ["Context"],
    "errors": ["PermanentError", "TemporaryError"],
    "events.bus": ["emit"],
    "events.cause": ["acting_as", "actor_middleware"],
    "events.types": ["event"],
    "flows.running": ["start"],
    "graph.fields": ["Picker", "SecretName"],
    "graph.registry": ["node"],
    "records.exposing": ["expose"],
    "records.queryset": ["RecordQuerySet"],
    "records.sources": ["RecordChange", "RecordSource", "add_record_sources", "report_changes"],
    "runs.signals": ["signal"],
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'automations' has no attribute {name!r}")
    return getattr(import_module(f"automations.{_HOMES[name]}"), name)
