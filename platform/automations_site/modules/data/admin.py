from django import forms
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from automations import permissions, screens
from automations_site.modules.data import access, defining, records
from automations_site.modules.data.kinds import DECIMALS, KINDS, WHOLE_DIGITS, as_text
from automations_site.modules.data.models import Field, Guarded, Model, Record
from automations_site.modules.data.searching import containing
from automations_site.modules.pages import Data, Fields, Paragraphs, PartAdmin, ShownAdmin, for_all, loss_note

_SEEING = (access.VIEW, access.DEFINE)


def _access_fields(obj: Guarded | None) -> Fields:
    boxes = {
        "read": (_("Roles that read"), _("One to a line. If neither box names a role, permissions alone decide.")),
        "write": (_("Roles that write"), _("These may read too.")),
    }
    return {
        level: screens.Lines(
            label=label,
            initial=[role for role, held in (obj.access if obj else {}).items() if held == level],
            required=False,
            help_text=hint,
        )
        for level, (label, hint) in boxes.items()
    }


def _access(data: Data) -> access.Access:
    return {role: level for level in ("read", "write") for role in data[level]}


def _shown(record: Record | None, field: Field) -> str:
    return as_text(record.stored.get(field.key, "")) if record else ""


def _input(field: Field, initial: str) -> forms.Field:
    options: Data = {"label": field.name, "required": field.required, "initial": initial}
    choices = ["true", "false"] if field.type == "boolean" else field.choices
    if choices:
        return forms.ChoiceField(choices=[(each, each) for each in ("", *choices)], **options)
    if field.type == "text":
        return Paragraphs(rows=2, **options)
    if field.type == "date":
        return forms.CharField(widget=forms.DateInput({"type": "date"}), **options)
    if field.type == "time":
        return forms.CharField(help_text=_("Give a time such as 2030-01-31T09:30:00Z."), **options)
    hint = _("Give a number of up to %(digits)s digits and %(decimals)s decimals.")
    return forms.CharField(help_text=hint % {"digits": WHOLE_DIGITS, "decimals": DECIMALS}, **options)


class ModelAdmin(ShownAdmin):
    list_display = ["link", "organization"]
    search_fields = ordering = ("name",)
    view_permissions = _SEEING
    change_permission = access.DEFINE
    rights = for_all(access.DEFINE)
    empty_text = gettext_lazy("A model is a table that you define here. Flows watch, read and write its records.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Model]:
        return access.models(request.user).select_related("organization")

    def show(self, request: HttpRequest, obj: Model) -> HttpResponse:
        rows = access.records(request.user).filter(model=obj).order_by("-id")
        if text := request.GET.get("q", "").strip():
            rows = containing(rows, obj, text)
        page = Paginator(rows, self.list_per_page).get_page(request.GET.get("page"))
        may_add = permissions.allowed(request.user, access.ADD, obj.organization)
        return self.render(
            request,
            "model",
            obj.name,
            model=obj,
            page=page,
            text=text,
            rows=[(record.pk, [_shown(record, field) for field in obj.fields.all()]) for record in page],
            may_add=may_add and access.role_writes(request.user, obj),
            may_define=self.offers(request, obj, "change"),
        )

    def form_fields(self, request: HttpRequest, obj: Model | None) -> Fields:
        name = forms.CharField(
            label=_("Name"), help_text=_("Such as lead, which flows call data.lead. It cannot be changed.")
        )
        return {**({} if obj else {"name": name}), **_access_fields(obj)}

    def submit(self, request: HttpRequest, obj: Model | None, data: Data) -> Model:
        if obj:
            return defining.set_access(request.user, obj, _access(data))
        return defining.create_model(request.user, data["organization"], data["name"], _access(data))

    def removal_note(self, obj: Model) -> str:
        return loss_note(
            obj.records.all(), lambda n: ngettext("%(count)s record will go too.", "%(count)s records will go too.", n)
        )

    def remove(self, request: HttpRequest, obj: Model) -> None:
        defining.delete_model(request.user, obj, discard=True)


class FieldAdmin(PartAdmin):
    whole = "model"
    rights = for_all(access.DEFINE)
    view_permissions = _SEEING

    def get_queryset(self, request: HttpRequest) -> QuerySet[Field]:
        return access.fields(request.user).select_related("model")

    def form_fields(self, request: HttpRequest, obj: Field | None) -> Fields:
        now = obj or Field()
        return {
            "name": forms.CharField(label=_("Name"), initial=now.name, help_text=_("Such as first_name.")),
            "type": forms.ChoiceField(label=_("Type"), choices=[(name, name) for name in KINDS], initial=now.type),
            "required": forms.BooleanField(label=_("Required"), initial=now.required, required=False),
            "choices": screens.Lines(
                label=_("Choices"),
                initial=now.choices,
                required=False,
                commas=False,
                help_text=_("For the type choice, one to a line."),
            ),
        }

    def submit(self, request: HttpRequest, obj: Field | None, data: Data) -> None:
        values = {name: data[name] for name in ("name", "type", "required", "choices")}
        if obj:
            defining.change_field(request.user, obj, **values)
        else:
            defining.add_field(request.user, self.whole_of(request, obj), **values)

    def removal_note(self, obj: Field) -> str:
        return loss_note(
            defining.holding(obj),
            lambda n: ngettext(
                "Its values in %(count)s record will go too.", "Its values in %(count)s records will go too.", n
            ),
        )

    def remove(self, request: HttpRequest, obj: Field) -> None:
        defining.delete_field(request.user, obj, discard=True)


class RecordAdmin(PartAdmin):
    whole = "model"
    rights = {"add": access.ADD, "change": access.CHANGE, "delete": access.DELETE}
    view_permissions = _SEEING

    def get_queryset(self, request: HttpRequest) -> QuerySet[Record]:
        return access.records(request.user)

    def offers(self, request: HttpRequest, obj: Model | Record, action: str) -> bool:
        rows = [obj, obj.model] if isinstance(obj, Record) else [obj]
        return super().offers(request, obj, action) and all(access.role_writes(request.user, row) for row in rows)

    def form_fields(self, request: HttpRequest, obj: Record | None) -> Fields:
        model = self.whole_of(request, obj)
        inputs = {field.key: _input(field, _shown(obj, field)) for field in model.fields.all()}
        may_define = permissions.allowed(request.user, access.DEFINE, model.organization)
        return inputs | (_access_fields(obj) if may_define else {})

    def submit(self, request: HttpRequest, obj: Record | None, data: Data) -> None:
        model = self.whole_of(request, obj)
        values = {field.name: data[field.key] for field in model.fields.all() if field.key in data}
        roles = _access(data) if "read" in data else None
        if obj:
            records.update(request.user, obj, values, roles)
        else:
            records.create(request.user, model, values, roles)

    def remove(self, request: HttpRequest, obj: Record) -> None:
        records.delete(request.user, obj)


screens.add_admin_page(Model, ModelAdmin)
screens.add_admin_page(Field, FieldAdmin)
screens.add_admin_page(Record, RecordAdmin)
