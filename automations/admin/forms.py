"""Pages whose forms go to the access functions, and never to `Model.save`."""

from contextlib import suppress
from typing import Any, Literal

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import router, transaction
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from automations.access.backends import AnyOrganization, backend
from automations.admin import submissions
from automations.admin.base import ScopedAdmin, Text, where
from automations.admin.merging import SEEN, MergingForm, typed_texts
from automations.admin.submissions import Claim, Result
from automations.errors import Error, Invalid, NotFound

Fields = dict[str, forms.Field]
Data = dict[str, Any]


class FormAdmin(ScopedAdmin):
    """For a new row, `obj` is None. If there is a `change_permission`, the data then has its organization."""

    change_permission: str | None = None
    remove_label: Text | None = gettext_lazy("Delete")
    save_label: Text | None = gettext_lazy("Save")  # on an existing row

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        """The rows of the user's organizations. Those of a model without an `organization` are the default one's."""
        needed, rows = self.view_permissions, super().get_queryset(request)
        theirs = where(request, *needed) if needed else backend().organizations(request.user)
        if any(field.name == "organization" and field.is_relation for field in self.opts.fields):
            return rows.filter(organization__in=theirs)
        return rows if backend().default_organization() in theirs else rows.none()

    def form_fields(self, request: HttpRequest, obj: Any) -> Fields:
        raise NotImplementedError

    def submit(self, request: HttpRequest, obj: Any, data: Data) -> str | Model | None:
        """May return a credential, which is shown once, or the row, for `after_url`."""
        raise NotImplementedError

    def remove(self, request: HttpRequest, obj: Any) -> None:
        raise NotImplementedError

    def lock(self, obj: Any) -> None:
        """Keep other writers from the row. Take the locks that `submit` takes, in the same order."""
        rows = self.model._base_manager.select_for_update(no_key=True, of=["self"])
        list(rows.filter(pk=obj.pk).values_list("pk"))

    def likely_organization(self, request: HttpRequest) -> AnyOrganization | None:
        """The one that the form for a new row starts with."""
        return None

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
        try:
            return self._edit(request, object_id)
        except Http404:
            if SEEN not in request.POST or not self.has_view_permission(request):
                raise
        return self._gone(request)

    def _edit(self, request: HttpRequest, object_id: str | None) -> HttpResponse:
        if request.method != "POST":
            obj = None if object_id is None else self.find(request, object_id)
            return self._show(request, obj, self._form(request, obj), self._title(obj))
        database = router.db_for_write(self.model)
        with submissions.claimed(request) as claim, transaction.atomic(database):
            if claim.earlier and claim.repeats:
                return self._done(request, claim.earlier)
            obj = None if object_id is None else self._locked(request, object_id)
            form, title = self._form(request, obj), self._title(obj)
            try:
                with transaction.atomic(), transaction.atomic(database):
                    result = self._act(request, obj, form, claim)
            except Error as error:
                return self._show(request, obj, form, title, str(error))
            if result is None:
                return self._show(request, obj, form, title)
            claim.remember(result)
        return self._done(request, result)

    def _locked(self, request: HttpRequest, object_id: str) -> Any:
        """Read again under the lock, so that nothing changes between comparing the form with the row and writing."""
        with suppress(NotFound):  # it has just been deleted, as `find` will say
            self.lock(self.find(request, object_id))
        return self.find(request, object_id)

    def _title(self, obj: Any) -> str:
        return str(obj or _("Add %(name)s") % {"name": self.opts.verbose_name})

    def _removes(self, request: HttpRequest, obj: Any) -> bool:
        return bool(obj and self.remove_label) and "remove" in request.POST

    def _form(self, request: HttpRequest, obj: Any) -> MergingForm:
        fields: Fields = {}
        if not obj and len(organizations := self.organizations(request)) > 1:
            likely = self.likely_organization(request)
            choices = [(str(each.pk), str(each)) for each in organizations]
            fields["organization"] = forms.ChoiceField(
                label=_("Organization"), choices=choices, initial=likely and likely.pk
            )
        is_sent = request.method == "POST" and not self._removes(request, obj)
        return MergingForm(request.POST if is_sent else None, fields | self.form_fields(request, obj))

    def _act(self, request: HttpRequest, obj: Any, form: MergingForm, claim: Claim) -> Result | None:
        """None if the form is not valid."""
        if obj and form.is_bound:
            form.merge(claim.earlier.typed if claim.earlier else {})
        claim.require_recent()
        if self._removes(request, obj):
            message = _("%(name)s is gone.") % {"name": obj}
            self.remove(request, obj)
            return Result(str(self.after_url(request, obj)), message)
        if (obj and not self.save_label) or not form.is_valid():
            return None
        organizations = {} if obj else {str(each.pk): each for each in self.organizations(request)}
        only = next(iter(organizations.values()), None)
        chosen = organizations.get(form.cleaned_data.get("organization", ""), only)
        made = self.submit(request, obj, form.cleaned_data | {"organization": chosen})
        if made and isinstance(made, str):
            return Result(self.url(f"{self.opts.model_name}_changelist"), credential=made, typed=form.typed)
        return Result(str(self.after_url(request, made or obj)), _("Saved."), typed=form.typed)

    def _show(self, request: HttpRequest, obj: Any, form: MergingForm, title: str, problem: str = "") -> HttpResponse:
        shown = {"seen": form.seen(), **self._about(request, obj, form)} if obj else {"save_label": _("Add")}
        shown |= {"crumbs": self.crumbs(request, obj), "submission": submissions.new_key()}
        return self.render(request, "form", title, form=form, problem=problem, **shown)

    def _gone(self, request: HttpRequest) -> HttpResponse:
        """Gives back what was typed for a row that has gone meanwhile, as Back would only find another 404."""
        typed, hidden = [], getattr(request, "sensitive_post_parameters", ())
        with suppress(Invalid):
            typed = typed_texts(request.POST, besides=request.POST if hidden == "__ALL__" else hidden)
        response = self.render(request, "gone", _("Not found"), typed=typed)
        response.status_code = 404
        return response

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

    def _done(self, request: HttpRequest, result: Result) -> HttpResponse:
        if result.credential:
            note = self.credential_note(request)
            return self.render(request, "credential", _("Copy it now"), credential=result.credential, note=note)
        self.message_user(request, result.message, messages.SUCCESS)
        return redirect(result.url)
