from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.decorators import method_decorator
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables

from automations.access import credentials, rules, secrets
from automations.admin.base import where
from automations.admin.formats import listed
from automations.admin.forms import Data, Fields, FormAdmin, Lines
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
    empty_text = "A secret is a credential that flows use by its name. Nobody can read it back."

    def get_queryset(self, request: HttpRequest) -> QuerySet[Secret]:
        return Secret.objects.filter(organization__in=where(request, *secrets.MAY_LIST)).select_related("organization")

    @admin.display(description="hosts")
    def goes_to(self, secret: Secret) -> str | None:
        return listed(secrets.summary(secret)["hosts"])

    @admin.display(description="roles")
    def limited_to(self, secret: Secret) -> str:
        return listed(secrets.summary(secret)["roles"]) or "Any"

    def form_fields(self, request: HttpRequest, obj: Secret | None) -> Fields:
        now: Data = secrets.summary(obj) if obj else {"hosts": [], "roles": [], "signing": False}
        again = " Give it again to change anything below." if obj else ""
        return {
            **({} if obj else {"name": forms.CharField(help_text="Such as STRIPE_KEY.")}),
            "value": forms.CharField(widget=WriteOnly, help_text=f"It is never shown again.{again}"),
            "hosts": Lines(
                initial="\n".join(now["hosts"]),
                required=False,
                help_text="Where it may be sent, one to a line, such as api.example.com.",
            ),
            "roles": Lines(
                initial="\n".join(now["roles"]),
                required=False,
                help_text="If any are named, only their holders may use it.",
            ),
            "signing": forms.BooleanField(
                initial=now["signing"],
                required=False,
                label="For signing",
                help_text="Lets flows sign any text with it, through the HMAC node.",
            ),
        }

    def submit(self, request: HttpRequest, obj: Secret | None, data: Data) -> None:
        organization, name = (obj.organization, obj.name) if obj else (data["organization"], data["name"])
        if not obj and Secret.objects.filter(organization=organization, name=name).exists():
            raise Conflict(f"There is a secret called {name}. Open it to replace its value.")
        value = data["value"].replace("\r\n", "\n")
        limits = {key: data[key] for key in ("hosts", "roles", "signing")}
        secrets.set_secret(request.user, organization, name, value, **limits)

    def remove(self, request: HttpRequest, obj: Secret) -> None:
        secrets.delete_secret(request.user, obj.organization, obj.name)


class WriteOnly(forms.Textarea):
    """Not a password box, which would join the lines of a private key."""

    def __init__(self) -> None:
        super().__init__({"rows": 2, "autocomplete": "off", "spellcheck": "false"})

    def format_value(self, value: object) -> None:
        return None


class TokenAdmin(FormAdmin):
    list_display = ["__str__", "user", "read_only", "expires_at"]
    ordering = ["-id"]
    remove_label, save_label = "Revoke", None
    empty_text = "A token lets a script use the REST API as you."

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return credentials.tokens(request.user)

    def facts(self, obj: Token) -> dict[str, object]:
        return {"Acts as": obj.user, "Created": obj.created_at, "Expires": obj.expires_at}

    def form_fields(self, request: HttpRequest, obj: Token | None) -> Fields:
        if obj:
            return {}
        days = forms.IntegerField(initial=credentials.TOKEN_DAYS, min_value=1, max_value=credentials.MOST_TOKEN_DAYS)
        return {
            "name": forms.CharField(max_length=100, help_text="What it is for."),
            "days": days,
            "read_only": forms.BooleanField(required=False),
        }

    def submit(self, request: HttpRequest, obj: None, data: Data) -> str:
        return credentials.create_token(request.user, data["name"], days=data["days"], read_only=data["read_only"])

    def remove(self, request: HttpRequest, obj: Token) -> None:
        credentials.revoke_token(request.user, obj.pk)
