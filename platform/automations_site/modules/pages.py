"""What the modules' admin pages share."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import floatformat
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy

from automations import permissions, screens
from automations_site.modules import rows

Fields = dict[str, forms.Field]
Data = dict[str, Any]


class Paragraphs(forms.CharField):
    def __init__(self, *, rows: int = 5, css_class: str = "", required: bool = False, **options: Any) -> None:
        widget = forms.Textarea({"rows": rows, "class": css_class})
        super().__init__(widget=widget, required=required, strip=False, **options)

    def clean(self, value: Any) -> str:
        return str(super().clean(value)).replace("\r\n", "\n")


def loss_note(lost: QuerySet[Any], sentence: Callable[[int], str]) -> str:
    """`sentence` gives the plural form for a number, with a place for the `count`."""
    number = lost.count()
    return sentence(number) % {"count": floatformat(number, "g")} if number else ""


def for_all(permission: str) -> dict[str, str]:
    return dict.fromkeys(("add", "change", "delete"), permission)


class OwnedAdmin(screens.FormAdmin):
    rights: dict[str, str]  # the permissions to "add", "change" and "delete"

    def offers(self, request: HttpRequest, obj: Any, action: str) -> bool:
        return permissions.allowed(request.user, self.rights[action], obj.organization)


class ShownAdmin(OwnedAdmin):
    """Each row has a page for reading, to which the list leads."""

    list_display_links = None

    def show(self, request: HttpRequest, obj: Any) -> HttpResponse:
        raise NotImplementedError

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(lambda request, id: self.show(request, self.find(request, str(id))))
        return [path("<int:id>/", view, name=f"{self.opts.app_label}_{self.opts.model_name}_show"), *super().get_urls()]

    def show_url(self, id: int) -> str:
        return self.url(f"{self.opts.model_name}_show", id)

    def list_crumb(self) -> tuple[str, str]:
        return self.url(f"{self.opts.model_name}_changelist"), capfirst(str(self.opts.verbose_name_plural))

    @admin.display(description=gettext_lazy("name"))
    def link(self, obj: Any) -> str:
        return format_html('<a href="{}">{}</a>', self.show_url(obj.pk), obj)

    def after_url(self, request: HttpRequest, obj: Any) -> str:
        return self.show_url(obj.pk) if obj.pk else super().after_url(request, obj)


class PartAdmin(OwnedAdmin):
    """Rows that are reached from the page of what they are part of, and added with `?<whole>=<id>`."""

    whole: str  # the name of both the foreign key and its model

    @property
    def whole_admin(self) -> Any:
        return self.admin_site.get_model_admin(self.opts.apps.get_model(self.opts.app_label, self.whole))

    def whole_of(self, request: HttpRequest, obj: Any) -> Any:
        return getattr(obj, self.whole) if obj else self.whole_admin.find(request, request.GET[self.whole])

    def lock(self, obj: Any) -> None:
        rows.lock(getattr(obj, self.whole))  # as every change of a part does first

    def has_module_permission(self, request: HttpRequest) -> bool:
        return False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.whole in request.GET and self.offers(request, self.whole_of(request, None), "add")

    def crumbs(self, request: HttpRequest, obj: Any) -> list[tuple[str, str]]:
        return [self.whole_admin.list_crumb(), (self.after_url(request, obj), str(self.whole_of(request, obj)))]

    def after_url(self, request: HttpRequest, obj: Any) -> str:
        return str(self.whole_admin.show_url(self.whole_of(request, obj).pk))
