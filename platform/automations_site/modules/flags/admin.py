from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from automations import screens
from automations_site.modules.flags import flags
from automations_site.modules.flags.models import Flag
from automations_site.modules.pages import Data, Fields, OwnedAdmin, for_all


class FlagAdmin(OwnedAdmin):
    list_display = ["name", "enabled", "description", "organization"]
    search_fields = ordering = ("name",)
    view_permissions = (flags.VIEW,)
    change_permission = flags.CHANGE
    rights = for_all(flags.CHANGE)
    empty_text = gettext_lazy(
        "A flag is a switch that your programs read through the REST API, or hear of through a webhook."
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Flag]:
        return flags.visible(request.user).select_related("organization")

    def form_fields(self, request: HttpRequest, obj: Flag | None) -> Fields:
        return {
            **({} if obj else {"name": forms.CharField(label=_("Name"), help_text=_("Such as new-checkout."))}),
            "description": forms.CharField(label=_("Description"), initial=obj and obj.description, required=False),
            "enabled": forms.BooleanField(label=_("Enabled"), initial=obj and obj.enabled, required=False),
        }

    def submit(self, request: HttpRequest, obj: Flag | None, data: Data) -> None:
        organization = data.pop("organization")
        if obj:
            flags.update(request.user, obj, **data)
        else:
            flags.create(request.user, organization, **data)

    def remove(self, request: HttpRequest, obj: Flag) -> None:
        flags.delete(request.user, obj)


screens.add_admin_page(Flag, FlagAdmin)
