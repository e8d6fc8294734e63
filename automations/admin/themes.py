"""What django-unfold's templates expect of a page. Nothing here imports it."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.helpers import ActionForm
from django.contrib.auth.forms import AuthenticationForm
from django.utils.translation import gettext_lazy

from automations.sites import is_unfold


def styles() -> list[str]:
    """Our style sheets, for every page."""
    return ["automations/admin.css", *(["automations/unfold.css"] if is_unfold() else [])]


class UnfoldActionForm(ActionForm):
    """Unfold shows its Run button once Alpine has seen an action chosen."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        action = self.fields["action"]
        action.label = ""
        action.widget.attrs |= {"x-model": "action", "aria-label": gettext_lazy("Action")}


class LoginForm(AuthenticationForm):
    class Media:
        css = {"all": styles()}


class ThemedAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    action_form = UnfoldActionForm if is_unfold() else ActionForm
    show_add_link = list_filter_sheet = compressed_fields = True  # only Unfold reads these

    @property
    def media(self) -> forms.Media:
        return super().media + forms.Media(css={"all": styles()})
