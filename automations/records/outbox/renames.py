"""The columns that a run of `migrate` renames. Entries that wait through it must follow them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from django.apps import apps
from django.db import migrations


class Rename(NamedTuple):
    table: str
    old: str
    new: str


def renames_in(plan: Iterable[tuple[Any, bool]]) -> Iterator[Rename]:
    """In order. Whether a field was a relation is not known, so each comes with and without `_id`."""
    for migration, backwards in plan:
        step = -1 if backwards else 1
        for operation in migration.operations[::step]:
            if isinstance(operation, migrations.RenameField):
                old, new = (operation.old_name, operation.new_name)[::step]
                with suppress(LookupError):  # the model is gone
                    table = apps.get_model(migration.app_label, operation.model_name)._meta.db_table
                    yield from (Rename(table, old + end, new + end) for end in ("", "_id"))
