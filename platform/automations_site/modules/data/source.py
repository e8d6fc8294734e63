"""Models as record sources. A source is only a name, and each reach looks it up in its own organization."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

import automations
from automations import sources
from automations_site.modules.data import access, records
from automations_site.modules.data.models import NAME, Model, Record
from automations_site.modules.data.records import PREFIX, Values
from automations_site.modules.data.searching import as_id, search
from automations_site.modules.rows import find

Found = tuple[int, Values]


@dataclass
class Source:
    name: str

    def check_fields(self, names: Collection[str], use: str = "read") -> None:
        """They differ between organizations, so they are checked where they are used."""

    def visible_ids(self, reach: sources.Reach, ids: Collection[Any]) -> Collection[Any]:
        if not ids:
            self._model(reach)  # publishing asks so whether the owner may listen at all
        return set(self._rows(reach).filter(pk__in=ids).values_list("pk", flat=True))

    def find(self, reach: sources.Reach, query: sources.Query) -> list[Found]:
        rows = search(self._rows(reach), self._model(reach), query.where, query.order)
        return [_found(record) for record in rows[query.offset : query.offset + query.limit]]

    def get(self, reach: sources.Reach, id: Any) -> Found:
        return _found(self._one(reach, id))

    def dated(self, reach: sources.Reach, field: str, start: datetime, end: datetime) -> Iterator[Found]:
        try:
            model = self._model(reach)
        except automations.NotFound:
            return iter(())  # what the owner no longer sees has no dates
        kind, zone = records.field_of(model, field).type, timezone.get_default_timezone()
        if kind not in ("date", "time"):
            raise automations.Invalid(f'The field "{field}" of {self.name} is neither a date nor a time.')
        first, last = (each if kind == "time" else each.astimezone(zone).date() for each in (start, end))
        rows = search(self._rows(reach), model, {field: {"gte": first, "lte": last}}, [field])
        return map(_found, rows.iterator(chunk_size=500))

    def create(self, reach: sources.Reach, values: Values) -> Found:
        return _found(records.create(reach.user, self._model(reach), values))

    def update(self, reach: sources.Reach, id: Any, values: Values) -> Found:
        return _found(records.update(reach.user, self._one(reach, id), values))

    def delete(self, reach: sources.Reach, id: Any) -> Found:
        last = records.delete(reach.user, self._one(reach, id))
        return last["id"], last

    def _model(self, reach: sources.Reach) -> Model:
        return find(access.models(reach.user, reach.organization), self.name.removeprefix(PREFIX))

    def _rows(self, reach: sources.Reach) -> QuerySet[Record]:
        return access.records(reach.user, reach.organization).filter(model__name=self.name.removeprefix(PREFIX))

    def _one(self, reach: sources.Reach, id: Any) -> Record:
        return find(self._rows(reach), as_id(id))


def _found(record: Record) -> Found:
    return record.pk, record.whole()


def source_named(name: str) -> Source | None:
    return Source(name) if len(name) < 100 and re.fullmatch(re.escape(PREFIX) + NAME, name) else None


def offer(reach: sources.Reach) -> dict[str, list[str]]:
    models = access.models(reach.user, reach.organization).order_by("name")
    return {PREFIX + model.name: ["id", *(field.name for field in model.fields.all())] for model in models}
