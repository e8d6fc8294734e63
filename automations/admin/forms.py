"""Pages whose forms go to the access functions, and never to `Model.save`."""

from typing import Any, Literal

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from automations.access.backends import AnyOrganization
from automations.admin.base import ScopedAdmin, Text, where
from automations.errors import Error

Fields = dict[str, forms.Field]
Data = dict[str, Any]


class Lines(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 3})

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).replace(",", "\n").splitlines() if line.strip()]


class FormAdmin(ScopedAdmin):
    """For a new row, `obj` is None. If there is a `change_permission`, the data then has its organization."""

    change_permission: str | None = None
    remove_label: Text | None = gettext_lazy("Delete")
    save_label: Text | None = gettext_lazy("Save")  # on an existing row

    def form_fields(self, request: HttpRequest, obj: Any) -> Fields:
        raise NotImplementedError

    def submit(self, request: HttpRequest, obj: Any, data: Data) -> str | Model | None:
        """May return a credential, which is shown once, or the row, for `after_url`."""
        raise NotImplementedError

    def remove(self, request: HttpRequest, obj: Any) -> None:
        raise NotImplementedError

    def facts(self, obj: Any) -> dict[str, object]:
        return {}

    def offers(self, request: HttpRequest, obj: Any, action: Literal["change", "delete"]) -> bool:
        """Whether to show the button. It is still for `submit` and `remove` to refuse."""
        return True

    def removal_note(self, obj: Any) -> str:
        """What else removing the row does."""
        return ""

    def credential_note(self, request: HttpRequest) -> str:
        """What to do with a credential that `submit` has returned."""
        return ""

    def crumbs(self, request: HttpRequest, obj: Any) -> list[tuple[str, str]]:
        """The addresses and names of the pages above this one, if not just the list."""
        return []

    def after_url(self, request: HttpRequest, obj: Any) -> str:
        """Where the user goes after saving or removing."""
        return self.url(f"{self.opts.model_name}_changelist")

    def organizations(self, request: HttpRequest) -> list[AnyOrganization]:
        return where(request, self.change_permission) if self.change_permission else []

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request) and (not self.change_permission or bool(self.organizations(request)))

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        return self._edit(request, None)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._edit(request, self.find(request, object_id))

    def _edit(self, request: HttpRequest, obj: Any) -> HttpResponse:
        removes = bool(obj and self.remove_label) and "remove" in request.POST
        form = forms.Form(request.POST if request.method == "POST" and not removes else None, label_suffix=":")
        organizations = {} if obj else {str(each.pk): each for each in self.organizations(request)}
        if len(organizations) > 1:
            choices = [(pk, str(each)) for pk, each in organizations.items()]
            form.fields["organization"] = forms.ChoiceField(label=_("Organization"), choices=choices)
        form.fields.update(self.form_fields(request, obj))
        title, problem = str(obj or _("Add %(name)s") % {"name": self.opts.verbose_name}), None
        try:
            if removes:
                self.remove(request, obj)
                return self._done(request, obj, _("%(name)s is gone.") % {"name": title})
            if (self.save_label or not obj) and form.is_valid():
                only = next(iter(organizations.values()), None)
                chosen = organizations.get(form.cleaned_data.get("organization", ""), only)
                with transaction.atomic():
                    made = self.submit(request, obj, form.cleaned_data | {"organization": chosen})
                if made and isinstance(made, str):
                    note = self.credential_note(request)
                    return self.render(request, "credential", _("Copy it now"), credential=made, note=note)
                return self._done(request, made or obj, _("Saved."))
        except Error as error:
            problem = str(error)
        shown = self._about(request, obj, form) if obj else {"save_label": _("Add")}
        crumbs = self.crumbs(request, obj)
        return self.render(request, "form", title, form=form, problem=problem, crumbs=crumbs, **shown)

    def _about(self, request: HttpRequest, obj: Any, form: forms.Form) -> Data:
        changes, deletes = self.offers(request, obj, "change"), self.offers(request, obj, "delete")
        if not changes:
            for field in form.fields.values():
                field.disabled = True
        return {
            "facts": self.facts(obj),
            "save_label": changes and self.save_label,
            "remove_label": deletes and self.remove_label,
            "removal_note": deletes and self.removal_note(obj),
        }

    def _done(self, request: HttpRequest, obj: Any, message: str) -> HttpResponse:
        self.message_user(request, message, messages.SUCCESS)
        return redirect(self.after_url(request, obj))
