from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import FilteredSelectMultiple
from django.contrib.auth import get_user_model
from django.contrib.auth.models import Permission
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from automations.access import members, roles, rules
from automations.access.backends import backend
from automations.admin.base import where
from automations.admin.formats import listed
from automations.admin.forms import Data, Fields, FormAdmin
from automations.models import Membership, Organization, Role


class _OurRolesAdmin(FormAdmin):
    view_permissions = (rules.VIEW_MEMBERS, rules.CHANGE_MEMBERS)
    change_permission: str | None = rules.CHANGE_MEMBERS

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return roles.are_ours() and super().has_view_permission(request)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows: QuerySet[Any] = self.model.objects.filter(organization__in=where(request, *self.view_permissions))
        return rows.select_related("organization")

    def facts(self, obj: Any) -> dict[str, object]:
        return {_("Organization"): obj.organization}


class OrganizationAdmin(_OurRolesAdmin):
    list_display = ["name", "id"]
    search_fields = ordering = ("name",)
    change_permission = remove_label = None

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return roles.are_ours() and rules.may_grant_rights(request.user)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Organization]:
        return backend().organizations(request.user)

    def facts(self, obj: Organization) -> dict[str, object]:
        return {_("Id"): obj.id}

    def form_fields(self, request: HttpRequest, obj: Organization | None) -> Fields:
        return {"name": forms.CharField(label=_("Name"), initial=obj and obj.name)}

    def submit(self, request: HttpRequest, obj: Organization | None, data: Data) -> None:
        members.save_organization(request.user, obj or Organization(), data["name"])


class MemberAdmin(_OurRolesAdmin):
    list_display = ["user", "organization", "held", "is_service"]
    ordering = ["id"]
    remove_label = gettext_lazy("Remove")
    empty_text = gettext_lazy(
        "Every active user is in the default organization until removed. Add one to give roles or remove them."
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Membership]:
        return super().get_queryset(request).select_related("user").prefetch_related("roles")

    def get_search_fields(self, request: HttpRequest) -> list[str]:
        return [f"user__{get_user_model().USERNAME_FIELD}"]

    @admin.display(description=gettext_lazy("roles"))
    def held(self, row: Membership) -> str | None:
        return listed(row.roles.all())

    def form_fields(self, request: HttpRequest, obj: Membership | None) -> Fields:
        names = roles.names_in([obj.organization] if obj else self.organizations(request))
        held = forms.MultipleChoiceField(
            label=_("Roles"),
            choices=[(name, name) for name in names],
            initial=obj and [role.name for role in obj.roles.all()],
            required=False,
            widget=forms.CheckboxSelectMultiple,
        )
        if obj:
            return {"roles": held}
        service = forms.BooleanField(
            label=_("Service user"), required=False, help_text=_("Make a new user who cannot sign in, to own flows.")
        )
        return {"user_name": forms.CharField(label=_("User name")), "service_user": service, "roles": held}

    def submit(self, request: HttpRequest, obj: Membership | None, data: Data) -> None:
        if obj:
            members.set_roles(request.user, obj.organization, obj.user, data["roles"])
        else:
            organization, name = data["organization"], data["user_name"]
            members.add_by_name(request.user, organization, name, data["roles"], service=data["service_user"])

    def lock(self, obj: Membership) -> None:
        members.lock_member(obj.user)

    def remove(self, request: HttpRequest, obj: Membership) -> None:
        members.remove_member(request.user, obj.organization, obj.user)


class RoleAdmin(_OurRolesAdmin):
    list_display = ["name", "organization", "allows"]
    ordering = ["organization", "name"]
    search_fields = ["name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Role]:
        return super().get_queryset(request).prefetch_related("permissions")

    @admin.display(description=gettext_lazy("allows"))
    def allows(self, role: Role) -> str | None:
        return listed(each.codename for each in role.permissions.all())

    def form_fields(self, request: HttpRequest, obj: Role | None) -> Fields:
        permissions = forms.ModelMultipleChoiceField(
            Permission.objects.select_related("content_type"),
            label=_("Permissions"),
            initial=obj and obj.permissions.all(),
            required=False,
            widget=FilteredSelectMultiple(_("permissions"), is_stacked=False),
            help_text=_("You can give only those that you hold."),
        )
        return {"name": forms.CharField(label=_("Name"), initial=obj and obj.name), "permissions": permissions}

    def submit(self, request: HttpRequest, obj: Role | None, data: Data) -> None:
        roles.save_role(request.user, obj or Role(organization=data["organization"]), data["name"], data["permissions"])

    def remove(self, request: HttpRequest, obj: Role) -> None:
        roles.delete_role(request.user, obj)
