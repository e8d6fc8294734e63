"""Saying who, or which run, is behind what the current code does."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from asgiref.sync import iscoroutinefunction
from django.http import HttpRequest
from django.utils.decorators import sync_and_async_middleware

from automations.causes import Cause as Cause
from automations.causes import current as current

if TYPE_CHECKING:  # logging loads this module before any model may be
    from automations.access.backends import User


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
