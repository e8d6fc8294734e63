"""Admin sites. Apart from the pages, as Django loads a default site before any model."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

_RANKS = {"automations": -1, "auth": 1, "django_celery_beat": 1}
_FIRST = ["Overview", "Flow", "Run", "Approval", "Notification", "Secret", "Webhook", "Subscription", "Token"]


def _page_rank(page: dict[str, Any]) -> int:
    return _FIRST.index(page["object_name"]) if page["object_name"] in _FIRST else len(_FIRST)


class Site(admin.AdminSite):
    """Lists our pages first, the everyday ones at the top."""

    site_header = site_title = "Automations"
    index_title = "Home"
    site_url = None

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = sorted(super().get_app_list(request, app_label), key=lambda app: _RANKS.get(app["app_label"], 0))
        for app in apps[:1]:
            app["models"].sort(key=_page_rank)
        return apps


class MemberSite(Site):
    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active  # each page asks the access rules what they may see
