"""The public Python API. Loaded lazily, so that importing the package needs no Django set-up."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from automations.access.backends import AccessBackend as AccessBackend
    from automations.engine.context import Context as Context
    from automations.errors import PermanentError as PermanentError
    from automations.errors import TemporaryError as TemporaryError
    from automations.flows.running import start as start
    from automations.graph.registry import node as node

_HOMES = {
    "AccessBackend": "access.backends",
    "Context": "engine.context",
    "PermanentError": "errors",
    "TemporaryError": "errors",
    "node": "graph.registry",
    "start": "flows.running",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'automations' has no attribute {name!r}")
    return getattr(import_module(f"automations.{_HOMES[name]}"), name)
