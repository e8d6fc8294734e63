"""The OpenAPI document and its page. They tell nothing of this installation, and so are public."""

from importlib.resources import files

from django.contrib.auth.decorators import login_not_required
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from automations.api.openapi import document
from automations.api.responses import respond
from automations.extras import missing_extra

# Served from here, so that a project need not install one more app for its static files.
_ASSETS = ("swagger-ui-bundle.js", "swagger-ui.css")


@login_not_required
@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    return respond(document() | {"servers": [{"url": request.path.removesuffix("/schema/")}]})


@login_not_required
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    if remedy := missing_extra("api-docs", "This page"):
        return HttpResponse(f"{remedy}\nThe OpenAPI document is at ../schema/ without it.\n", "text/plain", 501)
    return render(request, "automations/api.html")


@login_not_required
@require_safe
@cache_control(max_age=24 * 3600)
def asset(request: HttpRequest, name: str) -> FileResponse:
    if name not in _ASSETS or missing_extra("api-docs", name):
        raise Http404
    folder = files("drf_spectacular_sidecar") / "static/drf_spectacular_sidecar/swagger-ui-dist"
    return FileResponse((folder / name).open("rb"))
