"""A queryset that reports its bulk writes."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeVar

from django.db import IntegrityError, models, router, transaction

from automations.chunks import chunks
from automations.records.model_source import ModelSource
from automations.records.watching import comparing, is_heard, source_of

Row = TypeVar("Row", bound=models.Model)

_BULK_CREATE_OPTIONS = ("batch_size", "ignore_conflicts", "update_conflicts", "update_fields", "unique_fields")


class RecordQuerySet(models.QuerySet[Row]):
    """Also reports `update`, `bulk_update` and `bulk_create`, of which Django tells nobody."""

    def update(self, **changes: Any) -> int:  # `bulk_update` comes through here too
        source = source_of(self.model)
        if not (source and is_heard(source)):
            return super().update(**changes)
        using = self._writing_to()
        self._result_cache = None
        with transaction.atomic(using, savepoint=False):
            ids = list(dict.fromkeys(self.using(using).values_list("pk", flat=True)))
            with comparing(source, using, ids):
                # Only the rows that were read: one that came to match meanwhile would change unreported.
                return sum(models.QuerySet.update(self.filter(pk__in=some), **changes) for some in chunks(ids))

    def bulk_create(self, objs: Any, *args: Any, **options: Any) -> list[Row]:
        source, rows = source_of(self.model), list(objs)
        options |= dict(zip(_BULK_CREATE_OPTIONS, args, strict=False))
        if not (source and rows and is_heard(source)):
            return super().bulk_create(rows, **options)
        unique = options.get("unique_fields")
        if options.get("ignore_conflicts") and any(row.pk is None for row in rows):
            return self._create_skipping_conflicts(source, rows)
        ids = [row.pk for row in rows] + (self._ids_matching(rows, unique) if unique else [])
        with comparing(source, self._writing_to(), ids):
            created = super().bulk_create(rows, **options)
            ids[:] = dict.fromkeys([*ids, *(row.pk for row in created)])
        return created

    def _create_skipping_conflicts(self, source: ModelSource, rows: list[Row]) -> list[Row]:
        """The database does not say which rows it skipped, so each is tried in a savepoint of its own."""
        using = self._writing_to()
        with comparing(source, using, []) as ids:
            for row in rows:
                with suppress(IntegrityError), transaction.atomic(using):
                    super().bulk_create([row])
                    ids.append(row.pk)
        return rows

    def _ids_matching(self, rows: list[Row], fields: Sequence[str]) -> list[Any]:
        meta = self.model._meta
        columns = [meta.pk.attname if name == "pk" else meta.get_field(name).attname for name in fields]  # type: ignore[union-attr]
        everything, ids = self.model._base_manager.using(self._writing_to()), list[Any]()
        for some in chunks(rows):
            match = {f"{name}__in": [getattr(row, name) for row in some] for name in columns}
            ids += everything.filter(**match).values_list("pk", flat=True)
        return ids

    def _writing_to(self) -> str:
        return self._db or router.db_for_write(self.model)  # type: ignore[attr-defined]
