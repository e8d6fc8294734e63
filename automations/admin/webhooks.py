from operator import attrgetter
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from automations import values
from automations.access import rules
from automations.access.credentials import MOST_KEEP_OLD_HOURS
from automations.admin.base import with_problems
from automations.admin.formats import listed, state
from automations.admin.forms import Data, Fields, FormAdmin
from automations.admin.merging import Lines
from automations.events.types import EVENT_TYPES
from automations.flows import subscriptions, webhooks
from automations.models import Listener, Subscription, Webhook
from automations.runs import clock


class IncomingAdmin(FormAdmin):
    list_display = ["address", "of_flow", "state"]
    search_fields = ordering = ("path",)
    remove_label, save_label = None, gettext_lazy("Replace the secret")
    empty_text = gettext_lazy("A published flow with an HTTP trigger appears here.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Webhook]:
        return webhooks.list_webhooks(request.user).select_related("flow").defer("flow__draft")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    @admin.display(description=gettext_lazy("URL"))
    def address(self, webhook: Webhook) -> str:
        return webhooks.url_of(str(webhook.path))

    @admin.display(description=gettext_lazy("flow"))
    def of_flow(self, webhook: Webhook) -> str:
        return format_html('<a href="{}">{}</a>', self.url("flow_change", webhook.flow_id), webhook.flow)

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        return with_problems(super().get_changelist_instance(request), attrgetter("flow"))

    @admin.display(description=gettext_lazy("state"))
    def state(self, webhook: Any) -> str:
        return state(webhook.problems, webhook.flow.enabled, _("Enabled"), _("Disabled"))

    def facts(self, obj: Webhook) -> dict[str, object]:
        return {_("URL"): self.address(obj), _("Flow"): self.of_flow(obj)}

    def form_fields(self, request: HttpRequest, obj: Webhook) -> Fields:
        help_text = _("How long the old secret is accepted too.")
        return {
            "hours": forms.FloatField(
                label=_("Hours"), initial=0, min_value=0, max_value=MOST_KEEP_OLD_HOURS, help_text=help_text
            )
        }

    def submit(self, request: HttpRequest, obj: Webhook, data: Data) -> str:
        return webhooks.rotate_secret(request.user, obj.flow, clock.hours_from_now(data["hours"]))


class OutgoingAdmin(FormAdmin):
    list_display = ["__str__", "hears", "state", "deliveries"]
    change_permission = rules.SUBSCRIBE
    save_label = None
    empty_text = gettext_lazy("An outgoing webhook posts events to another system, signed, and retried for two days.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Subscription]:
        listens = Exists(Listener.objects.filter(flow=OuterRef("flow")))
        return subscriptions.list_subscriptions(request.user).annotate(listens=listens)

    @admin.display(description=gettext_lazy("events"))
    def hears(self, subscription: Subscription) -> str | None:
        return listed(values.decode(subscription.events))

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        return with_problems(super().get_changelist_instance(request), attrgetter("flow"))

    @admin.display(description=gettext_lazy("state"))
    def state(self, subscription: Any) -> str:
        return state(subscription.problems, subscription.listens, _("Active"), _("Stopped"))

    @admin.display(description=gettext_lazy("deliveries"))
    def deliveries(self, subscription: Subscription) -> str:
        return format_html('<a href="{}?flow={}">{}</a>', self.url("run_changelist"), subscription.flow_id, _("Runs"))

    def facts(self, obj: Subscription) -> dict[str, object]:
        return {_("Events"): self.hears(obj), _("Deliveries"): self.deliveries(obj)}

    def form_fields(self, request: HttpRequest, obj: Subscription | None) -> Fields:
        if obj:
            return {}
        help_text = _("One to a line: record.app.model, an event of your own, or any of %(events)s.")
        help_text %= {"events": listed(EVENT_TYPES)}
        return {"url": forms.CharField(label=_("URL")), "events": Lines(label=_("Events"), help_text=help_text)}

    def submit(self, request: HttpRequest, obj: None, data: Data) -> str:
        return subscriptions.subscribe(request.user, data["organization"], data["url"], data["events"])[1]

    def remove(self, request: HttpRequest, obj: Subscription) -> None:
        subscriptions.unsubscribe(request.user, obj.flow_id)
