from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

import automations
from automations_site.modules.data.kinds import KINDS, Stored, as_text
from automations_site.modules.rows import Owned, unique_name

NAME = r"[a-z](_?[a-z0-9])*"
_NAME = RegexValidator(rf"^{NAME}\Z", 'Use small letters, digits and single "_", as in first_name.')


def validate_names(names: Any) -> None:
    if len(names) > 200 or any(not 0 < len(name) <= 100 or "\0" in name for name in names):
        raise ValidationError("Give up to 200 names, each of 1 to 100 characters, without NUL.")


def validate_roles(names: Any) -> None:
    """SQLite cannot look for a JSON key that holds a quote, and the admin page splits at commas."""
    validate_names(names)
    if any(set(name) & set('",') for name in names):
        raise ValidationError("A role with a quote or a comma in its name cannot be named here.")


class Guarded(Owned):
    # From a role's name to "read" or "write". If it names no role, permissions alone decide.
    access = models.JSONField(default=dict, blank=True, validators=[validate_roles])

    class Meta:
        abstract = True


class Model(Guarded):
    name = models.CharField(max_length=60, validators=[_NAME])

    class Meta:
        verbose_name, verbose_name_plural = _("model"), _("models")
        default_permissions = ("change",)
        constraints = [unique_name("organization", "data_model_name")]

    def __str__(self) -> str:
        return self.name


class Field(Owned):
    model = models.ForeignKey(Model, models.CASCADE, related_name="fields")
    name = models.CharField(max_length=60, validators=[_NAME])
    type = models.CharField(max_length=10, choices=[(name, name) for name in KINDS])
    required = models.BooleanField(default=False)
    choices = models.JSONField(default=list, blank=True, validators=[validate_names])

    class Meta:
        verbose_name, verbose_name_plural = _("field"), _("fields")
        default_permissions = ()
        ordering = ["id"]
        constraints = [unique_name("model", "data_field_name")]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if self.name == "id":
            raise ValidationError("Every record has an id already.")
        if (self.type == "choice") != bool(self.choices):
            raise ValidationError("A field of the type choice needs choices, and no other takes any.")

    @property
    def key(self) -> str:
        """Records know a field by its id, so renaming it touches none of them."""
        return f"f{self.pk}"

    def read(self, value: object) -> Stored:
        try:
            return KINDS[self.type].read(as_text(value))
        except (ValueError, ArithmeticError):
            raise automations.Invalid(f"{self}: Give {KINDS[self.type].wanted}.") from None

    def sortable(self, value: object) -> str:
        return KINDS[self.type].sortable(self.read(value))


class Record(Guarded):
    model = models.ForeignKey(Model, models.CASCADE, related_name="records")
    # Both by the field's key, and without the fields that are empty.
    stored = models.JSONField(default=dict, blank=True)
    sortable = models.JSONField(default=dict, blank=True)

    class Meta:
        verbose_name, verbose_name_plural = _("record"), _("records")

    def __str__(self) -> str:
        return f"{self.model} {self.pk}"

    def put(self, field: Field, value: object) -> None:
        if value is None or value == "":
            self.stored.pop(field.key, None)
            self.sortable.pop(field.key, None)
            return
        if field.choices and field.read(value) not in field.choices:
            raise automations.Invalid(f"{field}: Give one of {', '.join(field.choices)}.")
        self.stored[field.key], self.sortable[field.key] = field.read(value), field.sortable(value)

    def whole(self) -> dict[str, Any]:
        """As flows and the REST API give it."""
        return {"id": self.pk} | {field.name: self.stored.get(field.key) for field in self.model.fields.all()}
