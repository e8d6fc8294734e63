"""Who, or which run, is behind what the current code does."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from uuid import UUID

from asgiref.sync import iscoroutinefunction
from django.http import HttpRequest
from django.utils.decorators import sync_and_async_middleware

if TYPE_CHECKING:  # logging loads this module before any model may be
    from automations.access.backends import User


@dataclass(frozen=True, slots=True)
class Cause:
    # A function, because a request may learn who its user is only later, as in a REST view.
    actor: Callable[[], User | None] = lambda: None
    run_id: UUID | None = None
    root_id: UUID | None = None
    depth: int = 0
    organization_id: object = None
    node: Callable[[], str] = str


current: ContextVar[Cause] = ContextVar("cause", default=Cause())  # noqa: B039  (it is frozen)


@contextmanager
def caused_by(cause: Cause) -> Iterator[None]:
    token = current.set(cause)
    try:
        yield
    finally:
        current.reset(token)


def acting_as(user: User | None) -> Any:
    """A context manager: events and changes to records inside it name this user as their actor."""
    return caused_by(replace(current.get(), actor=lambda: user))


def signed_in(user: User | None) -> User | None:
    return user if user is not None and user.is_authenticated else None


@sync_and_async_middleware
def actor_middleware(get_response: Callable[[HttpRequest], Any]) -> Callable[[HttpRequest], Any]:
    """Makes the request's user the actor of whatever the request does."""

    def of(request: HttpRequest) -> Cause:
        return Cause(actor=lambda: getattr(request, "user", None))

    def handle(request: HttpRequest) -> Any:
        with caused_by(of(request)):
            return get_response(request)

    async def handle_async(request: HttpRequest) -> Any:
        with caused_by(of(request)):
            response: Awaitable[Any] = get_response(request)
            return await response

    return handle_async if iscoroutinefunction(get_response) else handle
