"""Updating a row without judging or rewriting the columns that the update leaves alone."""

from collections.abc import Collection
from copy import deepcopy
from typing import Any

from django.db.models import DateField, DateTimeField, Field, TimeField
from django.db.models.signals import pre_save

from automations.models.cleaning import clean

_CLOCKS = (DateField.pre_save, DateTimeField.pre_save, TimeField.pre_save)


def loaded_values(instance: Any) -> dict[Any, object]:
    """By field. JSON is copied, as the model's own code may change it in place."""
    fields = (field for field in instance._meta.concrete_fields if not (field.primary_key or field.generated))
    held = {field: vars(instance).get(field.attname) for field in fields}
    return {field: deepcopy(value) if isinstance(value, dict | list) else value for field, value in held.items()}


def clean_written(instance: Any, written: Collection[str]) -> None:
    clean(instance, only=written)
    # `full_clean` skips a rule over several fields if any of them is excluded.
    instance.validate_unique()
    instance.validate_constraints()


def save_changes(instance: Any, loaded: dict[Any, object], written: Collection[str]) -> None:
    """Call `save()`, and store the written columns and those that the model's own code has changed.

    `save(update_fields=written)` would drop what an overridden `save()` derives, such as a slug. So the columns are
    chosen when that reaches `save_base`.
    """

    def save_base(**options: Any) -> None:
        del instance.save_base, instance.__getstate__
        if options.get("update_fields") is None:
            now = loaded_values(instance)
            changed = (
                each for each in loaded if each.name in written or _sets_itself(each) or now[each] != loaded[each]
            )
            options["update_fields"] = frozenset(each.name for each in changed) or None
        instance.save_base(**options)

    def state_for_a_copy() -> dict[str, object]:
        """A `save()` may copy or pickle the instance, as for a revision. The copy must save itself in the usual way."""
        return {name: value for name, value in own_state().items() if name not in overrides}

    own_state = instance.__getstate__
    overrides = {"save_base": save_base, "__getstate__": state_for_a_copy}
    # A pre_save handler runs later still, and may set any column. The row is locked, so storing all loses no write.
    if not pre_save.has_listeners(type(instance)):
        vars(instance).update(overrides)
    instance.save()


def _sets_itself(field: Any) -> bool:
    method = type(field).pre_save
    return bool(field.auto_now) if method in _CLOCKS else method is not Field.pre_save
