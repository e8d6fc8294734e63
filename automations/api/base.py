"""What all REST views share. They name every policy, so that a project's own DRF settings change nothing."""

from collections.abc import Callable
from typing import Any, TypeVar

import pydantic
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpResponse
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import APIException
from rest_framework.pagination import CursorPagination
from rest_framework.permissions import SAFE_METHODS
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.views import APIView, set_rollback

from automations.access import rules
from automations.access.backends import AnyOrganization, User
from automations.access.credentials import token_user
from automations.api.responses import refuse, respond
from automations.errors import Error, NotFound
from automations.graph.issues import parse
from automations.triggers import bodies

# Set on a request that came through admin, which has checked its session and its CSRF token.
ADMIN_USER = "automations_admin_user"

Body = TypeVar("Body", bound=pydantic.BaseModel)


class TokenAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None]:
        if user := getattr(request, ADMIN_USER, None):
            return user, None
        return token_user(request.headers.get("authorization", ""), writing=request.method not in SAFE_METHODS), None


class InOrganization(pydantic.BaseModel):
    organization: str | int | None = None

    def organization_of(self, user: User) -> AnyOrganization:
        return rules.choose_organization(user, None if self.organization is None else str(self.organization))


class Pages(CursorPagination):
    ordering = "-id"
    page_size = 50
    page_size_query_param = "limit"
    max_page_size = 500


class View(APIView):
    authentication_classes = [TokenAuthentication]
    permission_classes = []
    throttle_classes = []
    renderer_classes = [JSONRenderer]
    versioning_class = None

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)  # there is only JSON

    def body(self, model: type[Body]) -> Body:
        return parse(model, bodies.parse_json(bodies.read(self.request._request)))

    def query(self, model: type[Body]) -> Body:
        given = self.request.query_params.items()
        return parse(model, {name: value for name, value in given if value and name in model.model_fields})

    def handle_exception(self, exc: Exception) -> Any:
        set_rollback()
        if isinstance(exc, Error):
            return refuse(exc)
        if isinstance(exc, APIException):
            return respond({"error": str(exc.detail), "code": exc.default_code.replace("_", "-")}, exc.status_code)
        raise exc

    def page(self, rows: QuerySet[Any, Any], present: Callable[[Any], object]) -> HttpResponse:
        pages = Pages()
        try:
            page = pages.paginate_queryset(rows, self.request) or []
        except ValidationError:
            raise NotFound(pages.invalid_cursor_message) from None
        return respond({"results": [present(row) for row in page], "next": pages.get_next_link()})
