from typing import Any

from django.db import transaction
from django.urls import path, re_path

from automations.api import docs
from automations.api.routing import Route, all_routes
from automations.api.view import View

_ROUTES = all_routes()


def _view(routes: list[Route]) -> Any:
    # Each function has its own transactions, and a run must be committed before anyone can wait for it.
    return transaction.non_atomic_requests(View.as_view(routes={each.method: each for each in routes}))


# Fixed paths first, or "cancel" would be taken for a run's id.
_PATHS = sorted(dict.fromkeys(route.path for route in _ROUTES), key=lambda text: "<" in text)
_VIEWS = {text: _view([route for route in _ROUTES if route.path == text]) for text in _PATHS}

urlpatterns = [
    path("schema/", docs.schema, name="api-schema"),
    path("docs/", docs.page, name="api-docs"),
    path("docs/<str:name>", docs.asset, name="api-docs-asset"),
    *(path(text, view) for text, view in _VIEWS.items()),
    # Django would redirect to the slash, and clients follow that with a GET, which seems to succeed.
    *(path(text.removesuffix("/"), view) for text, view in _VIEWS.items()),
    re_path(r"^[\s\S]*/\Z", _view([])),
]
