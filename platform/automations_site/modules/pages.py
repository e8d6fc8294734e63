"""What the modules' admin pages share."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.html import format_html

import automations

Fields = dict[str, forms.Field]
Data = dict[str, Any]


class Paragraphs(forms.CharField):
    def __init__(self, *, rows: int = 5, required: bool = False, **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows}), required=required, strip=False, **options)

    def clean(self, value: Any) -> str:
        return str(super().clean(value)).replace("\r\n", "\n")  # or saving an untouched form would be a change


def discard_field(obj: object, what: str) -> Fields:
    return {"discard": forms.BooleanField(required=False, help_text=f"On deleting, let {what} go too.")} if obj else {}


class ShownAdmin(automations.FormAdmin):
    """Each row has a page for reading, to which the list leads."""

    list_display_links = None

    def show(self, request: HttpRequest, obj: Any) -> HttpResponse:
        raise NotImplementedError

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(lambda request, id: self.show(request, self.find(request, str(id))))
        return [path("<int:id>/", view, name=f"{self.opts.app_label}_{self.opts.model_name}_show"), *super().get_urls()]

    @admin.display(description="name")
    def link(self, obj: Any) -> str:
        return format_html('<a href="{}">{}</a>', self.url(f"{self.opts.model_name}_show", obj.pk), obj)

    def after_url(self, request: HttpRequest, obj: Any) -> str:
        if obj and "remove" not in request.POST:
            return self.url(f"{self.opts.model_name}_show", obj.pk)
        return super().after_url(request, obj)


class PartAdmin(automations.FormAdmin):
    """Rows that are reached from the page of what they are part of, and added with `?<whole>=<id>`."""

    whole: str  # the name of both the foreign key and its model

    def whole_of(self, request: HttpRequest, obj: Any) -> Any:
        if obj:
            return getattr(obj, self.whole)
        page: Any = self.admin_site.get_model_admin(self.opts.apps.get_model(self.opts.app_label, self.whole))
        return page.find(request, request.GET[self.whole])

    def has_module_permission(self, request: HttpRequest) -> bool:
        return False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.whole in request.GET

    def after_url(self, request: HttpRequest, obj: Any) -> str:
        return self.url(f"{self.whole}_show", self.whole_of(request, obj).pk)
