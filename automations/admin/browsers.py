from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from automations.access import rules
from automations.admin.forms import Data, Fields, FormAdmin
from automations.browser import pairing
from automations.links import link
from automations.models import Pairing
from automations.runs import clock


class PairingAdmin(FormAdmin):
    list_display = ["name", "state", "seen_at", "organization"]
    change_permission = rules.ADD_FLOW
    remove_label, save_label = gettext_lazy("Revoke"), None
    empty_text = gettext_lazy("Pair your browser, and your own flows can act in it, on the sites that you allow.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Pairing]:
        return pairing.pairings(request.user)

    @admin.display(description=gettext_lazy("state"))
    def state(self, obj: Pairing) -> str:
        if obj.code_until:
            return _("Its code is not used yet") if obj.code_until > clock.now() else _("Its code has expired")
        return _("Online") if obj.seen_at and obj.seen_at > clock.after(-pairing.ONLINE_SECONDS) else _("Offline")

    def facts(self, obj: Pairing) -> dict[str, object]:
        return {_("State"): self.state(obj), _("Created"): obj.created_at, _("Last seen"): obj.seen_at or _("Never")}

    def form_fields(self, request: HttpRequest, obj: Pairing | None) -> Fields:
        how = format_html(
            _(
                'Such as "Laptop". You get a code,'
                ' to enter in <a href="{url}">the extension</a> within {minutes} minutes.'
            ),
            url=link("automations:browser-extension"),
            minutes=pairing.CODE_MINUTES,
        )
        return {} if obj else {"name": forms.CharField(label=_("Name"), max_length=100, help_text=how)}

    def submit(self, request: HttpRequest, obj: None, data: Data) -> str:
        return pairing.offer(request.user, data["organization"], data["name"])

    def credential_note(self, request: HttpRequest) -> str:
        download = link("automations:browser-extension")
        return format_html(
            _(
                'Unpack <a href="{url}">the extension</a>, and choose "Load unpacked" at <code>chrome://extensions</code>.'
                " Open it, and within {minutes} minutes enter this code and the server <code>{server}</code>."
            ),
            url=download,
            minutes=pairing.CODE_MINUTES,
            server=request.build_absolute_uri(download).removesuffix("/browser/extension.zip"),
        )

    def remove(self, request: HttpRequest, obj: Pairing) -> None:
        pairing.revoke(request.user, obj.pk)
