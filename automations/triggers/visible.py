"""Reading the rows that a run is started with, as its owner sees them."""

from collections.abc import Collection

from django.db.models import Model

from automations.records.databases import on_primary
from automations.records.model_source import ModelSource
from automations.records.sources import SOURCES, Reach, Record
from automations.runs.record_links import names_of
from automations.values import Json


def source_of(model: type[Model], name: str | None = None) -> ModelSource | None:
    """The one with this name, or else the model's own, or else that of its nearest parent that is exposed."""
    names = [name] if name else [each._meta.label_lower for each in model.__mro__ if hasattr(each, "_meta")]
    sources = (SOURCES.get(each) for each in names if each in names_of(model))
    return next((source for source in sources if isinstance(source, ModelSource)), None)


@on_primary()  # a replica may not have a row that has just been saved
def read(source: ModelSource, reach: Reach, ids: Collection[object]) -> list[tuple[Json, Record]]:
    """Those of a few hundred that are within reach."""
    return list(source.read(source.rows(reach, "view").filter(pk__in=ids).order_by("pk")))
