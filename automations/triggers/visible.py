"""Reading the rows that a run is started with, as its owner sees them."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from django.db.models import Model

from automations.errors import NotFound
from automations.records.sources import SOURCES, Query, Reach, Record, RecordSource, field_names
from automations.runs.record_links import names_of
from automations.values import Json


def source_of(model: type[Model]) -> RecordSource | None:
    """The model's own, or else that of the nearest parent that is exposed."""
    same_rows = names_of(model)
    names = (each._meta.label_lower for each in model.__mro__ if hasattr(each, "_meta"))
    return next((SOURCES[name] for name in names if name in same_rows and name in SOURCES), None)


def read(source: RecordSource, reach: Reach, ids: Collection[Json]) -> Iterator[tuple[Json, Record]]:
    """Those that are within reach, out of a few hundred."""
    key = getattr(source, "model", None) and source.model._meta.pk.name  # type: ignore[attr-defined]
    if key and key in field_names(source):
        yield from source.find(reach, Query({key: {"in": list(ids)}}, limit=len(ids)))
        return
    for id in ids:  # `find` filters only by exposed fields
        with suppress(NotFound):
            yield source.get(reach, id)
