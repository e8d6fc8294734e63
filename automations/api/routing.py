"""A route is a plain function. Its annotations say what it takes, to the parser and to the OpenAPI document alike."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal, TypeVar, get_type_hints

from django.db.models import QuerySet
from django.utils.module_loading import autodiscover_modules
from pydantic import BaseModel, Field

from automations.access import rules
from automations.access.backends import AnyOrganization, User
from automations.access.credentials import MOST_KEEP_OLD_HOURS

Method = Literal["GET", "POST", "PUT", "DELETE"]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Route:
    method: Method
    path: str
    function: Callable[..., Any]
    answers: dict[int, Any]  # the shape of each status's body. The first is the usual one
    writes: bool
    body: type | None  # a pydantic model, or bytes
    query: type[BaseModel] | None

    @property
    def names_flow(self) -> bool:
        """By id or name, and so `?organization=` may be needed to say which."""
        return self.path.startswith("flows/<str:flow>/")


@dataclass
class Answer:
    status: int
    body: object


@dataclass
class Rows:
    """To be cut into pages, newest first."""

    rows: QuerySet[Any, Any]
    present: Callable[[Any], Any]
    by_page: bool = False  # whether `present` takes and gives a whole page


class Paging(BaseModel):
    limit: int = Field(default=50, ge=1, description="At most 500 count.")
    cursor: str | None = Field(default=None, description="Follow `next` instead of making one.")


class InOrganization(BaseModel):
    organization: str | int | None = Field(default=None, description="Its id. Else the default one, or your only one.")

    def organization_of(self, user: User) -> AnyOrganization:
        return rules.choose_organization(user, self.organization)

    def named_organization(self, user: User) -> AnyOrganization | None:
        return rules.named_organization(user, self.organization)


class KeepingOld(BaseModel):
    keep_old_hours: float = Field(
        default=0, ge=0, le=MOST_KEEP_OLD_HOURS, description="Accept the old one this long too."
    )


class PagingIn(Paging, InOrganization):
    pass


class PagingAcross(PagingIn):
    organization: str | int | None = Field(default=None, description="Its id. Else all of yours.")

    def within(self, user: User, rows: QuerySet[Any, Any], path: str) -> QuerySet[Any, Any]:
        """`path` leads from a row to its organization."""
        return rows if self.organization is None else rows.filter(**{path: self.organization_of(user)})


ROUTES: list[Route] = []
APP_MODULE = "automations_routes"


def all_routes() -> list[Route]:
    """Ours and the installed apps'. They are loaded with the URLs, so that commands start sooner."""
    import_module("automations.api.routes")
    autodiscover_modules(APP_MODULE)
    return ROUTES


def route(
    method: Method,
    path: str,
    answer: Any,
    *,
    status: int = 200,
    others: dict[int, Any] | None = None,
    writes: bool | None = None,
) -> Callable[[Function], Function]:
    """Register `function(user, **path_parts)`, which may also take `body` and `query`."""

    def register(function: Function) -> Function:
        hints = get_type_hints(function)
        assert inspect.getdoc(function), "The docstring is the route's summary."
        changes = method != "GET" if writes is None else writes
        answers = {status: answer, **(others or {})}
        ROUTES.append(Route(method, path, function, answers, changes, hints.get("body"), hints.get("query")))
        return function

    return register
