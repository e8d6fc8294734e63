from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from automations.access import rules
from automations.models import Membership, Organization, Role, Token


class RightsAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return rules.may_grant_rights(request.user)

    has_module_permission = has_add_permission = has_view_permission
    has_change_permission = has_delete_permission = has_view_permission


@admin.register(Organization)
class OrganizationAdmin(RightsAdmin):
    list_display = ["name", "id"]
    search_fields = ["name"]


@admin.register(Role)
class RoleAdmin(RightsAdmin):
    list_display = ["name", "organization"]
    filter_horizontal = ["permissions"]


@admin.register(Membership)
class MembershipAdmin(RightsAdmin):
    list_display = ["user", "organization"]
    raw_id_fields = ["user"]
    filter_horizontal = ["roles"]


@admin.register(Token)
class TokenAdmin(RightsAdmin):
    """For revoking. A token is made on the command line, where it is shown once."""

    list_display = ["__str__", "user", "created_at"]
    readonly_fields = ["user"]

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
