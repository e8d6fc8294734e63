"""`access` knows a role by its name, so it follows when the role is renamed."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

import automations
from automations_site.modules.data.models import Model, Record, validate_roles

_BATCH = 500


def follow_role(sender: Any, instance: Any, raw: bool, **_: Any) -> None:
    """Before a role is saved."""
    old = None if raw else sender.objects.filter(pk=instance.pk).values_list("name", flat=True).first()
    if old is not None and old != instance.name and '"' not in old:  # no access names a role with a quote
        _rename(instance.organization_id, old, instance.name)


@transaction.atomic
def _rename(organization_id: Any, old: str, new: str) -> None:
    # Every write of a record locks its model first.
    list(Model.objects.filter(organization=organization_id).order_by("id").select_for_update(no_key=True))
    tables: list[Any] = [Model.objects, Record.objects]
    for table in tables:
        rows, last = table.filter(organization=organization_id, access__has_key=old).only("access").order_by("id"), 0
        while batch := list(rows.filter(id__gt=last)[:_BATCH]):
            try:
                validate_roles([new])
            except ValidationError as error:
                raise automations.Invalid(f'Data is limited to the role "{old}". {error.messages[0]}') from None
            for row in batch:
                row.access[new] = row.access.pop(old)
            table.bulk_update(batch, ["access"])
            last = batch[-1].pk
