from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from automations.access import audit, rules
from automations.models import Membership, Organization, Role, Token


class RightsAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return rules.may_grant_rights(request.user)

    has_module_permission = has_add_permission = has_view_permission
    has_change_permission = has_delete_permission = has_view_permission

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        _audit(request, obj, "created")
        return super().log_addition(request, obj, message)

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        _audit(request, obj, "changed")
        return super().log_change(request, obj, message)

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        for obj in queryset:
            _audit(request, obj, "deleted")
        return super().log_deletions(request, queryset)


def _audit(request: HttpRequest, obj: Any, deed: str) -> None:
    if isinstance(obj, Role):
        held = obj.permissions.values_list("codename", flat=True)
        audit.note(request.user, obj.organization_id, f"role.{deed}", obj, permissions=list(held))
    elif isinstance(obj, Membership):
        roles = [role.name for role in obj.roles.all()]
        audit.note(request.user, obj.organization_id, f"member.{deed}", obj.user.get_username(), roles=roles)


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
    list_display = ["user", "organization", "is_service"]
    raw_id_fields = ["user"]
    filter_horizontal = ["roles"]


@admin.register(Token)
class TokenAdmin(RightsAdmin):
    """For revoking. A token is made on the command line, where it is shown once."""

    list_display = ["__str__", "user", "read_only", "expires_at"]
    readonly_fields = ["user"]

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
