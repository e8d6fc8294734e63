"""The one REST view. It names every policy, so that a project's own DRF settings change nothing."""

import time
from typing import Any

from django.core.cache import cache
from django.core.exceptions import ValidationError
from django.http import HttpResponseBase
from pydantic import BaseModel
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import APIException, MethodNotAllowed, Throttled
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import CursorPagination
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle
from rest_framework.views import APIView

from automations.access.backends import User
from automations.access.credentials import token_user
from automations.api.arguments import from_query
from automations.api.responses import refuse, respond
from automations.api.routing import Answer, Route, Rows
from automations.conf import config
from automations.errors import Error, NotFound
from automations.graph.issues import parse
from automations.links import ADMIN_USER
from automations.triggers import bodies


class TokenAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None]:
        if user := getattr(request, ADMIN_USER, None):
            return user, None
        route = request.parser_context["view"].route
        return token_user(request.headers.get("authorization", ""), writing=bool(route and route.writes)), None


class PerUser(BaseThrottle):
    """One counter a minute. DRF's own throttles store every request's time, which is slow at this rate."""

    def allow_request(self, request: Request, view: APIView) -> bool:
        key = f"automations:requests:{request.user.pk}:{time.time() // 60:.0f}"
        try:
            return cache.incr(key) <= config().api_requests_per_minute
        except ValueError:
            cache.add(key, 1, timeout=120)
            return True

    def wait(self) -> float:
        return 60 - time.time() % 60


class Pages(CursorPagination):
    ordering = "-pk"
    page_size = 50
    page_size_query_param = "limit"
    max_page_size = 500

    def _get_position_from_instance(self, instance: Any, ordering: Any) -> str:
        return str(instance["id"] if isinstance(instance, dict) else instance.pk)


class OnlyJson(DefaultContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return JSONRenderer(), JSONRenderer.media_type


class View(APIView):
    routes: dict[str, Route] = {}
    authentication_classes = [TokenAuthentication]
    content_negotiation_class: Any = OnlyJson
    parser_classes = permission_classes = ()
    renderer_classes = [JSONRenderer]
    throttle_classes = [PerUser]
    schema = versioning_class = None

    @property
    def route(self) -> Route | None:
        return self.routes.get("GET" if self.request.method == "HEAD" else str(self.request.method))

    @property
    def allowed_methods(self) -> list[str]:
        return list(self.routes)

    def serve(self, request: Request, **arguments: object) -> HttpResponseBase:
        if not self.routes:
            raise NotFound("There is no such route. schema/ lists them.")
        if not (route := self.route):
            raise MethodNotAllowed(str(request.method))
        arguments |= from_query(route, request, arguments)
        if route.body:
            raw = bodies.read(request._request)
            arguments["body"] = parse(route.body, bodies.parse_json(raw)) if issubclass(route.body, BaseModel) else raw
        result = route.function(request.user, **arguments)
        if isinstance(result, HttpResponseBase):
            return result
        if isinstance(result, Answer):
            return respond(result.body, result.status)
        usual_status = next(iter(route.answers))
        return respond(self._page(result) if isinstance(result, Rows) else result, usual_status)

    get = post = put = patch = delete = options = serve  # type: ignore[assignment]

    def _page(self, found: Rows) -> object:
        pages = Pages()
        try:
            page = pages.paginate_queryset(found.rows, self.request) or []
        except (ValidationError, ValueError):
            raise NotFound(pages.invalid_cursor_message) from None
        results = found.present(page) if found.by_page else list(map(found.present, page))
        return {"results": results, "next": pages.get_next_link()}

    def handle_exception(self, exc: Exception) -> Any:
        if isinstance(exc, Error):
            return refuse(exc)
        if isinstance(exc, Throttled):
            limit = config().exceeded("api_requests_per_minute", "The number of your requests")
            response = respond({"error": f"{limit} Try again shortly.", "code": "throttled"}, 429)
            response["Retry-After"] = str(exc.wait)  # type: ignore[attr-defined]
            return response
        if isinstance(exc, APIException):
            return respond({"error": str(exc.detail), "code": exc.default_code.replace("_", "-")}, exc.status_code)
        raise exc
