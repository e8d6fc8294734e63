"""Admin sites. Apart from the pages, as Django loads a default site before any model."""

from typing import Any

from django.apps import apps
from django.contrib import admin
from django.http import HttpRequest
from django.urls import path
from django.utils.translation import gettext_lazy
from django.views.generic import RedirectView

_RANKS = {"automations": -1, "auth": 1, "django_celery_beat": 1}
# What django-unfold's templates need from its own site to be readable. Its links stay out, as they are for staff.
_UNFOLD_LOOK = ("colors", "border_radius", "theme", "styles", "form_classes")
_FIRST = ["Overview", "Flow", "Run", "Approval", "Notification", "Secret", "Webhook", "Subscription", "Token"]


def is_unfold() -> bool:
    return apps.is_installed("unfold")


def _page_rank(page: dict[str, Any]) -> int:
    return _FIRST.index(page["object_name"]) if page["object_name"] in _FIRST else len(_FIRST)


class Site(admin.AdminSite):
    """Lists our pages first, the everyday ones at the top."""

    site_header = site_title = gettext_lazy("Automations")
    index_title = gettext_lazy("Home")
    site_url = None

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        listed = sorted(super().get_app_list(request, app_label), key=lambda app: _RANKS.get(app["app_label"], 0))
        for app in listed[:1]:
            app["models"].sort(key=_page_rank)
        return listed


class MemberSite(Site):
    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active  # each page asks the access rules what they may see

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        theirs = admin.site.each_context(request) if is_unfold() else {}
        return {name: theirs[name] for name in _UNFOLD_LOOK if name in theirs} | super().each_context(request)

    def get_urls(self) -> list[Any]:
        # Unfold offers staff its search on every page, and only its own site has that view.
        search = path("search/", RedirectView.as_view(pattern_name="admin:search", query_string=True), name="search")
        return [search, *super().get_urls()] if is_unfold() else super().get_urls()
