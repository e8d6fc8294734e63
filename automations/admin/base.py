"""What the pages share."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html

from automations import values
from automations.values import Json


class ScopedAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Read-only. Any staff user may open it, and `get_queryset` asks the access rules what they see."""

    show_full_result_count = False
    lookups: tuple[str, ...] = ()

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # Django would allow ?output__contains=, and so let hidden data be guessed letter by letter.
        return lookup in self.lookups

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_active

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def pretty(value: Json) -> str:
    text = values.pretty(value)
    return format_html('<pre style="margin: 0; padding: 0; white-space: pre-wrap; color: inherit">{}</pre>', text)
