"""Who, or which run, is behind what the current code does. Outside the layers, as models' defaults read it too."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from uuid import UUID


@dataclass(frozen=True, slots=True)
class Cause:
    # A function, because a request may learn who its user is only later, as in a REST view.
    actor: Callable[[], Any] = lambda: None
    run_id: UUID | None = None
    root_id: UUID | None = None
    depth: int = 0
    organization_id: object = None
    node: Callable[[], str] = str


current: ContextVar[Cause] = ContextVar("cause", default=Cause())  # noqa: B039  (it is frozen)


def current_run() -> UUID | None:
    return current.get().run_id


def current_root() -> UUID | None:
    return current.get().root_id
