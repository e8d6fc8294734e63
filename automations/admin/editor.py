"""The pages that the editor's bundle draws, and its way to the REST API."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.urls import resolve

from automations.admin.base import ScopedAdmin
from automations.links import ADMIN_USER, link


def page(admin: ScopedAdmin, request: HttpRequest, title: str, name: str, **more: object) -> HttpResponse:
    told = {
        "name": name,
        "user": str(request.user.pk),
        "csrf": get_token(request),
        "csrfCookie": settings.CSRF_COOKIE_NAME,
        "csrfHeader": settings.CSRF_HEADER_NAME.removeprefix("HTTP_").replace("_", "-"),
        "api": admin.url("api", "-").removesuffix("-"),
        "flows": admin.url("flow_changelist"),
        "runs": admin.url("run_changelist"),
        "inbox": link("automations:inbox"),
    }
    return admin.render(request, "editor", title, page=told | more)


def api(request: HttpRequest, route: str) -> HttpResponse:
    """Behind admin's own gate, so that whatever a project asks there, such as a second factor, holds here too."""
    match = resolve(f"/{route}", "automations.api.urls")
    setattr(request, ADMIN_USER, request.user)
    response: HttpResponse = match.func(request, *match.args, **match.kwargs)
    return response
