from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.decorators import method_decorator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables

from automations.access import credentials, rules, secrets
from automations.admin.base import where
from automations.admin.formats import listed
from automations.admin.forms import Data, Fields, FormAdmin
from automations.admin.merging import Lines
from automations.errors import Conflict
from automations.models import Secret, Token

_KEPT_OUT_OF_REPORTS = [sensitive_post_parameters("value"), sensitive_variables()]


@method_decorator(_KEPT_OUT_OF_REPORTS, "add_view")
@method_decorator(_KEPT_OUT_OF_REPORTS, "change_view")
class SecretAdmin(FormAdmin):
    list_display = ["name", "goes_to", "limited_to", "signing", "organization"]
    search_fields = ordering = ("name",)
    view_permissions = secrets.MAY_LIST
    change_permission = rules.CHANGE_SECRET
    empty_text = gettext_lazy("A secret is a credential that flows use by its name. Nobody can read it back.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Secret]:
        return Secret.objects.filter(organization__in=where(request, *secrets.MAY_LIST)).select_related("organization")

    @admin.display(description=gettext_lazy("hosts"))
    def goes_to(self, secret: Secret) -> str | None:
        return listed(secrets.summary(secret)["hosts"])

    @admin.display(description=gettext_lazy("roles"))
    def limited_to(self, secret: Secret) -> str:
        return listed(secrets.summary(secret)["roles"]) or _("Any")

    def form_fields(self, request: HttpRequest, obj: Secret | None) -> Fields:
        now: Data = secrets.summary(obj) if obj else {"hosts": [], "roles": [], "signing": False}
        hidden = (
            _("It is never shown again. Give it again to change anything below.")
            if obj
            else _("It is never shown again.")
        )
        return {
            **({} if obj else {"name": forms.CharField(label=_("Name"), help_text=_("Such as STRIPE_KEY."))}),
            # The time stands for the value, so that a form notices when someone else has replaced it.
            "value": forms.CharField(
                label=_("Value"), initial=obj and obj.updated_at.isoformat(), widget=WriteOnly, help_text=hidden
            ),
            "hosts": Lines(
                label=_("Hosts"),
                initial=now["hosts"],
                required=False,
                help_text=_("Where it may be sent, one to a line, such as api.example.com."),
            ),
            "roles": Lines(
                label=_("Roles"),
                initial=now["roles"],
                required=False,
                help_text=_("If any are named, only their holders may use it."),
            ),
            "signing": forms.BooleanField(
                initial=now["signing"],
                required=False,
                label=_("For signing"),
                help_text=_("Lets flows sign any text with it, through the HMAC node."),
            ),
        }

    def submit(self, request: HttpRequest, obj: Secret | None, data: Data) -> None:
        organization, name = (obj.organization, obj.name) if obj else (data["organization"], data["name"])
        if not obj and Secret.objects.filter(organization=organization, name=name).exists():
            raise Conflict(_("There is a secret called %(name)s. Open it to replace its value.") % {"name": name})
        value = data["value"].replace("\r\n", "\n")
        limits = {key: data[key] for key in ("hosts", "roles", "signing")}
        secrets.set_secret(request.user, organization, name, value, **limits)

    def remove(self, request: HttpRequest, obj: Secret) -> None:
        secrets.delete_secret(request.user, obj.organization, obj.name)


class WriteOnly(forms.Textarea):
    """Not a password box, which would join the lines of a private key."""

    is_write_only = True

    def __init__(self) -> None:
        super().__init__({"rows": 2, "autocomplete": "off", "spellcheck": "false"})

    def format_value(self, value: object) -> None:
        return None


class TokenAdmin(FormAdmin):
    list_display = ["__str__", "user", "read_only", "expires_at"]
    ordering = ["-id"]
    remove_label, save_label = gettext_lazy("Revoke"), None
    empty_text = gettext_lazy("A token lets a script use the REST API as you.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return credentials.tokens(request.user)

    def facts(self, obj: Token) -> dict[str, object]:
        return {_("Acts as"): obj.user, _("Created"): obj.created_at, _("Expires"): obj.expires_at}

    def form_fields(self, request: HttpRequest, obj: Token | None) -> Fields:
        if obj:
            return {}
        days = forms.IntegerField(
            label=_("Days"), initial=credentials.TOKEN_DAYS, min_value=1, max_value=credentials.MOST_TOKEN_DAYS
        )
        return {
            "name": forms.CharField(label=_("Name"), max_length=100, help_text=_("What it is for.")),
            "days": days,
            "read_only": forms.BooleanField(label=_("Read only"), required=False),
        }

    def submit(self, request: HttpRequest, obj: None, data: Data) -> str:
        return credentials.create_token(request.user, data["name"], days=data["days"], read_only=data["read_only"])

    def remove(self, request: HttpRequest, obj: Token) -> None:
        credentials.revoke_token(request.user, obj.pk)
