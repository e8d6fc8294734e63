"""What the pages share."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import BadRequest, ValidationError
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.functional import Promise
from django.utils.text import capfirst

from automations.access import rules
from automations.access.backends import AnyOrganization, backend
from automations.admin import themes
from automations.flows import problems
from automations.models import Flow
from automations.sites import is_unfold

MOST_COUNTED = 10_000
Text = str | Promise  # as gettext_lazy gives it


class CappedPaginator(Paginator):  # type: ignore[type-arg]
    """Counting a million rows would take longer than everything else on the page."""

    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return int(rows.order_by().values("pk")[:MOST_COUNTED].count())


class ScopedAdmin(themes.ThemedAdmin):
    """Django changes nothing here, and `get_queryset` asks the access rules what a user sees."""

    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    paginator = CappedPaginator
    change_list_template = "automations/admin/list.html"
    lookups: tuple[str, ...] = ()
    # With any of these somewhere, a user gets the page. With none named, everyone does.
    view_permissions: tuple[str, ...] = ()
    empty_text: Text = ""

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # Django would allow ?output__contains=, and so let hidden data be guessed letter by letter.
        return lookup in self.lookups

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_active and (not self.view_permissions or bool(where(request, *self.view_permissions)))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        has_several = len(backend().organizations(request.user)[:2]) > 1
        return [column for column in self.list_display if column != "organization" or has_several]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = capfirst(self.opts.verbose_name_plural)
        context = {"title": title, "empty_text": self.empty_text, "most_counted": MOST_COUNTED}
        try:
            return super().changelist_view(request, context | (extra_context or {}))
        except ValidationError:
            raise BadRequest("That is no id.") from None

    def find(self, request: HttpRequest, object_id: str) -> Any:
        if "\0" in object_id or not self.has_view_permission(request):
            raise Http404
        if not (found := self.get_object(request, object_id)):
            raise Http404
        return found

    def url(self, page: str, *arguments: object) -> str:
        """Within the site through which the user came."""
        return reverse(f"{self.admin_site.name}:{self.opts.app_label}_{page}", args=arguments)

    def render(self, request: HttpRequest, template: str, title: str, **context: object) -> HttpResponse:
        request.current_app = self.admin_site.name
        shared = {**self.admin_site.each_context(request), "opts": self.opts, "title": title}
        shared |= {"theme_styles": themes.styles(), "is_unfold": is_unfold()}
        names = [f"{app}/admin/{template}.html" for app in (self.opts.app_label, "automations")]
        return TemplateResponse(request, names, shared | context)


def with_problems(page: ChangeList, flow_of: Callable[[Any], Flow]) -> ChangeList:
    """Gives each row its flow's `problems`, checked together."""
    found = problems.of_each([flow_of(row) for row in page.result_list])
    for row in page.result_list:
        row.problems = found[flow_of(row).id]
    return page


def where(request: HttpRequest, *permissions: str) -> list[AnyOrganization]:
    """Once for each request, as the sidebar asks every page several times."""
    known = request.__dict__.setdefault("automations_where", {})
    if permissions not in known:
        known[permissions] = rules.where(request.user, *permissions)
    return list(known[permissions])
